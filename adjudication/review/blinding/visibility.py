"""What a person may see. Everything that could unblind a reader goes through ``reveal``."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import models
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from adjudication.gold.standing import Status
from adjudication.review.eligibility import (
    UNBLINDING,
    avoids_references,
    may_yet_be_asked,
    reserved_ids,
    to_rule_on,
)
from adjudication.review.models import Answer, Concern, Exposure, ExposureType, Phase, Question, Read
from adjudication.review.refreshing import refresh_stale, refresh_stale_among
from adjudication.trajectories.models import Trajectory
from adjudication.trajectories.runs import ON_RECORD
from cases.models import Case, Revision
from cases.records import load_case
from cases.revisions import benchmark_of, published_cases
from projects import audit
from projects.models import Member, Project, Role
from projects.prepared import prepared
from projects.transactions import writing, writing_part
from scoring.wording import count_of

ANSWERS = (ExposureType.REFERENCE, ExposureType.CASE_ANSWERS, ExposureType.TRAJECTORY_ANSWERS)
EVERYTHING = (*ANSWERS, ExposureType.RUN_IDENTITY)
ANSWERS_OF = {Phase.CASE: ExposureType.CASE_ANSWERS, Phase.TRAJECTORY: ExposureType.TRAJECTORY_ANSWERS}


class StillBlindError(PermissionDenied):
    """The member may yet be asked something that this would give away."""

    def __init__(
        self, what: Collection[ExposureType], only: Case | None, to_read: set[int], to_play: set[int]
    ) -> None:
        self.what, self.only, self.cases = what, only, len(to_read | to_play)
        self.has_reads, self.has_episodes = bool(to_read), bool(to_play)
        verb = " or ".join(["read"] * self.has_reads + ["work up"] * self.has_episodes)
        self.them = them = "it" if self.cases == 1 else "them"
        super().__init__(
            f"You may still be asked to {verb} {count_of(self.cases, 'case')} blind, and this would give "
            f"{them} away. Finish {them} first, or take yourself off {them}."
        )


def reveal(member: Member, what: Collection[ExposureType], case: Case | None = None) -> None:
    """Call before showing ``what`` for one case, or for all. It refuses, or records the exposure."""
    if case:
        refresh_stale_among(member.project, [case.pk])
    else:
        refresh_stale(member.project)
    reveal_as_stored(member, what, case)


def reveal_as_stored(member: Member, what: Collection[ExposureType], case: Case | None = None) -> None:
    """Without a refresh, which is safe only for one who is no reader: no new question can be theirs."""
    if not _unrecorded(member, what, case) and not _cases_at_stake(member, what, case):
        return
    # Under the member's lock, so that the queue cannot hand them a read between the check and the record.
    with writing_part(member.project, member=member):
        to_read, to_play = _cases_at_stake(member, what, case), _to_play(member, what, case)
        if to_read or to_play:
            raise StillBlindError(what, case, to_read, to_play)
        _record(member, what, case)


def record_reference(read: Read) -> None:
    """`reveal` has nothing to refuse here, since a read gives up any episode. Hold its member's lock."""
    exposure = Exposure(member=read.member, case_id=read.case_id, of=ExposureType.REFERENCE)
    Exposure.objects.bulk_create([exposure], ignore_conflicts=True)


def record_points(member: Member, case_id: int) -> None:
    """Call before showing a player's point. Whoever has seen one is never asked to box that case's images."""
    with writing_part(member.project, member=member):
        exposure = Exposure(member=member, case_id=case_id, of=ExposureType.POINTS)
        Exposure.objects.bulk_create([exposure], ignore_conflicts=True)


def reveal_settled_diagnosis(member: Member, case: Case) -> None:
    """Call before showing the gold diagnosis and site alone, which any later reader is shown too."""
    refresh_stale(member.project)
    graded_against = benchmark_of(member.project).graded_against
    if _at_stake(member, [ExposureType.CASE_ANSWERS], case).filter(kind__in=graded_against).exists():
        what = [ExposureType.REFERENCE, ExposureType.CASE_ANSWERS]
        raise StillBlindError(what, case, {case.pk}, _to_play(member, what, case))
    reveal(member, [ExposureType.REFERENCE], case)


