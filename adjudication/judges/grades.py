"""The judges by name, how far each source of a grade is trusted, and what a judge is given and says."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from adjudication.gold.case_data import QuestionKey
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.trajectories.records import Remark
from cases.records import BaseCase
from scoring.protocol import AUTOMATIC_JUDGES

JUDGE_NAMES = ("best", "physicians", *AUTOMATIC_JUDGES)
UNGRADED = "ungraded"
# From the least trusted. A figure takes the name of the weakest label that it rests on.
_SOURCES = (
    UNGRADED,
    *reversed(AUTOMATIC_JUDGES),
    *("proposed", "accepted", "simulated", "imported", "physicians", "by_definition"),
)
_TRUST = {source: rank for rank, source in enumerate(_SOURCES)}


class Judgement(NamedTuple):
    """The answer to one question, and who gave it."""

    value: str | None
    source: str


NOT_JUDGED = Judgement(None, UNGRADED)


def weakest(sources: Iterable[str]) -> str | None:
    return min(sources, key=_TRUST.__getitem__, default=None)


def automatic_judges(case: CaseGold, judge: str) -> Sequence[str]:
    """Those that the judge draws on, in order."""
    if judge != "best":
        return [judge] if judge in AUTOMATIC_JUDGES else []
    chosen = case.data.protocol.fallback_judge
    return [chosen] if chosen else AUTOMATIC_JUDGES


JUDGE_TITLES = {
    "best": "Best available",
    "physicians": "Settled grades only",
    "rules": "Rules",
    "llm": "Language model",
    "imported:rule": "Imported rules",
    "imported:llm": "Imported model",
}

OWN_JUDGES = ("rules", "llm")


class JudgedAnswer(NamedTuple):
    kind: QuestionKind
    subject: str
    # As they were written: one diagnosis; a side, region and substructure; or a list's entries.
    # A finding comes after the reference's diagnosis that it was given for.
    parts: tuple[str, ...]
    # For a match, what it is chosen from. A remark's score is a place among these.
    choices: tuple[str, ...] = ()

    def key_in(self, case: CaseGold) -> QuestionKey:
        return QuestionKey(self.kind.name, self.subject, case.bases[self.kind.name])


def choices_of(kind: QuestionKind, reference: BaseCase, subject: str) -> list[str]:
    """An automatic judge's ``Remark.score`` is a place in this list, so its order is fixed for good."""
    return sorted(kind.choices(reference, subject)) if kind.choices else []


def choice_in(remark: Remark, kind: QuestionKind, reference: BaseCase) -> str | None:
    choices = choices_of(kind, reference, remark.subject)
    return choices[remark.score] if 0 <= remark.score < len(choices) else None
