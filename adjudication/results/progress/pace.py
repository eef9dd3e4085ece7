"""Active time per read, and the hours that are left at that pace."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from adjudication.results.progress.counts import countable
from adjudication.review.blinding.visibility import Scope
from adjudication.review.linked_accounts import PERSON_NUMBER
from adjudication.review.models import Phase, Purpose, Read
from projects.models import Role
from scoring.gold import State

RULING = "ruling"
WORK = {Phase.CASE.value: "Case reads", Phase.TRAJECTORY.value: "Trajectory reads", RULING: "Rulings"}
RECENT_DAYS = 14
_STATES = (State.OPEN, State.DISPUTED, State.RULED, State.AGREED)


class TimedRead(NamedTuple):
    work: str
    reader: int
    case: int
    seconds: int
    questions: int
    at: datetime


def _submitted(scope: Scope) -> QuerySet[Read]:
    return Read.objects.filter(
        scope.shown(), case__project=scope.project, state=Read.State.SUBMITTED, purpose=Purpose.PRIMARY
    )


def timed_reads(scope: Scope) -> list[TimedRead]:
    """An active time of 0 is unknown, and not quick."""
    rows = (
        _submitted(scope)
        .filter(active_seconds__gt=0)
        .annotate(asked=Count("questions"))
        .values_list("role", "phase", PERSON_NUMBER, "case", "active_seconds", "asked", "submitted_at")
    )
    return [
        TimedRead._make((RULING if role == Role.ADJUDICATOR else phase, *rest)) for role, phase, *rest in rows
    ]


def time_per_read(scope: Scope, reads: Sequence[TimedRead]) -> dict[str, Any]:
    people = scope.people()
    grouped: dict[str, dict[int, list[TimedRead]]] = defaultdict(lambda: defaultdict(list))
    for read in reads:
        grouped[read.work][read.reader].append(read)
    return {
        "untimed_reads": _submitted(scope).filter(active_seconds=0).count(),
        "work": [
            {
                "work": work,
                **_times([read for read in reads if read.work == work]),
                "readers": [people[number] | _times(own) for number, own in sorted(grouped[work].items())],
            }
            for work in WORK
            if work in grouped
        ],
    }


def _times(reads: Sequence[TimedRead]) -> dict[str, Any]:
    seconds = [read.seconds for read in reads]
    return {"reads": len(reads), "median_seconds": median(seconds), "hours": sum(seconds) / 3600}


def hours_left(scope: Scope, reads: Sequence[TimedRead]) -> dict[str, Any]:
    """By the question, since reads differ much in size. Work that was never timed has no estimate."""
    answers: dict[str, int] = dict.fromkeys(WORK, 0)
    expected = 0.0
    for phase, wanted, still_open, disputed, ruled, agreed in (
        countable(scope)
        .values_list("phase")
        .annotate(Sum("wanted"), **{f"n_{state}": Count("pk", filter=Q(state=state)) for state in _STATES})
    ):
        answers[phase] = wanted
        answers[RULING] += disputed
        if answered := disputed + ruled + agreed:
            expected += still_open * (disputed + ruled) / answered
    answers[RULING] += round(expected)

    parts = [_part(work, left, [r for r in reads if r.work == work]) for work, left in answers.items()]
    known = [part["hours"] for part in parts if part["hours"] is not None]
    hours = sum(known) if len(known) == len(parts) else None
    since = timezone.now() - timedelta(days=RECENT_DAYS)
    recent = sum(read.seconds for read in reads if read.at >= since) / 3600
    return {
        "hours": hours,
        "hours_of_timed_work": sum(known),
        "parts": parts,
        "expected_disputes": round(expected),
        "recent_days": RECENT_DAYS,
        "recent_hours": recent,
        "days": hours / recent * RECENT_DAYS if hours and recent else None,
    }


def _part(work: str, answers: int, reads: Sequence[TimedRead]) -> dict[str, Any]:
    questions = sum(read.questions for read in reads)
    pace = sum(read.seconds for read in reads) / questions if questions else None
    hours = 0 if not answers else None if pace is None else answers * pace / 3600
    return {"work": work, "answers": answers, "seconds_per_answer": pace, "hours": hours}