def is_blind_to(member: Member, case: Case) -> bool:
    """Whether they may still be asked about the case itself."""
    refresh_stale_among(member.project, [case.pk])
    return _at_stake(member, [ExposureType.CASE_ANSWERS], case).exists()


def reveal_curators_answers(member: Member, case: Case) -> bool:
    """Whether they may be shown, as a lesion's proposal is. Whoever sees them never reads the case after."""
    refresh_stale_among(member.project, [case.pk])
    with writing_part(member.project, member=member):
        if _at_stake(member, [ExposureType.CASE_ANSWERS], case).exists():
            return False
        exposure = Exposure(member=member, case=case, of=ExposureType.CASE_ANSWERS)
        Exposure.objects.bulk_create([exposure], ignore_conflicts=True)
    return True


def record_curators_answers(member: Member, revisions: QuerySet[Revision]) -> None:
    """For a file that holds these revisions whole. Whoever has a lesion's proposal never reads that case."""
    records = ((pk, load_case(data)) for pk, data in revisions.values_list("case", "data").iterator())
    cases = sorted({pk for pk, record in records if record != record.without_own_answers()})
    exposures = [Exposure(member=member, case_id=pk, of=ExposureType.CASE_ANSWERS) for pk in cases]
    if exposures:
        with writing_part(member.project, member=member):
            Exposure.objects.bulk_create(exposures, ignore_conflicts=True)


def record_drafts_answers(member: Member, case: Case) -> None:
    """For whoever uploaded the lesion's proposal while the case was a draft. Call this inside ``writing``."""
    exposure = Exposure(member=member, case=case, of=ExposureType.CASE_ANSWERS)
    Exposure.objects.bulk_create([exposure], ignore_conflicts=True)


def held_unseen(member: Member) -> QuerySet[Case]:
    """Cases that were sent back, which this member could release were they not still blind to them."""
    sent_back = published_cases(member.project).filter(standing__status=Status.SENT_BACK)
    if not sent_back.exists():
        return sent_back.none()
    held = sent_back.filter(
        Exists(_at_stake(member, [ExposureType.CASE_ANSWERS], None).filter(case=OuterRef("pk")))
    )
    return held if member.manages else held.filter(pk__in=to_rule_on(member).values("case"))


def give_up_blindness(member: Member, what: Collection[ExposureType], case: Case | None = None) -> None:
    """See it all the same. The questions concerned go to other readers."""
    refresh_stale(member.project)
    with writing(member.project):
        at_stake, to_play = _at_stake(member, what, case), _to_play(member, what, case)
        exposures = [
            Exposure(member=member, case_id=case_id, of=of, through_run=last_run)
            for phase, unblinding in UNBLINDING.items()
            for of in set(what).intersection(unblinding)
            for case_id, last_run in at_stake.filter(phase=phase)
            .values_list("case")
            .annotate(Max("first_run"))
        ]
        _open_reads(member).filter(questions__in=at_stake).update(state=Read.State.SET_ASIDE)
        Exposure.objects.bulk_create(exposures, ignore_conflicts=True)
        _record(member, what, case)
        cases = count_of(len({exposure.case_id for exposure in exposures} | to_play), "case")
        audit.record(member.project, member, "blindness.given_up", f"Gave up reading {cases} blind")


def record_handling(member: Member, answers: Collection[tuple[int, Phase]]) -> None:
    """Whoever uploads others' answers, for these cases and phases, is taken to have seen them."""
    for phase, of in ANSWERS_OF.items():
        exposures = _unrecorded(member, [of], None)
        Exposure.objects.bulk_create(each for each in exposures if (each.case_id, phase) in answers)


def record_feedback(member: Member, case: Case, phase: Phase, through_run: int) -> None:
    """Feedback on a training read shows gold, but nothing that a later run raised."""
    Exposure.objects.get_or_create(member=member, case=case, of=ANSWERS_OF[phase], through_run=through_run)


def blind_spots(member: Member) -> set[tuple[int, str]]:
    """Each case and phase in which the member may still be asked something."""
    return set(_at_stake(member, EVERYTHING, None).values_list("case", "phase").distinct())


