"""What a call costs, and how that may grow with the project."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from django.db import connection


class Growth(Enum):
    FLAT = "one thing"
    SUMMARY = "summary"
    LINEAR = "all of it"


@dataclass(frozen=True)
class Cost:
    # The processor's, which other programs disturb less than the clock's.
    seconds: float
    queries: int


@dataclass(frozen=True)
class Timing:
    growth: Growth
    first: Cost
    # With nothing changed. A command that changes something has none.
    later: Cost | None = None
    # Of a summary, once a reader has submitted one more read.
    changed: Cost | None = None
    megabytes: float = 0


class RefusedError(Exception):
    """A call did not do its work, so its time would say nothing."""


def cost_of(call: Callable[[], object]) -> Cost:
    queries = 0

    def counted(execute: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal queries
        queries += 1
        return execute(*arguments)

    started = time.process_time()
    with connection.execute_wrapper(counted):
        call()
    return Cost(time.process_time() - started, queries)
