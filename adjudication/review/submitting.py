"""Turning a read into answers or rulings."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from adjudication.gold.agreement import confirms
from adjudication.gold.case_data import StoredMark
from adjudication.gold.questions import USABLE
from adjudication.review.blinding.first_looks import impression_due
from adjudication.review.blinding.visibility import reveal
from adjudication.review.concerns import raise_drafted
from adjudication.review.disputes import is_blind, require_unchanged
from adjudication.review.drafts import (
    ARRIVAL,
    SUBMITTED,
    ReadClosedError,
    arrive,
    latest_draft,
    save_draft,
    successors,
)
from adjudication.review.eligibility import may_rule
from adjudication.review.leases import note_shown, why_void
from adjudication.review.marks import marked_question, placed_marks
from adjudication.review.models import Answer, ExposureType, Phase, Purpose, Question, Read, Ruling
from adjudication.review.queue import lease_after_blind_answers
from adjudication.review.refreshing import refresh_stale_among
from adjudication.review.refreshing_read import refresh_after
from adjudication.review.replies import (
    Reply,
    Submission,
    checked_value,
    gold_of_choices,
    merge_replies,
    require_latest,
    say_the_same,
)
from adjudication.review.training import finish_training
from projects import audit
from projects.models import Project
from projects.prepared import prepared
from projects.protocols import current_protocol
from projects.transactions import writing
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.text import normalise
from scoring.values import Value
from scoring.wording import count_of


def receive(read: Read, submission: Submission) -> int:
    """Submit for a browser that has moved on. What is refused is still kept, as the read's draft."""
    if submission.shown_next:
        note_shown(read.member, submission.shown_next)
    try:
        return submit(read, submission)
    except InputError:
        with suppress(ReadClosedError):
            save_draft(read, submission.replies, submission.active_seconds)
        raise


def submit(read: Read, submission: Submission) -> int:
    """Store the read whole, or not at all. Sending the same key again stores nothing more.

    Returns how many marks were left out, for lying on no image or having no answer to go with.
    """
    project = read.member.project
    questions = read.load_questions()
    asked, marked = {question.pk for question in questions}, marked_question(read, questions)
    drawn = submission.replies.get(marked.pk, Reply()).marks if marked else []
    # Before the transaction, since it opens files.
    marks = placed_marks(read, drawn)
    if read.is_ruling:
        refresh_stale_among(project, [read.case_id])
    with writing(project):
        arrive(read, submission.active_seconds)
        if read.state == Read.State.SUBMITTED:
            # A reloaded page has another key, though the same answers.
            if submission.key and (
                read.submission_key == submission.key or say_the_same(read.draft, submission.replies)
            ):
                return 0
            raise ReadClosedError(SUBMITTED)
        if impression_due(read):
            raise InputError("Give your first impression before the rest.")
        if reason := why_void(read):
            raise ReadClosedError(reason)
        later = successors(read)
        require_latest(latest_draft(read, later), submission.replies)
        protocol = current_protocol(project)
        replies = _not_answered_since(later, _replies_that_count(read, questions, submission.replies))
        if read.is_ruling:
            require_unchanged(read, replies)
            if replies and not may_rule(read.member, replies, protocol.settings):
                raise InputError("You answered this question as a reader, so someone else must rule on it.")
        # An adjudicator may have passed over the question that the marks were drafted with.
        marked, gold = marked_question(read, replies), gold_of_choices(read)
        given = [
            (question, checked_value(read, question, reply, gold), reply, marks if question == marked else [])
            for question, reply in replies.items()
        ]
        if read.is_ruling:
            earlier = dict(_rulings_on_case(read.case_id))
            Ruling.objects.bulk_create(
                _new_ruling(read, *each, protocol.version, earlier.get(each[0].pk)) for each in given
            )
        else:
            earlier = _own_answers(read)
            Answer.objects.bulk_create(
                _new_answer(read, *each, protocol.version, earlier.get(each[0].pk)) for each in given
            )
        raise_drafted(read, read.draft | {str(id_): dict(each) for id_, each in submission.replies.items()})
        read.state, read.submitted_at, read.submission_key = (
            Read.State.SUBMITTED,
            timezone.now(),
            submission.key,
        )
        merge_replies(read.draft, submission.replies, asked)
        read.save(update_fields=["state", "submitted_at", "submission_key", "draft", *ARRIVAL])
        _set_aside_others(read, replies)
        refresh_after(read, asked)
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


# The blind answers that come before the proposal.


def give_impression(
    read: Read, text: str, *, basis: str = "", active_seconds: int = 0, subject: str | None = None
) -> None:
    """Stored at once, before the proposal is shown, so that it cannot be revised with hindsight.

    ``subject`` is the part that was on screen. An answer that arrives twice is not taken for the next one.
    """
    project = read.member.project
    with writing(project):
        _check_open(read, active_seconds)
        question = impression_due(read)
        if question and subject in (None, question.subject):
            # The case may have changed since it was shown.
            if basis != question.basis:
                shown = read.case.questions.filter(kind=question.kind, subject=question.subject, basis=basis)
                question = shown.first() or question
            kind = read.benchmark.question(question.kind)
            value = kind.fitted(read.case.revision.record, question.subject, kind.value_type.clean(text, {}))
            version, earlier = current_protocol(project).version, _own_answers(read).get(question.pk)
            _new_answer(read, question, value, Reply(), [], version, earlier).save()
        elif subject is not None:
            _check_repeated(read, text, subject)
        # A lone question about the whole case has none after it, which saves looking.
        has_more = question and (question.subject or len(read.benchmark.blind_questions) > 1)
        if not (has_more and impression_due(read)):
            reveal(read.member, [ExposureType.REFERENCE], read.case)


