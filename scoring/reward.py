"""The accuracy-gated reward: nothing for a wrong answer, and always something for a right one."""

from dataclasses import dataclass
from math import isfinite

from scoring.errors import InputError

FLOOR = 0.05


@dataclass(frozen=True)
class Weights:
    consistency: float = 0.5
    calls: float = 0.1

    def __post_init__(self) -> None:
        if not all(isfinite(weight) and 0 <= weight <= 100 for weight in (self.consistency, self.calls)):
            raise InputError("A weight of the reward is a number from 0 to 100.")


def consistency(agreed: int, valid: int, invalid_used: int) -> float | None:
    """The valid measurements that the answer agrees with, over all that are valid or were relied on."""
    return agreed / (valid + invalid_used) if valid + invalid_used else None


def reward(is_right: bool, consistency: float | None, calls: int, weights: Weights | None = None) -> float:
    """``consistency`` is None where nothing was measured, which earns no bonus."""
    if not is_right:
        return 0.0
    weights = weights or Weights()
    return max(FLOOR, 1 + weights.consistency * (consistency or 0) - weights.calls * calls)
