"""Whether a worker is running, and how it repeats a chore. Neither needs Celery, which is slow to load."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from projects.models import WorkerPulse

logger = logging.getLogger(__name__)

# A job that this process is running is alive, even if a long write or a sleep let its lease lapse.
running_here: set[int] = set()


@dataclass
class _Chore:
    # It has seen to all writes before this time. None while it is at work, has more to do, or has failed.
    done_up_to: float | None = None
    hurry: threading.Event = field(default_factory=threading.Event)


_chores: list[_Chore] = []


def is_working() -> bool:
    return bool(running_here)


def has_worker() -> bool:
    """Also while it rests, since `up` starts it as soon as there is work."""
    lately = timezone.now() - timedelta(seconds=max(settings.WORKUP_JOB_LEASE_SECONDS, 10))
    with suppress(FileNotFoundError):
        if pulse_file().stat().st_mtime > lately.timestamp():
            return True
    return WorkerPulse.objects.filter(seen_at__gt=lately).exists()


def pulse_file() -> Path:
    """The pulse of a worker that can rest. One in the database would be a write, and keep it awake."""
    return Path(settings.WORKUP_HOME, "worker-pulse")


def store_pulse() -> None:
    pulse = [WorkerPulse(pk=1, seen_at=timezone.now())]
    WorkerPulse.objects.bulk_create(
        pulse, update_conflicts=True, unique_fields=["id"], update_fields=["seen_at"]
    )


def repeat(
    chore: Callable[[], bool | None],
    *,
    every: float,
    name: str,
    longest_rest: float = 300,
    follows_writes: bool = True,
) -> None:
    """Every worker repeats its chores, so each must be safe to do in several at once.

    One that puts work off returns True, and the worker then does not rest. Nor does it before each chore that
    ``follows_writes`` has run since the last write. The others only have work as time passes.
    """
    _chores.append(state := _Chore())

    def forever() -> None:
        while True:
            started, state.done_up_to = time.monotonic(), None
            state.hurry.clear()
            try:
                if not chore():
                    state.done_up_to = started if follows_writes else math.inf
            except Exception:
                logger.exception("The chore %s failed", name)
                connection.close()
            # Opening SQLite costs more than most rounds do, while a server has few connections to spare.
            if connection.vendor != "sqlite":
                connection.close()
            # A slow chore rests longer, so that readers keep most of the machine.
            state.hurry.wait(max(every, min(4 * (time.monotonic() - started), longest_rest)))

    threading.Thread(target=forever, name=name, daemon=True).start()


def finish_chores(last_write: float) -> bool:
    """Whether all are done. Those that only wait for their turn to see to that write have it now."""
    done = [chore.done_up_to for chore in _chores]
    for chore, moment in zip(_chores, done, strict=True):
        if moment is not None and moment < last_write:
            chore.hurry.set()
    return all(moment is not None and moment >= last_write for moment in done)
