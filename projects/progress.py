"""How long work reports its progress, to a job's row or to a terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from scoring.errors import InputError

T = TypeVar("T")

# Called with the stage, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]
# Called with something that should be read at once, and not only in the report.
Warn = Callable[[str], None]


class CancelledError(InputError):
    """Raised by a job's progress, which is where a job can stop."""


def to_the_end(progress: Progress) -> Progress:
    """For the steps after work has taken effect, when it is too late to cancel."""

    def report(stage: str, done: int, total: int) -> None:
        with suppress(CancelledError):
            progress(stage, done, total)

    return report


def silent(stage: str, done: int, total: int) -> None:
    """For callers that show no progress."""


def in_batches(items: Sequence[T], size: int, stage: str, progress: Progress) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), size):
        progress(stage, start, len(items))
        yield items[start : start + size]
    if items:
        progress(stage, len(items), len(items))


def counted(items: Sequence[T], stage: str, progress: Progress) -> Iterator[T]:
    return (batch[0] for batch in in_batches(items, 1, stage, progress))
