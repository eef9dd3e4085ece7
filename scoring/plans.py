"""How much of a run physicians read, and the order in which its cases are drawn."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from scoring.protocol import Depth

PlanKind = Literal["everything", "sample", "until_narrow", "unsure"]
SAMPLING: tuple[PlanKind, ...] = ("sample", "until_narrow")


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: PlanKind = "everything"
    size: int | None = None
    half_width: float | None = None
    seed: int | None = None
    # How many of the drawn order are put to readers now.
    opened: int = 0
    # The most that any plan of the run has opened, so that a smaller size cannot drop unwelcome grades.
    reach: int = 0
    # Without one, the protocol's holds.
    depth: Depth | None = Field(default=None, exclude_if=lambda depth: depth is None)

    def within(self, played: Iterable[str], kept: Collection[str]) -> "Plan":
        """The same sample, seen from some of the run's cases. Those keep their order in the draw."""
        if self.seed is None:
            return self
        is_kept = [case_id in kept for case_id in drawn_order(self.seed, played)]
        if all(is_kept):
            return self
        counts = {"opened": sum(is_kept[: self.opened]), "reach": sum(is_kept[: self.reach])}
        return self.model_copy(update=counts)


def ticket(seed: int, case_id: str) -> str:
    """It rests on no other case, so the order stays random, and the rest stay put, as cases come and go."""
    return hashlib.sha256(f"{seed}:{case_id}".encode()).hexdigest()


def drawn_order(seed: int, case_ids: Iterable[str]) -> list[str]:
    return sorted(case_ids, key=lambda case_id: ticket(seed, case_id))
