"""Locking the answers that a reader gives before seeing a hidden proposal, or what a request was matched to.

They are ordinary answers of the read. Their questions then leave it, so that no page, undo or late submission
can put them again, and the room goes on with the rest. Only an amendment changes them.
"""

from collections.abc import Mapping
from contextlib import suppress

from django.utils import timezone

from adjudication.review.blinding.first_looks import impression_due, may_answer_unaided
from adjudication.review.blinding.identifiers import identifier_mask
from adjudication.review.box_words import in_words
from adjudication.review.concerns import raise_drafted
from adjudication.review.drafts import ReadClosedError, arriving, save_draft, save_work
from adjudication.review.eligibility import told_kinds
from adjudication.review.follow_ups import ruled_out
from adjudication.review.leases import why_void
from adjudication.review.marks import marked_question, placed_marks
from adjudication.review.models import Answer, Phase, Purpose, Question, Read
from adjudication.review.panes import panes_of
from adjudication.review.refreshing import refresh_cases, refresh_if_stale
from adjudication.review.refreshing_read import refresh_after
from adjudication.review.replies import NotAsked, Reply, Submission, checked_value, require_latest
from adjudication.review.submitting import (
    NOT_OF_THIS_READ,
    read_fields,
    said_fields,
    store_early,
    stored_read,
)
from projects import audit
from projects.protocols import current_protocol
from projects.transactions import writing
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.values import Value

_FINAL = "You have locked other answers here, perhaps in another tab, and those stand. Amend the read later."
_SEEN = "You have since seen this case's proposal, so these answers were not stored. Give them in the room."


def lock_answers(read: Read, fields: Mapping[str, str], *, active_seconds: int = 0) -> None:
    """``fields`` are those of the kind's form. The same answers again store nothing more."""
    look = panes_of(read.benchmark).first_look
    values = {name: _value(read, name, text) for name, text in look.unaided_answers(fields).items()}
    marked = marked_question(read, read.load_questions())
    drawn = Reply.model_validate(read.draft.get(str(marked.pk), {})).marks if marked else []
    # Before the transaction, since it opens files.
    marks = placed_marks(read, drawn)
    with writing(read.member.project), arriving(read, active_seconds, stored_read):
        questions = [each for each in read.load_questions() if each.kind in values]
        if not questions or read.state == Read.State.SUBMITTED:
            return _check_repeated(read, values)
        if reason := why_void(read):
            raise ReadClosedError(reason)
        if not may_answer_unaided(read):
            raise StaleError(_SEEN)
        if read.member.answers.filter(question__in=questions, purpose=read.purpose).exists():
            raise StaleError(_FINAL)
        given = {question: values[question.kind] for question in questions}
        given |= dict.fromkeys(skipped := _follow_ups_ruled_out(read, given))
        # The same page asks it, so nobody types a diagnosis twice.
        if "diagnosis" in values and all(q.in_force for q in questions) and (first := impression_due(read)):
            given[first] = read.benchmark.question(first.kind).value_type.clean(look.answer(fields), {})
        for question, value in given.items():
            reply = NotAsked() if question in skipped else Reply()
            Answer.objects.create(
                **read_fields(read),
                **said_fields(read, question, value, reply, marks if question == marked else []),
                question=question,
                purpose=read.purpose,
                # A repeat looks the same, but its reader has seen the proposal before.
                proposal_hidden=question in questions and read.purpose == Purpose.PRIMARY,
            )
        _take_out(read, [*questions, *skipped])
        refresh_cases(read.member.project, [read.case_id])
        summary = f"Locked a diagnosis and site for case {read.case}"
        audit.record(read.member.project, read.member, "read.locked", summary)
    return None


