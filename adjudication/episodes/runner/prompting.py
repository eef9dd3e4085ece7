"""What a model is sent. All that it learns of a case comes from the engine's observations."""

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

from adjudication.episodes.chat.pictures import Picture
from adjudication.episodes.chat.replies import Message
from adjudication.episodes.protocol import Observation
from adjudication.episodes.repairing import without_thinking
from adjudication.trajectories.records import PASSIVE_SETTINGS
from scoring.text_tables import under_heading

VERSION = "1"
# Enough of an unusable reply to show the model what it did.
_LONGEST_ECHO = 2000

# From an image's number in the episode to the picture.
Images = Callable[[int], Picture]


def current_prompts(setting: str) -> dict[str, Any]:
    """As a run records them."""
    data = tomllib.loads(files(__package__).joinpath("prompts", f"{VERSION}.toml").read_text("utf-8"))
    rules = Template(data["rules"][setting]).substitute(data)
    system = Template(data["system"]).substitute(rules=rules)
    return {"version": VERSION, "system": system, "schema": data["schema"], "turn": data["turn"]}


def kind_of(seen: Observation) -> str:
    """The name of the prompt that closes a turn."""
    if seen.may_request:
        return "request"
    if seen.setting in PASSIVE_SETTINGS:
        return "final" if seen.is_last else "interim"
    return "forced_stop"


@dataclass(frozen=True)
class Prompts:
    recorded: Mapping[str, Any]

    def schema(self, seen: Observation) -> dict[str, Any]:
        schema: dict[str, Any] = json.loads(self.recorded["schema"])
        if not seen.may_request:
            schema["properties"]["action"]["enum"] = ["stop"]
        return schema

    def conversation(self, seen: Sequence[Observation], said: Sequence[str], images: Images) -> list[Message]:
        """``said`` has the model's replies to all but the last observation."""
        messages: list[Message] = [{"role": "system", "content": self.recorded["system"]}]
        for observation, reply in zip(seen, [*said, None], strict=True):
            messages.append({"role": "user", "content": self._content(observation, images)})
            if reply is not None:
                messages.append({"role": "assistant", "content": without_thinking(reply)})
        return messages

    def correction(self, reply: str, problem: str) -> list[Message]:
        return correction(reply, self._say("unusable", problem=problem))

    def text_of(self, seen: Observation) -> str:
        return "\n\n".join(part if isinstance(part, str) else f"[image {part}]" for part in self._parts(seen))

    def _content(self, seen: Observation, images: Images) -> str | list[object]:
        if not any(granted.images for granted in seen.evidence):
            # A model without vision may take nothing but a string.
            return self.text_of(seen)
        return [
            {"type": "text", "text": part} if isinstance(part, str) else images(part)
            for part in self._parts(seen)
        ]

    def _parts(self, seen: Observation) -> list[str | int]:
        """Texts, and the numbers of images."""
        parts: list[str | int] = []
        if seen.turn == 1:
            parts.append(self._say("history", history=seen.history))
        if seen.turn == 1 and seen.may_request:
            parts.append(self._say("hidden", hidden_units=seen.hidden_units))
            parts += [self._say("priors", priors=_listed(seen.priors))] if seen.priors else []
        if seen.matched is False:
            parts.append(self._say("unmatched"))
        for granted in seen.evidence:
            parts += under_heading(self._say("evidence", description=granted.description), granted.text)
            parts += granted.images
            parts += [self._say("findings", findings=_listed(granted.findings))] if granted.findings else []
        return [*parts, self._say(kind_of(seen), requests_left=seen.requests_left, budget=seen.budget)]

    def _say(self, name: str, **values: object) -> str:
        return Template(self.recorded["turn"][name]).safe_substitute(values)


def correction(reply: str, complaint: str) -> list[Message]:
    return [
        # Some endpoints refuse an empty message.
        {"role": "assistant", "content": without_thinking(reply)[:_LONGEST_ECHO] or "…"},
        {"role": "user", "content": complaint},
    ]


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
