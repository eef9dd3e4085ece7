"""Working on each case of a release apart, perhaps in another process, and gathering what comes of it."""

from collections.abc import Callable, Generator, Sequence
from typing import Self, TypeVar

from scoring.parallel import in_parallel

Item = TypeVar("Item")
Result = TypeVar("Result")
# With fewer cases, starting processes costs more than it saves.
MANY_CASES = 20


def each_result(
    work: Callable[[Item], Result], items: Sequence[Item], *, may_fork: bool
) -> Generator[Result, None, None]:
    # Not by `map`, which would take a StopIteration from an edited case for the end.
    yield from in_parallel(work, items) if may_fork else (work(item) for item in items)


class Gathered:
    """For a dataclass of lists, sets, dicts and counters, which may be of one case or of many."""

    def update(self, other: Self) -> None:
        for name, more in vars(other).items():
            own = getattr(self, name)
            (own.extend if isinstance(own, list) else own.update)(more)
