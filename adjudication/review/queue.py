"""Handing out reads. One queue serves readers and adjudicators."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from adjudication.review import held_ahead
from adjudication.review.answering_first import to_answer_first
from adjudication.review.eligibility import (
    has_a_stake,
    may_be_barred_from,
    may_rule,
    not_blind,
)
from adjudication.review.instructions import unread_instructions
from adjudication.review.models import Phase, Purpose, Question, Read
from adjudication.review.repeats import due_again
from adjudication.review.reservations import reserved_ids
from adjudication.review.sittings import one_sitting
from adjudication.review.sync import catch_up, catch_up_on
from adjudication.review.training import training_due, training_required
from adjudication.review.visibility import ANSWERS_OF, Of, blind_spots, reveal
from adjudication.review.waiting import available, is_all_wanted, most_useful
from cases.models import Case
from projects.models import Member, Role
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError

LEASE = timedelta(minutes=45)
_RECUSED = "You are recused from this case, so it goes to someone else."
_PLAYED = "You worked this case up yourself, so someone else must rule on its trajectories."


def lease_end() -> datetime:
    return timezone.now() + LEASE


def open_read(member: Member, role: str) -> Read | None:
    return member.sittings.filter(role=role, state=Read.State.DRAFT).order_by("started_at").last()


def next_read(
    member: Member, role: str, *, unless: Case | None = None, unasked: bool = False, after: Read | None = None
) -> Read | None:
    """Resume the member's open read, or lease a new one.

    A read spoils an episode that waits on its case. So such cases come last, and never ``unasked``.
    With ``after``, it is the read that would follow that open one.
    """
    is_current = catch_up_on(member.project, _in_hand(member, role))
    read = _next_read(member, role, unless, unasked, after, is_current)
    if read or is_current or after:
        return read
    # There may be work in the cases that the worker has not come to.
    catch_up(member.project)
    return _next_read(member, role, unless, unasked, after, True)


def _in_hand(member: Member, role: str) -> QuerySet[Read, Any]:
    return member.sittings.filter(state__in=(Read.State.DRAFT, Read.State.AHEAD), role=role).values("case")


def _next_read(
    member: Member, role: str, unless: Case | None, unasked: bool, after: Read | None, is_current: bool
) -> Read | None:
    with writing(member.project):
        earlier = None if after else open_read(member, role)
        if earlier and is_still_valid(earlier):
            earlier.lease_until = lease_end()
            earlier.save(update_fields=["lease_until"])
            return earlier
        if earlier:
            set_aside(earlier)
        if role == Role.READER and (due := training_required(member)):
            if not (after or is_current):
                catch_up_on(member.project, [each[0].case_id for each in due])
                due = training_required(member)
            return None if after else _lease_training(member, due, unless)
        left_out = ({unless.pk} if unless else set()) | (reserved_ids(member) if unasked else set())
        if role == Role.READER and earlier:
            held_ahead.release(member)
        elif role == Role.READER and (held := _still_held(member, after, unless)):
            if not after:
                held_ahead.take_up(held, lease_end())
            return held
        preferred = earlier.case_id if earlier else None
        if not (
            found := most_useful(
                member, role, besides=after, left_out=left_out, preferred=preferred, is_current=is_current
            )
        ):
            return None
        chosen, questions = found
        case = member.project.cases.select_related("current").get(pk=chosen.case_id)
        if role == Role.ADJUDICATOR:
            return _lease_disputes(member, case, questions)
        purpose = Purpose.REPEAT if chosen.is_repeat else Purpose.PRIMARY
        return _lease(member, role, case, one_sitting(questions), purpose)


def next_training(member: Member) -> Read | None:
    """Resume the member's training read, or begin the next. Any other open read keeps its draft."""
    catch_up(member.project)
    with writing(member.project):
        earlier, due = open_read(member, Role.READER), training_due(member)
        if earlier and earlier.purpose == Purpose.TRAINING and is_still_valid(earlier):
            return earlier
        if earlier and due:
            set_aside(earlier)
        return _lease_training(member, due, None)


def lease_after_blind_answers(read: Read) -> None:
    """Call with their submission, so that no other adjudicator takes the dispute in between."""
    questions = list(available(read.member, read.role).filter(case=read.case, phase=read.phase))
    if questions and (read.case_id, read.phase) not in blind_spots(read.member):
        _lease_disputes(read.member, read.case, questions)


def hold_next(current: Read) -> Read | None:
    """The read that will follow ``current``, for the browser to fetch ahead.

    There is none for an adjudicator, who would go on record as having seen a dispute's answers.
    """
    member = current.member
    is_current = catch_up_on(member.project, _in_hand(member, current.role))
    with writing(member.project):
        current.refresh_from_db(fields=["state"])
        # Training is followed by its feedback.
        if (
            current.role != Role.READER
            or current.state != Read.State.DRAFT
            or current.purpose == Purpose.TRAINING
        ):
            return None
        # A page held ahead would be shown without the instructions that must come first.
        if unread_instructions(member):
            return None
        # Another read that is open comes next, and its draft may still change.
        if member.sittings.filter(role=current.role, state=Read.State.DRAFT).count() > 1:
            return None
        if read := _next_read(member, current.role, None, True, current, is_current):
            held_ahead.hold(read)
        return read


def take_up_if_wanted(read: Read) -> None:
    """Open a read that was held ahead, unless the queue has since found that it would be wasted."""
    member = read.member
    with writing(member.project):
        if not training_required(member) and _still_held(member) == read:
            read.refresh_from_db()
            held_ahead.take_up(read, lease_end())


