"""What a member could start now, and in what order."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Count, F, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from adjudication.review.allocation import held_ahead
from adjudication.review.allocation.places import first_for, kept_for_others
from adjudication.review.allocation.plans import drawn_places
from adjudication.review.allocation.repeats import due_again
from adjudication.review.allocation.reservations import reserved_ids
from adjudication.review.caches.sync import refresh_stale_among
from adjudication.review.eligibility import may_be_barred_from, still_to_read, to_rule_on
from adjudication.review.models import Assignment, Phase, Purpose, Question, Read, WorkItem
from adjudication.review.visibility import blind_spots
from projects.models import Member, Role

# After this many cases that turn out to be taken, it is quicker to check all that may be.
_GUESSES = 4
# SQLite limits a query's parameters.
_MOST_NAMED = 500


class Waiting(NamedTuple):
    case_id: int
    phase: str
    questions: int
    wanted: int
    is_repeat: bool = False


def waiting_for(
    member: Member, role: str, besides: Read | None = None, first: Phase = Phase.CASE
) -> list[Waiting]:
    """Most useful first. Other things being equal, a reader gets the phase ``first`` before the other."""
    if role == Role.ADJUDICATOR:
        return _disputes_for(member, besides)
    return _reads_for(member, besides, first, trusting=False)


def most_useful(
    member: Member,
    role: str,
    *,
    besides: Read | None,
    left_out: set[int],
    preferred: int | None,
    is_current: bool,
    first: Phase = Phase.CASE,
) -> tuple[Waiting, list[Question]] | None:
    """With its questions. ``preferred`` is a case that goes before all others.

    Unless the project ``is_current``, a case is refreshed before its questions are taken.
    """
    for waiting in _ever_surer(member, role, besides, first):
        offered = [each for each in waiting if each.case_id not in left_out]
        same_case = [each for each in offered if each.case_id == preferred]
        guesses = dict.fromkeys(same_case + _rest_of_the_case(member, role, offered) + offered[:_GUESSES])
        for chosen in list(guesses)[:_GUESSES]:
            if not is_current:
                refresh_stale_among(member.project, [chosen.case_id])
                if _would_unblind(member, role, chosen.case_id, chosen.phase):
                    continue
            wanted = (
                due_again_besides(member, besides) if chosen.is_repeat else available(member, role, besides)
            )
            if questions := list(wanted.filter(case=chosen.case_id, phase=chosen.phase).order_by("pk")):
                return chosen, questions
    return None


def is_all_wanted(read: Read, *, besides: Read | None) -> bool:
    """Whether the queue would hand out every question of this reader's read now."""
    member = read.member
    is_unread = _would_unblind(member, read.role, read.case_id, read.phase)
    is_repeat = read.purpose == Purpose.REPEAT
    wanted = due_again_besides(member, besides) if is_repeat else available(member, read.role, besides)
    return not is_unread and wanted.filter(case=read.case_id, reads=read).count() == read.questions.count()


def _would_unblind(member: Member, role: str, case_id: int, phase: str) -> bool:
    """What the lists of waiting work leave out, asked of one case."""
    if role == Role.ADJUDICATOR:
        return (case_id, phase) in blind_spots(member)
    return (
        phase == Phase.TRAJECTORY
        and WorkItem.objects.filter(case=case_id, phase=Phase.CASE).exists()
        and still_to_read(member).filter(case=case_id, phase=Phase.CASE).exists()
    )


def _ever_surer(member: Member, role: str, besides: Read | None, first: Phase) -> Iterator[list[Waiting]]:
    if role == Role.READER:
        yield _reads_for(member, besides, first, trusting=True)
    yield waiting_for(member, role, besides, first)


