"""The cases on which agreement within a reader rests."""

from dataclasses import replace

from adjudication.gold.labels import CaseGold, derive
from adjudication.review.blinding.visibility import Scope
from adjudication.review.loading import load_case_data
from adjudication.review.models import Answer, Purpose
from projects.transactions import snapshot


def repeated_cases(scope: Scope) -> dict[int, CaseGold]:
    """Only those with a repeat are derived, and they keep only the labels that may be shown."""
    repeats = Answer.objects.filter(
        scope.shown("question__"), member__project=scope.project, purpose=Purpose.REPEAT
    )
    wanted = list(repeats.filter(question__in_force=True).values_list("question__case", flat=True).distinct())
    with snapshot():
        cases_data = load_case_data(scope.project, wanted) if wanted else {}
    cases = {}
    for pk, case_data in cases_data.items():
        gold = derive(case_data)
        labels = {key: label for key, label in gold.labels.items() if not scope.hides(pk, label.kind.phase)}
        cases[pk] = replace(gold, labels=labels)
    return cases


def reader_numbers(scope: Scope) -> dict[str, int]:
    return {member.pseudonym: member.number for member in scope.project.members.all()}
