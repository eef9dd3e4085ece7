"""A normal axial slice, and what makes it one patient's: disease, mass effect and build."""

import cmath
import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from workup.demo.phantoms import atlas
from workup.demo.phantoms.atlas import Disease, Level, Push, Shape
from workup.demo.phantoms.drawing import (
    MIRROR,
    PIXELS_PER_MM,
    SIZE,
    WHOLE,
    Canvas,
    Plane,
    Points,
    X,
    Y,
    blur,
    both_sides,
    cover,
    cover_plane,
    displace,
    distance_to,
    generator,
    mottle,
    normals,
    offset,
    ramp,
    spline,
    symmetric,
    trace,
)

_STEP = 1.2
_NARROWEST_GYRUS = 7.2
_TRIES = 3
_FREE_STEPS = 7  # a sulcus starts on a surface or on its parent, so at first it cannot keep clear of them

_CORTEX_MM = 2.7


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


@cache
def normal_slice(level_name: str) -> Canvas:
    """Shared between patients, so take a copy with ``keeping`` before painting on it."""
    level = atlas.level(level_name)
    random = generator("anatomy", level_name)
    canvas = Canvas.of_air()
    vault = symmetric(level.vault)
    _paint_scalp_and_skull(canvas, vault, level.temporalis, random)
    _paint_shapes(canvas, level.skull_base, random)
    if level.cerebrum:
        lobe = spline(level.cerebrum, closed=True)
        linings = [lobe, lobe * MIRROR]
    else:
        linings = [vault]
    for lining in linings:
        canvas.fill("dura", *cover(offset(lining, 0.4)))
        canvas.fill("csf", *cover(lining))
    _paint_cerebrum(canvas, level, [offset(lining, -1.1) for lining in linings], random)
    _paint_shapes(canvas, level.structures, random)
    canvas.planes.setflags(write=False)
    return canvas


def _paint_shapes(canvas: Canvas, shapes: tuple[Shape, ...], random: np.random.Generator) -> None:
    for shape in shapes:
        for curve in both_sides(shape):
            canvas.paint(shape, curve, random)


def _paint_scalp_and_skull(
    canvas: Canvas, vault: Points, temporalis: float, random: np.random.Generator
) -> None:
    def uneven(mm: float) -> Points:
        return np.asarray(mm * mottle(random, 5, (1, len(vault)))[0], float)

    # The bone thins, and loses its marrow, under the temporalis muscle.
    temple = np.exp(-(((vault[:, 1] + 20) / 36) ** 2)) * np.minimum(np.abs(vault[:, 0]) / 45, 1)
    bone = 6.6 - temple * min(temporalis, 3.4) + uneven(0.25)
    muscle = bone + 0.9 + temple * temporalis
    fat = muscle + 3.0 + uneven(0.25)
    canvas.fill("skin", *cover(offset(vault, fat + 1.6)))
    canvas.fill("fat", *cover(offset(vault, fat)))
    canvas.paint(Shape(tissue="skin", patchy=(1.8, 0.9), opacity=0.6), offset(vault, fat), random)
    canvas.fill("muscle", *cover(offset(vault, muscle)))
    canvas.fill("bone", *cover(offset(vault, bone)))
    canvas.paint(Shape(tissue="marrow", patchy=(3, -1.4), opacity=0.9), offset(vault, bone - 1.6), random)
    canvas.fill("bone", *cover(offset(vault, 2.1 + uneven(0.2))))


def _cover_shapes(shapes: tuple[Shape, ...]) -> Plane:
    return cover_plane(
        [(curve, shape.width if shape.line else None) for shape in shapes for curve in both_sides(shape)]
    )


def _grow_sulci(level: Level, surfaces: list[Points], brain: Plane, random: np.random.Generator) -> Plane:
    deep = _cover_shapes(tuple(shape for shape in level.structures if not shape.line and not shape.within))
    folds = Folds(random, room=distance_to((brain < 0.5) | (deep > 0.5), 6))
    for fissure in level.fissures:
        for curve in both_sides(fissure) if fissure.sprout else ():
            for side in (-1, 1):
                folds.sprout(curve, fissure.sprout, side=side)
    for surface in surfaces:
        folds.sprout(surface, level.sulcal_depth)
    return cover_plane(list(folds.sulci))


