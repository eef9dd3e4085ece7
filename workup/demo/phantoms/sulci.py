"""Growing sulci inwards from the brain's surface, each keeping a gyrus's width from the others."""

import cmath
import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from workup.demo.phantoms.curves import normals
from workup.demo.phantoms.grid import PIXELS_PER_MM, SIZE, Plane, Points

_STEP = 1.2
_NARROWEST_GYRUS = 7.2
_TRIES = 3
_FREE_STEPS = 7  # a sulcus starts on a surface or on its parent, so at first it cannot keep clear of them


@dataclass
class Folds:
    """Points are complex numbers here, which makes turning a multiplication."""

    random: np.random.Generator
    room: Plane  # millimetres to the nearest surface, fissure or deep structure
    sulci: list[tuple[Points, float]] = field(default_factory=list)  # each with its width
    _taken: list[complex] = field(default_factory=list)

    def sprout(self, surface: Points, depth: float, *, side: int = -1) -> None:
        """Start a sulcus every centimetre or so along a surface; deep ones first, then those between."""
        length = np.cumsum(np.hypot(*np.gradient(surface, axis=0).T))
        marks = np.cumsum(self.random.uniform(10, 14.5, 60)) - 4
        starts = np.searchsorted(length, marks[marks < length[-1] - 3])
        inwards = normals(surface) * side
        for group, scale in ((starts[::2], 1.0), (starts[1::2], 0.7)):
            for start in group:
                heading = complex(*inwards[start])
                reach = depth * scale * self.random.uniform(0.8, 1.25)
                self._grow(complex(*surface[start]), heading, reach, self.random.uniform(0.5, 1.5))

    def _grow(self, start: complex, heading: complex, length: float, width: float) -> None:
        others = np.array(self._taken or [1e3], complex)
        # Taking the best of a few tries leaves no stretch of the surface smooth.
        path = max((self._wander(start, heading, length, others) for _ in range(_TRIES)), key=len)
        if len(path) < 4:
            return
        self._taken += path
        self.sulci.append((np.array([(point.real, point.imag) for point in path]), width))
        if len(path) > 8:
            self._fork(path, (path[-1] - path[-2]) / _STEP, width)

    def _wander(
        self, point: complex, heading: complex, length: float, others: NDArray[np.complex128]
    ) -> list[complex]:
        heading *= cmath.rect(1, self.random.normal(0, 0.25))
        path, bend = [point], self.random.uniform(0.1, 0.26)
        phase, pace = self.random.uniform(0, 7), self.random.uniform(0.3, 0.6)
        for step in range(int(length / _STEP)):
            heading *= cmath.rect(1, bend * math.sin(phase + pace * step))
            away = point - complex(others[np.abs(others - point).argmin()])
            if abs(away) < _NARROWEST_GYRUS * min(1, step / _FREE_STEPS) - 0.5:
                break
            if 0 < abs(away) < _NARROWEST_GYRUS + 2:
                heading += 0.3 * away / abs(away)
                heading /= abs(heading)
            point += heading * _STEP
            if self._room_at(point) < min(5.2, 0.55 * step - 0.5):
                break
            path.append(point)
        return path

    def _fork(self, path: list[complex], heading: complex, width: float) -> None:
        for side in (-1, 1):
            if self.random.random() < 0.55:
                turn = cmath.rect(1, side * self.random.uniform(0.7, 1.3))
                self._grow(path[-1], heading * turn, self.random.uniform(4, 9), width * 0.7)

    def _room_at(self, point: complex) -> float:
        row, column = (int(mm * PIXELS_PER_MM + SIZE / 2) for mm in (point.imag, point.real))
        return float(self.room[row, column])
