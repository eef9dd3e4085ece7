"""Where a frame lies in the patient, and how to turn it the way that radiologists hang it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cases.imaging.manifest import Vector

# The directions in the patient of the screen's right, and of its bottom.
Hanging = tuple[Vector, Vector]
# By the patient axis that a plane faces along.
_HANGINGS: tuple[Hanging, ...] = (
    ((0, 1, 0), (0, 0, -1)),
    ((1, 0, 0), (0, 0, -1)),
    ((1, 0, 0), (0, 1, 0)),
)
# Settles a plane at exactly 45 degrees, where rounding would otherwise turn one slice and not the next.
_BIAS = 0.02
_SAME_WITHIN = 2e-3


@dataclass(frozen=True, slots=True)
class Placement:
    """Its fields mean what they do in a manifest."""

    across: Vector | None = None
    down: Vector | None = None
    position: Vector | None = None
    pixel_size: tuple[float, float] = (1, 1)
    calibrated: bool = False

    @property
    def normal(self) -> Vector | None:
        return cross(self.across, self.down) if self.across and self.down else None

    def is_parallel_to(self, other: "Placement") -> bool:
        """Whether the two can share a manifest, allowing for the rounding in a header."""
        mine, theirs = ((*(each.across or ()), *(each.down or ())) for each in (self, other))
        return (
            len(mine) == len(theirs)
            and all(abs(a - b) <= _SAME_WITHIN for a, b in zip(mine, theirs, strict=True))
            and all(
                math.isclose(a, b, rel_tol=_SAME_WITHIN)
                for a, b in zip(self.pixel_size, other.pixel_size, strict=True)
            )
        )


@dataclass(frozen=True, slots=True)
class Turn:
    """A transposition and then flips, which change no pixel's value."""

    transpose: bool = False
    flip_across: bool = False
    flip_down: bool = False

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self._flipped(values.swapaxes(0, 1) if self.transpose else values)

    def undo(self, values: np.ndarray) -> np.ndarray:
        return self._flipped(values).swapaxes(0, 1) if self.transpose else self._flipped(values)

    def _flipped(self, values: np.ndarray) -> np.ndarray:
        return values[:: -1 if self.flip_down else 1, :: -1 if self.flip_across else 1]


def hang(placement: Placement, rows: int, columns: int, hanging: Hanging | None) -> tuple[Turn, Placement]:
    """The turn to this hanging, or else to that of its plane, and the placement after it."""
    across, down, normal = placement.across, placement.down, placement.normal
    if not (across and down and normal):
        return Turn(), placement
    right, bottom = hanging or _HANGINGS[max(range(3), key=lambda axis: abs(normal[axis]) + axis * _BIAS)]
    width, height = placement.pixel_size
    fit_as_is = abs(dot(across, right)) + abs(dot(down, bottom))
    transpose = abs(dot(down, right)) + abs(dot(across, bottom)) > fit_as_is + _BIAS
    if transpose:
        across, down, width, height, rows, columns = down, across, height, width, columns, rows
    turn = Turn(transpose, dot(across, right) < 0, dot(down, bottom) < 0)
    position = placement.position
    if turn.flip_across:
        position = position and moved(position, across, (columns - 1) * width)
        across = moved((0, 0, 0), across, -1)
    if turn.flip_down:
        position = position and moved(position, down, (rows - 1) * height)
        down = moved((0, 0, 0), down, -1)
    return turn, replace(placement, across=across, down=down, position=position, pixel_size=(width, height))


def unit_axes(across: Sequence[float], down: Sequence[float]) -> tuple[Vector, Vector] | tuple[None, None]:
    """Nothing, unless they are two directions at a right angle."""
    if not all(len(axis) == 3 and 1e-9 < math.hypot(*axis) < math.inf for axis in (across, down)):
        return None, None
    first, second = (moved((0, 0, 0), axis, 1 / math.hypot(*axis)) for axis in (across, down))
    return (first, second) if abs(dot(first, second)) < 0.02 else (None, None)


def moved(start: Sequence[float], direction: Sequence[float], distance: float) -> Vector:
    x, y, z = (float(s + d * distance) for s, d in zip(start, direction, strict=True))
    return x, y, z


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
