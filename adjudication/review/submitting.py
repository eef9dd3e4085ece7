"""Turning a read into answers or rulings."""

from collections.abc import Collection, Container, Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from adjudication.gold.agreement import confirms
from adjudication.gold.case_data import NOT_ASKED, Mark, StoredMark
from adjudication.gold.placement import Placement
from adjudication.gold.questions import USABLE
from adjudication.review.blinding.first_looks import impression_due, unaided_due
from adjudication.review.blinding.visibility import record_reference
from adjudication.review.concerns import raise_drafted
from adjudication.review.disputes import already_seen, require_unchanged
from adjudication.review.drafts import (
    SUBMITTED,
    ReadClosedError,
    arriving,
    as_stored,
    latest_draft,
    save_draft,
    save_work,
    successors,
)
from adjudication.review.eligibility import may_rule, was_told
from adjudication.review.follow_ups import with_the_rest
from adjudication.review.leases import OVERTAKEN, WITHHELD, is_withheld, note_shown, why_void
from adjudication.review.marks import marked_question, placed_marks
from adjudication.review.models import (
    Answer,
    Concern,
    Exposure,
    ExposureType,
    Phase,
    Purpose,
    Question,
    Read,
    Recusal,
    Ruling,
)
from adjudication.review.placing import HiddenBoxError, blacked_out_boxes, placed
from adjudication.review.queue import lease_after_blind_answers
from adjudication.review.refreshing import StaleCaseError, is_stale, refresh_cases, refresh_if_stale
from adjudication.review.refreshing_read import refresh_after
from adjudication.review.replies import (
    NotAsked,
    Reply,
    Submission,
    checked_value,
    gold_of_choices,
    merge_replies,
    require_latest,
    say_the_same,
)
from adjudication.review.training import finish_training
from cases.models import Case, Revision
from projects import audit
from projects.bulk_rows import insert_copies
from projects.models import Member, Role
from projects.prepared import prepared
from projects.protocols import current_protocol
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.text import normalise
from scoring.values import Value
from scoring.wording import count_of

NOT_OF_THIS_READ = "These answers are not for the questions of this read. Reload the page."


class OvertakenError(ReadClosedError, StaleError):
    """Another adjudicator ruled first. The draft is kept, so the browser need not keep it."""


def receive(read: Read, submission: Submission) -> int:
    """Submit for a browser that has moved on. What is refused is still kept, as the read's draft."""
    try:
        with suppress(StaleCaseError):
            return submit(read, submission, only_if_current=True)
        # Or else the whole case would be derived while everybody waits for the lock.
        refresh_if_stale(read.member.project, [read.case_id])
        return submit(read, submission)
    except InputError:
        _note_next(read, submission)
        with suppress(ReadClosedError):
            save_draft(read, submission.replies, submission.active_seconds)
        raise


def _note_next(read: Read, submission: Submission) -> None:
    if submission.shown_next:
        note_shown(read.member, submission.shown_next)


