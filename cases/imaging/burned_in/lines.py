"""What a search for burned-in text finds. This module needs neither NumPy nor the models."""

from typing import NamedTuple

from cases.records import Record


class Box(NamedTuple):
    """In the image's own pixels, from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    def share_in(self, other: "Box") -> float:
        """How much of this box the other covers, from 0 to 1."""
        across = min(self.right, other.right) - max(self.x, other.x)
        down = min(self.bottom, other.bottom) - max(self.y, other.y)
        return max(across, 0) * max(down, 0) / max(self.width * self.height, 1)


class Line(Record):
    text: str
    # With a margin, so that blacking it out leaves no part of a letter.
    box: Box
    confidence: float
    # The frames of a stack in which it was read. Those that were not searched may have it too.
    frames: tuple[int, ...] = ()
