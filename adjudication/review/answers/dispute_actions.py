"""What an adjudicator can do about a dispute, other than rule on it."""

from enum import StrEnum

from adjudication.review.allocation import leases
from adjudication.review.caches.refreshing import refresh_cases
from adjudication.review.curation.concerns import LONGEST_CONCERN, raise_concern
from adjudication.review.derivation.standing import hold_basis
from adjudication.review.models import Concern, Read
from cases.revisions import set_retired
from projects import audit
from projects.transactions import writing
from scoring.errors import InputError


class Action(StrEnum):
    SEND_BACK = "send_back"
    EXCLUDE = "exclude"
    UNCLEAR = "unclear"


def act_on_dispute(read: Read, action: Action, reason: str, question_id: int | None = None) -> None:
    """The first two end the sitting. Its draft returns if the case does."""
    member, reason = read.member, reason.strip()
    if not 0 < len(reason) <= LONGEST_CONCERN or "\0" in reason:
        raise InputError(f"Give a reason, in plain text of at most {LONGEST_CONCERN:,} characters.")
    with writing(member.project):
        read.refresh_from_db()
        if not read.is_ruling or read.state != Read.State.DRAFT:
            raise InputError("This dispute is no longer open. Reload the page.")
        case = read.case
        if action == Action.UNCLEAR:
            question = read.questions.filter(pk=question_id).first() if question_id else None
            raise_concern(member, case, reason, question=question, about=Concern.About.INSTRUCTIONS)
            return
        if action == Action.EXCLUDE:
            set_retired(case, True, by=member, reason=reason)
        else:
            basis = hold_basis(case.revision.number)
            case.decisions.create(member=member, kind="sent_back", basis=basis, reason=reason)
            # Naming the case would hint at its answers to a lead who may still read it.
            audit.record(member.project, member, "case.sent_back", "Sent a case back to its curator")
        leases.set_aside(read)
        refresh_cases(member.project, [case.pk])
