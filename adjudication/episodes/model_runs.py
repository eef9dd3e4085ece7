"""Setting up a model's run. Asking for the same run again finds it, and so resumes it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

from django.db.models import QuerySet

from adjudication.episodes import engine
from adjudication.episodes.chat.endpoints import endpoint_named
from adjudication.episodes.chat.options import ChatOptions, check_ranges, in_words
from adjudication.episodes.models import Episode, ModelCall, Play, Runner
from adjudication.episodes.player import hidden_evidence_of, player_of, pointing_of
from adjudication.episodes.runs import (
    chosen_cases,
    default_name,
    plays_of,
    reveal_rule,
    set_cancelled,
    start_play,
)
from adjudication.episodes.withdrawals import withdraw
from adjudication.trajectories.models import Run
from cases.models import Case
from cases.revisions import benchmark_of
from projects.models import Member, Project
from projects.transactions import writing
from scoring.errors import InputError
from scoring.protocol import REVEAL_RULES

DEFAULT_CONCURRENCY = 4
# The least and the most of each number.
RANGES = {"limit": (1, 1_000_000), "concurrency": (1, 32)}
_STARTED_ANEW = "Nothing was played in it, and it was started anew with other options."


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    model: str
    endpoint: str = ""
    # A project takes one of these two at most, by its kind.
    setting: str = "official"
    strategy: str = ""
    name: str = ""
    cases: Sequence[str] = ()
    release: str = ""
    points: bool = False
    # Empty for the protocol's rule, or for its own if the run is resumed.
    reveal: str = ""
    limit: int | None = None
    concurrency: int | None = None
    retry_failed: bool = False
    chat: ChatOptions = field(default_factory=ChatOptions)

    def __post_init__(self) -> None:
        check_ranges(self, RANGES)

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From the options of a command, a form or an API call, which are all on one level."""
        chat = ChatOptions.taken_from(given)
        return cls(chat=chat, **given)


def options_of(run: Run) -> ChatOptions:
    """What is asked for from now on. Each reply records what was in force for it."""
    return ChatOptions(**run.extra["run_config"]["sampling"])


def set_options(run: Run, options: ChatOptions) -> None:
    """Call this inside ``writing``, with a run that was read there."""
    run.extra["run_config"]["sampling"] = asdict(options)
    run.save(update_fields=["extra"])


def prepare_run(project: Project, options: RunOptions, *, by: Member | None = None) -> Play:
    """The run of that name, made ready to be played. It is created if there is none.

    One in which nothing was played takes whatever is asked for now.
    """
    setting = _chosen_setting(project, options.setting, options.strategy)
    rule = reveal_rule(project, setting, options.reveal)
    named = partial(
        default_name, project, options.model.strip(), setting, options.release, points=options.points
    )
    name = options.name.strip() or named(reveal=rule)
    with writing(project):
        cases = chosen_cases(project, options.cases, options.release).order_by("pk")[: options.limit]
        if play := plays_of(project).filter(run__name=name, player=Play.Player.MODEL).first():
            is_unplayed = _is_unplayed(play)
            if not (is_unplayed and _other_settings(play.run, options, setting)):
                _continue(play, options, setting, cases, is_unplayed=is_unplayed)
                set_cancelled(play, False, by=by)
                return play
            # Masks, scores and releases rely on a run's settings never changing.
            withdraw(project, play.run.number, reason=_STARTED_ANEW, by=by)
            options = replace(options, endpoint=options.endpoint or play.runner.endpoint)
        if not (options.name.strip() or options.reveal):
            _refuse_unfinished(project, [named(reveal=other) for other in REVEAL_RULES])
        endpoint = endpoint_named(options.endpoint)
        prompts = player_of(benchmark_of(project)).prompts(setting)
        if rule == "examination" and (hidden := hidden_evidence_of(benchmark_of(project))):
            prompts = hidden.with_examinations(prompts)
        if options.points and (with_pointing := pointing_of(benchmark_of(project))):
            prompts = with_pointing(prompts)
        play = start_play(
            project,
            player=Play.Player.MODEL,
            model=options.model,
            cases=cases,
            name=name,
            setting=setting,
            seed=options.chat.seed or 0,
            release=options.release,
            points=options.points,
            reveal=rule,
            config={"provider": "openai-compatible", "sampling": asdict(options.chat), "prompts": prompts},
            by=by,
        )
        concurrency = options.concurrency or DEFAULT_CONCURRENCY
        Runner.objects.create(play=play, endpoint=endpoint.name, concurrency=concurrency)
        return play


