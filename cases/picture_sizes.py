"""How large a stored picture is, from its header alone."""

from cases.formats.pictures import upright_size
from projects.storage import open_blob


def shown_size(sha256: str) -> tuple[int, int] | None:
    try:
        with open_blob(sha256) as file:
            return upright_size(file)
    except (OSError, SyntaxError):
        return None
