"""Letting a command use several cores for work that each process stores by itself."""

from collections.abc import Callable, Sequence
from math import ceil

from django.db import connection, connections

from projects.progress import Progress, silent
from scoring.parallel import in_parallel, processes_for

# With fewer cases than this, a process costs more than it saves.
_CASES_IN_A_PART = 25


def do_ahead(
    work: Callable[[Sequence[int]], object],
    case_ids: Sequence[int],
    stage: str = "",
    progress: Progress = silent,
) -> None:
    """Has other processes call ``work`` on parts of the cases, or does nothing if that is no quicker.

    So the caller goes on as it would have, and finds less to do. Each process reads its own snapshot.
    This closes the connection, and with it any ``one_at_a_time`` lock, so it is for commands that hold none.
    """
    processes = processes_for(len(case_ids) // _CASES_IN_A_PART)
    if processes < 2 or connection.in_atomic_block:
        return
    count = processes * ceil(len(case_ids) / processes / _CASES_IN_A_PART)
    parts = [case_ids[first::count] for first in range(count)]

    def stored(part: Sequence[int]) -> int:
        work(part)
        return len(part)

    connections.close_all()
    done = 0
    for size in in_parallel(stored, parts):
        done += size
        progress(stage, done, len(case_ids))
