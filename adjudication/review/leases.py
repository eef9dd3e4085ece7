"""A read's hold on its questions: how it begins, when it still counts, and how it ends.

A read that a browser has fetched ahead binds nobody. Colleagues are given its case last, and get it if
nothing else is left. It becomes a lease when it is put on screen.
"""

from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from adjudication.review.blinding.visibility import ANSWERS_OF, reveal
from adjudication.review.eligibility import (
    is_recused,
    may_be_barred_from,
    not_blind,
    to_rule_on,
)
from adjudication.review.loading import load_case_data
from adjudication.review.measurements import measured_part
from adjudication.review.models import ExposureType, Phase, Purpose, Question, Read
from adjudication.review.refresh_plan import held_phases
from adjudication.review.refreshing import is_stale
from adjudication.review.replies import Draft, merge_drafts
from adjudication.review.worklist import (
    available,
    due_again,
    is_all_wanted,
    is_plain,
    plainly_available,
    would_unblind,
)
from cases.models import Case
from cases.text_search.places import shown_in, shown_places
from cases.text_search.withholding import WAITS, Withheld
from projects.bulk_rows import insert_copies
from projects.models import Member, Role
from projects.prepared import prepared, prepared_update
from projects.protocols import current_protocol

WITHHELD = f"{WAITS} Your draft is kept."
LEASE = timedelta(minutes=45)
OVERTAKEN = (
    "Someone else has ruled here meanwhile. Nothing was submitted, and your draft is kept. "
    "Reload the page to see what is left."
)
RECUSED = "You are recused from this case, so it goes to someone else."


def reserved_until() -> datetime:
    return timezone.now() + LEASE


class InHand(NamedTuple):
    # Oldest first.
    opened: list[Read]
    held_ahead: Read | None
    ahead_is_stale: bool


def in_hand(member: Member, role: str) -> InHand:
    reads = [read.of(member) for read in _in_hand(member.pk, member.project_id, role, timezone.now())]
    held = [read for read in reads if read.state == Read.State.AHEAD]
    ahead = held[-1] if held else None
    return InHand([read for read in reads if read not in held], ahead, bool(ahead and ahead.case_is_stale))


@prepared
def _in_hand(member_id: int, project_id: int, role: str, now: datetime) -> QuerySet[Any]:
    reads = Read.objects.filter(Q(state=Read.State.DRAFT) | _is_held(now), member=member_id, role=role)
    stale = Case.objects.filter(is_stale(project_id), pk=OuterRef("case"))
    return reads.annotate(case_is_stale=Exists(stale)).select_related("case__current").order_by("started_at")


def lease(
    member: Member,
    role: str,
    case: Case,
    questions: list[Question],
    purpose: Purpose = Purpose.PRIMARY,
    *,
    ahead: bool = False,
) -> Read:
    phase = Phase(questions[0].phase)
    read = Read.objects.create(
        member=member,
        role=role,
        case=case,
        revision=case.revision,
        phase=phase,
        purpose=purpose,
        draft=_unsubmitted(member, role, case, questions, purpose),
        lease_until=reserved_until(),
        state=Read.State.AHEAD if ahead else Read.State.DRAFT,
        was_shown=not ahead,
    )
    read.questions_at_hand = sorted(questions, key=attrgetter("pk"))
    link = Read.questions.through(read_id=read.pk)
    insert_copies(type(link), ["question"], [(link, (question.pk,)) for question in questions])
    # Only now, since having a read is what gives up an episode on the case.
    if read.is_ruling:
        reveal(member, (ExposureType.REFERENCE, ANSWERS_OF[phase]), case)
    return read


def _unsubmitted(member: Member, role: str, case: Case, questions: list[Question], purpose: Purpose) -> Draft:
    """What the member drafted for these questions in earlier reads, and has not submitted since."""
    draft: Draft = {}
    measured: Draft = {}
    wanted = {str(question.pk) for question in questions}
    for earlier in _reads_of_case(member.pk, role, case.pk):
        # A ruling is drafted in sight of the readers' answers, so it is no start for a blind answer.
        if (earlier.purpose == Purpose.PRE_RULING) != (purpose == Purpose.PRE_RULING):
            continue
        draft = merge_drafts(draft, earlier.draft)
        # A repeat read must not show where the reader looked before.
        if earlier.purpose == purpose:
            is_done = earlier.state == Read.State.SUBMITTED
            measured = {} if is_done else merge_drafts(measured, measured_part(earlier.draft))
        if not wanted.isdisjoint(draft):
            own = set(map(str, earlier.question_ids()))
            # A question that has left its read was locked.
            locked = earlier.draft.keys() - own
            for id_ in locked | own if earlier.state == Read.State.SUBMITTED else locked:
                draft.pop(id_, None)
    return measured | {id_: draft[id_] for question in questions if (id_ := str(question.pk)) in draft}


@prepared
def _reads_of_case(member_id: int, role: str, case_id: int) -> QuerySet[Read]:
    return Read.objects.filter(member=member_id, case=case_id, role=role).order_by("started_at")


def renew(read: Read) -> None:
    read.lease_until = reserved_until()
    read.save(update_fields=["lease_until"])


