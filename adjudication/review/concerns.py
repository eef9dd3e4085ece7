"""Raising a concern: a few words from a physician, or from gold, for a curator or the lead."""

from collections.abc import Mapping
from typing import Any

from adjudication.review.models import Concern, Question, Read
from cases.models import Case
from projects.models import Member
from scoring.errors import InputError

LONGEST_CONCERN = 4000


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


def follow_gold(texts: Mapping[tuple[int, int], str]) -> None:
    """Each is a label's `for_curator`, by its case's id and its question's. Closed words do not return."""
    raised = list(Concern.objects.filter(question__in=[pk for _, pk in texts], raised_by=None))
    closed = {(concern.question_id, concern.text) for concern in raised if concern.closed_by_id}
    stored = {concern.question_id: concern for concern in raised if not concern.closed_by_id}
    for (case_id, pk), text in texts.items():
        is_due = text and (pk, text) not in closed
        if not (concern := stored.get(pk)):
            if is_due:
                Concern.objects.create(case_id=case_id, question_id=pk, text=text)
        elif not is_due:
            concern.delete()
        elif text != concern.text:
            concern.text = text
            concern.save(update_fields=["text"])


def raise_drafted(read: Read, replies: Mapping[str, Mapping[str, Any]]) -> None:
    """Raise the flags among a read's replies, which are keyed by question as in its draft."""
    flagged = {id_: reply for id_, reply in replies.items() if reply.get("concern")}
    for question in read.questions.filter(pk__in=list(flagged)) if flagged else ():
        reply = flagged[str(question.pk)]
        about = Concern.About.INSTRUCTIONS if reply.get("about_instructions") else Concern.About.CASE
        earlier = Concern.objects.filter(raised_by=read.member, question=question, about=about)
        # A draft returns after a skip, and must not reopen a flag that was closed meanwhile.
        if not earlier.filter(text=reply["concern"]).exists():
            raise_concern(read.member, read.case, reply["concern"], question=question, about=about)
