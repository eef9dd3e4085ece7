"""A zip that is sent as it is written, so that no archive is kept whole."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_CHUNK = 2**20


class _Pipe(io.RawIOBase):
    """Holds what zipfile has written until it is sent."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        self._chunks.append(bytes(data))
        return len(self._chunks[-1])

    def drain(self) -> bytes:
        data, self._chunks = b"".join(self._chunks), []
        return data


def zipped(files: Iterable[tuple[str, IO[bytes]]], dated: datetime) -> Iterator[bytes]:
    """Closes each file once it is written."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path, source in files:
            entry = zipfile.ZipInfo(path, dated.timetuple()[:6])
            # Some unpackers cannot stream an entry that is stored without compression.
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry.external_attr = 0o100644 << 16
            with source, archive.open(entry, "w") as target:
                while chunk := source.read(_CHUNK):
                    target.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()
