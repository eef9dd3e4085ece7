"""Keeps what has been read on disk, in a file without a name, which goes when the process does."""

import io
import tempfile
from pathlib import Path
from typing import NamedTuple

from scoring.errors import InputError


class Extent(NamedTuple):
    start: int
    size: int


class Spool:
    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def put(self, data: bytes) -> Extent:
        try:
            start = self._file.seek(0, io.SEEK_END)
            self._file.write(data)
            self._file.flush()
        except OSError:
            raise InputError("The images could not be written. Check that the disk has room.") from None
        return Extent(start, len(data))

    def get(self, extent: Extent) -> bytes:
        self._file.seek(extent.start)
        return self._file.read(extent.size)

    def close(self) -> None:
        self._file.close()