def submit(read: Read, submission: Submission, *, only_if_current: bool = False) -> int:
    """Store the read whole, or not at all. Sending the same key again stores nothing more.

    Returns how many marks were left out, for lying on no image or having no answer to go with.
    """
    project = read.member.project
    drawn = _drawn(read, submission.replies)
    # Before the transaction, since it opens files.
    marks = placed_marks(read, drawn)
    with arriving(read, submission.active_seconds, _circumstances) as found:
        _note_next(read, submission)
        if read.state == Read.State.SUBMITTED:
            # A reloaded page has another key, though the same answers.
            if submission.key and (
                read.submission_key == submission.key or say_the_same(read.draft, submission.replies)
            ):
                return 0
            raise ReadClosedError(SUBMITTED)
        if found.is_stale and only_if_current:
            raise StaleCaseError(read.case_id)
        if read.is_ruling and found.is_stale:
            refresh_cases(project, [read.case_id])
        _check_may_submit(read, found)
        questions, later = read.load_questions(), successors(read) if found.is_repeated else []
        require_latest(latest_draft(read, later) if later else read.draft, submission.replies)
        replies = _not_answered_since(later, _replies_that_count(read, questions, submission.replies))
        # An adjudicator may have passed over the question that the marks were drafted with.
        marked = marked_question(read, replies)
        (_store_rulings if read.is_ruling else _store_answers)(read, replies, {marked: marks}, found)
        drafted = read.draft | {str(id_): vars(each) for id_, each in submission.replies.items()}
        raise_drafted(read, drafted, has_flagged=found.has_flagged)
        merge_replies(read.draft, submission.replies, {question.pk for question in questions})
        read.state, read.submitted_at = Read.State.SUBMITTED, timezone.now()
        read.submission_key = submission.key
        save_work(read, "state", "submitted_at", "submission_key", "draft")
        if found.is_repeated:
            _set_aside_others(read, replies)
        refresh_after(read, replies)
        if read.purpose == Purpose.TRAINING:
            finish_training(read)
        elif read.purpose == Purpose.PRE_RULING:
            lease_after_blind_answers(read)
        # No count of answers, since a read with just one has found the case unusable.
        action, what = (
            ("rulings.submitted", "rulings on") if read.is_ruling else ("read.submitted", "a read of")
        )
        # Last, since all of a project's submissions take turns from here to their commits.
        audit.record(project, read.member, action, f"Submitted {what} case {read.case}")
    return len(drawn) - (len(marks) if marked else 0)


@prepared
def _circumstances(read_id: UUID, member_id: int, project_id: int) -> QuerySet[Read, Any]:
    """Each flag is only a reason to apply a rule, which is written elsewhere."""
    accounts = Member.objects.filter(Q(pk=member_id) | Q(same_as=member_id))
    theirs = {"member__in": accounts, "case": OuterRef("case")}
    exposures = Exposure.objects.filter(**theirs)
    return as_stored(
        read_id,
        member_id,
        project_id,
        is_stale=Exists(Case.objects.filter(is_stale(project_id), pk=OuterRef("case"))),
        has_seen_reference=Exists(exposures.filter(of=ExposureType.REFERENCE)),
        is_exposed=Exists(exposures.exclude(of=ExposureType.REFERENCE)),
        is_author=Exists(Case.authors.through.objects.filter(**theirs)),
        is_recused=Exists(Recusal.objects.filter(**theirs)),
        has_answered=Exists(
            Answer.objects.filter(member__in=accounts, question__in=Question.objects.filter(reads=read_id))
        ),
        has_flagged=Exists(Concern.objects.filter(raised_by=member_id, case=OuterRef("case"))),
        is_ruled=Exists(Ruling.objects.filter(question__reads=read_id)),
    )


def _check_may_submit(read: Read, found: Any) -> None:
    if not (found.has_seen_reference and read.purpose == Purpose.PRIMARY) and impression_due(read):
        raise InputError("Give your first impression before the rest.")
    if unaided_due(read):
        raise InputError("Lock your diagnosis and site before the rest.")
    may_be_void = (found.is_exposed or found.is_author) if read.role == Role.READER else found.is_ruled
    if may_be_void or found.is_recused:
        if reason := why_void(read):
            raise OvertakenError(reason) if reason == OVERTAKEN else ReadClosedError(reason)
    elif is_withheld(read):
        raise ReadClosedError(WITHHELD)


def _drawn(read: Read, replies: dict[int, Reply]) -> list[Mark | None]:
    has_marks = any(reply.marks for reply in replies.values())
    marked = marked_question(read, read.load_questions()) if has_marks else None
    return replies[marked.pk].marks if marked and marked.pk in replies else []


def _replies_that_count(
    read: Read, asked: list[Question], replies: dict[int, Reply]
) -> dict[Question, Reply]:
    questions = {question.pk: question for question in asked}
    if any(id_ not in questions or reply.basis != questions[id_].basis for id_, reply in replies.items()):
        raise InputError(NOT_OF_THIS_READ)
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
    if ends_read:
        return given
    given = with_the_rest(read, asked, given)
    if missing := len(questions) - len(given):
        raise InputError(f"{count_of(missing, 'question')} still to answer. “Cannot judge” is an answer too.")
    return given


