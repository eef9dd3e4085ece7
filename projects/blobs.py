"""Files stored under the hash of their content, and so never changed."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage


def _name(sha256: str) -> str:
    return f"blobs/{sha256[:2]}/{sha256}"


def store_blob(data: bytes) -> str:
    sha256 = hashlib.sha256(data).hexdigest()
    # A shorter file is what a killed writer left behind.
    if not default_storage.exists(_name(sha256)) or default_storage.size(_name(sha256)) != len(data):
        default_storage.save(_name(sha256), ContentFile(data))
    return sha256


def open_blob(sha256: str) -> IO[bytes]:
    return default_storage.open(_name(sha256), "rb")


def delete_blob(sha256: str) -> None:
    """Only for images that nothing holds any more, and for a purge."""
    default_storage.delete(_name(sha256))


def stored_blobs() -> Iterator[str]:
    """Every hash that has a file, whether or not a row names it."""
    with suppress(FileNotFoundError):
        for folder in default_storage.listdir("blobs")[0]:
            yield from default_storage.listdir(f"blobs/{folder}")[1]
