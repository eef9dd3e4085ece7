"""Whether a worker is running, and how it repeats a chore. Neither needs Celery, which is slow to load."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.utils import timezone

from projects.models import WorkerPulse

logger = logging.getLogger(__name__)

# A job that this process is running is alive, even if a long write or a sleep let its lease lapse.
running_here: set[int] = set()


def is_working() -> bool:
    return bool(running_here)


def has_worker() -> bool:
    lately = timezone.now() - timedelta(seconds=max(settings.WORKUP_JOB_LEASE_SECONDS, 10))
    return WorkerPulse.objects.filter(seen_at__gt=lately).exists()


def repeat(chore: Callable[[], object], *, every: float, name: str, longest_rest: float = 300) -> None:
    """Every worker repeats its chores, so each must be safe to do in several at once."""

    def forever() -> None:
        while True:
            started = time.monotonic()
            try:
                chore()
            except Exception:
                logger.exception("The chore %s failed", name)
            connection.close()
            # A slow chore rests longer, so that readers keep most of the machine.
            time.sleep(max(every, min(4 * (time.monotonic() - started), longest_rest)))

    threading.Thread(target=forever, name=name, daemon=True).start()