def lock_requests(read: Read, submission: Submission) -> bool:
    """Lock the answers that later turns would give away, and keep the other replies as the draft.

    Returns whether they are the ones that stand. Those that were locked first, as in another tab, always do.
    """
    project = read.member.project
    with suppress(ReadClosedError):
        save_draft(read, submission.replies, submission.active_seconds)
    refresh_if_stale(project, [read.case_id])
    with arriving(read, submission.active_seconds, stored_read):
        sent = read.case.questions.filter(kind__in=told_kinds(project), pk__in=[*submission.replies])
        replies = {question: submission.replies[question.pk] for question in sent}
        asked = set() if read.state == Read.State.SUBMITTED else read.question_ids()
        if due := {question: reply for question, reply in replies.items() if question.pk in asked}:
            _lock_replies(read, due)
        own = read.member.answers.filter(question__in=replies, purpose=read.purpose).order_by("pk")
        stands = dict(own.values_list("question", "value"))
    if not replies or len(stands) < len(replies):
        raise InputError(NOT_OF_THIS_READ)
    return all(stands[q.pk] == checked_value(read, q, reply) for q, reply in replies.items())


def _lock_replies(read: Read, replies: dict[Question, Reply]) -> None:
    if reason := why_void(read):
        raise ReadClosedError(reason)
    if any(reply.basis != question.basis for question, reply in replies.items()):
        raise InputError(NOT_OF_THIS_READ)
    require_latest(read.draft, {question.pk: reply for question, reply in replies.items()})
    values = {question: checked_value(read, question, reply) for question, reply in replies.items()}
    given = replies | {question: NotAsked() for question in _follow_ups_ruled_out(read, values)}
    store_early(read, given)
    # While their questions are still the read's.
    raise_drafted(read, {str(question.pk): vars(reply) for question, reply in replies.items()})
    _take_out(read, list(given))
    refresh_after(read, given)
    summary = f"Locked an answer about a request for case {read.case}"
    audit.record(read.member.project, read.member, "read.locked", summary)


def locked_words(read: Read) -> list[str]:
    """What this reader locked, for the room to show beside the proposal, where a slip is noticed."""
    protocol = current_protocol(read.member.project).settings
    if read.is_ruling or read.phase != Phase.CASE or not protocol.hide_proposal:
        return []
    kinds = [kind for kind in read.benchmark.questions if kind.may_hide_proposal]
    own = read.member.answers.filter(
        question__case=read.case_id,
        question__kind__in=[kind.name for kind in kinds],
        question__in_force=True,
        purpose=read.purpose,
    )
    said = dict(own.order_by("pk").values_list("question__kind", "value"))
    case, hide = read.case.revision.record, identifier_mask(read.member, read.case)
    return [hide(in_words(kind, case, "", said[kind.name], {})) for kind in kinds if said.get(kind.name)]


def _value(read: Read, name: str, text: str | None) -> Value | None:
    kind = read.benchmark.question(name)
    try:
        return None if text is None else kind.value_type.parse(text, {})
    except InputError as error:
        raise InputError(f"{kind.title}: {error}") from None


def _follow_ups_ruled_out(read: Read, given: Mapping[Question, Value | None]) -> list[Question]:
    """The room could not hide them, since the answer that decides is no longer in it."""
    kinds = {question.kind for question in given}
    following = [
        q for q in read.load_questions() if (on := read.kind(q.kind).only_if) and on.question in kinds
    ]
    out = ruled_out(read, [*given, *following], {}, {question.pk: given[question] for question in given})
    found = [question for question in following if question.pk in out]
    return found and [*found, *_follow_ups_ruled_out(read, dict.fromkeys(found))]


def _take_out(read: Read, questions: list[Question]) -> None:
    """Of any read that has taken this one's place, too."""
    own = read.member.reads.filter(case=read.case_id, role=read.role, purpose=read.purpose)
    unsubmitted = own.exclude(state=Read.State.SUBMITTED)
    Read.questions.through.objects.filter(read__in=unsubmitted, question__in=questions).delete()
    read.questions_at_hand = read.load_questions()
    if not read.questions_at_hand:
        read.state, read.submitted_at = Read.State.SUBMITTED, timezone.now()
    save_work(read, "state", "submitted_at")


def _check_repeated(read: Read, values: Mapping[str, Value | None]) -> None:
    own = read.member.answers.filter(question__case=read.case_id, purpose=read.purpose).order_by("pk")
    said = dict(own.filter(question__kind__in=list(values)).values_list("question__kind", "value"))
    if not values or said != values:
        raise StaleError(_FINAL)