def withheld_cases(member: Member) -> set[int]:
    """The cases on which the member may still be asked anything, or has an episode to play."""
    refresh_stale(member.project)
    return {case_id for case_id, _ in blind_spots(member)} | _to_play(member, ANSWERS, None)


def reveal_concerns(member: Member, concerns: Collection[Concern]) -> list[Concern]:
    """Those that may be shown. A concern's words can hold an answer, so the exposure is recorded."""
    if not concerns:
        return []
    refresh_stale(member.project)
    with writing(member.project):
        cases = {concern.case_id for concern in concerns} - withheld_cases(member)
        exposures = [each for each in _unrecorded(member, ANSWERS, None) if each.case_id in cases]
        Exposure.objects.bulk_create(exposures, ignore_conflicts=True)
    return [concern for concern in concerns if concern.case_id in cases]


def cases_read_blind(member: Member) -> set[int]:
    """The cases on which nothing may hint at what other readers have said."""
    return {case_id for case_id, phase in blind_spots(member) if phase == Phase.CASE}


def with_status_for(member: Member, cases: QuerySet[Case]) -> QuerySet[Any]:
    """Annotate ``status``. "Sent back" is another reader's answer, so the blind see "reading"."""
    blind = Exists(_at_stake(member, [ExposureType.CASE_ANSWERS], None).filter(case=OuterRef("pk")))
    # In this order, so that the costly half is tried only on the few cases that were sent back.
    hidden = models.When(
        Q(standing__status=Status.SENT_BACK) & blind, then=models.Value(Status.READING.value)
    )
    return cases.annotate(status=models.Case(hidden, default=models.F("standing__status")))


def references_shown(member: Member, cases: Iterable[Case]) -> set[int]:
    """For lists: the cases whose diagnosis can be shown without costing a first impression or an episode."""
    ids = {case.pk for case in cases}
    seen = set(
        member.exposures.filter(of=ExposureType.REFERENCE, case__in=ids).values_list("case", flat=True)
    )
    if avoids_references(member):
        return seen
    exposures = [
        Exposure(member=member, case_id=case_id, of=ExposureType.REFERENCE) for case_id in ids - seen
    ]
    Exposure.objects.bulk_create(exposures, ignore_conflicts=True)
    return ids


def _open_reads(member: Member) -> QuerySet[Read]:
    return member.reads.filter(role=Role.READER, state=Read.State.DRAFT)


def _phases_spoilt_by(what: Collection[ExposureType]) -> list[Phase]:
    return [phase for phase, unblinding in UNBLINDING.items() if set(what).intersection(unblinding)]


def _cases_at_stake(member: Member, what: Collection[ExposureType], case: Case | None) -> set[int]:
    if not _phases_spoilt_by(what):
        return set()
    return set(_at_stake(member, what, case).values_list("case", flat=True).distinct())


def _at_stake(member: Member, what: Collection[ExposureType], case: Case | None) -> QuerySet[Question]:
    if not (phases := _phases_spoilt_by(what)):
        return Question.objects.none()
    in_hand = Question.objects.filter(reads__in=_open_reads(member), in_force=True)
    questions = Question.objects.filter(
        may_yet_be_asked(member) | Q(pk__in=in_hand), case__project=member.project, phase__in=phases
    )
    return questions.filter(case=case) if case else questions


def _to_play(member: Member, what: Collection[ExposureType], case: Case | None) -> set[int]:
    """The cases whose episodes this would spoil."""
    reserved = reserved_ids(member)
    return reserved and reserved & {each.case_id for each in _unrecorded(member, what, case)}


def _record(member: Member, what: Collection[ExposureType], case: Case | None) -> None:
    Exposure.objects.bulk_create(_unrecorded(member, what, case), ignore_conflicts=True)


