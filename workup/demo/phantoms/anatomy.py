"""A normal axial slice: scalp and skull, the folded cerebrum, then the structures within it."""

from functools import cache

import numpy as np

from workup.demo.phantoms import atlas
from workup.demo.phantoms.atlas import Level, Shape
from workup.demo.phantoms.canvas import WHOLE, Canvas, both_sides, cover, cover_plane
from workup.demo.phantoms.curves import MIRROR, offset, spline, symmetric
from workup.demo.phantoms.grid import Plane, Points, blur, distance_to, generator, mottle, ramp
from workup.demo.phantoms.sulci import Folds

_CORTEX_MM = 2.7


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
