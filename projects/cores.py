"""Letting a command use several cores without taking a database connection into another process."""

from collections.abc import Callable, Sequence
from math import ceil

from django.db import connection, connections

from projects.progress import Progress, silent
from scoring.parallel import in_parallel, processes_for

# With fewer cases than this, a process costs more than it saves.
_CASES_IN_A_PART = 25


def disconnect_to_fork() -> bool:
    """Whether this process may fork now. It closes the connection, and with it any ``one_at_a_time`` lock."""
    if processes_for(2) < 2 or connection.in_atomic_block:
        return False
    connections.close_all()
    return True


def do_ahead(
    work: Callable[[Sequence[int]], object],
    case_ids: Sequence[int],
    stage: str = "",
    progress: Progress = silent,
) -> None:
    """Has other processes call ``work`` on parts of the cases, or does nothing if that is no quicker.

    So the caller goes on as it would have, and finds less to do. Each process reads its own snapshot.
    It is for commands that hold no ``one_at_a_time`` lock.
    """
    processes = processes_for(len(case_ids) // _CASES_IN_A_PART)
    if processes < 2 or not disconnect_to_fork():
        return
    count = processes * ceil(len(case_ids) / processes / _CASES_IN_A_PART)
    parts = [case_ids[first::count] for first in range(count)]

    def stored(part: Sequence[int]) -> int:
        work(part)
        return len(part)

    done = 0
    for size in in_parallel(stored, parts):
        done += size
        progress(stage, done, len(case_ids))
