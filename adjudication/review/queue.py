"""Handing out reads. One queue serves readers and adjudicators."""

from typing import Any

from django.db.models import QuerySet

from adjudication.review import leases
from adjudication.review.blinding.visibility import blind_spots
from adjudication.review.disputes import to_answer_first
from adjudication.review.eligibility import has_a_stake, is_recused, may_rule, reserved_ids
from adjudication.review.leases import RECUSED, is_still_valid, lease, renew, set_aside
from adjudication.review.models import Phase, Purpose, Question, Read
from adjudication.review.refreshing import refresh_stale, refresh_stale_among
from adjudication.review.sittings import one_sitting
from adjudication.review.training import training_due, training_required, unread_instructions
from adjudication.review.worklist import available, is_all_wanted, most_useful
from cases.models import Case
from projects.models import Member, Role
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError

_PLAYED = "You worked this case up yourself, so someone else must rule on its trajectories."


def open_read(member: Member, role: str) -> Read | None:
    reads = member.reads.filter(role=role, state=Read.State.DRAFT).select_related("case__current")
    return reads.order_by("started_at").last()


def next_read(
    member: Member,
    role: str,
    *,
    unless: Case | None = None,
    unasked: bool = False,
    after: Read | None = None,
    first: Phase = Phase.CASE,
) -> Read | None:
    """Resume the member's open read, or lease a new one.

    A read spoils an episode that waits on its case. So such cases come last, and never ``unasked``.
    With ``after``, it is the read that would follow that open one.
    """
    is_current = refresh_stale_among(member.project, _in_hand(member, role))
    read = _next_read(member, role, unless, unasked, after, is_current, first)
    if read or is_current or after:
        return read
    # There may be work in the cases that the worker has not come to.
    refresh_stale(member.project)
    return _next_read(member, role, unless, unasked, after, True, first)


def _in_hand(member: Member, role: str) -> QuerySet[Read, Any]:
    return member.reads.filter(state__in=(Read.State.DRAFT, Read.State.AHEAD), role=role).values("case")


def _next_read(
    member: Member,
    role: str,
    unless: Case | None,
    unasked: bool,
    after: Read | None,
    is_current: bool,
    first: Phase,
) -> Read | None:
    with writing(member.project):
        earlier = None if after else open_read(member, role)
        if earlier and is_still_valid(earlier):
            renew(earlier)
            return earlier
        if earlier:
            set_aside(earlier)
        if role == Role.READER and (due := training_required(member)):
            if not (after or is_current):
                refresh_stale_among(member.project, [each[0].case_id for each in due])
                due = training_required(member)
            return None if after else _lease_training(member, due, unless)
        left_out = ({unless.pk} if unless else set()) | (reserved_ids(member) if unasked else set())
        if role == Role.READER and earlier:
            leases.release_ahead(member)
        elif role == Role.READER and (held := _still_held(member, after, unless)):
            if not after:
                leases.take_up(held)
            return held
        preferred = earlier.case_id if earlier else None
        if not (
            found := most_useful(
                member,
                role,
                besides=after,
                left_out=left_out,
                preferred=preferred,
                is_current=is_current,
                first=first,
            )
        ):
            return None
        chosen, questions = found
        case = member.project.cases.select_related("current").get(pk=chosen.case_id)
        if role == Role.ADJUDICATOR:
            return _lease_disputes(member, case, questions)
        purpose = Purpose.REPEAT if chosen.is_repeat else Purpose.PRIMARY
        return lease(member, role, case, one_sitting(questions), purpose)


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
    """The read that will follow ``current``, for the browser to fetch ahead.

    There is none for an adjudicator, who would go on record as having seen a dispute's answers.
    """
    member = current.member
    is_current = refresh_stale_among(member.project, _in_hand(member, current.role))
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
        if member.reads.filter(role=current.role, state=Read.State.DRAFT).count() > 1:
            return None
        if read := _next_read(member, current.role, None, True, current, is_current, first):
            leases.hold_ahead(read)
        return read


def take_up_if_wanted(read: Read) -> None:
    """Open a read that was held ahead, unless the queue has since found that it would be wasted."""
    member = read.member
    with writing(member.project):
        if not training_required(member) and _still_held(member) == read:
            read.refresh_from_db()
            leases.take_up(read)


def _still_held(member: Member, after: Read | None = None, unless: Case | None = None) -> Read | None:
    """The read held ahead, if its page is up to date and all of it is still wanted. If not, it is let go."""
    read = leases.held_ahead(member).select_related("case").order_by("started_at").last()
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
        if not may_rule(member, question, current_protocol(member.project).settings):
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


def _lease_disputes(member: Member, case: Case, questions: list[Question]) -> Read:
    if blind := to_answer_first(member, questions):
        return lease(member, Role.ADJUDICATOR, case, one_sitting(blind), Purpose.PRE_RULING)
    sitting, moving = one_sitting(questions), [each for each in questions if each.moves_score]
    if not set(moving) <= set(sitting):
        sitting = one_sitting(moving)
    return lease(member, Role.ADJUDICATOR, case, sitting)
