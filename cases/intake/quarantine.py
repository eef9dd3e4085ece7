"""Where uploaded originals wait for their job: end to end in one file, without their names.

The job unlinks the file as soon as it has opened it. However the job ends, the originals go with it.
"""

import fcntl
import io
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, TYPE_CHECKING

from django.conf import settings

from cases.imaging.sources import Source
from cases.models import HeldUpload
from projects.models import Job
from scoring.errors import InputError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Before the token, as the stored name of an upload that waits here for its preview.
HELD = "quarantine/"


class _Part(io.RawIOBase):
    """One of the files."""

    def __init__(self, whole: IO[bytes], start: int, size: int) -> None:
        self._whole, self._start, self._size, self._at = whole, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: "WriteableBuffer") -> int:
        wanted = memoryview(buffer)[: max(0, self._size - self._at)]
        count = os.preadv(self._whole.fileno(), [wanted], self._start + self._at)
        self._at += count
        return count


def sources_in_one(whole: IO[bytes], sizes: Sequence[int]) -> list[Source]:
    """Each is named for its place in the upload, counted from 0."""

    def opened(start: int, size: int) -> IO[bytes]:
        return io.BufferedReader(_Part(whole, start, size))

    places = enumerate(zip(accumulate(sizes, initial=0), sizes, strict=False))
    return [Source(str(place), size, partial(opened, start, size)) for place, (start, size) in places]


def _folder() -> Path:
    folder = Path(settings.WORKUP_QUARANTINE)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def path_of(stored: str) -> Path:
    return _folder() / stored.removeprefix(HELD)


@contextmanager
def admitted(chunks: Iterable[bytes], sizes: Sequence[int]) -> Iterator[tuple[str, list[Source]]]:
    """Yield a token and the files. Start the job inside the block, or the sweep will take them."""
    path = _folder() / uuid.uuid4().hex
    try:
        with path.open("x+b") as whole:
            fcntl.flock(whole, fcntl.LOCK_EX)
            whole.writelines(chunks)
            whole.flush()
            if whole.tell() != sum(sizes):
                raise InputError("The upload was cut off. Send it again.")
            yield path.name, sources_in_one(whole, sizes)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


@contextmanager
def taken(token: str, sizes: Sequence[int]) -> Iterator[list[Source]]:
    path = _folder() / token
    try:
        whole = path.open("rb")
    except FileNotFoundError:
        raise InputError(
            "The import was interrupted, and its files were deleted because they may hold identifiers. "
            "Upload them again."
        ) from None
    with whole:
        path.unlink(missing_ok=True)
        yield sources_in_one(whole, sizes)


@contextmanager
def kept_until_the_end(token: str) -> Iterator[bytes | None]:
    """For a job that starts again after a kill, and needs it then. None if it has gone."""
    path = _folder() / token
    try:
        yield path.read_bytes() if path.exists() else None
    finally:
        path.unlink(missing_ok=True)


def sweep() -> None:
    """Delete what no upload is writing and no job or preview waits for, as a killed web server leaves."""
    waiting = Job.objects.filter(state__in=(Job.State.QUEUED, Job.State.RUNNING))
    for path in _folder().iterdir():
        with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if HeldUpload.objects.filter(stored=HELD + path.name).exists():
                continue
            if path.name not in (
                given.get("quarantined") for given in waiting.values_list("arguments", flat=True)
            ):
                path.unlink()
