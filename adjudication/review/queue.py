"""Handing out reads. One queue serves readers and adjudicators.

A reader who goes from one read to the next locks just themselves and the case that they claim. They let go to
refresh a stale case. Whatever may touch several cases, such as replacing a read or choosing a dispute, locks
the project.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db.models import QuerySet

from adjudication.review import leases
from adjudication.review.blinding.visibility import blind_spots
from adjudication.review.disputes import may_be_sent_ahead, to_answer_first
from adjudication.review.eligibility import choosing_for, has_a_stake, is_recused, may_rule, reserved_ids
from adjudication.review.leases import RECUSED, InHand, in_hand, is_still_valid, lease, renew, set_aside
from adjudication.review.models import Phase, Purpose, Question, Read
from adjudication.review.refreshing import (
    StaleCaseError,
    is_behind,
    refresh_if_stale,
    refresh_stale,
    refresh_stale_among,
)
from adjudication.review.sittings import one_sitting
from adjudication.review.training import training_due, training_required, unread_instructions
from adjudication.review.worklist import (
    WorklistItem,
    available,
    is_all_wanted,
    most_useful,
    on_offer,
    refresh_likeliest,
)
from cases.models import Case
from projects.models import Member, Role
from projects.prepared import prepared
from projects.protocols import current_protocol
from projects.transactions import writing, writing_part
from scoring.errors import InputError

# Before a reader takes the whole project's lock, for which everybody else waits.
_TRIES = 3
_PLAYED = "You worked this case up yourself, so someone else must rule on its trajectories."


class _Wish(NamedTuple):
    unless: Case | None
    unasked: bool
    first: Phase


def open_read(member: Member, role: str) -> Read | None:
    opened = in_hand(member, role).opened
    return opened[-1] if opened else None


def next_read(
    member: Member,
    role: str,
    *,
    unless: Case | None = None,
    unasked: bool = False,
    first: Phase = Phase.CASE,
) -> Read | None:
    """Resume the member's open read, or lease a new one.

    A read spoils an episode that waits on its case. So such cases come last, and never ``unasked``.
    """

    def take(is_current: bool) -> Read | None:
        with writing(member.project):
            return _next_read(member, role, in_hand(member, role), wish, None, is_current)

    wish = _Wish(unless, unasked, first)
    if role == Role.READER and (read := _claim_held(member, wish)):
        return read
    is_current = _catch_up(member, role)
    if role == Role.READER and (read := _claim_new(member, wish, is_current)):
        return read
    if not is_current:
        refresh_likeliest(member, role, None, first)
    if (read := take(is_current)) or is_current:
        return read
    # There may be work in the cases that the worker has not come to.
    refresh_stale(member.project)
    return take(True)


def _claim_held(member: Member, wish: _Wish) -> Read | None:
    for _ in range(_TRIES):
        with _choosing_alone(member):
            opened, held, is_stale = in_hand(member, Role.READER)
            if opened or not held or training_required(member):
                return None
            if is_stale:
                raise StaleCaseError(held.case_id)
            with writing_part(member.project, cases=[held.case_id]), choosing_for(member):
                return _if_still_wanted(held, unless=wish.unless)
    return None


def _claim_new(member: Member, wish: _Wish, is_current: bool) -> Read | None:
    for _ in range(_TRIES):
        with _choosing_alone(member), choosing_for(member):
            if any(in_hand(member, Role.READER)) or training_required(member):
                return None
            if not (found := _most_useful(member, Role.READER, wish, is_current=is_current)):
                return None
            with writing_part(member.project, cases=[(chosen := found[0]).case_id]):
                # Again, since a colleague may have taken the last place before the case was locked.
                if questions := on_offer(member, Role.READER, None, chosen):
                    return _lease(member, Role.READER, chosen, questions)
    return None


@contextmanager
def _choosing_alone(member: Member) -> Iterator[None]:
    """The member's lock. A stale case ends the block, and is refreshed for the next try."""
    try:
        with writing_part(member.project, member=member):
            yield
    except StaleCaseError as stale:
        refresh_if_stale(member.project, [stale.case_id])


def _catch_up(member: Member, role: str) -> bool:
    """At least with the cases in hand. Returns whether all are current."""
    if not is_behind(member.project):
        return True
    opened, held, _ = in_hand(member, role)
    return refresh_stale_among(member.project, [read.case_id for read in (*opened, held) if read])


def _next_read(
    member: Member, role: str, hand: InHand, wish: _Wish, after: Read | None, is_current: bool
) -> Read | None:
    """Call inside ``writing``. With ``after``, it is the read that would follow that one, held ahead.

    That binds nobody, so the member's lock will do.
    """
    earlier = hand.opened[-1] if hand.opened and not after else None
    if earlier and is_still_valid(earlier):
        renew(earlier)
        return earlier
    if earlier:
        set_aside(earlier)
    if role == Role.READER and (due := training_required(member)):
        if not (after or is_current):
            refresh_stale_among(member.project, [each[0].case_id for each in due])
            due = training_required(member)
        return None if after else _lease_training(member, due, wish.unless)
    with choosing_for(member):
        if earlier and hand.held_ahead:
            leases.release_ahead(member)
        elif held := _if_still_wanted(hand.held_ahead, after, wish.unless):
            return held
        found = _most_useful(member, role, wish, after, earlier, is_current=is_current)
    # The rulings in hand may change what is left of their own case.
    if found and after and after.is_ruling and found[0].case_id == after.case_id:
        return None
    return found and _lease(member, role, *found, ahead=bool(after))


