"""Raising a concern: a few words from a physician for a curator or the lead."""

from adjudication.review.models import Concern, Question
from cases.models import Case
from projects.models import Member
from scoring.errors import InputError

LONGEST_CONCERN = 2000


def raise_concern(
    member: Member,
    case: Case,
    text: str,
    *,
    question: Question | None = None,
    about: Concern.About = Concern.About.CASE,
) -> Concern:
    """Sending the same words again while they are still open stores them once."""
    text = text.strip()
    if not 0 < len(text) <= LONGEST_CONCERN or "\0" in text:
        raise InputError(f"Say what is wrong in plain text of 1 to {LONGEST_CONCERN:,} characters.")
    fields = {"raised_by": member, "case": case, "question": question, "about": about, "text": text}
    return Concern.objects.filter(closed_by=None, **fields).first() or Concern.objects.create(**fields)
