"""What a request reveals: the physicians' settled answer if there is one, and otherwise the matcher's."""

from collections.abc import Collection

from adjudication.benchmarks.workup.questions.trajectory import request_subject
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import evidence_digest
from cases.agent_view import inventory
from cases.records import BaseCase
from scoring.matching.examinations import Match
from scoring.matching.matcher import match


def resolve(gold: CaseGold, request: str, revealed: Collection[str], seen: BaseCase | None = None) -> Match:
    """``seen`` is the revision in play, if that may not be the current one."""
    case = seen or gold.data.record
    label = gold.labels.get(("request_match", request_subject(request, revealed)))
    # An answer about other evidence says nothing of this.
    if not (label and label.gold.state.settled) or evidence_digest(case) != evidence_digest(gold.data.record):
        return match(request, inventory(case), revealed)
    for unit in case.requestable:
        if unit.id == label.gold.value and unit.id not in revealed:
            return Match(
                unit.id, f"Its readers settled that this request gets {unit.key}.", acceptable=(unit.id,)
            )
    return Match(None, "Its readers settled that this request reveals nothing new.", "unavailable")
