"""The settings in which a model can play each kind of benchmark, and what plays them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from adjudication.episodes.chat.client import ChatClient
from adjudication.episodes.models import Episode
from adjudication.episodes.runner.prompting import current_prompts
from adjudication.episodes.runner.replaying import play_script
from adjudication.episodes.runner.turns import play_episode
from adjudication.episodes.scripts.strategies import script_prompts
from adjudication.trajectories.records import SETTINGS
from cases.revisions import kind_of
from projects.models import Project
from scoring.benchmarks import TITLES, Benchmark
from scoring.errors import InputError

STRATEGIES = ("plain", "dual-inference")
IMPORT_THE_LOG = (
    "Workup has none of an agent's tools, so it cannot run one. Run the agent yourself, and import its log."
)


@dataclass(frozen=True)
class Way:
    prompts: Callable[[str], dict[str, Any]]
    play: Callable[[Episode, ChatClient, Mapping[str, Any]], None]
    # The first is the default.
    settings: tuple[str, ...]
    # The option that chooses among them, if there is a choice.
    option: str
    # What of a case goes to the endpoint.
    sends: str


WAYS: dict[Benchmark, Way] = {
    "workup": Way(current_prompts, play_episode, SETTINGS, "setting", "histories and images"),
    "staged": Way(script_prompts, play_script, ("staged",), "", "scenarios, questions, figures and tables"),
    "explained": Way(script_prompts, play_script, STRATEGIES, "strategy", "notes and images"),
}


def way_of(project: Project) -> Way:
    if not (way := WAYS.get(kind_of(project))):
        raise InputError(IMPORT_THE_LOG)
    return way


def chosen_setting(project: Project, setting: str, strategy: str) -> str:
    # The API and the command fill in "official", so it is no sign of a choice.
    options = {"setting": "" if setting == "official" else setting, "strategy": strategy}
    way = way_of(project)
    for option, value in options.items():
        if value and option != way.option:
            held = TITLES[kind_of(project)].lower()
            instead = f", or give a {way.option}: {', '.join(way.settings)}" if way.option else ""
            raise InputError(f"This project holds {held}, which take no {option}. Leave it out{instead}.")
        if value and value not in way.settings:
            raise InputError(f"“{value}” is not a {option}. Choose one of: {', '.join(way.settings)}.")
    return options.get(way.option) or way.settings[0]
