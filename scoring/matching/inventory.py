"""What the matcher is given and what it answers. A unit has no caption or findings here, so none can leak."""

from dataclasses import dataclass
from typing import Literal

Refusal = Literal["", "empty", "not_an_examination", "unavailable", "already_revealed"]


@dataclass(frozen=True)
class Unit:
    id: str
    modality: str = ""
    acquisition: str = ""
    view: str = ""
    region: str = ""
    # YES, NO, MIXED or nothing.
    contrast: str = ""
    is_prior: bool = False
    # Wordings that a curator has said ask for this unit.
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Match:
    unit: str | None
    # For curators. It can name hidden units, so an agent never gets it.
    reason: str
    refusal: Refusal = ""
    # Every hidden unit that would have been a fair answer, the best first.
    acceptable: tuple[str, ...] = ()
