"""What a member could start now, and in what order. `queue` hands it out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db import models
from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from adjudication.review.blinding.visibility import blind_spots
from adjudication.review.eligibility import (
    barred_as,
    circumstances,
    may_be_barred_from,
    not_blind,
    reserved_ids,
    still_to_read,
    to_rule_on,
    wants_answer_from,
)
from adjudication.review.models import Assignment, Phase, Purpose, Question, Read, WorkItem
from adjudication.review.reading_plans import drawn_places
from adjudication.review.refreshing import refresh_if_stale, require_fresh
from cases.revisions import benchmark_of
from projects.models import Member, Project, Role
from projects.prepared import prepared
from projects.protocols import current_protocol
from scoring.digests import digest
from scoring.gold import State
from scoring.protocol import ProtocolSettings

# After this many cases that turn out to be taken, it is quicker to check all that may be.
_GUESSES = 4
# SQLite limits a query's parameters.
_MOST_NAMED = 500


class WorklistItem(NamedTuple):
    case_id: int
    phase: str
    questions: int
    wanted: int
    is_repeat: bool = False


def available(member: Member, role: str, besides: Read | None = None) -> QuerySet[Question]:
    if besides:
        return available(member, role).exclude(pk__in=besides.questions.values("pk"))
    kept = kept_for_others(member, role)
    if role == Role.ADJUDICATOR:
        # One lease is enough, so they are listed once and not counted for each dispute.
        leases = running_leases(member.project).filter(role=role).exclude(member=member)
        leased = Read.questions.through.objects.filter(read__in=leases).values("question")
        return to_rule_on(member).exclude(pk__in=leased).alias(kept=kept).filter(kept=0)
    return _with_a_place(still_to_read(member), _leased(member.pk, timezone.now()) + kept)


def _leased(member_id: int, now: datetime) -> models.Expression:
    """How many of a question's places other readers' leases hold."""
    leases = Read.objects.filter(
        questions=OuterRef("pk"),
        role=Role.READER,
        purpose=Purpose.PRIMARY,
        state=Read.State.DRAFT,
        lease_until__gt=now,
    ).exclude(member=member_id)
    return Coalesce(Subquery(leases.values("role").annotate(count=Count("pk")).values("count")), 0)


def _with_a_place(questions: QuerySet[Question], held: models.Expression) -> QuerySet[Question]:
    return questions.filter(is_live=True).alias(held=held).filter(held__lt=F("wanted"))


def on_offer(member: Member, role: str, besides: Read | None, item: WorklistItem) -> list[Question]:
    """The questions of its case and phase that the member could be given now."""
    case_id, phase = item.case_id, item.phase
    if item.is_repeat:
        wanted = _due_again_besides(member, besides)
    elif role == Role.READER and is_plain(member, case_id):
        besides_id = besides.pk if besides else None
        return _plainly_available(member.pk, member.accounts, besides_id, case_id, phase, timezone.now())
    else:
        wanted = available(member, role, besides)
    return list(wanted.filter(case=case_id, phase=phase).order_by("pk"))


def is_plain(member: Member, case_id: int) -> bool:
    """Whether answers and leases are all that can keep this reader from the case's questions."""
    if not member.is_reader or case_id in may_be_barred_from(member):
        return False
    return not (circumstances(member).team_has_assignments and _assignees(case_id))


@prepared
def _assignees(case_id: int) -> QuerySet[Assignment, int]:
    return Assignment.objects.filter(case=case_id, role=Role.READER).values_list("member", flat=True)


def plainly_available(
    member_id: int, accounts: list[int], besides: UUID | None, case_id: int, phase: str, now: datetime
) -> QuerySet[Question]:
    """`available`, where the case `is_plain`."""
    questions = Question.objects.filter(wants_answer_from(accounts), case=case_id, phase=phase).order_by("pk")
    if besides is not None:
        questions = questions.exclude(pk__in=Question.objects.filter(reads=besides))
    return _with_a_place(questions, _leased(member_id, now))


_plainly_available = prepared(plainly_available)