def is_still_valid(read: Read) -> bool:
    """Whether the read can be taken up as it is. If not, a new one carries its draft over."""
    questions = read.questions_at_hand = read.load_questions()
    if not all(question.in_force for question in questions) or why_void(read):
        return False
    if has_ended_dispute(read):
        return False
    if read.role == Role.READER and any(read.kind(q.kind).is_removed for q in questions if not q.is_live):
        return False
    if not read.is_ruling and not any(question.is_live for question in questions):
        return False
    if read.lease_until > timezone.now():
        return True
    # Once the lease has lapsed, others may have answered, and nobody should spend time on that.
    wanted = due_again(read.member) if read.purpose == Purpose.REPEAT else available(read.member, read.role)
    still_wanted = wanted.filter(reads=read).count() == len(questions)
    return bool(read.draft) and (read.is_ruling or still_wanted)


def has_ended_dispute(read: Read) -> bool:
    """Whether the queue gave an adjudicator a question that no longer needs one, as after an amendment."""
    if read.role != Role.ADJUDICATOR or read.on_request:
        return False
    return read.questions.exclude(pk__in=to_rule_on(read.member).filter(case=read.case_id)).exists()


def why_void(read: Read) -> str:
    """Why what has happened since the read began forbids submitting it, if anything has."""
    if is_withheld(read):
        return WITHHELD
    if read.role == Role.READER and read.case_id not in may_be_barred_from(read.member):
        return ""
    if is_recused(read.member, read.case_id):
        return RECUSED
    if read.role == Role.ADJUDICATOR:
        overtaken = read.questions.filter(rulings__created_at__gt=read.started_at).exists()
        return OVERTAKEN if overtaken else ""
    if read.questions.filter(not_blind(read.member, current_protocol(read.member.project).settings)).exists():
        return "You have since edited this case or seen its answers, so this read is no longer blind."
    return ""


def is_withheld(read: Read) -> bool:
    """Whether an image of it may identify a patient, or gives its diagnosis away."""
    project, places = read.member.project, shown_places(read.case.revision.record)
    if (withheld := Withheld(project, places)).hold(places):
        return True
    if not withheld.identifying:
        return False
    if withheld.identifying & shown_in(read.revision.record):
        return True
    if read.phase == Phase.CASE:
        return False
    cases_data = load_case_data(project, [read.case_id], with_verdicts=False)
    return any(held_phases(each, withheld) for each in cases_data.values())


def set_aside(read: Read) -> None:
    """Give the questions back. The draft is kept, and returns with them."""
    Read.objects.filter(pk=read.pk, state__in=(Read.State.DRAFT, Read.State.AHEAD)).update(
        state=Read.State.SET_ASIDE
    )


def pause(read: Read) -> None:
    """Leave for now. An untouched read goes back to the queue at once."""
    Read.objects.filter(pk=read.pk, state=Read.State.DRAFT, draft={}).update(lease_until=timezone.now())
    release_ahead(read.member)


# Reads that were fetched ahead.


def _is_held(now: datetime) -> Q:
    return Q(state=Read.State.AHEAD, lease_until__gt=now)


def note_shown(member: Member, read_id: UUID) -> None:
    """The browser shows it without asking, so its reader has seen it even if the queue then lets it go."""
    _note_shown(member.pk, read_id)


@prepared_update
def _note_shown(member_id: int, read_id: UUID) -> tuple[QuerySet[Read], dict[str, Any]]:
    return Read.objects.filter(member=member_id, pk=read_id), {"was_shown": True}


def take_up(read: Read) -> None:
    """The read is now on screen, so its lease and its clock start."""
    _take_up(read.pk, now := timezone.now(), now + LEASE)
    vars(read).update(_on_screen(now, now + LEASE))


def claim(read: Read) -> bool:
    """Take it up if the queue would hand out all of it now. Call this with its member and case locked."""
    member, now = read.member, timezone.now()
    if read.is_ruling or read.purpose == Purpose.REPEAT or not is_plain(member, read.case_id):
        if is_wanted := is_all_wanted(read, besides=None):
            take_up(read)
        return is_wanted
    if would_unblind(member, read.role, read.case_id, read.phase):
        return False
    if is_taken := _claim(read.pk, member.pk, member.accounts, read.case_id, read.phase, now, now + LEASE):
        vars(read).update(_on_screen(now, now + LEASE))
    return bool(is_taken)


def _on_screen(now: datetime, until: datetime) -> dict[str, Any]:
    return {"state": Read.State.DRAFT, "started_at": now, "lease_until": until, "was_shown": True}


@prepared_update
def _take_up(read_id: UUID, now: datetime, until: datetime) -> tuple[QuerySet[Read], dict[str, Any]]:
    return Read.objects.filter(pk=read_id), _on_screen(now, until)


@prepared_update
def _claim(
    read_id: UUID,
    member_id: int,
    accounts: list[int],
    case_id: int,
    phase: str,
    now: datetime,
    until: datetime,
) -> tuple[QuerySet[Read], dict[str, Any]]:
    wanted = plainly_available(member_id, accounts, None, case_id, phase, now)
    unwanted = Question.objects.filter(reads=read_id).exclude(pk__in=wanted)
    return Read.objects.filter(~Exists(unwanted), pk=read_id, state=Read.State.AHEAD), _on_screen(now, until)


def release_ahead(member: Member) -> None:
    """The row stays, since a browser without a connection may yet deliver answers to it."""
    now = timezone.now()
    member.reads.filter(_is_held(now)).update(lease_until=now)
