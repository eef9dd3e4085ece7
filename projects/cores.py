"""Letting a command use several cores without taking a database connection into another process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from math import ceil
from typing import TypeVar

from django.db import connection, connections

from projects.progress import Progress, silent
from scoring.parallel import in_parallel, processes_for

Result = TypeVar("Result")
# With fewer cases than this, a process costs more than it saves.
CASES_IN_A_PART = 25


def disconnect_to_fork() -> bool:
    """Whether this process may fork now. It closes the connection, and with it any ``one_at_a_time`` lock."""
    if processes_for(2) < 2 or connection.in_atomic_block:
        return False
    connections.close_all()
    return True


def in_parts(
    work: Callable[[Sequence[int]], Result],
    case_ids: Sequence[int],
    stage: str = "",
    progress: Progress = silent,
    *,
    all_cores: bool,
) -> Iterator[Result]:
    """What ``work`` gives for a few cases at a time, in order. It must be safe to repeat.

    ``all_cores`` is for commands that hold no ``one_at_a_time`` lock. Each process has its own snapshots.
    """
    total, processes = len(case_ids), _processes_for(case_ids) if all_cores else 1
    count = processes * ceil(total / processes / CASES_IN_A_PART)
    parts = [case_ids[total * each // count : total * (each + 1) // count] for each in range(count)]
    progress(stage, 0, total)
    forks = processes > 1 and disconnect_to_fork()
    with closing(in_parallel(work, parts) if forks else (work(part) for part in parts)) as results:
        for done, result in enumerate(results, 1):
            progress(stage, total * done // count, total)
            yield result


def do_ahead(work: Callable[[Sequence[int]], None], case_ids: Sequence[int]) -> None:
    """For work that stores its results, so the caller finds less to do. One process would gain nothing."""
    if _processes_for(case_ids) > 1 and disconnect_to_fork():
        list(in_parts(work, case_ids, all_cores=True))


def _processes_for(case_ids: Sequence[int]) -> int:
    return max(1, processes_for(len(case_ids) // CASES_IN_A_PART))
