"""Starting, cancelling and following the runs that are played here."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from django.db.models import Count, F, Max, QuerySet

from adjudication.episodes.models import Episode, Play, ReleasedCase
from adjudication.episodes.player import HiddenEvidence, hidden_evidence_of, player_of, pointing_of
from adjudication.trajectories.models import Run
from adjudication.trajectories.records import PASSIVE_SETTINGS, WHOLE_EXAMINATIONS, RunSettings
from adjudication.trajectories.runs import next_number, published_runs
from cases.models import Case, Revision
from cases.revisions import active_cases, benchmark_of
from projects import audit
from projects.models import Member, Project
from projects.protocols import current_protocol
from projects.purged_text import Renaming, purged_texts
from projects.transactions import writing
from scoring.errors import InputError
from scoring.matching.matcher import VERSION as MATCHER_VERSION
from scoring.protocol import REVEAL_RULES, RevealRule
from scoring.wording import some_of

LONGEST_NAME = 200


def plays_of(project: Project, *, with_withdrawn: bool = False) -> QuerySet[Play]:
    plays = Play.objects.filter(run__project=project).select_related("run__project", "member")
    return plays if with_withdrawn else plays.exclude(run__state=Run.State.WITHDRAWN)


def require_engine(project: Project, what: str) -> HiddenEvidence:
    return benchmark_of(project).require(what, hidden_evidence_of)


def reveal_rule(project: Project, setting: str, chosen: str = "") -> RevealRule:
    """For a run that starts now: the chosen one, or the protocol's. Without requests, it has the default."""
    if chosen and chosen not in REVEAL_RULES:
        raise InputError(f"“{chosen}” is not a reveal rule. Choose one of: {', '.join(REVEAL_RULES)}.")
    if hidden_evidence_of(benchmark_of(project)) and setting not in PASSIVE_SETTINGS:
        return cast(RevealRule, chosen) or current_protocol(project).settings.reveal
    if chosen == "examination":
        raise InputError(
            "This run makes no requests, so none can reveal a whole examination. Leave that out."
        )
    return "series"


def default_name(
    project: Project, model: str, setting: str, release: str = "", *, points: bool = False, reveal: str = ""
) -> str:
    has_choice = player_of(benchmark_of(project)).option
    name = model if setting == "official" or not has_choice else f"{model} / {setting}"
    name += " / pointing" * points + WHOLE_EXAMINATIONS * (reveal == "examination")
    return f"{name} (release {release})" if release else name


def playable_releases(project: Project) -> list[str]:
    """Their versions, the latest first."""
    rows = ReleasedCase.objects.filter(case__project=project).values_list("version").annotate(last=Max("pk"))
    return [version for version, _ in rows.order_by("-last")]


def chosen_cases(project: Project, keys: Sequence[str] = (), release: str = "") -> QuerySet[Case]:
    """Those with these ids, or all that are active. A release's include the held-out ones."""
    cases = active_cases(project).filter(key__in=keys) if keys else active_cases(project)
    if release:
        if release not in (known := playable_releases(project)):
            remedy = f"Choose one of: {some_of(known)}." if known else "Freeze one first."
            raise InputError(f"The project has no release “{release}” that can be played. {remedy}")
        cases = cases.filter(released__version=release)
    if unknown := sorted(set(keys) - set(cases.values_list("key", flat=True))):
        holder = f"Release {release}" if release else "The project"
        raise InputError(f"{holder} has no active case {some_of(unknown)}. Check the ids.")
    return cases


