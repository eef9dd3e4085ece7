"""Raising a concern: a few words from a physician, or from gold, for a curator or the lead."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from adjudication.review.models import Concern, Question, Read
from cases.models import Case
from projects.models import Member
from projects.prepared import prepared
from projects.transactions import writing_part
from scoring.errors import InputError

LONGEST_CONCERN = 4000
# Keyed by question, as in a draft.
_Replies = Mapping[str, dict[str, Any]]


def raise_concern(
    member: Member,
    case: Case,
    text: str,
    *,
    question: Question | None = None,
    about: str = Concern.About.CASE,
    read: Read | None = None,
) -> Concern:
    """Sending the same words again while they are still open stores them once."""
    text = text.strip()
    if not 0 < len(text) <= LONGEST_CONCERN or "\0" in text:
        raise InputError(f"Say what is wrong in plain text of 1 to {LONGEST_CONCERN:,} characters.")
    fields = {"raised_by": member, "case": case, "question": question, "about": about, "text": text}
    same = Concern.objects.filter(closed_by=None, **fields).first()
    return same or Concern.objects.create(read=read, **fields)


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


def raise_on_leaving(read: Read) -> None:
    with writing_part(read.member.project, member=read.member, cases=[read.case_id]):
        read.refresh_from_db(fields=["state", "draft"])
        if read.state == Read.State.DRAFT:
            raise_drafted(read, read.draft)


def raise_drafted(read: Read, replies: _Replies, *, has_flagged: bool = True) -> None:
    """Raise a read's flags. One that was edited or emptied since it was sent replaces its open original."""
    sent = _editable(read.pk, read.member_id, read.case_id, read.role, read.purpose) if has_flagged else ()
    for concern in sent:
        if (reply := replies.get(str(concern.question_id))) is None:
            continue
        if (concern.text, concern.about) not in map(_flag_in, [reply, *reply.get("rivals", ())]):
            # Not changed in place, or a curator could close words that they have not seen.
            concern.delete()
    raise_flags(read, replies, is_editable=True)


@prepared
def _editable(read_id: UUID, member_id: int, case_id: int, role: str, purpose: str) -> QuerySet[Concern]:
    # The draft of a read that was set aside goes on in a later one.
    earlier = Q(read__state=Read.State.SET_ASIDE, read__role=role, read__purpose=purpose)
    return Concern.objects.filter(
        Q(read=read_id) | earlier, case=case_id, raised_by=member_id, closed_by=None
    )


def raise_flags(read: Read, replies: _Replies, *, is_editable: bool = False) -> None:
    flags = {id_: flag for id_, reply in replies.items() if (flag := _flag_in(reply))[0]}
    for question in read.questions.filter(pk__in=list(flags)) if flags else ():
        text, about = flags[str(question.pk)]
        earlier = Concern.objects.filter(raised_by=read.member, question=question, about=about, text=text)
        # A draft returns after a skip, and must not reopen a flag that was closed meanwhile.
        if not earlier.exists():
            typed_in = read if is_editable else None
            raise_concern(read.member, read.case, text, question=question, about=about, read=typed_in)
        elif is_editable:
            earlier.filter(read__state=Read.State.SET_ASIDE).update(read=read)


def _flag_in(reply: Mapping[str, Any]) -> tuple[str, str]:
    about = Concern.About.INSTRUCTIONS if reply.get("about_instructions") else Concern.About.CASE
    return reply.get("concern", "").strip(), about
