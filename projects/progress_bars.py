"""A command's progress, drawn in the terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from projects.progress import Progress

_SECONDS_BETWEEN_DRAWS = 0.1


@contextmanager
def progress_bars() -> Iterator[Progress]:
    console = Console(stderr=True)
    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.MofNCompleteColumn())
    # Without a thread that redraws it, since a process with threads cannot fork.
    with bars.Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as display:
        stages: dict[str, bars.TaskID] = {}
        drawn_at = 0.0

        def report(stage: str, done: int, total: int) -> None:
            nonlocal drawn_at
            if stage not in stages:
                stages[stage] = display.add_task(stage, completed=done, total=total)
            if is_due := done == total or time.monotonic() - drawn_at > _SECONDS_BETWEEN_DRAWS:
                drawn_at = time.monotonic()
            display.update(stages[stage], completed=done, total=total, refresh=is_due)

        yield report
