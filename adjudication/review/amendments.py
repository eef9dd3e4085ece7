"""A reader corrects a submitted read. New answers supersede the old, which stay on record."""

from collections import Counter
from contextlib import suppress
from typing import Any

from django.db.models import Q, QuerySet

from adjudication.gold.case_data import NOT_ASKED, Mark, StoredMark
from adjudication.review.blinding.identifiers import identifier_mask
from adjudication.review.blinding.visibility import cases_read_blind, record_reference
from adjudication.review.concerns import raise_flags
from adjudication.review.drafts import ReadClosedError
from adjudication.review.eligibility import is_recused, not_blind
from adjudication.review.follow_ups import ruled_out
from adjudication.review.marks import marked_question, placed_marks
from adjudication.review.measurements import measured_part
from adjudication.review.models import Amendment, Answer, Phase, Purpose, Question, Read
from adjudication.review.own_reads import own_answers, reads_on_record
from adjudication.review.refreshing import refresh_cases, refresh_stale
from adjudication.review.replies import (
    Draft,
    Reply,
    Submission,
    checked_value,
    gold_of_choices,
    merge_drafts,
    merge_replies,
    require_latest,
)
from adjudication.review.room import room_context
from adjudication.review.submitting import confirms_shown, read_fields, said_fields, shown_trajectory_reads
from projects import audit
from projects.protocols import current_protocol
from projects.transactions import writing
from projects.versions import StaleError, require_seen
from scoring.errors import InputError
from scoring.gold import State

LONGEST_REASON = 1000
# The reason is drafted as the note of one more reply, with this in place of a question's id.
REASON = -1
_SAY_WHY = f"Say why you are amending this read, in at most {LONGEST_REASON:,} characters."
_CLOSED = "That amendment was submitted or discarded. To change more, amend the read again."
_NOT_DISCARDED = "You changed this amendment in another tab or on another device, so nothing was discarded."
_RECUSED = "You are recused from this case, so your answers on it stay as they are."


def standing_answers(read: Read) -> dict[int, Answer]:
    """The reader's latest answer to each question that this read answered, by question."""
    found = own_answers(read).select_related("question").order_by("pk")
    return {answer.question_id: answer for answer in found}


def _questions_of(read: Read) -> QuerySet[Question]:
    """With those that left the read when their answers were locked."""
    answered = own_answers(read).exclude(question__kind__in=read.benchmark.blind_questions)
    if read.phase == Phase.TRAJECTORY and read.state == Read.State.SET_ASIDE:
        # The rest would show whole trajectories whose requests the reader may yet be asked.
        return Question.objects.filter(pk__in=answered.values("question"))
    return Question.objects.filter(
        Q(pk__in=read.questions.values("pk")) | Q(pk__in=answered.values("question"))
    )


def why_not_amendable(read: Read) -> str:
    if read.is_ruling or not (
        read.state == Read.State.SUBMITTED or reads_on_record(read.member).filter(pk=read.pk).exists()
    ):
        return "Only a submitted read can be amended."
    if read.purpose != Purpose.PRIMARY:
        return "This read does not count towards gold, so it cannot be amended."
    if _is_recused(read):
        return _RECUSED
    if not amendable_answers(read):
        return "The case has changed since, and these questions are no longer asked."
    if is_rereading(read):
        return "You have a read of this case in progress. Finish that first."
    # The room would show the reference as it now stands.
    if read.phase == Phase.TRAJECTORY and read.case_id in cases_read_blind(read.member):
        return "This case waits for your case read. Do that first."
    return ""


def is_rereading(read: Read) -> bool:
    """Whether these questions are being put to the reader again, who must then not look up what they said."""
    drafts = read.member.reads.filter(role=read.role, state=Read.State.DRAFT)
    return drafts.filter(questions__in=_questions_of(read)).exists()


def begin(read: Read, reason: str = "") -> Amendment:
    """An amendment holds no lease, so it keeps no other reader waiting. Its reason can wait for Submit."""
    refresh_stale(read.member.project)
    with writing(read.member.project):
        if refusal := why_not_amendable(read):
            raise InputError(refusal)
        # A read that ended with its locked answers has not shown the proposal, and the room will.
        record_reference(read)
        amendment = Amendment.objects.get_or_create(read=read)[0]
        _take_reason(amendment, reason)
        return amendment


