"""What waits on disk while a release is made or checked, since a large one outgrows memory."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Generic, TypeVar

from adjudication.releases.contents.manifest import encoded_lines

T = TypeVar("T")
_BYTES_IN_MEMORY = 2**19


class ScratchFiles(ExitStack):
    """A release's files, as they grow case by case. They have no names, so a refusal leaves nothing."""

    def __init__(self, folder: Path | None) -> None:
        """Without a folder, they lie in the system's temporary one."""
        super().__init__()
        self._folder = str(folder) if folder else None
        self.by_path: dict[str, IO[bytes]] = {}

    def unlisted(self) -> IO[bytes]:
        """A file that is no part of the release."""
        return self.enter_context(SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=self._folder))

    def start(self, *paths: str) -> None:
        self.by_path |= {path: self.unlisted() for path in paths if path not in self.by_path}

    def write(self, path: str, parts: Iterable[bytes]) -> None:
        self.start(path)
        for part in parts:
            self.by_path[path].write(part)

    def add_lines(self, rows_by_path: Mapping[str, Iterable[object]]) -> None:
        for path, rows in rows_by_path.items():
            self.write(path, encoded_lines(rows))


class Spool(Generic[T]):
    """A list on disk. Append everything before reading. Only this process ever has its file."""

    def __init__(self, files: ScratchFiles) -> None:
        self._file, self._count = files.unlisted(), 0

    def append(self, item: T) -> None:
        self._file.write(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))
