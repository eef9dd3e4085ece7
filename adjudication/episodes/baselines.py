"""Which cases a doctor is given. Nobody plays a case whose answer or evidence they may have seen."""

import random

from django.db.models import Q, QuerySet

from adjudication.episodes import engine
from adjudication.episodes.models import Episode, Play
from adjudication.episodes.replies import Reply
from adjudication.episodes.runs import default_name, plays_of, require_engine, reveal_rule, start_play
from adjudication.episodes.withheld import withheld_episodes
from adjudication.review.eligibility import known_to, played_by, reserved_cases
from adjudication.review.models import Exposure, ExposureType, Reservation
from adjudication.trajectories.models import Trajectory
from adjudication.trajectories.runs import published_runs
from cases.models import Case
from cases.revisions import active_cases
from cases.text_search.withholding import WAITS
from cases.uploaders import case_uploaders
from projects import audit
from projects.models import Member, Project, Role
from projects.transactions import writing
from projects.versions import require_seen, version_of
from scoring.errors import InputError
from scoring.wording import count_of

BASELINES = "A doctor's baseline"
DOCTORS = (Role.READER, Role.ADJUDICATOR)
State = Episode.State
UNFINISHED = (State.WAITING, State.PLAYING)
_ENROLLED_MEANWHILE = (
    "A doctor has just been enrolled, perhaps by a second click. Check under Runs before you enrol again."
)


def doctors_of(project: Project) -> list[Member]:
    return [member for member in project.members.filter(user__isnull=False) if member.has(*DOCTORS)]


def baselines_of(doctor: Member) -> QuerySet[Play]:
    """A withdrawn one is cancelled too, so a page that is still open is told so."""
    plays = plays_of(doctor.project, with_withdrawn=True)
    return plays.filter(member=doctor, player=Play.Player.DOCTOR).order_by("pk")


def unseen_cases(doctor: Member) -> QuerySet[Case]:
    """Those that a new baseline can have."""
    taken = known_to(doctor) | played_by(doctor) | Q(pk__in=reserved_cases(doctor))
    return active_cases(doctor.project).exclude(taken | _uploaded_by(doctor))


def _uploaded_by(doctor: Member) -> Q:
    """A file of cases has their answers, and so has a run's."""
    keys = [key for key, who in case_uploaders(doctor.project).items() if who.intersection(doctor.accounts)]
    in_runs = Trajectory.objects.filter(run__imported_by__in=doctor.accounts, run__play__isnull=True)
    return Q(key__in=keys) | Q(pk__in=in_runs.values("case"))


def enrolments_version(project: Project) -> str:
    return version_of(plays_of(project, with_withdrawn=True).filter(player=Play.Player.DOCTOR).count())


def enrol(
    doctor: Member,
    *,
    by: Member,
    setting: str = "official",
    cases: int | None = None,
    points: bool = False,
    reveal: str = "",
    seen: str | None = None,
) -> Play:
    """The cases are drawn at random, so that any number of them is a fair sample."""
    project = doctor.project
    require_engine(project, BASELINES)
    if doctor not in doctors_of(project):
        raise InputError(f"{doctor} cannot give a baseline. Choose a reader or adjudicator who can sign in.")
    with writing(project):
        require_seen(seen, enrolments_version(project), _ENROLLED_MEANWHILE)
        unseen = list(unseen_cases(doctor).values_list("pk", flat=True))
        if not unseen:
            raise InputError(
                f"{doctor} has seen every case, or has it in another baseline. Choose someone else."
            )
        if cases is not None and not 1 <= cases <= len(unseen):
            raise InputError(
                f"{doctor} can be given {count_of(len(unseen), 'unseen case')}. Ask for 1 to {len(unseen)}."
            )
        drawn, model = random.sample(unseen, cases or len(unseen)), f"Doctor ({doctor.pseudonym})"
        rule = reveal_rule(project, setting, reveal)
        play = start_play(
            project,
            player=Play.Player.DOCTOR,
            model=model,
            name=_free_name(project, default_name(project, model, setting, points=points, reveal=rule)),
            reveal=rule,
            points=points,
            setting=setting,
            cases=project.cases.filter(pk__in=drawn),
            member=doctor,
            by=by,
        )
        Reservation.objects.bulk_create(Reservation(member=doctor, run=play.run, case_id=pk) for pk in drawn)
        return play


def drop_spoiled(play: Play) -> None:
    """Call before showing or counting a baseline's episodes."""
    doctor = _doctor(play)
    # The episode in play has left an exposure of its own.
    spoiled = known_to(doctor, "case") | (Q(state=State.WAITING) & played_by(doctor, "case"))
    _drop(play, play.episodes.filter(spoiled), "seen elsewhere")


def recognise(episode: Episode) -> None:
    """The doctor knows the case from outside the project."""
    _drop(episode.play, Episode.objects.filter(pk=episode.pk), "recognised by its doctor")


def next_case(play: Play) -> Episode | None:
    with writing(play.run.project):
        drop_spoiled(play)
        if episode := engine.next_episode(play, among=~Q(pk__in=withheld_episodes(play))):
            Exposure.objects.get_or_create(member=_doctor(play), case=episode.case, of=ExposureType.EPISODE)
        return episode


def take_turn(episode: Episode, turn: int, reply: Reply) -> None:
    """Stores nothing if the episode has been dropped, as its state then says."""
    play = episode.play
    # One lock, so that the case cannot be shown between the check and the turn.
    with writing(play.run.project):
        drop_spoiled(play)
        if episode.pk in withheld_episodes(play):
            raise InputError(WAITS)
        episode.refresh_from_db(fields=["state"])
        if episode.state != State.DROPPED and engine.step(episode, turn, reply).is_over:
            play.run.reservations.filter(case=episode.case).delete()


def _drop(play: Play, episodes: QuerySet[Episode], why: str) -> None:
    unfinished, project = episodes.filter(state__in=UNFINISHED), play.run.project
    if not unfinished.exists():
        return
    with writing(project):
        if cases := list(unfinished.values_list("case", flat=True)):
            play.episodes.filter(case__in=cases).update(state=State.DROPPED)
            play.run.reservations.filter(case__in=cases).delete()
            summary = f"Dropped {count_of(len(cases), 'case')} from run {play.run.number}: {why}"
            audit.record(project, None, "episodes.dropped", summary)


def _doctor(play: Play) -> Member:
    if play.member is None:
        raise Member.DoesNotExist
    return play.member


def _free_name(project: Project, usual: str) -> str:
    taken = set(published_runs(project).values_list("name", flat=True))
    names = (usual, *(f"{usual} #{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