def waiting_for(
    member: Member, role: str, besides: Read | None = None, first: Phase = Phase.CASE
) -> list[WorklistItem]:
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
) -> tuple[WorklistItem, list[Question]] | None:
    """With its questions. ``preferred`` is a case that goes before all others.

    Unless the project ``is_current``, a case goes through `require_fresh` before its questions are taken.
    """
    for waiting in _ever_surer(member, role, besides, first):
        offered = [each for each in waiting if each.case_id not in left_out]
        same_case = [each for each in offered if each.case_id == preferred]
        guesses = dict.fromkeys(same_case + _rest_of_the_case(member, role, offered) + offered[:_GUESSES])
        for chosen in list(guesses)[:_GUESSES]:
            if not is_current:
                require_fresh(member.project, chosen.case_id)
                if would_unblind(member, role, chosen.case_id, chosen.phase):
                    continue
            if questions := on_offer(member, role, besides, chosen):
                return chosen, questions
    return None


def refresh_likeliest(member: Member, role: str, besides: Read | None, first: Phase) -> None:
    """Call before taking the lock, so that `most_useful` seldom derives a case while everybody waits."""
    waiting = next(_ever_surer(member, role, besides, first))
    refresh_if_stale(member.project, [each.case_id for each in waiting[:1]])


def is_all_wanted(read: Read, *, besides: Read | None) -> bool:
    """Whether the queue would hand out every question of this reader's read now."""
    if would_unblind(read.member, read.role, read.case_id, read.phase):
        return False
    item = WorklistItem(read.case_id, read.phase, 0, 0, is_repeat=read.purpose == Purpose.REPEAT)
    wanted = on_offer(read.member, read.role, besides, item)
    return read.question_ids() <= {question.pk for question in wanted}


def would_unblind(member: Member, role: str, case_id: int, phase: str) -> bool:
    """What the lists of waiting work leave out, asked of one case."""
    if role == Role.ADJUDICATOR:
        return (case_id, phase) in blind_spots(member)
    return (
        phase == Phase.TRAJECTORY
        and bool(_case_work(case_id))
        and still_to_read(member).filter(case=case_id, phase=Phase.CASE).exists()
    )


@prepared
def _case_work(case_id: int) -> QuerySet[WorkItem, int]:
    return WorkItem.objects.filter(case=case_id, phase=Phase.CASE).values_list("pk", flat=True)


def _ever_surer(
    member: Member, role: str, besides: Read | None, first: Phase
) -> Iterator[list[WorklistItem]]:
    if role == Role.READER:
        yield _reads_for(member, besides, first, trusting=True)
    yield waiting_for(member, role, besides, first)


def _reads_for(member: Member, besides: Read | None, first: Phase, *, trusting: bool) -> list[WorklistItem]:
    """From the work items, and from the questions themselves only where their counts may be wrong.

    If ``trusting``, they are believed even where a colleague has a lease or an assignment.
    """
    if not member.is_reader:
        return []
    spoken_for, doubtful = _spoken_for(member), may_be_barred_from(member)
    if not trusting:
        assigned = Assignment.objects.filter(member__project=member.project, role=Role.READER).exclude(
            member=member
        )
        doubtful |= {case_id for case_id, _ in spoken_for} | set(assigned.values_list("case", flat=True))
        doubtful |= {besides.case_id} if besides else set()
    rows = _work_without(member.project_id, f",{member.pseudonym},")
    waiting = [WorklistItem(*row) for row in rows if row[0] not in doubtful]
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
        in_hand = (besides.case_id, besides.phase, len(besides.question_ids()))
        waiting = [each for each in waiting if each[:3] != in_hand]
    # A trajectory read shows the reference and models' requests, so the case read comes first.
    waiting = [each for each in waiting if each.phase == Phase.CASE or each.case_id not in unread]
    waiting += _repeats(member, besides, waiting)
    skipped = _skipped(member.pk) if circumstances(member).has_set_aside else []
    return _in_order(member, Role.READER, waiting, skipped, spoken_for=spoken_for, moving=set(), first=first)


@prepared
def _work_without(project_id: int, answerer: str) -> QuerySet[Any, Any]:
    work_items = WorkItem.objects.filter(project=project_id).exclude(answered_by__contains=answerer)
    return work_items.values_list("case", "phase").annotate(Sum("questions"), Min("wanted"))


@prepared
def _skipped(member_id: int) -> QuerySet[Any, Any]:
    return _last_by_case(Read.objects.filter(member=member_id, state=Read.State.SET_ASIDE, role=Role.READER))


def _last_by_case(reads: QuerySet[Read]) -> QuerySet[Any, Any]:
    return reads.values_list("case").annotate(Max("started_at"))