# The blind answers that come before the proposal.


def give_impression(
    read: Read, text: str, *, basis: str = "", active_seconds: int = 0, subject: str | None = None
) -> None:
    """Stored at once, before the proposal is shown, so that it cannot be revised with hindsight.

    ``subject`` is the part that was on screen. An answer that arrives twice is not taken for the next one.
    """
    with arriving(read, active_seconds, stored_read):
        # A read that was set aside is open to late answers, for as long as its reader is eligible.
        if read.state == Read.State.SUBMITTED:
            raise ReadClosedError(SUBMITTED)
        save_work(read)
        question = impression_due(read)
        if question and subject in (None, question.subject):
            # The case may have changed since it was shown.
            shown = None
            if basis != question.basis:
                same = read.case.questions.filter(kind=question.kind, subject=question.subject, basis=basis)
                shown = same.first()
            kind, earlier = read.kind(question.kind), _own_answers(read) if shown else {}
            value = kind.fitted(read.case.revision.record, question.subject, kind.value_type.clean(text, {}))
            given = shown or question, value, Reply(), {"value": value}
            _insert(read, Answer, _as_answers(read, [given], earlier), earlier)
        elif subject is not None:
            _check_repeated(read, text, subject)
        # A lone question about the whole case has none after it, which saves looking.
        has_more = question and (question.subject or len(read.benchmark.blind_questions) > 1)
        if not (has_more and impression_due(read)) and not unaided_due(read):
            record_reference(read)


@prepared
def stored_read(read_id: UUID, member_id: int, project_id: int) -> QuerySet[Read, Any]:
    return as_stored(read_id, member_id, project_id)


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


# A question, its clean value, the reply, and the fields that store what was said.
_Given = tuple[Question, Value | None, Reply, dict[str, Any]]
_Marks = Mapping[Question | None, list[StoredMark]]


def _checked(read: Read, replies: dict[Question, Reply], marks: _Marks) -> list[_Given]:
    gold = gold_of_choices(read)
    values = (
        (question, checked_value(read, question, reply, gold), reply) for question, reply in replies.items()
    )
    return [(*each, said_fields(read, *each, marks.get(each[0], []))) for each in values]


def _store_answers(read: Read, replies: dict[Question, Reply], marks: _Marks, found: Any) -> None:
    earlier = _own_answers(read) if found.has_answered else {}
    _insert(read, Answer, _as_answers(read, _checked(read, replies, marks), earlier), earlier)


def store_early(read: Read, replies: dict[Question, Reply]) -> None:
    """Answers that are locked before the rest of their read."""
    earlier = _own_answers(read)
    _insert(read, Answer, _as_answers(read, _checked(read, replies, {}), earlier), earlier)


def _as_answers(read: Read, given: list[_Given], earlier: Container[int]) -> dict[int, dict[str, Any]]:
    _refuse_told(read, [question for question, *_ in given])
    seen = already_seen(read) if read.purpose == Purpose.PRE_RULING else ()
    settled = read.benchmark.graded_against if _knows_settled(read) else ()
    return {
        question.pk: said
        | {
            "purpose": read.purpose,
            "independent": question.pk not in seen and question.kind not in settled,
            "confirms": confirms_shown(read, question, value),
            "note": reply.note,
            "reason": "Answered again in the reading room." if question.pk in earlier else "",
        }
        for question, value, reply, said in given
    }


def _refuse_told(read: Read, questions: list[Question]) -> None:
    """As from the tab of a skipped read, after another read has shown the whole trajectory."""
    requests = [each.pk for each in questions if read.kind(each.kind).told_by_later_turns]
    if not requests or read.role != Role.READER:
        return
    if Question.objects.filter(was_told(read.member), pk__in=requests).exists():
        raise ReadClosedError("You have since seen what this request revealed, so it goes to someone else.")


