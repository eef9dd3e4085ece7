"""Handing out reads. One queue serves readers and adjudicators."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, F, Max, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from adjudication.review import held_ahead
from adjudication.review.answering_first import to_answer_first
from adjudication.review.dossiers import case_gold
from adjudication.review.eligibility import has_a_stake, may_rule, not_blind, still_to_read, to_rule_on
from adjudication.review.instructions import unread_instructions
from adjudication.review.models import Phase, Purpose, Question, Read
from adjudication.review.places import first_for, kept_for_others
from adjudication.review.plans import drawn_places
from adjudication.review.repeats import due_again
from adjudication.review.reservations import reserved_cases
from adjudication.review.sittings import one_sitting
from adjudication.review.sync import catch_up
from adjudication.review.training import training_due, training_required
from adjudication.review.visibility import ANSWERS_OF, Of, blind_spots, reveal
from cases.models import Case
from projects.models import Member, Role
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError

LEASE = timedelta(minutes=45)
_RECUSED = "You are recused from this case, so it goes to someone else."
_PLAYED = "You worked this case up yourself, so someone else must rule on its trajectories."


@dataclass(frozen=True)
class Waiting:
    case_id: int
    phase: str
    questions: int
    wanted: int
    is_repeat: bool = False


def lease_end() -> datetime:
    return timezone.now() + LEASE


def open_read(member: Member, role: str) -> Read | None:
    return member.sittings.filter(role=role, state=Read.State.DRAFT).order_by("started_at").last()


def waiting_for(member: Member, role: str, besides: Read | None = None) -> list[Waiting]:
    """What this member could start now, most useful first."""
    rows = _available(member, role, besides).values_list("case", "phase").annotate(Count("pk"), Min("wanted"))
    waiting = [Waiting(*row) for row in rows]
    if role == Role.ADJUDICATOR:
        blind = blind_spots(member)
        waiting = [each for each in waiting if (each.case_id, each.phase) not in blind]
    else:
        # A trajectory read shows the reference and models' requests, so the case read comes first.
        unread = set(still_to_read(member).filter(phase=Phase.CASE).values_list("case", flat=True))
        waiting = [each for each in waiting if each.phase == Phase.CASE or each.case_id not in unread]
        waiting += _repeats(member, besides, waiting)
    passed_over = member.sittings.filter(Q(state=Read.State.SET_ASIDE) | Q(role=Role.ADJUDICATOR), role=role)
    moving = set()
    if role == Role.ADJUDICATOR:
        disputes = _available(member, role)
        moving = set(disputes.filter(moves_score=True).values_list("case", "phase"))
        # A sitting that ruled on all it had has passed nothing over.
        passed_over = passed_over.filter(questions__in=disputes)
    last_passed = dict(passed_over.values_list("case").annotate(Max("started_at")))
    reserved = _reserved(member)
    spoken_for = held_ahead.spoken_for(member) if role == Role.READER else {}

    # Only the settled start of the drawn order corrects a score, so cases come in that order.
    drawn = drawn_places(member.project)

    def priority(each: Waiting) -> tuple[float, ...]:
        passed = last_passed[each.case_id].timestamp() if each.case_id in last_passed else 0
        harmless = (each.case_id, each.phase) not in moving
        # Case reads open trajectory reads, and a half-read case is nearest to being settled.
        urgency = each.case_id in reserved, passed, harmless, each.phase != Phase.CASE, each.wanted
        return *urgency, drawn.get(each.case_id, each.case_id)

    def is_spoken_for(each: Waiting) -> bool:
        return spoken_for.get((each.case_id, each.phase), 0) >= max(each.wanted, 1)

    waiting.sort(key=priority)
    waiting.sort(key=is_spoken_for)
    assigned = first_for(member, role)
    return sorted(waiting, key=lambda each: (each.case_id in reserved, each.case_id not in assigned))


def next_read(
    member: Member, role: str, *, unless: Case | None = None, unasked: bool = False, after: Read | None = None
) -> Read | None:
    """Resume the member's open read, or lease a new one.

    A read spoils an episode that waits on its case. So such cases come last, and never ``unasked``.
    With ``after``, it is the read that would follow that open one.
    """
    catch_up(member.project)
    with writing(member.project):
        earlier = None if after else open_read(member, role)
        if earlier and is_still_valid(earlier):
            earlier.lease_until = lease_end()
            earlier.save(update_fields=["lease_until"])
            return earlier
        if earlier:
            set_aside(earlier)
        if role == Role.READER and (due := training_required(member)):
            return None if after else _lease_training(member, due, unless)
        left_out = ({unless.pk} if unless else set()) | (_reserved(member) if unasked else set())
        if role == Role.READER and earlier:
            held_ahead.release(member)
        elif role == Role.READER and (held := _still_held(member, after, unless)):
            if not after:
                held_ahead.take_up(held, lease_end())
            return held
        waiting = [each for each in waiting_for(member, role, after) if each.case_id not in left_out]
        same_case = [each for each in waiting if earlier and each.case_id == earlier.case_id]
        if not waiting:
            return None
        chosen = (same_case or _rest_of_the_case(member, role, waiting) or waiting)[0]
        case = member.project.cases.select_related("current").get(pk=chosen.case_id)
        if role == Role.ADJUDICATOR:
            disputes = _available(member, role).filter(case=case, phase=chosen.phase)
            return _lease_disputes(member, case, list(disputes))
        if chosen.is_repeat:
            questions = list(_due_again(member, after).filter(case=case, phase=chosen.phase))
            return _lease(member, role, case, one_sitting(case_gold(case), questions), Purpose.REPEAT)
        questions = list(_available(member, role, after).filter(case=case, phase=chosen.phase))
        return _lease(member, role, case, one_sitting(case_gold(case), questions))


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
    questions = list(_available(read.member, read.role).filter(case=read.case, phase=read.phase))
    if questions and (read.case_id, read.phase) not in blind_spots(read.member):
        _lease_disputes(read.member, read.case, questions)


def hold_next(current: Read) -> Read | None:
    """The read that will follow ``current``, for the browser to fetch ahead.

    There is none for an adjudicator, who would go on record as having seen a dispute's answers.
    """
    member = current.member
    catch_up(member.project)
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
        if read := next_read(member, current.role, unasked=True, after=current):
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
    is_repeat = read.purpose == Purpose.REPEAT
    wanted = _due_again(member, after) if is_repeat else _available(member, read.role, after)
    # Only its own case is looked at, so that Submit does not go through the whole queue.
    unread = still_to_read(member).filter(case=read.case_id, phase=Phase.CASE)
    is_wanted = (
        read.case != unless
        and (read.phase == Phase.CASE or not unread.exists())
        and wanted.filter(case=read.case_id, reads=read).count() == read.questions.count()
    )
    is_fresh = (
        read.revision_id == read.case.current_id
        and current_protocol(member.project).created_at <= read.started_at
    )
    if is_wanted and is_fresh and is_still_valid(read):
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
    wanted = due_again(read.member) if read.purpose == Purpose.REPEAT else _available(read.member, read.role)
    still_wanted = wanted.filter(reads=read).count() == len(questions)
    return bool(read.draft) and (read.is_ruling or still_wanted)


def why_void(read: Read) -> str:
    """Why what has happened since the read began forbids submitting it, if anything has."""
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


def _rest_of_the_case(member: Member, role: str, waiting: list[Waiting]) -> list[Waiting]:
    """The trajectories that did not fit in the last sitting come next, while the case is still in mind."""
    sittings = member.sittings.filter(role=role, state__in=(Read.State.DRAFT, Read.State.SUBMITTED))
    last = sittings.order_by("started_at").values_list("case", "phase").last()
    follows_on = role == Role.READER and last and last[1] == Phase.TRAJECTORY
    new = [each for each in waiting if not each.is_repeat]
    return [each for each in new if follows_on and (each.case_id, each.phase) == last]


def _reserved(member: Member) -> set[int]:
    return set(reserved_cases(member).values_list("pk", flat=True))


def _due_again(member: Member, besides: Read | None) -> QuerySet[Question]:
    return due_again(member).exclude(reads=besides) if besides else due_again(member)


def _repeats(member: Member, besides: Read | None, waiting: list[Waiting]) -> list[Waiting]:
    """Each ranks as a half-read case, and waits while its case has new questions for the reader."""
    taken = {(each.case_id, each.phase) for each in waiting}
    rows = _due_again(member, besides).values_list("case", "phase").annotate(Count("pk"))
    return [Waiting(row[0], row[1], row[2], 1, is_repeat=True) for row in rows if row[:2] not in taken]


def _available(member: Member, role: str, besides: Read | None = None) -> QuerySet[Question]:
    if besides:
        return _available(member, role).exclude(pk__in=besides.questions.values("pk"))
    leases = Read.objects.filter(
        questions=OuterRef("pk"), role=role, state=Read.State.DRAFT, lease_until__gt=timezone.now()
    ).exclude(member=member)
    if role == Role.READER:
        leases = leases.filter(purpose=Purpose.PRIMARY)
    leased = Coalesce(Subquery(leases.values("role").annotate(count=Count("pk")).values("count")), 0)
    held = leased + kept_for_others(member, role)
    if role == Role.ADJUDICATOR:
        return to_rule_on(member).alias(held=held).filter(held=0)
    return still_to_read(member).filter(is_live=True).alias(held=held).filter(held__lt=F("wanted"))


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
    read.questions.set(questions)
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
    return _lease(member, Role.READER, case, one_sitting(case_gold(case), questions), Purpose.TRAINING)


def _lease_disputes(member: Member, case: Case, questions: list[Question]) -> Read:
    gold = case_gold(case)
    if blind := to_answer_first(member, questions):
        return _lease(member, Role.ADJUDICATOR, case, one_sitting(gold, blind), Purpose.PRE_RULING)
    sitting, moving = one_sitting(gold, questions), [each for each in questions if each.moves_score]
    if not set(moving) <= set(sitting):
        sitting = one_sitting(gold, moving)
    return _lease(member, Role.ADJUDICATOR, case, sitting)


def _unsubmitted(member: Member, role: str, case: Case, questions: list[Question]) -> dict[str, object]:
    """What the member drafted for these questions in earlier reads, and has not submitted since."""
    draft: dict[str, object] = {}
    for earlier in (
        member.sittings.filter(case=case, role=role).order_by("started_at").prefetch_related("questions")
    ):
        draft |= earlier.draft
        if earlier.state == Read.State.SUBMITTED:
            for question in earlier.questions.all():
                draft.pop(str(question.pk), None)
    return {id_: draft[id_] for question in questions if (id_ := str(question.pk)) in draft}