def _disputes_for(member: Member, besides: Read | None) -> list[WorklistItem]:
    disputes, blind = available(member, Role.ADJUDICATOR, besides), blind_spots(member)
    held = Read.objects.filter(role=Role.ADJUDICATOR, state=Read.State.AHEAD, lease_until__gt=timezone.now())
    rows: Any = disputes.values_list("case", "phase").annotate(
        Count("pk"),
        Min("wanted"),
        moving=Count("pk", filter=Q(moves_score=True)),
        ahead=Count("pk", filter=Q(pk__in=held.exclude(member=member).values("questions"))),
    )
    waiting = [WorklistItem(*row[:4]) for row in rows if row[:2] not in blind]
    moving = {row[:2] for row in rows if row[4]}
    # A sitting that ruled on all it had has passed nothing over.
    passed_over: Iterable[tuple[int, datetime]] = ()
    if _sittings_with_unsettled(member.pk):
        shown = member.reads.filter(role=Role.ADJUDICATOR, was_shown=True)
        passed_over = _last_by_case(shown.filter(questions__in=disputes))
    spoken_for = {row[:2]: row[3] or 1 for row in rows if row[5]}
    return _in_order(member, Role.ADJUDICATOR, waiting, passed_over, spoken_for=spoken_for, moving=moving)


@prepared
def _sittings_with_unsettled(member_id: int) -> QuerySet[Read, UUID]:
    sittings = Read.objects.filter(
        member=member_id,
        role=Role.ADJUDICATOR,
        questions__is_live=True,
        questions__state__in=(State.OPEN, State.DISPUTED),
    )
    return sittings.values_list("pk", flat=True)[:1]


def _counted(questions: QuerySet[Question]) -> list[WorklistItem]:
    return [
        WorklistItem(*row)
        for row in questions.values_list("case", "phase").annotate(Count("pk"), Min("wanted"))
    ]


def _in_order(
    member: Member,
    role: str,
    waiting: list[WorklistItem],
    passed_over: Iterable[tuple[int, datetime]],
    *,
    spoken_for: dict[tuple[int, str], int],
    moving: set[tuple[int, str]],
    first: Phase = Phase.CASE,
) -> list[WorklistItem]:
    last_passed = {case_id: at.timestamp() for case_id, at in passed_over}
    reserved, assigned = reserved_ids(member), _first_for(member, role)
    # Only the settled start of the drawn order corrects a score, so cases come in that order.
    drawn = drawn_places(member.project) if circumstances(member).order_is_drawn else {}
    first_phase = first.value

    def priority(each: WorklistItem) -> tuple[float, ...]:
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


def _rest_of_the_case(member: Member, role: str, waiting: list[WorklistItem]) -> list[WorklistItem]:
    """The trajectories that did not fit in the last sitting come next, while the case is still in mind."""
    if role != Role.READER or not any(each.phase == Phase.TRAJECTORY for each in waiting):
        return []
    last = [sitting for sitting in _last_sitting(member.pk) if sitting[1] == Phase.TRAJECTORY]
    return [each for each in waiting if (each.case_id, each.phase) in last and not each.is_repeat]


@prepared
def _last_sitting(member_id: int) -> QuerySet[Read, tuple[int, str]]:
    states = (Read.State.DRAFT, Read.State.SUBMITTED)
    sittings = Read.objects.filter(member=member_id, role=Role.READER, state__in=states)
    return sittings.order_by("-started_at").values_list("case", "phase")[:1]


# The places on a question that leases and assignments hold.


def running_leases(project: Project) -> QuerySet[Read]:
    return Read.objects.filter(
        member__project=project, state=Read.State.DRAFT, lease_until__gt=timezone.now()
    )


def _spoken_for(member: Member) -> dict[tuple[int, str], int]:
    """For each case and phase, how many colleagues hold it ahead or have it open."""
    held = set(_held_by_others(member.project_id, member.pk, timezone.now()))
    return Counter((case_id, phase) for case_id, phase, _ in held)


@prepared
def _held_by_others(project_id: int, member_id: int, now: datetime) -> QuerySet[Read, tuple[int, str, int]]:
    reads = Read.objects.filter(
        member__project=project_id,
        role=Role.READER,
        purpose=Purpose.PRIMARY,
        state__in=(Read.State.DRAFT, Read.State.AHEAD),
        lease_until__gt=now,
    )
    return reads.exclude(member=member_id).values_list("case", "phase", "member")


