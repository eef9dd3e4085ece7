"""Stepping back from a case for good."""

from collections.abc import Sequence

from adjudication.review.models import Read
from cases.revisions import published_cases
from projects import audit
from projects.models import Member
from projects.transactions import writing
from scoring.errors import InputError

LONGEST_REASON = 500
_IN_HAND = (Read.State.DRAFT, Read.State.AHEAD)


def recuse(member: Member, case_ids: Sequence[int], reason: str, *, by: Member) -> int:
    """What they have submitted stays. Returns how many of the recusals are new."""
    reason = reason.replace("\x00", "").strip()
    if not reason or len(reason) > LONGEST_REASON:
        raise InputError(f"Give the reason for the recusal, in up to {LONGEST_REASON} characters.")
    project = member.project
    with writing(project):
        cases = list(published_cases(project).filter(pk__in=case_ids).exclude(recusals__member=member))
        for case in cases:
            member.recusals.create(case=case, reason=reason, recorded_by=by)
            # Without the reason, which may give the diagnosis away.
            audit.record(project, by, "case.recused", f"Recused {member} from case {case}")
        member.assignments.filter(case__in=cases).delete()
        member.reads.filter(case__in=cases, state__in=_IN_HAND).update(state=Read.State.SET_ASIDE)
    return len(cases)
