"""What is open, disputed and settled, from the cached questions."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Count, Q, QuerySet

from adjudication.gold.standing import Status
from adjudication.review.blinding.visibility import Scope, with_status_for
from adjudication.review.eligibility import asked_questions
from adjudication.review.models import Phase, Question
from cases.revisions import active_cases, benchmark_of
from projects.models import Member
from scoring.gold import State

MOST_DISPUTED = 8


def case_statuses(me: Member) -> dict[str, int]:
    counts = dict(
        with_status_for(me, active_cases(me.project)).values_list("status").annotate(Count("pk")).order_by()
    )
    return {status.value: counts.get(status, 0) for status in Status}


def countable(scope: Scope) -> QuerySet[Question]:
    """That a question is open says nothing of anyone's answer."""
    return asked_questions(scope.project).filter(Q(state=State.OPEN) | scope.shown())


def grading_states(scope: Scope) -> dict[str, int]:
    """Of the questions on trajectories, which a case's status does not cover."""
    questions = countable(scope).filter(phase=Phase.TRAJECTORY)
    counts = Counter(
        {State(state): count for state, count in questions.values_list("state").annotate(Count("pk"))}
    )
    settled = sum(count for state, count in counts.items() if state.settled)
    return {"total": counts.total(), "settled": settled, "disputed": counts[State.DISPUTED]}


def questions_by_kind(scope: Scope) -> list[dict[str, Any]]:
    totals = dict(asked_questions(scope.project).values_list("kind").annotate(Count("pk")))
    states: dict[str, Counter[str]] = defaultdict(Counter)
    for kind, state, count in countable(scope).values_list("kind", "state").annotate(Count("pk")):
        states[kind][state] = count
    return [
        {
            "kind": name,
            "phase": kind.phase,
            "total": totals[name],
            **{state.value: states[name][state] for state in State},
            "left_out": totals[name] - states[name].total(),
        }
        for name, kind in benchmark_of(scope.project).questions_by_name.items()
        if name in totals
    ]


def most_disputed(scope: Scope) -> list[dict[str, Any]]:
    """A ruling ends a dispute, but the case was no less hard for it."""
    rows = (
        asked_questions(scope.project)
        .filter(scope.shown())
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
        for pk, key, disputed, contested, answered in rows[:MOST_DISPUTED]
    ]
