"""Saving drafts, and turning a read into answers or rulings."""

from collections.abc import Container
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.utils import timezone

from adjudication.review.answering_first import is_blind
from adjudication.review.concerns import raise_drafted
from adjudication.review.derivation.case_kinds import USABLE
from adjudication.review.derivation.labels import KINDS
from adjudication.review.derivation.marks import StoredMark
from adjudication.review.eligibility import may_rule
from adjudication.review.first_looks import first_look_due
from adjudication.review.held_ahead import take_up
from adjudication.review.late_reads import answered_since, knows_settled, set_aside_others, successors
from adjudication.review.models import Answer, Purpose, Question, Read, Ruling
from adjudication.review.placing_marks import marked_question, placed_marks
from adjudication.review.queue import is_still_valid, lease_after_blind_answers, lease_end, why_void
from adjudication.review.refreshing import refresh_cases
from adjudication.review.replies import Reply, Submission, checked_value, graded_against
from adjudication.review.training import finish_training
from adjudication.review.visibility import Of, reveal
from projects import audit
from projects.models import Project
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.values import Value
from scoring.wording import count_of

_SUBMITTED = "This read has been submitted already, perhaps in another tab."


class ReadClosedError(InputError):
    """The read can take no more answers, probably because of what was done in another tab."""


def source_in(project: Project, usual: Provenance) -> Provenance:
    return Provenance.SIMULATED if project.is_synthetic else usual


def merge_replies(draft: dict[str, Any], replies: dict[int, Reply], questions: Container[int]) -> bool:
    """Keep the later reply to each of these questions, and say whether any was news."""
    later = {
        str(id_): reply.model_dump(mode="json")
        for id_, reply in replies.items()
        if id_ in questions and reply.at >= draft.get(str(id_), {}).get("at", 0)
    }
    is_news = any(draft.get(id_) != reply for id_, reply in later.items())
    draft |= later
    return is_news


def save_draft(read: Read, replies: dict[int, Reply], active_seconds: int = 0) -> None:
    asked = _question_ids(read)
    with writing(read.member.project):
        _arrive(read, active_seconds)
        is_news = merge_replies(read.draft, replies, asked)
        if read.state == Read.State.SUBMITTED:
            # A draft that the submission overtook on its way is no loss.
            if is_news:
                raise ReadClosedError(_SUBMITTED)
            return
        # A lease that has lapsed may be someone else's by now.
        if read.state == Read.State.DRAFT and (read.lease_until > timezone.now() or is_still_valid(read)):
            read.lease_until = lease_end()
        read.save(update_fields=["draft", "lease_until"])
        for later in successors(read).exclude(state=Read.State.SUBMITTED):
            if merge_replies(later.draft, replies, _question_ids(later)):
                later.save(update_fields=["draft"])


def receive(read: Read, submission: Submission) -> int:
    """Submit for a browser that has moved on. What is refused is still kept, as the read's draft."""
    try:
        return submit(read, submission)
    except InputError:
        with suppress(ReadClosedError):
            save_draft(read, submission.replies, submission.active_seconds)
        raise


def impression_due(read: Read) -> Question | None:
    """The question to put before the proposal is shown, if one is left."""
    return first_look_due(read)


def give_impression(
    read: Read, text: str, *, basis: str = "", active_seconds: int = 0, subject: str | None = None
) -> None:
    """Stored at once, before the proposal is shown, so that it cannot be revised with hindsight.

    ``subject`` is the stage that was on screen. An answer that arrives twice is not taken for the next one.
    """
    project = read.member.project
    with writing(project):
        _check_open(read, active_seconds)
        question = impression_due(read)
        if question and subject in (None, question.subject):
            # The case may have changed since it was shown.
            shown = read.case.questions.filter(kind=question.kind, subject=question.subject, basis=basis)
            question, kind = shown.first() or question, KINDS[question.kind]
            value = kind.fitted(read.case.revision.record, question.subject, kind.value_type.clean(text, {}))
            version, earlier = current_protocol(project).version, _own_answers(read).get(question.pk)
            _answer(read, question, value, Reply(), [], version, earlier).save()
        # Only a stage, which is a subject, has others after it.
        if not (question and question.subject and impression_due(read)):
            reveal(read.member, [Of.REFERENCE], read.case)