def _take_reason(amendment: Amendment, reason: str) -> None:
    if len(reason := reason.strip()) > LONGEST_REASON or "\0" in reason:
        raise InputError(_SAY_WHY)
    if reason:
        amendment.reason = reason
        amendment.save(update_fields=["reason"])


def discard(read: Read, seen: Submission | None = None) -> None:
    """``seen`` has the key and the replies' versions that the page showed."""
    with writing(read.member.project):
        if not (amendment := Amendment.objects.filter(read=read).first()):
            return
        if seen:
            require_seen(seen.key, amendment.pk.hex, _NOT_DISCARDED)
            require_latest(amendment.draft, seen.replies, _NOT_DISCARDED)
        amendment.delete()


def amendment_context(amendment: Amendment) -> dict[str, Any]:
    """The room, filled in with the reader's own answers."""
    read, answers = amendment.read, amendable_answers(amendment.read)
    # Never saved: the room takes its draft from the read.
    read.draft = _latest_draft(read, amendment)
    # Arranged with the unanswered questions too, or their gold would be shown as settled.
    read.questions_at_hand = list(_questions_of(read))
    context = room_context(read, [each for each in read.questions_at_hand if each.in_force])
    marking = context["marking"]
    return context | {
        "steps": [step for step in context["steps"] if step.id in answers],
        "marking": marking if marking and (marking["question"] in answers or not marking["draws"]) else None,
        "amendment": amendment,
        "reason_id": REASON,
        "longest_reason": LONGEST_REASON,
        "submission_key": amendment.pk.hex,
    }


def save_draft(read: Read, replies: dict[int, Reply]) -> Draft:
    with writing(read.member.project):
        amendment = Amendment.objects.filter(read=read).first()
        if not amendment:
            raise ReadClosedError(_CLOSED)
        draft = _latest_draft(read, amendment)
        # A question that an edit has put out of force comes back if the edit is undone.
        merge_replies(draft, replies, {*_not_final(read), REASON})
        amendment.draft |= {id_: draft[id_] for id_ in draft.keys() & map(str, replies)}
        amendment.save(update_fields=["draft"])
    return {} if is_rereading(read) else draft


def receive(read: Read, submission: Submission) -> int:
    """What is refused as out of date is kept in the draft, beside the newer work."""
    try:
        return amend(read, submission)
    except StaleError:
        with suppress(ReadClosedError):
            save_draft(read, submission.replies)
        raise


def amend(read: Read, submission: Submission) -> int:
    """Store the answers that differ, or none of them, and return how many. A second sending finds none."""
    project = read.member.project
    marked = marked_question(read, _questions_of(read))
    # Before the transaction, since it opens files.
    marks = placed_marks(read, submission.replies.get(marked.pk, Reply()).marks) if marked else []
    with writing(project):
        answers = standing_answers(read)
        changes, gold = [], gold_of_choices(read)
        standing = {id_: answer.value for id_, answer in answers.items()}
        unasked = ruled_out(read, [each.question for each in answers.values()], submission.replies, standing)
        # One that was put to them in a later read did not hang on their own answer.
        unasked = {id_: each for id_, each in unasked.items() if answers[id_].read_id == read.pk}
        for id_, reply in (submission.replies | unasked).items():
            earlier = answers.get(id_)
            if not earlier or reply.basis != earlier.question.basis:
                raise InputError("These answers are not for the questions of this read. Reload the page.")
            question = earlier.question
            if question.kind in read.benchmark.blind_questions:
                raise InputError("A first impression is final.")
            value = checked_value(read, question, reply, gold)
            answer = Answer(
                **read_fields(read),
                **said_fields(read, question, value, reply, marks if question == marked else []),
                question=question,
                note=reply.note,
                supersedes=earlier,
                confirms=confirms_shown(read, question, value),
            )
            if earlier.proposal_hidden and value == earlier.value:
                # Only its note or marks can differ, so it is still what was said unaided.
                answer.proposal_hidden, answer.confirms = True, earlier.confirms
            if _as_reply(read, answer) != _as_reply(read, earlier):
                changes.append(answer)
        amendment = Amendment.objects.filter(read=read).first()
        if not amendment or amendment.pk.hex != submission.key:
            if changes:
                raise ReadClosedError(_CLOSED)
            return 0
        if _is_recused(read):
            raise ReadClosedError(_RECUSED)
        require_latest(_latest_draft(read, amendment), submission.replies)
        _take_reason(amendment, submission.reason)
        if changes and not amendment.reason:
            raise InputError(_SAY_WHY)
        informed = informed_questions(read) | _with_hindsight(read, changes)
        for answer in changes:
            answer.reason, answer.independent = amendment.reason, answer.question_id not in informed
        Answer.objects.bulk_create(changes)
        raise_flags(read, {str(id_): dict(reply) for id_, reply in submission.replies.items()})
        if measured := measured_part(amendment.draft):
            read.refresh_from_db(fields=["draft"])
            read.draft |= merge_drafts(measured_part(read.draft), measured)
            read.save(update_fields=["draft"])
        amendment.delete()
        if changes:
            refresh_cases(project, [read.case_id])
            # Without the reason, which may give an answer away.
            audit.record(project, read.member, "read.amended", f"Amended a read of case {read.case}")
    return len(changes)