def _store_rulings(read: Read, replies: dict[Question, Reply], marks: _Marks, found: Any) -> None:
    require_unchanged(read, replies)
    member, protocol = read.member, current_protocol(read.member.project).settings
    if replies and not (may_rule(member, replies, protocol) if found.has_answered else member.adjudicates):
        raise InputError("You answered this question as a reader, so someone else must rule on it.")
    rulings = {
        question.pk: said | {"reason": reply.note}
        for question, _, reply, said in _checked(read, replies, marks)
    }
    earlier = Ruling.objects.filter(question__reads=read).order_by("pk") if found.is_ruled else []
    _insert(read, Ruling, rulings, {ruling.question_id: ruling.pk for ruling in earlier})


def _insert(
    read: Read, model: type[Answer | Ruling], fields: dict[int, dict[str, Any]], earlier: dict[int, int]
) -> None:
    """Both are by question. Many answers of a read say the same, and those share an instance."""
    common, instances, rows = read_fields(read), {}, []
    for question_id, own in fields.items():
        if (key := repr(own)) not in instances:
            instances[key] = model(**common, **own)
        rows.append((instances[key], (question_id, earlier.get(question_id))))
    insert_copies(model, ("question", "supersedes"), rows)


def read_fields(read: Read) -> dict[str, Any]:
    return {
        "member": read.member,
        "read": read,
        "source": Answer.source_in(read.member.project, Provenance.PHYSICIANS),
        "protocol_version": current_protocol(read.member.project).version,
    }


def said_fields(
    read: Read, question: Question, value: Value | None, reply: Reply, marks: list[StoredMark]
) -> dict[str, Any]:
    kind = read.kind(question.kind)
    try:
        placement = placed(read.case.project, read.revision.record, kind, question.subject, value)
    except InputError as error:
        raise InputError(f"{kind.title}: {error}") from None
    if placement:
        _refuse_blacked_out(read, question, value, placement)
    flags = [] if value is None else sorted(set(reply.flags))
    return {
        "value": value,
        "flags": [NOT_ASKED] if isinstance(reply, NotAsked) else flags,
        "marks": [mark.model_dump(mode="json") for mark in marks],
        "placement": placement and placement.model_dump(mode="json"),
    }


def _refuse_blacked_out(read: Read, question: Question, value: Value | None, placement: Placement) -> None:
    # A draft is carried from one read of a question to the next.
    reads = read.member.reads.filter(Q(questions=question) | Q(pk=read.pk))
    seen = Revision.objects.filter(pk__in=reads.values("revision"))
    if blacked_out_boxes(read.case.project, read.revision.record, question.subject, value, placement, seen):
        raise HiddenBoxError(
            f"{read.kind(question.kind).title}: a curator has blacked out part of this image under your box. "
            "Box what can still be seen, or give another answer. Your other answers are kept.",
            question.pk,
        )


def confirms_shown(read: Read, question: Question, value: Value | None) -> bool | None:
    return confirms(read.kind(question.kind), read.revision.record, question.subject, value)


def _own_answers(read: Read) -> dict[int, int]:
    """The id of the latest, by question. A spreadsheet may have brought some while the read was open."""
    found = read.member.answers.filter(question__case=read.case_id, purpose=read.purpose)
    return dict(found.order_by("pk").values_list("question", "pk"))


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


def _knows_settled(read: Read) -> bool:
    """Whether the reader left this read for a trajectory read, which shows the settled reference."""
    if read.state != Read.State.SET_ASIDE:
        return False
    return shown_trajectory_reads(read).filter(started_at__gt=read.started_at).exists()


def shown_trajectory_reads(read: Read) -> QuerySet[Read]:
    """Those of the same reader and case. One that was only fetched ahead has told them nothing."""
    return read.member.reads.filter(case=read.case_id, phase=Phase.TRAJECTORY, was_shown=True)


def _set_aside_others(read: Read, answered: Collection[Question]) -> None:
    """An open read of these questions would ask them again. The queue brings back just what is left."""
    others = read.member.reads.filter(role=read.role, purpose=read.purpose, state=Read.State.DRAFT)
    others.filter(questions__in=list(answered)).update(state=Read.State.SET_ASIDE)