def submit(read: Read, submission: Submission) -> int:
    """Store the read whole, or not at all. Sending the same key again stores nothing more.

    Returns how many marks were left out, for lying on no image or having no answer to go with.
    """
    project = read.member.project
    questions = list(read.questions.order_by("pk"))
    marked = marked_question(read, questions)
    drawn = submission.replies.get(marked.pk, Reply()).marks if marked else []
    # Before the transaction, since it opens files.
    marks = placed_marks(read, drawn)
    with writing(project):
        _arrive(read, submission.active_seconds)
        if read.state == Read.State.SUBMITTED and submission.key and read.submission_key == submission.key:
            return 0
        if read.state == Read.State.SUBMITTED:
            raise ReadClosedError(_SUBMITTED)
        if impression_due(read):
            raise InputError("Give your first impression before the rest.")
        if reason := why_void(read):
            raise ReadClosedError(reason)
        protocol = current_protocol(project)
        replies = _not_answered_since(read, _replies_that_count(read, questions, submission.replies))
        # An adjudicator may have passed over the question that the marks were drafted with.
        marked = marked_question(read, replies)
        earlier, answers, gold = _own_answers(read), [], graded_against(read)
        for question, reply in replies.items():
            value = checked_value(read, question, reply, gold)
            own_marks = marks if question == marked else []
            if not read.is_ruling:
                answers.append(
                    _answer(
                        read, question, value, reply, own_marks, protocol.version, earlier.get(question.pk)
                    )
                )
            elif may_rule(read.member, question, protocol.settings):
                _rule(read, question, value, reply, own_marks, protocol.version)
            else:
                raise InputError("You answered this question as a reader, so someone else must rule on it.")
        Answer.objects.bulk_create(answers)
        raise_drafted(read, read.draft | {str(id_): dict(each) for id_, each in submission.replies.items()})
        read.state, read.submitted_at, read.submission_key = (
            Read.State.SUBMITTED,
            timezone.now(),
            submission.key,
        )
        merge_replies(read.draft, submission.replies, {question.pk for question in questions})
        read.save(update_fields=["state", "submitted_at", "submission_key", "draft"])
        set_aside_others(read, replies)
        refresh_cases(project, [read.case_id], only_answers=True)
        if read.purpose == Purpose.TRAINING:
            finish_training(read)
        elif read.purpose == Purpose.PRE_RULING:
            lease_after_blind_answers(read)
        # No count of answers, since a read with just one has found the case unusable.
        action, what = (
            ("rulings.submitted", "rulings on") if read.is_ruling else ("read.submitted", "a read of")
        )
        audit.record(project, read.member, action, f"Submitted {what} case {read.case}")
    return len(drawn) - (len(marks) if marked else 0)


def _arrive(read: Read, active_seconds: int) -> None:
    """Note the reader's work. The browser's count is believed up to the time that has passed."""
    read.refresh_from_db(
        fields=["state", "draft", "started_at", "active_seconds", "lease_until", "submission_key"]
    )
    if read.state == Read.State.SUBMITTED:
        return
    active = timedelta(seconds=min(active_seconds, (timezone.now() - read.started_at).total_seconds()))
    # Answers show that the reader has it on screen, even if the read before it has not arrived.
    if read.state == Read.State.AHEAD:
        take_up(read, lease_end())
        read.started_at -= active
    read.active_seconds = max(read.active_seconds, int(active.total_seconds()))
    read.save(update_fields=["started_at", "active_seconds"])


def _check_open(read: Read, active_seconds: int = 0) -> None:
    """A read that was set aside is open to late answers, for as long as its reader is eligible."""
    _arrive(read, active_seconds)
    if read.state == Read.State.SUBMITTED:
        raise ReadClosedError(_SUBMITTED)


def _question_ids(read: Read) -> set[int]:
    return set(read.questions.values_list("pk", flat=True))


def _not_answered_since(read: Read, replies: dict[Question, Reply]) -> dict[Question, Reply]:
    answered = answered_since(read)
    left = {question: reply for question, reply in replies.items() if question.pk not in answered}
    if replies and not left:
        raise ReadClosedError(
            "You have since answered these questions in a later read, and those answers stand."
        )
    return left


def _replies_that_count(
    read: Read, asked: list[Question], replies: dict[int, Reply]
) -> dict[Question, Reply]:
    questions = {question.pk: question for question in asked}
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


def judgement_fields(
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


def _own_answers(read: Read) -> dict[int, Answer]:
    """The latest by question. A spreadsheet may have brought some while the read was open."""
    found = read.member.answers.filter(question__case=read.case_id, purpose=read.purpose).order_by("pk")
    return {answer.question_id: answer for answer in found}


def _answer(
    read: Read,
    question: Question,
    value: Value | None,
    reply: Reply,
    marks: list[StoredMark],
    version: int,
    earlier: Answer | None,
) -> Answer:
    return Answer(
        **judgement_fields(read, question, value, reply, marks, version),
        purpose=read.purpose,
        independent=(read.purpose != Purpose.PRE_RULING or is_blind(read, question))
        and not knows_settled(read, question),
        note=reply.note,
        supersedes=earlier,
        reason="Answered again in the reading room." if earlier else "",
    )


def _rule(
    read: Read, question: Question, value: Value, reply: Reply, marks: list[StoredMark], version: int
) -> None:
    earlier = question.rulings.order_by("pk").last()
    Ruling.objects.create(
        **judgement_fields(read, question, value, reply, marks, version),
        reason=reply.note,
        supersedes=earlier,
    )
