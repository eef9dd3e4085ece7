"""Setting up a model's run. Asking for the same run again finds it, and so resumes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from adjudication.episodes import engine
from adjudication.episodes.chat.endpoints import endpoint_named
from adjudication.episodes.models import Episode, Play, Runner
from adjudication.episodes.plays import chosen_cases, default_name, plays_of, set_cancelled, start_play
from adjudication.episodes.runner.ways import chosen_setting, way_of
from cases.models import Case
from projects.models import Member, Project
from projects.transactions import writing
from scoring.errors import InputError

DEFAULT_CONCURRENCY = 4
# The least and the most of each number.
RANGES = {
    "limit": (1, 1_000_000),
    "seed": (0, 2**31 - 1),
    "concurrency": (1, 32),
    "temperature": (0, 2),
    "max_tokens": (1, 1_000_000),
}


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
    limit: int | None = None
    seed: int | None = None
    concurrency: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    retry_failed: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"Give {name.replace('_', ' ')} as a number from {low} to {high:,}.")

    @property
    def sampling(self) -> dict[str, float | None]:
        return {"temperature": self.temperature, "max_tokens": self.max_tokens, "seed": self.seed}


def prepare_run(project: Project, options: RunOptions, *, by: Member | None = None) -> Play:
    """The run of that name, made ready to be played. It is created if there is none."""
    setting = chosen_setting(project, options.setting, options.strategy)
    name = options.name.strip() or default_name(options.model.strip(), setting, options.release)
    with writing(project):
        cases = chosen_cases(project, options.cases, options.release).order_by("pk")[: options.limit]
        if play := plays_of(project).filter(run__name=name, player=Play.Player.MODEL).first():
            _continue(play, options, setting, cases)
            set_cancelled(play, False, by=by)
            return play
        endpoint = endpoint_named(options.endpoint)
        prompts = way_of(project).prompts(setting)
        play = start_play(
            project,
            player=Play.Player.MODEL,
            model=options.model,
            cases=cases,
            name=name,
            setting=setting,
            seed=options.seed or 0,
            release=options.release,
            config={"provider": "openai-compatible", "sampling": options.sampling, "prompts": prompts},
            by=by,
        )
        concurrency = options.concurrency or DEFAULT_CONCURRENCY
        Runner.objects.create(play=play, endpoint=endpoint.name, concurrency=concurrency)
        return play


def _continue(play: Play, options: RunOptions, setting: str, cases: QuerySet[Case]) -> None:
    run = play.run
    option = way_of(run.project).option
    began = {
        "model": run.settings.model,
        option: run.settings.setting,
        "release": run.settings.release,
        **run.extra["run_config"]["sampling"],
    }
    asked = {
        "model": options.model.strip(),
        option: setting,
        "release": options.release,
        **options.sampling,
    }
    if changed := [name.replace("_", " ") for name in asked if asked[name] != began[name]]:
        raise InputError(
            f"Run {run.number} has that name, but differs in its {' and '.join(changed)}. "
            "Repeat its options to resume it, or give this run another name."
        )
    if options.retry_failed:
        engine.retry_failures(play)
    chosen = list(cases.values_list("pk", flat=True))
    unfinished = play.episodes.filter(state__in=[Episode.State.WAITING, Episode.State.PLAYING])
    if set(unfinished.filter(case__is_retired=False).values_list("case", flat=True)) - set(chosen):
        raise InputError(
            f"Run {run.number} has that name, and has unfinished cases besides these. "
            "Choose all of its cases to resume it, or give this run another name."
        )
    Episode.objects.bulk_create((Episode(play=play, case_id=pk) for pk in chosen), ignore_conflicts=True)
    runner = play.runner
    runner.endpoint = endpoint_named(options.endpoint or runner.endpoint).name
    runner.concurrency = options.concurrency or runner.concurrency
    runner.save(update_fields=["endpoint", "concurrency"])
