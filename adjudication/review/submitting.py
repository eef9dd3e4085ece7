"""Saving drafts, and turning a read into answers or rulings."""

from typing import Annotated, Any

from django.utils import timezone
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from adjudication.review.concerns import raise_drafted
from adjudication.review.derivation.case_kinds import FIRST_IMPRESSION, USABLE
from adjudication.review.derivation.labels import KINDS
from adjudication.review.derivation.marks import Mark, StoredMark
from adjudication.review.eligibility import may_rule
from adjudication.review.held_ahead import take_up
from adjudication.review.models import Answer, Phase, Question, Read, Ruling
from adjudication.review.placing_marks import marked_question, placed_marks
from adjudication.review.queue import lease_end, why_void
from adjudication.review.sync import refresh_cases
from adjudication.review.visibility import Of, reveal
from cases.records import CaseRecord
from projects import audit
from projects.models import Project
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.values import Order, Value
from scoring.wording import count_of

Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000, pattern=r"^[^\x00]*$")]


def _legible(mark: object) -> Mark | None:
    try:
        return Mark.model_validate(mark)
    except ValidationError:
        return None


def _legible_marks(marks: object) -> list[Mark | None]:
    """A mark is optional, so a bad one never costs the answers that come with it."""
    return [_legible(mark) for mark in marks] if isinstance(marks, list) else []


class Reply(BaseModel):
    """What the reading room holds for one question. For a ruling, the note is the reason."""

    basis: str = Field(default="", max_length=32)
    value: Any = None
    cannot_judge: bool = False
    flags: list[str] = Field(default=[], max_length=10)
    note: Note = ""
    # A flag for the curator, or for the lead if it is about the instructions.
    concern: Note = ""
    about_instructions: bool = False
    marks: Annotated[list[Mark | None], BeforeValidator(_legible_marks)] = []
    # When it was entered, by the browser's clock. It decides between two tabs' drafts.
    at: int = 0


class Submission(BaseModel):
    key: str = Field(default="", max_length=64, pattern=r"^[\w-]*$")
    replies: dict[int, Reply]


class ReadClosedError(InputError):
    """The read was submitted or handed back, probably in another tab."""


def source_in(project: Project, usual: Provenance) -> Provenance:
    return Provenance.SIMULATED if project.is_synthetic else usual


def save_draft(read: Read, replies: dict[int, Reply]) -> None:
    with writing(read.member.project):
        _check_open(read)
        for id_ in replies.keys() & set(read.questions.values_list("pk", flat=True)):
            if replies[id_].at >= read.draft.get(str(id_), {}).get("at", 0):
                read.draft[str(id_)] = replies[id_].model_dump(mode="json")
        read.lease_until = lease_end()
        read.save(update_fields=["draft", "lease_until"])


def impression_due(read: Read) -> Question | None:
    """The first-impression question, unless this reader has seen the reference or played the case."""
    member = read.member
    if (
        read.is_ruling
        or read.phase != Phase.CASE
        or member.exposures.filter(case=read.case, of__in=(Of.REFERENCE, Of.EPISODE)).exists()
    ):
        return None
    if not current_protocol(member.project).settings.asks(FIRST_IMPRESSION.name):
        return None
    return (
        read.case.questions.filter(kind=FIRST_IMPRESSION.name, in_force=True)
        .exclude(answers__member=member)
        .first()
    )


def give_impression(read: Read, text: str) -> None:
    """Stored at once, before the proposal is shown, so that it cannot be revised with hindsight."""
    project = read.member.project
    with writing(project):
        _check_open(read)
        if question := impression_due(read):
            _answer(
                read,
                question,
                FIRST_IMPRESSION.value_type.clean(text, {}),
                Reply(),
                [],
                current_protocol(project).version,
            )
        reveal(read.member, [Of.REFERENCE], read.case)


def submit(read: Read, submission: Submission) -> int:
    """Store the read whole, or not at all. Sending the same key again stores nothing more.

    Returns how many marks were left out, for lying on no image or having no answer to go with.
    """
    project = read.member.project
    marked = marked_question(read, read.questions.all())
    drawn = submission.replies.get(marked.pk, Reply()).marks if marked else []
    # Before the transaction, since it opens files.
    marks = placed_marks(read, drawn)
    with writing(project):
        read.refresh_from_db()
        if read.state == Read.State.SUBMITTED and submission.key and read.submission_key == submission.key:
            return 0
        _check_open(read)
        if impression_due(read):
            raise InputError("Give your first impression before the rest.")
        if reason := why_void(read):
            raise ReadClosedError(reason)
        protocol = current_protocol(project)
        replies = _replies_that_count(read, submission.replies)
        # An adjudicator may have passed over the question that the marks were drafted with.
        marked = marked_question(read, replies)
        for question, reply in replies.items():
            value = _checked_value(read, question, reply)
            own_marks = marks if question == marked else []
            if not read.is_ruling:
                _answer(read, question, value, reply, own_marks, protocol.version)
            elif may_rule(read.member, question, protocol.settings):
                _rule(read, question, value, reply, own_marks, protocol.version)
            else:
                raise InputError("You answered this question as a reader, so someone else must rule on it.")
        raise_drafted(read, read.draft | {str(id_): dict(each) for id_, each in submission.replies.items()})
        read.state, read.submitted_at, read.submission_key = (
            Read.State.SUBMITTED,
            timezone.now(),
            submission.key,
        )
        read.save(update_fields=["state", "submitted_at", "submission_key"])
        refresh_cases(project, [read.case_id])
        # No count of answers, since a read with just one has found the case unusable.
        action, what = (
            ("rulings.submitted", "rulings on") if read.is_ruling else ("read.submitted", "a read of")
        )
        audit.record(project, read.member, action, f"Submitted {what} case {read.case}")
    return len(drawn) - (len(marks) if marked else 0)


