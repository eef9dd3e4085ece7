"""What a model's diagnoses and findings are in an explained differential, according to a judge."""

from collections.abc import Iterator
from typing import Any, cast

from adjudication.benchmarks.explained import questions as kinds
from adjudication.benchmarks.explained.records import Claim, ExplainedCase, ExplainedTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.judges.grades import NOT_JUDGED, Said, automatic_judges
from adjudication.trajectories.records import Remark
from cases.records import BaseCase
from scoring.gold import Provenance
from scoring.text import normalise

# The score of a remark in which the rules say that they do not understand the answer.
NO_CHOICE = -1
UNJUDGED = Said(None, "rules")


def choices_of(kind: QuestionKind, reference: BaseCase, subject: str) -> list[str]:
    """An automatic judge's ``Remark.score`` is a place in this list, so its order is fixed for good."""
    return sorted(kind.choices(reference, subject)) if kind.choices else []


def choice_in(remark: Remark, kind: QuestionKind, reference: BaseCase) -> str | None:
    choices = choices_of(kind, reference, remark.subject)
    return choices[remark.score] if 0 <= remark.score < len(choices) else None


def claims_of(trajectory: TrajectoryData[ExplainedTrajectory]) -> list[Claim]:
    return [claim for claim in trajectory.record.claims if normalise(claim.diagnosis)]


class Matches:
    """By definition, or else from physicians if the judge asks them, or else from its automatic judges."""

    def __init__(self, case: CaseGold, trajectory: TrajectoryData[Any], judge: str) -> None:
        self._case, self._asks_physicians = case, judge in ("best", "physicians")
        self.reference = cast(ExplainedCase, case.reference)
        self.consulted = [name for name in automatic_judges(case, judge) if name in trajectory.verdicts]
        self._remarks = {
            name: {(remark.kind, remark.subject): remark for remark in trajectory.verdicts[name].remarks}
            for name in self.consulted
        }

    def said(self, kind: QuestionKind, subject: str) -> Said:
        if self._asks_physicians:
            if settled := self._case.grade(kind, subject):
                return Said(settled[0], settled[1].value)
        elif self.consulted and (defined := kind.by_definition(self.reference, subject)) is not None:
            return Said(defined, Provenance.BY_DEFINITION.value)
        found = NOT_JUDGED
        for name, remarks in self._remarks.items():
            remark = remarks.get((kind.name, subject))
            if remark and (choice := choice_in(remark, kind, self.reference)):
                return Said(choice, name)
            if remark and remark.score == NO_CHOICE:
                found = UNJUDGED
        return found

    def diagnosis(self, claim: Claim) -> Said:
        return self.said(kinds.DIAGNOSIS_MATCH, normalise(claim.diagnosis))

    def findings(self, diagnosis: str, findings: list[str]) -> Iterator[Said]:
        return (self.said(kinds.FINDING_MATCH, kinds.finding_subject(diagnosis, each)) for each in findings)
