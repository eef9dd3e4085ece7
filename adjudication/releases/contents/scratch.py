"""What waits on disk while a release is made or checked, since a large one outgrows memory."""

import os
import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, Generic, TypeVar

T = TypeVar("T")
_BYTES_IN_MEMORY = 2**19


class ScratchFiles(ExitStack):
    """A release's files, as they grow case by case. They have no names, so a refusal leaves nothing."""

    def __init__(self, folder: Path | None) -> None:
        """Without a folder, they lie in the system's temporary one."""
        super().__init__()
        self.folder = str(folder) if folder else None
        self.by_path: dict[str, IO[bytes]] = {}

    def unlisted(self) -> IO[bytes]:
        """A file that is no part of the release."""
        return self.enter_context(SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=self.folder))

    def start(self, *paths: str) -> None:
        self.by_path |= {path: self.unlisted() for path in paths if path not in self.by_path}

    def write(self, path: str, parts: Iterable[bytes]) -> None:
        self.start(path)
        for part in parts:
            self.by_path[path].write(part)

    def add(self, parts_by_path: Mapping[str, bytes]) -> None:
        for path, part in parts_by_path.items():
            self.write(path, [part])


def packed(item: object) -> bytes:
    """For a ``Spool``, to which it can pass from another process without being built again."""
    return pickle.dumps(item, pickle.HIGHEST_PROTOCOL)


class Spool(Generic[T]):
    """A list on disk. Only this process and those that it forks ever have its file."""

    def __init__(self, files: ScratchFiles) -> None:
        self._file = files.enter_context(TemporaryFile(dir=files.folder))  # noqa: SIM115
        self._bounds = [0]

    def append(self, packed_item: bytes) -> None:
        self._bounds.append(self._bounds[-1] + self._file.write(packed_item))
        self._file.flush()

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, place: int) -> T:
        start, end = self._bounds[place], self._bounds[place + 1]
        # Forked processes share the file's position, which this does not use.
        item: T = pickle.loads(os.pread(self._file.fileno(), end - start, start))
        return item

    def __iter__(self) -> Iterator[T]:
        return (self[place] for place in range(len(self)))
