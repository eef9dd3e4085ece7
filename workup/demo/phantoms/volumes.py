"""A whole axial series of one synthetic patient, filled in between the few levels that the atlas has."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image

from workup.demo.phantoms import atlas
from workup.demo.phantoms.drawing import PIXELS_PER_MM, SIZE
from workup.demo.phantoms.pictures import View, in_picture, unmarked_pictures, with_markers

# Millimetres towards the head.
HEIGHTS = {"pons": -32, "midbrain": -16, "ganglia": 0, "ventricles": 16, "centrum": 28}
SLICES = range(-32, 69, 4)
_VERTEX = 70
# How far around a mass the tissue is drawn in, in multiples of its radius.
_REACH = 1.8


def draw_series(patient: str, disease: str, sequences: Sequence[str]) -> dict[str, list[Image.Image]]:
    """By sequence. The slice at one of `HEIGHTS` is the very picture that `draw_patient` gives."""
    views = [View(disease=disease, level=level, sequence=each) for level in HEIGHTS for each in sequences]
    drawn = unmarked_pictures(patient, views)
    return {
        sequence: _filled_in(patient, disease, {v.level: drawn[v] for v in views if v.sequence == sequence})
        for sequence in sequences
    }


def _filled_in(patient: str, disease: str, levels: dict[str, Image.Image]) -> list[Image.Image]:
    def carried(level: str, height: int, towards: str | None) -> Image.Image:
        """A mass that the next level lacks rounds off."""
        mass = _mass(disease, level)
        if not mass or (towards and _mass(disease, towards)):
            return levels[level]
        x, y, radius = mass
        left = np.sqrt(max(0, radius**2 - (height - HEIGHTS[level]) ** 2))
        centre = in_picture(np.array([[x, y]]), patient, disease)[0].round()
        return _pinched(levels[level], centre, radius * PIXELS_PER_MM, left * PIXELS_PER_MM)

    slices = []
    for lower, upper in pairwise(HEIGHTS):
        for height in range(HEIGHTS[lower], HEIGHTS[upper], SLICES.step):
            share = (height - HEIGHTS[lower]) / (HEIGHTS[upper] - HEIGHTS[lower])
            below, above = carried(lower, height, upper), carried(upper, height, lower)
            slices.append(Image.blend(below, above, share * share * (3 - 2 * share)))
    for height in range(top := HEIGHTS["centrum"], SLICES.stop, SLICES.step):
        side = 2 * round(SIZE / 2 * np.sqrt(1 - ((height - top) / (_VERTEX - top)) ** 2))
        slices.append(dome := Image.new("L", (SIZE, SIZE)))
        dome.paste(carried("centrum", height, None).resize((side, side)), ((SIZE - side) // 2,) * 2)
    return [with_markers(each) for each in slices]


def _mass(disease: str, level: str) -> tuple[float, float, float] | None:
    """Its centre and radius."""
    masses = atlas.diseases()[disease].get(level, atlas.Disease()).masses
    ellipse = masses[0].ellipse if masses else None
    return (ellipse[0], ellipse[1], max(ellipse[2:4]) + 1) if ellipse else None


def _pinched(picture: Image.Image, centre: Sequence[float], radius: float, left: float) -> Image.Image:
    """With what lay within ``radius`` shrunk to ``left``, and the tissue around it following."""
    if left >= radius:
        return picture
    reach = int(_REACH * radius)
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1] + 0.01
    distance = np.hypot(across, down)
    came_from = np.interp(distance, [0, left, reach, 2 * reach], [0, radius, reach, 2 * reach]) / distance
    values, (x, y) = np.array(picture), map(int, centre)
    rows, columns = (
        (start + offset * came_from).round().astype(int) for start, offset in ((y, down), (x, across))
    )
    values[y - reach : y + reach + 1, x - reach : x + reach + 1] = values[rows, columns]
    return Image.fromarray(values)
