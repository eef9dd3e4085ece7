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
    """The run of that name, made ready to be played. It is created if there is none."""
    setting = _chosen_setting(project, options.setting, options.strategy)
    rule = reveal_rule(project, setting, options.reveal)
    named = partial(
        default_name, project, options.model.strip(), setting, options.release, points=options.points
    )
    name = options.name.strip() or named(reveal=rule)
    with writing(project):
        cases = chosen_cases(project, options.cases, options.release).order_by("pk")[: options.limit]
        if play := plays_of(project).filter(run__name=name, player=Play.Player.MODEL).first():
            _continue(play, options, setting, cases)
            set_cancelled(play, False, by=by)
            return play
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


def _continue(play: Play, options: RunOptions, setting: str, cases: QuerySet[Case]) -> None:
    run = play.run
    option = player_of(benchmark_of(run.project)).option
    before = options_of(run)
    chat = replace(options.chat, max_tokens=options.chat.max_tokens or before.max_tokens)
    began = {
        "model": run.settings.model,
        option: run.settings.setting,
        "release": run.settings.release,
        "pointing": run.settings.points,
        "reveal_rule": run.settings.reveal,
        **asdict(before),
    }
    asked = {
        "model": options.model.strip(),
        option: setting,
        "release": options.release,
        "pointing": options.points,
        "reveal_rule": options.reveal or run.settings.reveal,
        **asdict(chat),
    }
    # A reply that the limit cut off never counts, so those that do are alike under any limit.
    free = {"max_tokens"}
    if not (play.runner.is_active or ModelCall.objects.filter(episode__play=play).exists()):
        # The endpoint may have refused one of them. The seed also fixes a random order.
        free |= {name for name, value in asdict(before).items() if value not in (None, {})} - {"seed"}
        chat = options.chat
    if changed := [in_words(name) for name in asked if asked[name] != began[name] and name not in free]:
        raise InputError(
            f"Run {run.number} has that name, but differs in its {' and '.join(changed)}. "
            "Repeat its options to resume it, or give this run another name."
        )
    chosen = list(cases.values_list("pk", flat=True))
    unfinished = play.episodes.filter(state__in=[Episode.State.WAITING, Episode.State.PLAYING])
    if set(unfinished.filter(case__is_retired=False).values_list("case", flat=True)) - set(chosen):
        raise InputError(
            f"Run {run.number} has that name, and has unfinished cases besides these. "
            "Choose all of its cases to resume it, or give this run another name."
        )
    set_options(run, chat)
    engine.put_back(play, own_too=options.retry_failed, cases=chosen)
    Episode.objects.bulk_create((Episode(play=play, case_id=pk) for pk in chosen), ignore_conflicts=True)
    runner = play.runner
    runner.endpoint = endpoint_named(options.endpoint or runner.endpoint).name
    runner.concurrency = options.concurrency or runner.concurrency
    runner.save(update_fields=["endpoint", "concurrency"])