def start_play(
    project: Project,
    *,
    player: Play.Player,
    model: str,
    cases: QuerySet[Case],
    name: str = "",
    setting: str = "official",
    seed: int = 0,
    release: str = "",
    points: bool = False,
    reveal: str = "",
    member: Member | None = None,
    config: Mapping[str, object] | None = None,
    by: Member | None = None,
) -> Play:
    """``config`` is kept with the run and exported, so it holds prompts and options, and never a key."""
    model, rule = model.strip(), reveal_rule(project, setting, reveal)
    name = name.strip() or default_name(project, model, setting, release, points=points, reveal=rule)
    of_kind = player_of(benchmark_of(project))
    if setting not in of_kind.settings:
        raise InputError(f"“{setting}” is not a setting. Choose one of: {', '.join(of_kind.settings)}.")
    if points and not pointing_of(benchmark := benchmark_of(project)):
        raise InputError(f"This project holds {benchmark.title.lower()}, whose runs cannot point.")
    if points and setting == "history-only":
        raise InputError("A history-only run is shown no image, so it cannot point.")
    if not model or max(len(name), len(model)) > LONGEST_NAME or not f"{name}{model}".isprintable():
        raise InputError(f"Give the model and the run a name of 1 to {LONGEST_NAME} characters, on one line.")
    if not 0 <= seed < 2**63:
        raise InputError("The seed is a whole number, from 0.")
    if not (case_ids := list(cases.values_list("pk", flat=True))):
        raise InputError("There is no case to play. Import cases, or open a draft for reading, first.")
    budget = current_protocol(project).settings.budget
    settings = RunSettings(
        model=model,
        setting=setting,
        budget=budget,
        horizon=budget + 2,
        player=player.value,
        release=release,
        points=points,
        reveal=rule,
    )
    matcher = {"matcher_version": MATCHER_VERSION} if of_kind.hidden_evidence else {}
    with writing(project):
        purged = purged_texts(project)
        if player == Play.Player.MODEL:
            purged.refuse_model(model)
        name = Renaming(project, purged, ())(name)
        if published_runs(project).filter(name=name).exists():
            raise InputError("The project has a run of that name already. Give this one another name.")
        run = project.runs.create(
            number=next_number(project),
            name=name,
            state="published",
            values=settings.model_dump(mode="json"),
            extra={"run_config": {**(config or {}), "seed": seed, **matcher}},
            imported_by=by,
        )
        play = Play.objects.create(run=run, player=player, member=member, seed=seed)
        Episode.objects.bulk_create(Episode(play=play, case_id=case_id) for case_id in case_ids)
        audit.record(project, by, "run.started", f"Started run {run.number}")
        return play


def set_cancelled(play: Play, cancelled: bool, *, by: Member | None) -> None:
    """What has finished stays in the run, and the rest can be resumed."""
    with writing(play.run.project):
        play.is_cancelled = cancelled
        if Play.objects.filter(pk=play.pk, is_cancelled=not cancelled).update(is_cancelled=cancelled):
            play.run.reservations.update(is_paused=cancelled)
            action = "cancelled" if cancelled else "resumed"
            audit.record(
                play.run.project, by, f"run.{action}", f"{action.capitalize()} run {play.run.number}"
            )


def counts(play: Play) -> dict[str, int]:
    """Episodes by state, without those of retired cases."""
    found = dict(
        play.episodes.filter(case__is_retired=False).values_list("state").annotate(Count("pk")).order_by()
    )
    return {state: found.get(state, 0) for state in Episode.State.values}


def unfinished_by_run(project: Project) -> dict[int, int]:
    """How many active cases each run, by primary key, has yet to finish or fail."""
    left = Episode.objects.filter(
        play__run__project=project,
        state__in=(Episode.State.WAITING, Episode.State.PLAYING),
        case__is_retired=False,
    )
    return dict(left.values_list("play").annotate(Count("pk")).order_by())


def pinned_revisions(project: Project) -> Iterator[Revision]:
    """Those that unfinished episodes play, and that their cases have moved on from."""
    states = (Episode.State.WAITING, Episode.State.PLAYING, Episode.State.FAILED)
    episodes = Episode.objects.filter(play__in=plays_of(project), state__in=states, revision__isnull=False)
    earlier = episodes.exclude(revision=F("case__current")).values("revision")
    return Revision.objects.filter(pk__in=earlier).order_by("pk").iterator()
