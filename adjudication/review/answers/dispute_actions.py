"""What an adjudicator can do about a dispute, other than rule on it."""

from enum import StrEnum

from adjudication.gold.standing import hold_basis
from adjudication.review.allocation import leases
from adjudication.review.answers.dispute_versions import dispute_versions, sitting_version
from adjudication.review.caches.refreshing import refresh_cases
from adjudication.review.caches.sync import refresh_stale_among
from adjudication.review.concerns import LONGEST_CONCERN, raise_concern
from adjudication.review.models import Concern, Read
from cases.revisions import set_retired
from projects import audit
from projects.transactions import writing
from projects.versions import StaleError, require_seen
from scoring.errors import InputError


class Action(StrEnum):
    SEND_BACK = "send_back"
    EXCLUDE = "exclude"
    UNCLEAR = "unclear"


def act_on_dispute(
    read: Read, action: Action, reason: str, question_id: int | None = None, *, seen: str | None = None
) -> None:
    """The first two end the sitting. Its draft returns if the case does. ``seen`` is a `sitting_version`."""
    member, reason = read.member, reason.strip()
    if not 0 < len(reason) <= LONGEST_CONCERN or "\0" in reason:
        raise InputError(f"Give a reason, in plain text of at most {LONGEST_CONCERN:,} characters.")
    refresh_stale_among(member.project, [read.case_id])
    with writing(member.project):
        read.refresh_from_db()
        if not read.is_ruling or read.state != Read.State.DRAFT:
            raise InputError("This dispute is no longer open. Reload the page.")
        case = read.case
        if action == Action.UNCLEAR:
            question = read.questions.filter(pk=question_id).first() if question_id else None
            raise_concern(member, case, reason, question=question, about=Concern.About.INSTRUCTIONS)
            return
        if case.is_retired:
            raise StaleError("This case has been excluded meanwhile.")
        require_seen(
            seen,
            sitting_version(case.current_id, dispute_versions(list(read.questions.all()))),
            "The case or its answers have changed since this page was opened. Reload it, and decide again.",
        )
        if action == Action.EXCLUDE:
            set_retired(case, True, by=member, reason=reason)
        else:
            basis = hold_basis(case.revision.number)
            case.decisions.create(member=member, kind="sent_back", basis=basis, reason=reason)
            # Naming the case would hint at its answers to a lead who may still read it.
            audit.record(member.project, member, "case.sent_back", "Sent a case back to its curator")
        leases.set_aside(read)
        refresh_cases(member.project, [case.pk])
