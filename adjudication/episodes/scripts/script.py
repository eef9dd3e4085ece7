"""A script yields what to ask, is sent each reply, and returns the trajectory.

It must ask the same again when it gets the same replies, since a run resumes by replaying them.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from string import Template
from typing import Any, Literal, NamedTuple, TypeVar

from cases.records import Evidence
from scoring.errors import InputError
from scoring.text_tables import under_heading


class CaseFailedError(InputError):
    """This case cannot be finished, though others may be."""


class Image(NamedTuple):
    sha256: str


Part = str | Image


class Said(NamedTuple):
    role: Literal["user", "assistant"]
    parts: Sequence[Part]


@dataclass(frozen=True)
class Reading:
    value: Any
    repairs: Sequence[str] = ()


@dataclass(frozen=True)
class Ask:
    name: str
    conversation: Sequence[Said]
    # Raises UnreadableReplyError.
    read: Callable[[str], Reading]
    # None for a reply in prose.
    schema: dict[str, Any] | None = None
    # Whether the case fails for want of a usable reply, rather than go on without one.
    is_vital: bool = True


@dataclass(frozen=True)
class Answer:
    text: str
    # What `Ask.read` made of it. None if there is a problem.
    value: Any
    problem: str = ""


Result = TypeVar("Result")
Script = Generator[Ask, Answer, Result]


@dataclass(frozen=True)
class Wording:
    """A run's own copy of its prompts."""

    recorded: Mapping[str, Any]

    def say(self, name: str, **values: object) -> str:
        return Template(self.recorded["turn"][name]).safe_substitute(values)

    def unit(self, unit: Evidence, about: str) -> list[Part]:
        if not unit.images and not unit.text:
            return [self.say("missing", key=unit.key)]
        heading = " ".join(filter(None, (self.say("unit", key=unit.key), about)))
        return [*under_heading(heading, unit.text), *(Image(picture.sha256) for picture in unit.images)]
