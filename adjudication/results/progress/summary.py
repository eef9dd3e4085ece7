"""The figures that are quick to get: the first screen."""

from typing import Any

from adjudication.results.progress.counts import case_statuses, most_disputed, questions_by_kind
from adjudication.results.progress.pace import hours_left, time_per_read, timed_reads
from adjudication.review.blinding.visibility import Scope


def summary(scope: Scope) -> dict[str, Any]:
    reads = timed_reads(scope)
    return {
        "statuses": case_statuses(scope.me),
        "questions": questions_by_kind(scope),
        "time": time_per_read(scope, reads),
        "left": hours_left(scope, reads),
        "most_disputed": most_disputed(scope),
        "left_out": scope.left_out,
    }