def _refuse_unfinished(project: Project, names: Sequence[str]) -> None:
    """Whoever repeats a command after the protocol's rule has changed must not pay for a new run unasked."""
    states = (Episode.State.WAITING, Episode.State.PLAYING, Episode.State.FAILED)
    plays = plays_of(project).filter(
        run__name__in=names, player=Play.Player.MODEL, episodes__state__in=states
    )
    if play := plays.first():
        rule = play.run.settings.reveal
        raise InputError(
            f"Run {play.run.number} has cases left, and reveals {REVEAL_RULES[rule]} for a request, "
            f"unlike the protocol. Choose the reveal rule: “{rule}” resumes it, and the other starts anew."
        )


def _chosen_setting(project: Project, setting: str, strategy: str) -> str:
    # The API and the command fill in "official", so it is no sign of a choice.
    options = {"setting": "" if setting == "official" else setting, "strategy": strategy}
    benchmark = benchmark_of(project)
    player = player_of(benchmark)
    for option, value in options.items():
        if value and option != player.option:
            held = benchmark.title.lower()
            instead = f", or give a {player.option}: {', '.join(player.settings)}" if player.option else ""
            raise InputError(f"This project holds {held}, which take no {option}. Leave it out{instead}.")
        if value and value not in player.settings:
            raise InputError(f"“{value}” is not a {option}. Choose one of: {', '.join(player.settings)}.")
    return options.get(player.option) or next(iter(player.settings))


def _is_unplayed(play: Play) -> bool:
    """No reply was paid for, and none can be on its way."""
    is_begun = ModelCall.objects.filter(episode__play=play).exists() or play.run.trajectories.exists()
    return not (is_begun or play.runner.is_active)


def _other_settings(run: Run, options: RunOptions, setting: str) -> list[str]:
    began = run.settings
    differs = {
        "model": options.model.strip() != began.model,
        player_of(benchmark_of(run.project)).option: setting != began.setting,
        "release": options.release != began.release,
        "pointing": options.points != began.points,
        "reveal_rule": options.reveal not in ("", began.reveal),
    }
    return [name for name, it_does in differs.items() if it_does]


def _refuse_changes(play: Play, options: RunOptions, setting: str, chosen: Sequence[int]) -> None:
    run = play.run
    before, asked = asdict(options_of(run)), asdict(options.chat)
    # A reply that the limit cut off never counts, so those that do are alike under any limit.
    changed = [name for name in asked if asked[name] != before[name] and name != "max_tokens"]
    if changed := _other_settings(run, options, setting) + changed:
        raise InputError(
            f"Run {run.number} has that name, but differs in its {' and '.join(map(in_words, changed))}. "
            "Repeat its options to resume it, or give this run another name."
        )
    unfinished = play.episodes.filter(state__in=[Episode.State.WAITING, Episode.State.PLAYING])
    if set(unfinished.filter(case__is_retired=False).values_list("case", flat=True)) - set(chosen):
        raise InputError(
            f"Run {run.number} has that name, and has unfinished cases besides these. "
            "Choose all of its cases to resume it, or give this run another name."
        )


def _start_over(play: Play, seed: int, chosen: Sequence[int]) -> None:
    """Its cases keep ``has_failed``, so that a few which can never be played do not stop it again."""
    if not chosen:
        raise InputError("There is no case to play. Import cases, or open a draft for reading, first.")
    engine.put_back(play)
    play.episodes.exclude(case__in=chosen).delete()
    # The seed fixes a random order when a case is pinned.
    play.episodes.update(state=Episode.State.WAITING, revision=None, schedule=[], findings={})
    play.seed = play.run.extra["run_config"]["seed"] = seed
    play.save(update_fields=["seed"])
    play.run.save(update_fields=["extra"])


def _continue(
    play: Play, options: RunOptions, setting: str, cases: QuerySet[Case], *, is_unplayed: bool
) -> None:
    run, chat, chosen = play.run, options.chat, list(cases.values_list("pk", flat=True))
    if is_unplayed:
        _start_over(play, chat.seed or 0, chosen)
    else:
        _refuse_changes(play, options, setting, chosen)
        chat = replace(chat, max_tokens=chat.max_tokens or options_of(run).max_tokens)
    set_options(run, chat)
    engine.put_back(play, own_too=options.retry_failed, cases=chosen)
    Episode.objects.bulk_create((Episode(play=play, case_id=pk) for pk in chosen), ignore_conflicts=True)
    runner = play.runner
    runner.endpoint = endpoint_named(options.endpoint or runner.endpoint).name
    runner.concurrency = options.concurrency or runner.concurrency
    runner.save(update_fields=["endpoint", "concurrency"])
