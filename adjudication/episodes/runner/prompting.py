"""What a model is sent. All that it learns of a case comes from the engine's observations."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from adjudication.episodes.chat.pictures import Picture
from adjudication.episodes.chat.replies import Message
from adjudication.episodes.player import (
    Prompts,
)
from adjudication.episodes.replies import without_thinking
from adjudication.episodes.rules import Observation
from adjudication.trajectories.records import PASSIVE_SETTINGS
from scoring.text_tables import under_heading

# Enough of an unusable reply to show the model what it did.
_LONGEST_ECHO = 2000

# From an image's number in the episode to the picture.
Images = Callable[[int], Picture]


def _closing_prompt(seen: Observation) -> str:
    """The name of the prompt that closes a turn."""
    if seen.may_request:
        return "request"
    if seen.setting in PASSIVE_SETTINGS:
        return "final" if seen.is_last else "interim"
    return "forced_stop"


@dataclass(frozen=True)
class _EpisodePrompts(Prompts):
    """All that a model learns of a case comes from the engine's observations."""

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
        return correction(reply, self.say("unusable", problem=problem))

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
            parts.append(self.say("history", history=seen.history))
        if seen.turn == 1 and seen.may_request:
            parts.append(self.say("hidden", hidden_units=seen.hidden_units))
            parts += [self.say("priors", priors=_listed(seen.priors))] if seen.priors else []
        if seen.matched is False:
            parts.append(self.say("unmatched"))
        for granted in seen.evidence:
            parts += under_heading(self.say("evidence", description=granted.description), granted.text)
            parts += granted.images
            parts += [self.say("findings", findings=_listed(granted.findings))] if granted.findings else []
        return [
            *parts,
            self.say(_closing_prompt(seen), requests_left=seen.requests_left, budget=seen.budget),
        ]


def correction(reply: str, complaint: str) -> list[Message]:
    return [
        # Some endpoints refuse an empty message.
        {"role": "assistant", "content": without_thinking(reply)[:_LONGEST_ECHO] or "…"},
        {"role": "user", "content": complaint},
    ]


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
