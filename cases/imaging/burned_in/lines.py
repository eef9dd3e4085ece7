"""What a search for burned-in text finds. This module needs neither NumPy nor the models."""

from typing import NamedTuple

from cases.record_base import Record

# A shape is taken for a line of text if it is this many times as long as it is high.
LINE_SHAPE = 3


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

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns in an array."""
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def within(self, other: "Box") -> "Box":
        """The part that the two have in common, which may be empty."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(x, y, max(right - x, 0), max(bottom - y, 0))

    def around(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def is_level_with(self, other: "Box") -> bool:
        return abs((self.y + self.bottom) - (other.y + other.bottom)) < 0.7 * min(self.height, other.height)

    def share_in(self, other: "Box") -> float:
        """How much of this box the other covers, from 0 to 1."""
        return self.within(other).area / max(self.area, 1)


class Line(Record):
    # Empty for a line that could not be read, as in a script that the model does not know.
    text: str
    # With a margin, so that blacking it out leaves no part of a letter.
    box: Box
    confidence: float
    # Whether its strokes are like those of letters, and not of anatomy, a ruler or a trace.
    is_writing: bool = True
    # Whether the reading passes over some of that writing.
    has_unread_part: bool = False
    # The frames of a stack in which it was read. Those that were not searched may have it too.
    frames: tuple[int, ...] = ()
