"""Chores that every worker repeats. Each must be safe to do in several workers at once."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import connection

logger = logging.getLogger(__name__)


def repeat(chore: Callable[[], object], *, every: float, name: str, longest_rest: float = 300) -> None:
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
