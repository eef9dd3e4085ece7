"""Finding the image files that a case file names."""

import re
from pathlib import Path, PurePosixPath

from scoring.errors import InputError


class ImageFolder:
    """The data set's root, or its ``images`` folder itself. No path may lead outside it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def find(self, written: str, place: str) -> Path | None:
        path = PurePosixPath(written.replace("\\", "/"))
        outside = InputError(
            f"{place}: the path “{written}” leads outside the image folder. "
            "Write it relative to that folder, as in images/12/a.png."
        )
        if path.is_absolute() or re.match(r"[A-Za-z]:", written):
            raise outside
        candidates = [self.root / path, self.root / "images" / path]
        if "images" in path.parts:
            candidates.append(self.root.joinpath(*path.parts[path.parts.index("images") + 1 :]))
        try:
            # Resolved first, so that a symbolic link cannot lead out either.
            resolved = [candidate.resolve() for candidate in candidates]
            if not resolved[0].is_relative_to(self.root):
                raise outside
            return next(
                (file for file in resolved if file.is_relative_to(self.root) and file.is_file()), None
            )
        except (OSError, RuntimeError):
            return None