def _with_hindsight(read: Read, changes: list[Answer]) -> set[int]:
    """Agreement keeps what was said unaided, or readers who came round to the proposal would raise it.

    So it does with a request, since an amendment shows what that was matched to.
    """
    unaided = own_answers(read).filter(proposal_hidden=True).values_list("question", flat=True)
    told = {
        answer.question_id
        for answer in changes
        if read.kind(answer.question.kind).told_by_later_turns
        and isinstance(earlier := answer.supersedes, Answer)
        and (answer.value != earlier.value or not earlier.independent)
    }
    return told | set(unaided) & {answer.question_id for answer in changes if not answer.proposal_hidden}


def is_informed(read: Read) -> bool:
    return bool(informed_questions(read))


def informed_questions(read: Read) -> set[int]:
    """The questions on which the reader has since learnt what others think."""
    member = read.member
    questions = _questions_of(read)
    informed = questions.filter(not_blind(member, current_protocol(member.project).settings))
    # A trajectory read shows the settled reference, which is made of others' answers.
    if shown_trajectory_reads(read).exists():
        informed |= questions.filter(kind__in=read.benchmark.graded_against)
    return set(informed.values_list("pk", flat=True))


def known_rulings(read: Read) -> set[int]:
    """The rulings that the reader may be told of. Any other would betray that a colleague differed."""
    ruled = Question.objects.filter(pk__in=informed_questions(read), state=State.RULED)
    return set(ruled.values_list("pk", flat=True))


def _is_recused(read: Read) -> bool:
    return is_recused(read.member, read.case_id)


def _not_final(read: Read) -> dict[int, Answer]:
    final = read.benchmark.blind_questions
    return {id_: each for id_, each in standing_answers(read).items() if each.question.kind not in final}


def amendable_answers(read: Read) -> dict[int, Answer]:
    return {id_: answer for id_, answer in _not_final(read).items() if answer.question.in_force}


def _latest_draft(read: Read, amendment: Amendment) -> Draft:
    """The standing answers, with what has been drafted over them. A spreadsheet may bring a later answer."""
    own = read.member.answers.filter(question__case=read.case_id, purpose=read.purpose)
    count = Counter(own.values_list("question", flat=True))
    hide, kinds = identifier_mask(read.member, read.case), read.kinds
    given = {
        str(id_): _as_reply(read, answer).model_dump(mode="json")
        | {"value": hide.value(kinds[answer.question.kind], answer.value), "version": {"answers": count[id_]}}
        for id_, answer in amendable_answers(read).items()
    }
    # A reply without a version was drafted before there were any, over the answer that stands.
    under = {id_: reply for id_, reply in given.items() if "version" in amendment.draft.get(id_, reply)}
    return merge_drafts(under, measured_part(read.draft), amendment.draft)


def _as_reply(read: Read, answer: Answer) -> Reply:
    case = read.case.revision.record
    marks = [
        Mark.model_validate(mark.model_dump(include=set(Mark.model_fields)) | {"image": place[1]})
        for mark in map(StoredMark.model_validate, answer.marks)
        if (place := mark.found_in(case))
    ]
    # Not validated, since a spreadsheet's note may be longer than the room allows.
    return Reply.model_construct(
        basis=answer.question.basis,
        value=answer.value,
        cannot_judge=answer.value is None and NOT_ASKED not in answer.flags,
        flags=sorted(set(answer.flags) - {NOT_ASKED}),
        note=answer.note,
        marks=list(marks),
    )