def _reads_for(member: Member, besides: Read | None, first: Phase, *, trusting: bool) -> list[Waiting]:
    """From the counts of vacancies, and from the questions themselves only where those counts may be wrong.

    If ``trusting``, they are believed even where a colleague has a lease or an assignment.
    """
    if not member.is_reader:
        return []
    spoken_for, doubtful = held_ahead.spoken_for(member), may_be_barred_from(member)
    if not trusting:
        assigned = Assignment.objects.filter(member__project=member.project, role=Role.READER).exclude(
            member=member
        )
        doubtful |= {case_id for case_id, _ in spoken_for} | set(assigned.values_list("case", flat=True))
        doubtful |= {besides.case_id} if besides else set()
    vacancies = WorkItem.objects.filter(project=member.project).exclude(
        answered_by__contains=f",{member.pseudonym},"
    )
    rows = vacancies.values_list("case", "phase").annotate(Sum("questions"), Min("wanted"))
    waiting = [Waiting(*row) for row in rows if row[0] not in doubtful]
    unread = {each.case_id for each in waiting if each.phase == Phase.CASE}
    if doubtful:
        named = Q(case__in=doubtful) if len(doubtful) <= _MOST_NAMED else Q()
        waiting += [
            each
            for each in _counted(available(member, Role.READER, besides).filter(named))
            if each.case_id in doubtful
        ]
        unread |= set(still_to_read(member).filter(named, phase=Phase.CASE).values_list("case", flat=True))
    if trusting and besides and besides.case_id not in doubtful:
        in_hand = (besides.case_id, besides.phase, besides.questions.count())
        waiting = [each for each in waiting if each[:3] != in_hand]
    # A trajectory read shows the reference and models' requests, so the case read comes first.
    waiting = [each for each in waiting if each.phase == Phase.CASE or each.case_id not in unread]
    waiting += _repeats(member, besides, waiting)
    passed_over = member.reads.filter(state=Read.State.SET_ASIDE, role=Role.READER)
    return _in_order(
        member, Role.READER, waiting, passed_over, spoken_for=spoken_for, moving=set(), first=first
    )


def _disputes_for(member: Member, besides: Read | None) -> list[Waiting]:
    disputes, blind = available(member, Role.ADJUDICATOR, besides), blind_spots(member)
    waiting = [each for each in _counted(disputes) if (each.case_id, each.phase) not in blind]
    moving = set(disputes.filter(moves_score=True).values_list("case", "phase"))
    # A sitting that ruled on all it had has passed nothing over.
    passed_over = member.reads.filter(role=Role.ADJUDICATOR, questions__in=disputes)
    return _in_order(member, Role.ADJUDICATOR, waiting, passed_over, spoken_for={}, moving=moving)


def _counted(questions: QuerySet[Question]) -> list[Waiting]:
    return [
        Waiting(*row) for row in questions.values_list("case", "phase").annotate(Count("pk"), Min("wanted"))
    ]


def _in_order(
    member: Member,
    role: str,
    waiting: list[Waiting],
    passed_over: QuerySet[Read],
    *,
    spoken_for: dict[tuple[int, str], int],
    moving: set[tuple[int, str]],
    first: Phase = Phase.CASE,
) -> list[Waiting]:
    last_passed = {
        case_id: at.timestamp() for case_id, at in passed_over.values_list("case").annotate(Max("started_at"))
    }
    reserved, assigned = reserved_ids(member), first_for(member, role)
    # Only the settled start of the drawn order corrects a score, so cases come in that order.
    drawn, first_phase = drawn_places(member.project), first.value

    def priority(each: Waiting) -> tuple[float, ...]:
        case_id, phase, _, wanted, _ = each
        return (
            case_id in reserved,
            case_id not in assigned,
            spoken_for.get((case_id, phase), 0) >= (wanted or 1),
            last_passed.get(case_id, 0),
            (case_id, phase) not in moving,
            # Case reads open trajectory reads, and a half-read case is nearest to being settled.
            phase != first_phase,
            wanted,
            drawn.get(case_id, case_id),
        )

    return sorted(waiting, key=priority)


def _rest_of_the_case(member: Member, role: str, waiting: list[Waiting]) -> list[Waiting]:
    """The trajectories that did not fit in the last sitting come next, while the case is still in mind."""
    sittings = member.reads.filter(role=role, state__in=(Read.State.DRAFT, Read.State.SUBMITTED))
    last = sittings.order_by("started_at").values_list("case", "phase").last()
    follows_on = role == Role.READER and last and last[1] == Phase.TRAJECTORY
    new = [each for each in waiting if not each.is_repeat]
    return [each for each in new if follows_on and (each.case_id, each.phase) == last]


def due_again_besides(member: Member, besides: Read | None) -> QuerySet[Question]:
    return due_again(member).exclude(reads=besides) if besides else due_again(member)


def _repeats(member: Member, besides: Read | None, waiting: list[Waiting]) -> list[Waiting]:
    """Each ranks as a half-read case, and waits while its case has new questions for the reader."""
    rows = list(due_again_besides(member, besides).values_list("case", "phase").annotate(Count("pk")))
    taken = {(each.case_id, each.phase) for each in waiting} if rows else set()
    return [Waiting(row[0], row[1], row[2], 1, is_repeat=True) for row in rows if row[:2] not in taken]


def available(member: Member, role: str, besides: Read | None = None) -> QuerySet[Question]:
    if besides:
        return available(member, role).exclude(pk__in=besides.questions.values("pk"))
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
