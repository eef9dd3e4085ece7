"""Agreement in formats 1 and 2, where each distinct answer was a category of its own."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from adjudication.gold.case_data import CaseData
from adjudication.gold.comparisons import Comparison, confirms
from adjudication.gold.labels import KINDS
from adjudication.gold.questions import QuestionKind
from adjudication.gold.repeat_agreement import RepeatTally
from adjudication.gold.reports import AgreementTally
from adjudication.releases.contents.earlier.coefficients import summarise
from scoring.agreement import UNDEFINED, Agreement, Coefficient


class EarlierAgreement(AgreementTally):
    def _measured(self, kind: QuestionKind) -> tuple[Agreement, dict[str, Coefficient]]:
        found = _verbatim(kind, self._questions[kind.name])
        return found, {name: getattr(found, name) for name in ("percent", "alpha", "fleiss", "ac1")}


class EarlierRepeats(RepeatTally):
    def document(self) -> list[dict[str, Any]]:
        rows = []
        for reader, kind, questions in self._in_order():
            found = _verbatim(kind, questions)
            kappa = found.pairs[0].kappa if found.pairs else UNDEFINED
            figures = {"percent": asdict(found.percent), "kappa": asdict(kappa)}
            rows.append({"reader": reader, "kind": kind.name, "n": len(questions), **figures})
        return rows


def _verbatim(kind: QuestionKind, questions: Sequence[Comparison]) -> Agreement:
    items = [item for question in questions for item in question.verbatim]
    return summarise(items, kind.value_type.ordinal, kind.value_type.categories())


def with_confirmations(case_data: CaseData) -> CaseData:
    """For importing. These formats do not say what a reader was shown, so the release's proposal serves."""
    answers = (
        each.model_copy(
            update={"confirms": confirms(KINDS[each.kind], case_data.record, each.subject, each.value)}
        )
        for each in case_data.answers
    )
    return replace(case_data, answers=tuple(answers))
