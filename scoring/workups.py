"""What the trajectory metrics are computed from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Label = Literal["E", "A", "U"]
DEFAULT_BUDGET = 6
DEFAULT_THRESHOLD = 2 / 3


@dataclass(frozen=True)
class Belief:
    """One turn's differential, leading diagnosis first. Spreadsheets give no probabilities."""

    diagnoses: Sequence[str]
    probabilities: Sequence[float] | None


@dataclass(frozen=True)
class Request:
    turn: int
    revealed: str | None


@dataclass(frozen=True)
class Workup:
    beliefs: Sequence[Belief]
    requests: Sequence[Request] = ()
    route: frozenset[str] = frozenset()
    passive: bool = False
    forced_stop: bool = False
    budget: int = DEFAULT_BUDGET
    horizon: int = DEFAULT_BUDGET + 2
    threshold: float = DEFAULT_THRESHOLD


@dataclass(frozen=True)
class EvidenceGold:
    """Need and order for one case. A unit that is absent from ``needs`` is optional."""

    needs: Mapping[str, str] = field(default_factory=dict)
    tiers: Sequence[Sequence[str]] = ()
    alternatives: Sequence[Sequence[str]] = ()
    costs: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Grades:
    """One judge's view of one trajectory. Texts are normalised, and what is absent is unknown."""

    diagnosis: int | None = None
    location: int | None = None
    differential: int | None = None
    by_text: Mapping[str, int] = field(default_factory=dict)
    labels: Mapping[str, Label] = field(default_factory=dict)


def label_for(grade: int) -> Label:
    return "E" if grade == 3 else "A" if grade else "U"