def _still_held(member: Member, after: Read | None = None, unless: Case | None = None) -> Read | None:
    """The read held ahead, if its page is up to date and all of it is still wanted. If not, it is let go."""
    read = held_ahead.held_by(member).select_related("case").order_by("started_at").last()
    if not read:
        return None
    is_fresh = (
        read.revision_id == read.case.current_id
        and current_protocol(member.project).created_at <= read.started_at
    )
    # Only its own case is looked at, so that Submit does not go through the whole queue.
    is_wanted = read.case != unless and is_all_wanted(read, besides=after)
    if is_wanted and is_fresh:
        return read
    held_ahead.release(member)
    return None


def rule_again(member: Member, question: Question) -> Read:
    """Open one question for a ruling, whatever its state. Earlier rulings stay on record."""
    catch_up(member.project)
    with writing(member.project):
        question.refresh_from_db()
        if not question.in_force:
            raise InputError("The case has changed, and this question is no longer asked.")
        if member.recusals.filter(case=question.case_id).exists():
            raise InputError(_RECUSED)
        if has_a_stake(member, question):
            raise InputError(_PLAYED)
        if not may_rule(member, question, current_protocol(member.project).settings):
            raise InputError("You answered this question as a reader, so someone else must rule on it.")
        if earlier := open_read(member, Role.ADJUDICATOR):
            set_aside(earlier)
        return _lease(member, Role.ADJUDICATOR, question.case, [question])


def is_still_valid(read: Read) -> bool:
    """Whether the read can be taken up as it is. If not, a new one carries its draft over."""
    questions = list(read.questions.all())
    if not all(question.in_force for question in questions) or why_void(read):
        return False
    if not read.is_ruling and not any(question.is_live for question in questions):
        return False
    if read.lease_until > timezone.now():
        return True
    # Once the lease has lapsed, others may have answered, and nobody should spend time on that.
    wanted = due_again(read.member) if read.purpose == Purpose.REPEAT else available(read.member, read.role)
    still_wanted = wanted.filter(reads=read).count() == len(questions)
    return bool(read.draft) and (read.is_ruling or still_wanted)


def why_void(read: Read) -> str:
    """Why what has happened since the read began forbids submitting it, if anything has."""
    if read.role == Role.READER and not may_be_barred_from(read.member):
        return ""
    if read.member.recusals.filter(case=read.case_id).exists():
        return _RECUSED
    if read.role == Role.ADJUDICATOR:
        overtaken = read.questions.filter(rulings__created_at__gt=read.started_at).exists()
        return (
            "Someone else has ruled here meanwhile. Reload the page to see what is left." if overtaken else ""
        )
    if read.questions.filter(not_blind(read.member, current_protocol(read.member.project).settings)).exists():
        return "You have since edited this case or seen its answers, so this read is no longer blind."
    return ""


def set_aside(read: Read) -> None:
    """Give the questions back. The draft is kept, and returns with them."""
    Read.objects.filter(pk=read.pk, state__in=(Read.State.DRAFT, Read.State.AHEAD)).update(
        state=Read.State.SET_ASIDE
    )


def pause(read: Read) -> None:
    """Leave for now. An untouched read goes back to the queue at once."""
    Read.objects.filter(pk=read.pk, state=Read.State.DRAFT, draft={}).update(lease_until=timezone.now())
    held_ahead.release(read.member)


def _lease(
    member: Member, role: str, case: Case, questions: list[Question], purpose: Purpose = Purpose.PRIMARY
) -> Read:
    phase = Phase(questions[0].phase)
    read = Read.objects.create(
        member=member,
        role=role,
        case=case,
        revision=case.revision,
        phase=phase,
        purpose=purpose,
        draft=_unsubmitted(member, role, case, questions),
        lease_until=lease_end(),
    )
    chosen = Read.questions.through
    chosen.objects.bulk_create(chosen(read_id=read.pk, question_id=question.pk) for question in questions)
    # Only now, since having a read is what gives up an episode on the case.
    if read.is_ruling:
        reveal(member, (Of.REFERENCE, ANSWERS_OF[phase]), case)
    return read


def _lease_training(member: Member, due: list[list[Question]], unless: Case | None) -> Read | None:
    questions = next((each for each in due if each[0].case != unless), None)
    if not questions:
        return None
    held_ahead.release(member)
    case = questions[0].case
    return _lease(member, Role.READER, case, one_sitting(questions), Purpose.TRAINING)


def _lease_disputes(member: Member, case: Case, questions: list[Question]) -> Read:
    if blind := to_answer_first(member, questions):
        return _lease(member, Role.ADJUDICATOR, case, one_sitting(blind), Purpose.PRE_RULING)
    sitting, moving = one_sitting(questions), [each for each in questions if each.moves_score]
    if not set(moving) <= set(sitting):
        sitting = one_sitting(moving)
    return _lease(member, Role.ADJUDICATOR, case, sitting)


def _unsubmitted(member: Member, role: str, case: Case, questions: list[Question]) -> dict[str, object]:
    """What the member drafted for these questions in earlier reads, and has not submitted since."""
    draft: dict[str, object] = {}
    wanted = {str(question.pk) for question in questions}
    for earlier in member.sittings.filter(case=case, role=role).order_by("started_at"):
        draft |= earlier.draft
        if earlier.state == Read.State.SUBMITTED and not wanted.isdisjoint(draft):
            for pk in earlier.questions.values_list("pk", flat=True):
                draft.pop(str(pk), None)
    return {id_: draft[id_] for question in questions if (id_ := str(question.pk)) in draft}