def _most_useful(
    member: Member,
    role: str,
    wish: _Wish,
    after: Read | None = None,
    replaced: Read | None = None,
    *,
    is_current: bool = True,
) -> tuple[WorklistItem, list[Question]] | None:
    left_out = ({wish.unless.pk} if wish.unless else set()) | (
        reserved_ids(member) if wish.unasked else set()
    )
    return most_useful(
        member,
        role,
        besides=after,
        left_out=left_out,
        preferred=replaced.case_id if replaced else None,
        is_current=is_current,
        first=wish.first,
    )


def _lease(
    member: Member, role: str, chosen: WorklistItem, questions: list[Question], *, ahead: bool = False
) -> Read:
    (case,) = _case(chosen.case_id)
    case.project = member.project
    if role == Role.ADJUDICATOR:
        return _lease_disputes(member, case, questions, ahead=ahead)
    purpose = Purpose.REPEAT if chosen.is_repeat else Purpose.PRIMARY
    return lease(member, role, case, one_sitting(questions), purpose, ahead=ahead)


@prepared
def _case(case_id: int) -> QuerySet[Case]:
    return Case.objects.select_related("current").filter(pk=case_id)


def next_training(member: Member) -> Read | None:
    """Resume the member's training read, or begin the next. Any other open read keeps its draft."""
    refresh_stale(member.project)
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


def hold_next(current: Read, first: Phase = Phase.CASE) -> Read | None:
    """The read that will follow ``current``, for the browser to fetch ahead."""
    member, is_reading = current.member, current.role == Role.READER
    # Training is followed by its feedback.
    if current.purpose == Purpose.TRAINING:
        return None
    is_current = _catch_up(member, current.role)

    def hold() -> Read | None:
        if not (is_reading or may_be_sent_ahead(current)):
            return None
        # Another read that is open comes next, and its draft may still change.
        if (hand := in_hand(member, current.role)).opened != [current]:
            return None
        # A page held ahead would be shown without the instructions that must come first.
        if unread_instructions(member):
            return None
        return _next_read(member, current.role, hand, _Wish(None, True, first), current, is_current)

    for _ in range(_TRIES if is_reading else 0):
        with _choosing_alone(member):
            return hold()
    with writing(member.project):
        return hold()


def take_up_if_wanted(read: Read) -> None:
    """Open a read that was held ahead, unless the queue has since found that it would be wasted."""
    member = read.member
    with writing_part(member.project, member=member, cases=[read.case_id]):
        held = in_hand(member, read.role).held_ahead
        if held == read and not training_required(member) and _if_still_wanted(held):
            read.refresh_from_db()


def _if_still_wanted(read: Read | None, after: Read | None = None, unless: Case | None = None) -> Read | None:
    """The read held ahead, if its page is up to date and all of it is still wanted. If not, it is let go.

    Unless it is to come ``after`` another, it is claimed.
    """
    if not read:
        return None
    member = read.member
    is_fresh = (
        read.revision_id == read.case.current_id
        and current_protocol(member.project).created_at <= read.started_at
    )
    # Only its own case is looked at, so that Submit does not go through the whole queue.
    if (
        is_fresh
        and read.case != unless
        and (is_all_wanted(read, besides=after) if after else leases.claim(read))
    ):
        return read
    leases.release_ahead(member)
    return None


def rule_again(member: Member, question: Question) -> Read:
    """Open one question for a ruling, whatever its state. Earlier rulings stay on record."""
    refresh_stale(member.project)
    with writing(member.project):
        question.refresh_from_db()
        if not question.in_force:
            raise InputError("The case has changed, and this question is no longer asked.")
        if is_recused(member, question.case_id):
            raise InputError(RECUSED)
        if has_a_stake(member, question):
            raise InputError(_PLAYED)
        if not may_rule(member, [question], current_protocol(member.project).settings):
            raise InputError("You answered this question as a reader, so someone else must rule on it.")
        if earlier := open_read(member, Role.ADJUDICATOR):
            set_aside(earlier)
        read = lease(member, Role.ADJUDICATOR, question.case, [question])
        read.on_request = True
        read.save(update_fields=["on_request"])
        return read


def _lease_training(member: Member, due: list[list[Question]], unless: Case | None) -> Read | None:
    questions = next((each for each in due if each[0].case != unless), None)
    if not questions:
        return None
    leases.release_ahead(member)
    case = questions[0].case
    return lease(member, Role.READER, case, one_sitting(questions), Purpose.TRAINING)


def _lease_disputes(member: Member, case: Case, questions: list[Question], *, ahead: bool = False) -> Read:
    if blind := to_answer_first(member, questions):
        return lease(member, Role.ADJUDICATOR, case, one_sitting(blind), Purpose.PRE_RULING)
    sitting, moving = one_sitting(questions), [each for each in questions if each.moves_score]
    if not set(moving) <= set(sitting):
        sitting = one_sitting(moving)
    return lease(member, Role.ADJUDICATOR, case, sitting, ahead=ahead)