def _unrecorded(member: Member, what: Collection[ExposureType], case: Case | None) -> list[Exposure]:
    """Only what is there to see counts, so looking at a case that nobody has read bars no one."""
    project_id, case_id = member.project_id, case.pk if case else None
    last_run: dict[int, int] = {}
    if set(what).intersection(UNBLINDING[Phase.TRAJECTORY]):
        last_run = dict(_last_runs(project_id, case_id))
    shown: set[tuple[int, str, int]] = set()
    if ExposureType.REFERENCE in what:
        shown |= {(pk, ExposureType.REFERENCE, 0) for pk in _case_ids(project_id, case_id)}
    if ExposureType.RUN_IDENTITY in what:
        shown |= {(pk, ExposureType.RUN_IDENTITY, run) for pk, run in last_run.items()}
    for phase, of in ANSWERS_OF.items():
        if of in what:
            for (pk,) in _where_others_spoke(project_id, case_id, member.pk, phase):
                shown.add((pk, of, last_run.get(pk, 0) if phase == Phase.TRAJECTORY else 0))
    shown -= set(_recorded(project_id, case_id, member.pk))
    return [Exposure(member=member, case_id=pk, of=of, through_run=run) for pk, of, run in sorted(shown)]


def _one_or_all(project_id: int, case_id: int | None) -> QuerySet[Case]:
    published = Case.objects.filter(project=project_id, current__isnull=False)
    return published if case_id is None else published.filter(pk=case_id)


@prepared
def _case_ids(project_id: int, case_id: int | None) -> QuerySet[Case, int]:
    return _one_or_all(project_id, case_id).values_list("pk", flat=True)


@prepared
def _last_runs(project_id: int, case_id: int | None) -> QuerySet[Any, Any]:
    played = Trajectory.objects.filter(case__in=_one_or_all(project_id, case_id), run__state__in=ON_RECORD)
    return played.values_list("case").annotate(Max("run__number"))


@prepared
def _where_others_spoke(
    project_id: int, case_id: int | None, member_id: int, phase: str
) -> QuerySet[Any, Any]:
    cases = _one_or_all(project_id, case_id)
    others = Answer.objects.filter(question__case__in=cases, question__phase=phase).exclude(member=member_id)
    flags = Concern.objects.filter(case__in=cases, question__phase=phase).exclude(raised_by=member_id)
    return others.values_list("question__case").union(flags.values_list("case"))


@prepared
def _recorded(project_id: int, case_id: int | None, member_id: int) -> QuerySet[Exposure, Any]:
    exposures = Exposure.objects.filter(member=member_id, case__in=_one_or_all(project_id, case_id))
    return exposures.values_list("case", "of", "through_run")


@dataclass(frozen=True)
class Scope:
    """The part of a project that one person's figures may rest on.

    With few cases even a count gives a colleague's answer away, so blind spots are left out of all.
    """

    me: Member
    # Cases left out altogether, and those of which only the grades are.
    whole: frozenset[int]
    grades: frozenset[int]

    @classmethod
    def of(cls, me: Member) -> "Scope":
        refresh_stale(me.project)
        return cls.as_stored(me)

    @classmethod
    def as_stored(cls, me: Member) -> "Scope":
        """For figures over stored questions, which must not wait for a refresh."""
        spots = blind_spots(me)
        whole = {case for case, phase in spots if phase == Phase.CASE}
        whole |= reserved_ids(me)
        return cls(me, frozenset(whole), frozenset({case for case, _ in spots} - whole))

    @property
    def project(self) -> Project:
        return self.me.project

    @property
    def left_out(self) -> dict[str, int]:
        return {"cases": len(self.whole), "grades_of_cases": len(self.grades)}

    @property
    def traces_readers(self) -> bool:
        """Whoever may rule must not learn whose answer is whose."""
        return not self.me.adjudicates

    def hides(self, case: int, phase: str) -> bool:
        return case in self.whole or (phase == Phase.TRAJECTORY and case in self.grades)

    def shown(self, prefix: str = "") -> Q:
        """The opposite of `hides`, for rows that have a case and a phase."""
        case, phase = f"{prefix}case__in", f"{prefix}phase"
        return ~(Q((case, self.whole)) | Q((case, self.grades), (phase, Phase.TRAJECTORY)))

    def people(self) -> dict[int, dict[str, object]]:
        rows = self.project.members.values_list("number", "name")
        return {number: {"number": number, "name": name} for number, name in rows}