def _check_open(read: Read, active_seconds: int = 0) -> None:
    """A read that was set aside is open to late answers, for as long as its reader is eligible."""
    arrive(read, active_seconds)
    if read.state == Read.State.SUBMITTED:
        raise ReadClosedError(SUBMITTED)
    read.save(update_fields=ARRIVAL)


def _check_repeated(read: Read, text: str, subject: str) -> None:
    """An impression that is no longer due may be one that arrives twice. Any other is refused aloud."""
    own = read.member.answers.filter(
        purpose=read.purpose, question__case=read.case_id, question__kind__in=read.benchmark.blind_questions
    )
    given = own.filter(question__subject=subject).order_by("pk").last()
    if not given:
        raise StaleError("The case has changed or you have seen its proposal, so this answer was not stored.")
    if normalise(given.value or "") != normalise(text):
        said = f"“{given.value}”" if given.value else "no answer"
        raise StaleError(f"You gave {said} here already, perhaps in another tab, and that is final.")


# The rows that replies become.


def _new_answer(
    read: Read,
    question: Question,
    value: Value | None,
    reply: Reply,
    marks: list[StoredMark],
    version: int,
    earlier: int | None,
) -> Answer:
    return Answer(
        **judgement_fields(read, question, value, reply, marks, version),
        purpose=read.purpose,
        independent=(read.purpose != Purpose.PRE_RULING or is_blind(read, question))
        and not _knows_settled(read, question),
        confirms=confirms_shown(read, question, value),
        note=reply.note,
        supersedes_id=earlier,
        reason="Answered again in the reading room." if earlier else "",
    )


def _new_ruling(
    read: Read,
    question: Question,
    value: Value | None,
    reply: Reply,
    marks: list[StoredMark],
    version: int,
    earlier: int | None,
) -> Ruling:
    fields = judgement_fields(read, question, value, reply, marks, version)
    return Ruling(**fields, reason=reply.note, supersedes_id=earlier)


@prepared
def _rulings_on_case(case_id: int) -> QuerySet[Ruling, tuple[int, int]]:
    return Ruling.objects.filter(question__case=case_id).order_by("pk").values_list("question", "pk")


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


def confirms_shown(read: Read, question: Question, value: Value | None) -> bool | None:
    return confirms(read.benchmark.question(question.kind), read.revision.record, question.subject, value)


def source_in(project: Project, usual: Provenance) -> Provenance:
    return Provenance.SIMULATED if project.is_synthetic else usual


def _own_answers(read: Read) -> dict[int, int]:
    """The id of the latest, by question. A spreadsheet may have brought some while the read was open."""
    return dict(_answers_on_case(read.member_id, read.case_id, read.purpose))


@prepared
def _answers_on_case(member_id: int, case_id: int, purpose: str) -> QuerySet[Answer, tuple[int, int]]:
    found = Answer.objects.filter(member=member_id, question__case=case_id, purpose=purpose)
    return found.order_by("pk").values_list("question", "pk")


# Replies that arrive after their read was set aside, or after another has taken its place.


def _not_answered_since(later: list[Read], replies: dict[Question, Reply]) -> dict[Question, Reply]:
    """A late arrival must not supersede what its reader has said in a later read."""
    answered = set(Answer.objects.filter(read__in=later).values_list("question", flat=True) if later else ())
    left = {question: reply for question, reply in replies.items() if question.pk not in answered}
    if replies and not left:
        raise ReadClosedError(
            "You have since answered these questions in a later read, and those answers stand."
        )
    return left


def _knows_settled(read: Read, question: Question) -> bool:
    """Whether the reader left this read for a trajectory read, which shows the settled reference."""
    if read.state != Read.State.SET_ASIDE or question.kind not in read.benchmark.graded_against:
        return False
    return shown_trajectory_reads(read).filter(started_at__gt=read.started_at).exists()


def shown_trajectory_reads(read: Read) -> QuerySet[Read]:
    """Those of the same reader and case. One that was only fetched ahead has told them nothing."""
    return read.member.reads.filter(case=read.case_id, phase=Phase.TRAJECTORY, was_shown=True)


def _set_aside_others(read: Read, answered: Collection[Question]) -> None:
    """An open read of these questions would ask them again. The queue brings back just what is left."""
    if is_open := _open_like(read.member_id, read.case_id, read.role, read.purpose):
        Read.objects.filter(pk__in=is_open, questions__in=list(answered)).update(state=Read.State.SET_ASIDE)


@prepared
def _open_like(member_id: int, case_id: int, role: str, purpose: str) -> QuerySet[Read, UUID]:
    reads = Read.objects.filter(member=member_id, case=case_id, role=role, purpose=purpose)
    return reads.filter(state=Read.State.DRAFT).values_list("pk", flat=True)