def _paint_cerebrum(
    canvas: Canvas, level: Level, surfaces: list[Points], random: np.random.Generator
) -> None:
    brain = cover_plane([(surface, None) for surface in surfaces]) * (1 - _cover_shapes(level.fissures))
    sulci = _grow_sulci(level, surfaces, brain, random)

    # Shrinking the brain and growing it back rounds the crown of each gyrus.
    depth = distance_to((brain < 0.5) | (sulci > 0.3), 8)
    crowns = ramp(blur(distance_to(depth > 2.5, 5), 0.5), 3.3, 2.4)
    near_surface = ramp(distance_to(brain < 0.5, 7), 6.5, 2.5)
    # A sulcus that crosses the slice at a slant looks faint, and its cortex thick and blurred.
    slant = mottle(random, 7)
    opening = ramp(mottle(random, 6), -1.8, 1.0)
    pia = brain * (1 - blur(sulci, 0.3) * opening) * (1 - (1 - crowns) * near_surface)
    thickness = _CORTEX_MM + 0.55 * np.clip(slant, -1, 2.5)
    below_cortex = (blur(depth, 0.9) - thickness) / (1.1 + 0.45 * np.clip(slant, -1, 2))
    white = ramp(below_cortex.astype(np.float32), -1, 1)
    canvas.fill("grey", WHOLE, pia)
    canvas.fill("white", WHOLE, white * pia)
    vessels = ramp(mottle(random, 1.3), 1.0, 1.9) * (1 - pia) * canvas["cavity"]
    canvas.fill("small_vessel", WHOLE, vessels)


def patient_slice(*, patient: str, disease_name: str, level_name: str, signals: tuple[str, ...]) -> Canvas:
    disease = atlas.diseases()[disease_name].get(level_name, Disease())
    traits = {shape.within for shape in (*disease.changes, *disease.masses) if shape.within}
    lifted = any(push.from_skull for push in disease.pushes)
    if lifted:
        traits.add("cavity")
    canvas = normal_slice(level_name).keeping((*signals, *sorted(traits)))
    random = generator("patient", patient, level_name)
    free = _freedom(level_name)
    cavity = normal_slice(level_name)["cavity"]
    # Mirroring and bending the shared anatomy keeps patients from looking alike.
    if generator("mirrored", patient).random() < 0.5:
        canvas.planes = np.ascontiguousarray(canvas.planes[:, :, ::-1])
    shift_x = 0.45 * mottle(random, 34) + 0.55 * mottle(random, 13) * free * ramp(np.abs(X), 0, 25)
    shift_y = 0.6 * mottle(random, 34) + 0.75 * mottle(random, 13) * free

    for shape in disease.changes:
        canvas.paint(shape, trace(shape), random)
    for push in disease.pushes:
        along_x, along_y = _shift(push)
        mobile = cavity if push.from_skull else free
        shift_x += along_x * mobile
        shift_y += along_y * mobile
    moved = Canvas(canvas.names, displace(canvas.planes, shift_x, shift_y))
    if lifted:
        # The skull stays where it was, so fluid fills the space that the brain has left.
        gap = ramp(moved["cavity"], 1, 0.9) * ramp(cavity, 0.5, 1) * ramp(np.hypot(shift_x, shift_y), 1, 2)
        moved.fill("csf", WHOLE, gap)
    for shape in disease.masses:
        moved.paint(shape, trace(shape), random)
    return moved


@cache
def _freedom(level_name: str) -> Plane:
    """How freely tissue moves: not at all at the skull."""
    return ramp(distance_to(normal_slice(level_name)["cavity"] < 0.3, 18), 0, 18)


def _shift(push: Push) -> tuple[Plane, Plane]:
    across, along = (X - push.at[0]) / push.reach[0], (Y - push.at[1]) / push.reach[1]
    fading = push.mm * np.exp(-(across**2 + along**2) / 2)
    if push.towards:
        return fading * push.towards[0], fading * push.towards[1]
    # The root of e makes the greatest shift, one reach from the centre, equal to ``mm``.
    return fading * across * np.e**0.5, fading * along * np.e**0.5
