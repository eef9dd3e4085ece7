"""How a model plays a kind of benchmark here: through the engine for hidden evidence, or by a script.

A script yields what to ask, is sent each reply, and returns the trajectory. It must ask the same again when
it gets the same replies, since a run resumes by replaying them. Nothing here needs Django.
"""

import tomllib
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any, Literal, NamedTuple, TypeVar

from adjudication.gold.labels import CaseGold, Label
from cases.benchmark_types import BenchmarkType, benchmark_types
from cases.evidence import Evidence
from scoring.errors import InputError
from scoring.text_tables import under_heading

POINTS_HELP = (
    "Also ask for a point on the lesion, on one of the images shown. Results gain the score “Point”."
)
REVEAL_HELP = (
    "Whether a request reveals one series or its whole examination. By default, as the protocol says."
)


class CaseFailedError(InputError):
    """This case cannot be finished, though others may be."""


class StoredImage(NamedTuple):
    sha256: str


MessagePart = str | StoredImage


class ScriptMessage(NamedTuple):
    role: Literal["user", "assistant"]
    parts: Sequence[MessagePart]


@dataclass(frozen=True)
class ParsedReply:
    value: Any
    repairs: Sequence[str] = ()


@dataclass(frozen=True)
class Ask:
    name: str
    conversation: Sequence[ScriptMessage]
    # Raises UnreadableReplyError.
    read: Callable[[str], ParsedReply]
    # None for a reply in prose.
    schema: dict[str, Any] | None = None
    schema_name: str = ""
    # Whether the case fails for want of a usable reply, rather than go on without one.
    is_vital: bool = True


@dataclass(frozen=True)
class ScriptReply:
    text: str
    # What `Ask.read` made of it. None if there is a problem.
    value: Any
    problem: str = ""


_Result = TypeVar("_Result")
Script = Generator[Ask, ScriptReply, _Result]


@dataclass(frozen=True)
class Prompts:
    """A run's own copy of its prompts."""

    recorded: Mapping[str, Any]

    def say(self, name: str, **values: object) -> str:
        return Template(self.recorded["turn"][name]).safe_substitute(values)

    def unit(self, unit: Evidence, about: str) -> list[MessagePart]:
        if not unit.images and not unit.text:
            return [self.say("missing", key=unit.key)]
        heading = " ".join(filter(None, (self.say("unit", key=unit.key), about)))
        return [*under_heading(heading, unit.text), *(StoredImage(picture.sha256) for picture in unit.images)]


def read_prompts(beside: str, version: str) -> dict[str, Any]:
    """From the folder ``prompts`` beside that file. A new wording takes a new file, so like runs compare."""
    file = Path(beside).with_name("prompts") / f"{version}.toml"
    return {"version": version, **tomllib.loads(file.read_text("utf-8"))}


@dataclass(frozen=True, kw_only=True)
class HiddenEvidence:
    """Asks for the engine, and with it agents, doctors' baselines and the matcher's pages.

    The kind's trajectories are then ``EpisodeTrajectory``s, and its settings are among the engine's.
    """

    # The question of what a request should reveal after these units, if there is one.
    request_label: Callable[[CaseGold[Any], str, Collection[str]], Label | None] = lambda *_: None
    # What a doctor chooses from for the side of a lesion.
    sides: Sequence[str] = ()
    # Adds the request for a point to a setting's prompts. Without it, no run can be asked to point.
    with_pointing: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    # Adds to them that a request reveals a whole examination.
    with_examinations: Callable[[dict[str, Any]], dict[str, Any]] = lambda prompts: prompts


@dataclass(frozen=True, kw_only=True)
class Player:
    # What the form calls each, by name. The first is the default.
    settings: Mapping[str, str]
    # The option of a run that chooses among them, if there is a choice.
    option: Literal["", "setting", "strategy"] = ""
    # What of a case goes to the endpoint, in words.
    sends: str
    # By setting. A run keeps a copy, and resumes with that.
    prompts: Callable[[str], dict[str, Any]]
    # It has one of these two. Scripts are by setting.
    hidden_evidence: HiddenEvidence | None = None
    scripts: Mapping[str, Callable[[Any, Prompts], Script[Any]]] = field(default_factory=dict)


def player_of(benchmark: BenchmarkType) -> Player:
    if not benchmark.player:
        raise InputError(benchmark.why_no_player)
    return benchmark.player


def hidden_evidence_of(benchmark: BenchmarkType) -> HiddenEvidence | None:
    return benchmark.player.hidden_evidence if benchmark.player else None


def pointing_of(benchmark: BenchmarkType) -> Callable[[dict[str, Any]], dict[str, Any]] | None:
    return hidden.with_pointing if (hidden := hidden_evidence_of(benchmark)) else None


def choices_of_option(option: str) -> tuple[list[str], str]:
    """All that some kind takes for this option, and the sentence that says which kinds do."""
    players = {each.title.lower(): each.player for each in benchmark_types() if each.player}
    takers = {title: list(player.settings) for title, player in players.items() if player.option == option}
    uses = "; ".join(f"{title}, by default {names[0]}" for title, names in takers.items())
    return list(dict.fromkeys(name for names in takers.values() for name in names)), f"For {uses}."
