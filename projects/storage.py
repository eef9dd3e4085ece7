"""The file store, in a folder or a bucket. A blob is a file stored under its hash, and so never changed."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from django.core.files import File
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


def blob_name(sha256: str) -> str:
    return f"blobs/{sha256[:2]}/{sha256}"


def store_blob(data: bytes) -> str:
    return store_blob_from(io.BytesIO(data))


def store_blob_from(file: IO[bytes]) -> str:
    file.seek(0)
    digest = hashlib.sha256()
    while chunk := file.read(2**20):
        digest.update(chunk)
    name = blob_name(digest.hexdigest())
    # A shorter file is what an earlier version left when it was killed.
    if not default_storage.exists(name) or default_storage.size(name) != file.tell():
        default_storage.save(name, File(file))
    return digest.hexdigest()


def has_blob(sha256: str) -> bool:
    return default_storage.exists(blob_name(sha256))


def open_blob(sha256: str) -> IO[bytes]:
    return default_storage.open(blob_name(sha256), "rb")


def delete_blob(sha256: str) -> None:
    """Only for images that nothing holds any more, and for a purge."""
    default_storage.delete(blob_name(sha256))


def stored_blobs() -> Iterator[str]:
    """Every hash that has a file, whether or not a row names it."""
    with suppress(FileNotFoundError):
        for folder in default_storage.listdir("blobs")[0]:
            yield from default_storage.listdir(f"blobs/{folder}")[1]