def _check_open(read: Read) -> None:
    read.refresh_from_db(fields=["state", "draft"])
    # Answers show that the reader has it on screen, even if the read before it has not arrived.
    if read.state == Read.State.AHEAD:
        take_up(read, lease_end())
    if read.state == Read.State.SUBMITTED:
        raise ReadClosedError("This read has been submitted already, perhaps in another tab.")
    if read.state == Read.State.SET_ASIDE:
        raise ReadClosedError(
            "This read went back to the queue. Your draft returns with it when you start again."
        )


def _replies_that_count(read: Read, replies: dict[int, Reply]) -> dict[Question, Reply]:
    questions = {question.pk: question for question in read.questions.order_by("pk")}
    if any(id_ not in questions or reply.basis != questions[id_].basis for id_, reply in replies.items()):
        raise InputError("These answers are not for the questions of this read. Reload the page.")
    if read.is_ruling:
        # What an adjudicator passes over stays in dispute.
        return {
            questions[id_]: reply
            for id_, reply in replies.items()
            if reply.value is not None and not reply.cannot_judge
        }
    given = {
        questions[id_]: reply
        for id_, reply in replies.items()
        if reply.cannot_judge or reply.value is not None
    }
    ends_read = any(
        q.kind == USABLE.name and r.value == "no" and not r.cannot_judge for q, r in given.items()
    )
    if not ends_read and (missing := len(questions) - len(given)):
        raise InputError(f"{count_of(missing, 'question')} still to answer. “Cannot judge” is an answer too.")
    return given


def _checked_value(read: Read, question: Question, reply: Reply) -> Value | None:
    kind, case = KINDS[question.kind], read.revision.record
    if reply.cannot_judge:
        return None
    try:
        value = kind.value_type.clean(reply.value, case.keys)
        if not set(reply.flags) <= kind.flags.keys():
            raise InputError("That flag does not belong to this question.")
        if read.is_ruling and not reply.note:
            raise InputError("A ruling needs a reason.")
        if not read.is_ruling and kind is USABLE and value == "no" and not (reply.flags or reply.note):
            raise InputError("Say what is wrong, so that the curator can put it right.")
        if not read.is_ruling and isinstance(kind.value_type, Order):
            _check_all_placed(value, case)
    except InputError as error:
        raise InputError(f"{kind.title}: {error}") from None
    return value


def _check_all_placed(tiers: list[list[str]], case: CaseRecord) -> None:
    if {unit for tier in tiers for unit in tier} != {unit.id for unit in case.requestable}:
        raise InputError("Place every unit that can be requested, and no other.")


def _common(
    read: Read, question: Question, value: Value | None, reply: Reply, marks: list[StoredMark], version: int
) -> dict[str, Any]:
    return {
        "question": question,
        "member": read.member,
        "read": read,
        "value": value,
        "flags": [] if value is None else sorted(set(reply.flags)),
        "marks": [mark.model_dump(mode="json") for mark in marks],
        "source": source_in(read.member.project, Provenance.PHYSICIANS),
        "protocol_version": version,
    }


def _answer(
    read: Read, question: Question, value: Value | None, reply: Reply, marks: list[StoredMark], version: int
) -> None:
    # A spreadsheet may have brought this reader's answer while the read was open.
    earlier = question.answers.filter(member=read.member, purpose=read.purpose).order_by("pk").last()
    Answer.objects.create(
        **_common(read, question, value, reply, marks, version),
        purpose=read.purpose,
        note=reply.note,
        supersedes=earlier,
        reason="Answered again in the reading room." if earlier else "",
    )


def _rule(
    read: Read, question: Question, value: Value, reply: Reply, marks: list[StoredMark], version: int
) -> None:
    earlier = question.rulings.order_by("pk").last()
    Ruling.objects.create(
        **_common(read, question, value, reply, marks, version), reason=reply.note, supersedes=earlier
    )
