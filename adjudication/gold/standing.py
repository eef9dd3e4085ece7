"""Where a case stands, and so which of its questions can be put to someone now."""

from dataclasses import dataclass
from enum import StrEnum

from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.questions import USABLE, rubrics_digest
from cases.records import BaseCase
from scoring.gold import State


class Status(StrEnum):
    READING = "reading"
    DISPUTED = "disputed"
    SENT_BACK = "sent_back"
    SETTLED = "settled"


class Grading(StrEnum):
    """Whether the case's trajectories can be read."""

    AWAITS_REFERENCE = "awaits_reference"
    AWAITS_CURATOR = "awaits_curator"
    OPEN = "open"


@dataclass(frozen=True)
class Standing:
    status: Status
    grading: Grading
    by_adjudicator: bool = False
    rubrics_fit: bool = True

    def is_live(self, label: Label) -> bool:
        if not label.is_queued or self.by_adjudicator:
            return False
        if self.status == Status.SENT_BACK:
            return label.kind is USABLE and label.gold.state == State.DISPUTED
        if label.kind.follows_diagnosis and not self.rubrics_fit:
            return False
        return label.kind.phase == "case" or self.grading == Grading.OPEN


def rubrics_basis(case: BaseCase) -> str:
    """A hash of what its rubrics must fit. A curator's reconfirmation is on record under it."""
    return case.benchmark.rubrics_rest_on(case)


def standing(case: CaseGold) -> Standing:
    unsettled = [
        label
        for label in case.current
        if label.asked and label.kind.phase == "case" and not label.gold.state.settled
    ]
    if _is_held_by_adjudicator(case):
        return Standing(Status.SENT_BACK, Grading.AWAITS_REFERENCE, by_adjudicator=True)
    if _is_sent_back(case):
        return Standing(Status.SENT_BACK, Grading.AWAITS_REFERENCE)
    disputed = any(label.gold.state == State.DISPUTED for label in unsettled)
    status = Status.DISPUTED if disputed else Status.READING if unsettled else Status.SETTLED
    awaited = [label.kind for label in unsettled if label.kind.graded_against]
    if awaited and not any(kind.follows_diagnosis for kind in awaited):
        return Standing(status, Grading.AWAITS_REFERENCE)
    # A curator fits the rubrics to a changed diagnosis before physicians spend time on them.
    fit = rubrics_fit(case)
    if any(fit or not kind.is_wording for kind in awaited):
        return Standing(status, Grading.AWAITS_REFERENCE, rubrics_fit=fit)
    return Standing(status, Grading.OPEN if fit else Grading.AWAITS_CURATOR, rubrics_fit=fit)


def rubrics_fit(case: CaseGold) -> bool:
    """Whether the rubrics were written, or reconfirmed, for the reference as it now is."""
    return rubrics_basis(case.reference) in _references_that_the_rubrics_fit(case)


def _references_that_the_rubrics_fit(case: CaseGold) -> set[str]:
    rubrics = rubrics_digest(case.data.record)
    confirmed = [decision for decision in case.data.decisions if decision.rubrics == rubrics]
    fitting = {decision.basis for decision in confirmed}
    # Rubrics that were rewritten for gold no longer fit the proposal.
    if not any(decision.edited for decision in confirmed):
        fitting.add(rubrics_basis(case.data.record))
    return fitting


def hold_basis(revision: int) -> str:
    """An adjudicator sends one revision back, so an edit ends the hold. Mere filing renews it."""
    return f"revision {revision}"


def _is_held_by_adjudicator(case: CaseGold) -> bool:
    basis = hold_basis(case.data.revision)
    said = [decision.kind for decision in case.data.decisions if decision.basis == basis]
    return said[-1:] == ["sent_back"]


def _is_sent_back(case: CaseGold) -> bool:
    """One "no" is enough to hold a case, so that a second reader spends no time on it."""
    usable = case.labels[USABLE.name, ""]
    if usable.gold.state.settled:
        return bool(usable.gold.value == "no")
    if not usable.asked or not any(answer.value == "no" for answer in usable.gold.answers):
        return False
    kept = any(each.kind == "kept" and each.basis == usable.basis for each in case.data.decisions)
    return usable.gold.state == State.DISPUTED or not kept
