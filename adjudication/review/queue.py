"""Handing out reads. One queue serves readers and adjudicators."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, F, Max, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from adjudication.review import held_ahead
from adjudication.review.dossiers import case_gold
from adjudication.review.eligibility import has_a_stake, may_rule, not_blind, still_to_read, to_rule_on
from adjudication.review.models import Phase, Purpose, Question, Read
from adjudication.review.reservations import reserved_cases
from adjudication.review.sittings import one_sitting
from adjudication.review.sync import catch_up
from adjudication.review.visibility import ANSWERS_OF, Of, blind_spots, reveal
from cases.models import Case
from projects.models import Member, Role
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError

LEASE = timedelta(minutes=45)
_PLAYED = "You worked this case up yourself, so someone else must rule on its trajectories."


@dataclass(frozen=True)
class Waiting:
    case_id: int
    phase: str
    questions: int
    wanted: int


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
    passed_over = member.sittings.filter(Q(state=Read.State.SET_ASIDE) | Q(role=Role.ADJUDICATOR), role=role)
    last_passed = dict(passed_over.values_list("case").annotate(Max("started_at")))
    reserved = _reserved(member)
    spoken_for = held_ahead.spoken_for(member) if role == Role.READER else {}

    def priority(each: Waiting) -> tuple[bool, float, bool, int, int]:
        passed = last_passed[each.case_id].timestamp() if each.case_id in last_passed else 0
        # Case reads open trajectory reads, and a half-read case is nearest to being settled.
        return each.case_id in reserved, passed, each.phase != Phase.CASE, each.wanted, each.case_id

    def is_spoken_for(each: Waiting) -> bool:
        return spoken_for.get((each.case_id, each.phase), 0) >= max(each.wanted, 1)

    waiting.sort(key=priority)
    return sorted(waiting, key=lambda each: (each.case_id in reserved, is_spoken_for(each)))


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
        left_out = ({unless.pk} if unless else set()) | (_reserved(member) if unasked else set())
        waiting = [each for each in waiting_for(member, role, after) if each.case_id not in left_out]
        if role == Role.READER and (held := _still_held(member, [] if earlier else waiting, after)):
            if not after:
                held_ahead.take_up(held, lease_end())
            return held
        same_case = [each for each in waiting if earlier and each.case_id == earlier.case_id]
        if not waiting:
            return None
        chosen = (same_case or _rest_of_the_case(member, role, waiting) or waiting)[0]
        case = member.project.cases.select_related("current").get(pk=chosen.case_id)
        questions = list(_available(member, role, after).filter(case=case, phase=chosen.phase))
        return _lease(member, role, case, one_sitting(case_gold(case), questions))


def hold_next(current: Read) -> Read | None:
    """The read that will follow ``current``, for the browser to fetch ahead.

    There is none for an adjudicator, who would go on record as having seen a dispute's answers.
    """
    member = current.member
    catch_up(member.project)
    with writing(member.project):
        current.refresh_from_db(fields=["state"])
        # Training is followed by its feedback.
        if current.is_ruling or current.state != Read.State.DRAFT or current.purpose == Purpose.TRAINING:
            return None
        known = set(member.sittings.filter(state=Read.State.DRAFT).values_list("pk", flat=True))
        read = next_read(member, current.role, unasked=True, after=current)
        if not read or read.pk in known:
            return None
        held_ahead.hold(read)
        return read


def take_up_if_wanted(read: Read) -> None:
    """Open a read that was held ahead, unless the queue has since found that it would be wasted."""
    member = read.member
    with writing(member.project):
        if _still_held(member, waiting_for(member, read.role), None) == read:
            read.refresh_from_db()
            held_ahead.take_up(read, lease_end())


def _still_held(member: Member, waiting: list[Waiting], after: Read | None) -> Read | None:
    """The read held ahead, if its page is up to date and all of it is still wanted. If not, it is let go."""
    read = held_ahead.held_by(member).select_related("case").order_by("started_at").last()
    if not read:
        return None
    is_wanted = read.purpose != Purpose.PRIMARY or (
        any((each.case_id, each.phase) == (read.case_id, read.phase) for each in waiting)
        and _available(member, read.role, after).filter(case=read.case_id, reads=read).count()
        == read.questions.count()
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
    still_wanted = _available(read.member, read.role).filter(reads=read).count() == len(questions)
    return bool(read.draft) and (read.is_ruling or still_wanted)


def why_void(read: Read) -> str:
    """Why what has happened since the read began forbids submitting it, if anything has."""
    if read.is_ruling:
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
    return [each for each in waiting if follows_on and (each.case_id, each.phase) == last]


def _reserved(member: Member) -> set[int]:
    return set(reserved_cases(member).values_list("pk", flat=True))


def _available(member: Member, role: str, besides: Read | None = None) -> QuerySet[Question]:
    if besides:
        return _available(member, role).exclude(pk__in=besides.questions.values("pk"))
    leases = Read.objects.filter(
        questions=OuterRef("pk"), role=role, state=Read.State.DRAFT, lease_until__gt=timezone.now()
    ).exclude(member=member)
    held = Coalesce(Subquery(leases.values("role").annotate(count=Count("pk")).values("count")), 0)
    if role == Role.ADJUDICATOR:
        return to_rule_on(member).alias(held=held).filter(held=0)
    return still_to_read(member).filter(is_live=True).alias(held=held).filter(held__lt=F("wanted"))


def _lease(member: Member, role: str, case: Case, questions: list[Question]) -> Read:
    phase = Phase(questions[0].phase)
    read = Read.objects.create(
        member=member,
        role=role,
        case=case,
        revision=case.revision,
        phase=phase,
        draft=_unsubmitted(member, role, case, questions),
        lease_until=lease_end(),
    )
    read.questions.set(questions)
    # Only now, since having a read is what gives up an episode on the case.
    if role == Role.ADJUDICATOR:
        reveal(member, (Of.REFERENCE, ANSWERS_OF[phase]), case)
    return read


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