def kept_for_others(member: Member, role: str) -> models.Expression:
    """How many of a question's places wait for other assignees. One that is leased counts as a lease."""
    if not circumstances(member).team_has_assignments:
        return models.Value(0)
    project = member.project
    assigned = Assignment.objects.filter(role=role)
    others = list(
        project.members.filter(Exists(assigned.filter(member=OuterRef("pk")))).exclude(pk=member.pk)
    )
    if not others:
        return models.Value(0)
    protocol = current_protocol(project).settings
    kept: models.Expression = models.Value(0)
    for other in others:
        leased = running_leases(project).filter(member=other, role=role, questions=OuterRef("pk"))
        waits = _assigned_to(other, role) & ~barred_as(other, role, protocol) & ~Exists(leased)
        kept += models.Case(models.When(waits, then=1), default=0)
    # Assignees never wait for each other, or fewer places than assignees would stop them all.
    return models.Case(models.When(_assigned_to(member, role), then=0), default=kept)


def _first_for(member: Member, role: str) -> set[int]:
    """The member's assigned cases, less those that they have since skipped or passed over."""
    if not circumstances(member).team_has_assignments:
        return set()
    since = member.reads.filter(role=role, case=OuterRef("case"), started_at__gt=OuterRef("created_at"))
    passed_over = Q(
        role=Role.ADJUDICATOR,
        state=Read.State.SUBMITTED,
        questions__is_live=True,
        questions__state__in=(State.OPEN, State.DISPUTED),
    )
    skipped = since.filter(Q(state=Read.State.SET_ASIDE) | passed_over)
    return set(member.assignments.filter(role=role).exclude(Exists(skipped)).values_list("case", flat=True))


def _assigned_to(member: Member, role: str) -> Q:
    return Q(case__in=member.assignments.filter(role=role).values("case"))


# Hidden repeats: which of a reader's reads come back to them, and when.


def due_again(member: Member) -> QuerySet[Question]:
    """The questions that can be put to this reader a second time now."""
    protocol = current_protocol(member.project).settings
    if not (protocol.repeat_share and member.is_reader):
        return Question.objects.none()
    own = member.answers.filter(question=OuterRef("pk"))
    drawn = member.answers.filter(read__in=_drawn(member, protocol), purpose=Purpose.PRIMARY)
    # By read and not by answer, since "not usable" ends a read with its other questions unanswered.
    repeated = member.reads.filter(purpose=Purpose.REPEAT, state=Read.State.SUBMITTED)
    # An amendment brings the answer back to mind, so the interval starts again.
    too_recent = own.filter(created_at__gt=timezone.now() - timedelta(days=protocol.repeat_after_days))
    # A trajectory read shows the settled reference, which others' answers made.
    graded = member.reads.filter(phase=Phase.TRAJECTORY).values("case")
    return (
        Question.objects.filter(pk__in=drawn.values("question"), is_live=True)
        .exclude(pk__in=Question.objects.filter(reads__in=repeated))
        # Answers that are locked before the proposal leave their read.
        .exclude(Exists(own.filter(purpose=Purpose.REPEAT)))
        .exclude(Exists(too_recent))
        .exclude(Q(kind__in=benchmark_of(member.project).graded_against, case__in=graded))
        .exclude(not_blind(member, protocol))
    )


def _due_again_besides(member: Member, besides: Read | None) -> QuerySet[Question]:
    return due_again(member).exclude(reads=besides) if besides else due_again(member)


def _drawn(member: Member, protocol: ProtocolSettings) -> list[UUID]:
    """Each read has a fixed draw, so raising the share only adds to those that come back."""
    reads = member.reads.filter(role=Role.READER, purpose=Purpose.PRIMARY, state=Read.State.SUBMITTED)
    sittings: Counter[tuple[str, str]] = Counter()
    drawn = []
    for pk, case, phase in reads.order_by("submitted_at").values_list("pk", "case__key", "phase"):
        sittings[case, phase] += 1
        seed = digest("repeat", member.project.slug, member.number, case, phase, sittings[case, phase])
        if int(seed[:8], 16) / 16**8 < protocol.repeat_share:
            drawn.append(pk)
    return drawn


def _repeats(member: Member, besides: Read | None, waiting: list[WorklistItem]) -> list[WorklistItem]:
    """Each ranks as a half-read case, and waits while its case has new questions for the reader."""
    if not current_protocol(member.project).settings.repeat_share:
        return []
    rows = list(_due_again_besides(member, besides).values_list("case", "phase").annotate(Count("pk")))
    taken = {(each.case_id, each.phase) for each in waiting} if rows else set()
    return [WorklistItem(row[0], row[1], row[2], 1, is_repeat=True) for row in rows if row[:2] not in taken]
