"""What changes whenever a case's data does, found without loading it. Stored caches are stamped with it."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count, QuerySet, Sum

from adjudication.review.linked_accounts import closed_accounts
from adjudication.review.models import Answer, CuratorDecision, Exposure, Question, Recusal, Ruling
from adjudication.trajectories.runs import published_trajectories
from cases.models import Case
from cases.revisions import active_cases
from projects.models import Project


def case_versions(project: Project, among: Sequence[int] | None = None) -> dict[int, object]:
    """For each case that is not retired, in order: all that ``load_case_data`` reads, short of purges.

    A case's own counter rises with its revisions, its runs and their verdicts, and what a plan selects of it.
    Call this inside ``snapshot``.
    """
    linked = closed_accounts(project)
    shared = [list(project.protocols.order_by("pk").values_list("pk", flat=True)), sorted(linked.items())]
    cases = active_cases(project) if among is None else active_cases(project).filter(pk__in=among)
    ids = cases.values("pk")
    tallies = [
        _tally(Answer.objects.filter(question__case__in=ids), "question__case"),
        _tally(Ruling.objects.filter(question__case__in=ids), "question__case"),
        _tally(CuratorDecision.objects.filter(case__in=ids)),
        _tally(published_trajectories(project).filter(case__in=ids)),
    ]
    if linked:
        tallies += _behind_discounts(ids, [*linked, *linked.values()])
    return {
        pk: [shared, *own, *(each.get(pk) for each in tallies)]
        for pk, *own in cases.values_list("pk", "key", "current", "change_count")
    }


def _behind_discounts(cases: QuerySet[Any, Any], accounts: Sequence[int]) -> list[dict[int, list[int]]]:
    """Which answers of linked accounts count rests on what those had met, and on when a question arose."""
    met = (Exposure.objects.all(), Recusal.objects.all(), Case.authors.through.objects.all())
    return [
        *(_tally(rows.filter(member__in=accounts, case__in=cases)) for rows in met),
        _tally(Question.objects.filter(case__in=cases), summed="first_run"),
    ]


def _tally(rows: QuerySet[Any], case: str = "case", summed: str = "pk") -> dict[int, list[int]]:
    """Not the highest key, since PostgreSQL can commit a lower one later."""
    counted = rows.order_by().values_list(case).annotate(Count("pk"), Sum(summed))
    return {pk: [count, int(total)] for pk, count, total in counted}
