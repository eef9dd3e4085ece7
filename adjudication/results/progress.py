"""The quick figures of progress: what is open, disputed and settled, time per read, and the hours left."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median
from typing import Any, NamedTuple

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from adjudication.gold.standing import Status
from adjudication.review.blinding.visibility import Scope, with_status_for
from adjudication.review.eligibility import questions_in_review
from adjudication.review.linked_accounts import PERSON_NUMBER
from adjudication.review.models import Phase, Purpose, Question, Read
from adjudication.review.project_kinds import kinds_of
from cases.revisions import active_cases
from projects.models import Member, Role
from scoring.gold import State

_MOST_DISPUTED = 8

RULING = "ruling"
WORK = {Phase.CASE.value: "Case reads", Phase.TRAJECTORY.value: "Trajectory reads", RULING: "Rulings"}
_RECENT_DAYS = 14


def case_statuses(me: Member) -> dict[str, int]:
    counts = dict(
        with_status_for(me, active_cases(me.project)).values_list("status").annotate(Count("pk")).order_by()
    )
    return {status.value: counts.get(status, 0) for status in Status}


def countable(scope: Scope) -> QuerySet[Question]:
    return questions_in_review(scope.project).filter(_may_count(scope))


def _may_count(scope: Scope) -> Q:
    """That a question is open says nothing of anyone's answer."""
    return Q(state=State.OPEN) | scope.shown()


def grading_states(scope: Scope) -> dict[str, int]:
    """Of the questions on trajectories, which a case's status does not cover."""
    questions = countable(scope).filter(phase=Phase.TRAJECTORY)
    counts = Counter(
        {State(state): count for state, count in questions.values_list("state").annotate(Count("pk"))}
    )
    settled = sum(count for state, count in counts.items() if state.settled)
    return {"total": counts.total(), "settled": settled, "disputed": counts[State.DISPUTED]}


class _Questions(NamedTuple):
    """Those of one kind in one state."""

    kind: str
    phase: str
    state: str
    total: int
    # These two are of the `countable` ones.
    counted: int
    wanted: int


def _question_counts(scope: Scope) -> list[_Questions]:
    may_count = _may_count(scope)
    rows = questions_in_review(scope.project).values_list("kind", "phase", "state")
    counts = {
        "total": Count("pk"),
        "counted": Count("pk", filter=may_count),
        "answers": Sum("wanted", filter=may_count, default=0),
    }
    return list(map(_Questions._make, rows.annotate(**counts)))


def _questions_by_kind(scope: Scope, questions: Sequence[_Questions]) -> list[dict[str, Any]]:
    totals = Counter[str]()
    states: dict[str, Counter[str]] = defaultdict(Counter)
    for each in questions:
        totals[each.kind] += each.total
        states[each.kind][each.state] += each.counted
    return [
        {
            "kind": name,
            "phase": kind.phase,
            "total": totals[name],
            **{state.value: states[name][state] for state in State},
            "left_out": totals[name] - states[name].total(),
        }
        for name, kind in kinds_of(scope.project).items()
        if name in totals and not kind.is_remark
    ]


def _most_disputed(scope: Scope) -> list[dict[str, Any]]:
    """A ruling ends a dispute, but the case was no less hard for it."""
    hard = questions_in_review(scope.project).filter(state__in=[State.DISPUTED, State.RULED])
    rows = (
        questions_in_review(scope.project)
        .filter(scope.shown(), case__in=hard.values("case"))
        .values_list("case", "case__key")
        .annotate(
            disputed=Count("pk", filter=Q(state=State.DISPUTED)),
            contested=Count("pk", filter=Q(state__in=[State.DISPUTED, State.RULED])),
            answered=Count("pk", filter=~Q(state=State.OPEN)),
        )
        .filter(contested__gt=0)
        .order_by("-contested", "-disputed", "case__key")
    )
    return [
        {"id": pk, "case_id": key, "disputed": disputed, "ruled": contested - disputed, "answered": answered}
        for pk, key, disputed, contested, answered in rows[:_MOST_DISPUTED]
    ]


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
    # Counted in the index, which is several times quicker than joining and grouping.
    own: QuerySet[Any, Any] = Read.questions.through.objects.filter(read=OuterRef("pk")).values("read")
    rows = (
        _submitted(scope)
        .filter(active_seconds__gt=0)
        .annotate(asked=Coalesce(Subquery(own.annotate(count=Count("*")).values("count")), 0))
        .values_list("role", "phase", PERSON_NUMBER, "case", "active_seconds", "asked", "submitted_at")
    )
    return [
        TimedRead._make((RULING if role == Role.ADJUDICATOR else phase, *rest)) for role, phase, *rest in rows
    ]


def _time_per_read(scope: Scope, reads: Sequence[TimedRead]) -> dict[str, Any]:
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


def _hours_left(questions: Sequence[_Questions], reads: Sequence[TimedRead]) -> dict[str, Any]:
    """By the question, since reads differ much in size. Work that was never timed has no estimate."""
    answers: dict[str, int] = dict.fromkeys(WORK, 0)
    expected = 0.0
    for phase in Phase.values:
        states = Counter[str]()
        for each in (each for each in questions if each.phase == phase):
            answers[phase] += each.wanted
            states[each.state] += each.counted
        answers[RULING] += states[State.DISPUTED]
        contested = states[State.DISPUTED] + states[State.RULED]
        if answered := contested + states[State.AGREED]:
            expected += states[State.OPEN] * contested / answered
    answers[RULING] += round(expected)

    parts = [_part(work, left, [r for r in reads if r.work == work]) for work, left in answers.items()]
    known = [part["hours"] for part in parts if part["hours"] is not None]
    hours = sum(known) if len(known) == len(parts) else None
    since = timezone.now() - timedelta(days=_RECENT_DAYS)
    recent = sum(read.seconds for read in reads if read.at >= since) / 3600
    return {
        "hours": hours,
        "hours_of_timed_work": sum(known),
        "parts": parts,
        "expected_disputes": round(expected),
        "recent_days": _RECENT_DAYS,
        "recent_hours": recent,
        "days": hours / recent * _RECENT_DAYS if hours and recent else None,
    }


def _part(work: str, answers: int, reads: Sequence[TimedRead]) -> dict[str, Any]:
    questions = sum(read.questions for read in reads)
    pace = sum(read.seconds for read in reads) / questions if questions else None
    hours = 0 if not answers else None if pace is None else answers * pace / 3600
    return {"work": work, "answers": answers, "seconds_per_answer": pace, "hours": hours}


def summary(scope: Scope) -> dict[str, Any]:
    reads, questions = timed_reads(scope), _question_counts(scope)
    return {
        "statuses": case_statuses(scope.me),
        "questions": _questions_by_kind(scope, questions),
        "time": _time_per_read(scope, reads),
        "left": _hours_left(questions, reads),
        "most_disputed": _most_disputed(scope),
        "left_out": scope.left_out,
    }
