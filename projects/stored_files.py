"""Going through the file store, whether it is a folder or a bucket."""

from collections.abc import Iterator

from django.core.files.storage import default_storage

UPLOADS = "uploads"
# Where a folder store writes a file before giving it its name.
UNFINISHED = "unfinished"


def names_under(folder: str = "") -> Iterator[str]:
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    prefix = f"{folder}/" if folder else ""
    yield from (prefix + name for name in sorted(files))
    for name in sorted(folders):
        if prefix + name != UNFINISHED:
            yield from names_under(prefix + name)
