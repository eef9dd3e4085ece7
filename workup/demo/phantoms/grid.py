"""The pixel grid, and the few filters that work on it.

Positions are millimetres from the centre of the picture. x grows towards the patient's left, which is
the picture's right, and y towards the back of the head.
"""

import zlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Plane = NDArray[np.float32]
Points = NDArray[np.float64]

SIZE = 448
PIXELS_PER_MM = 2.0
_AXIS = ((np.arange(SIZE) + 0.5 - SIZE / 2) / PIXELS_PER_MM).astype(np.float32)
X: Plane = _AXIS[None, :]
Y: Plane = _AXIS[:, None]


def generator(*names: str) -> np.random.Generator:
    """A random stream that depends on its names alone, so one picture never changes another."""
    return np.random.default_rng(zlib.crc32("/".join(names).encode()))


def to_pixels(points: Points) -> Points:
    return points * PIXELS_PER_MM + SIZE / 2


def ramp(values: Plane, zero: float, one: float) -> Plane:
    """Rise smoothly from 0 to 1 between two values."""
    share = np.clip((values - zero) / (one - zero), 0, 1)
    return np.asarray(share * share * (3 - 2 * share), np.float32)


def blur(plane: Plane, mm: float) -> Plane:
    """A Gaussian blur. Pillow's own takes only 8-bit pictures, which cannot hold Hounsfield units."""
    sigma = mm * PIXELS_PER_MM
    if sigma < 0.3:
        return plane
    reach = int(2.5 * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2).astype(np.float32)
    weights /= weights.sum()
    height, width = plane.shape
    padded = np.pad(plane, reach, mode="edge")
    down = np.asarray(sum(weight * padded[start : start + height] for start, weight in enumerate(weights)))
    across = sum(weight * down[:, start : start + width] for start, weight in enumerate(weights))
    return np.asarray(across, np.float32)


def mottle(random: np.random.Generator, mm: float, shape: tuple[int, ...] = (SIZE, SIZE)) -> Plane:
    """Smooth noise of about unit spread, whose features are about ``mm`` across."""
    height, width = shape
    cell = mm * PIXELS_PER_MM
    coarse = random.standard_normal((int(height / cell) + 2, int(width / cell) + 2), np.float32)
    box = (0, 0, width / cell, height / cell)
    return np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC, box))


def distance_to(mask: NDArray[np.bool_], limit: float) -> Plane:
    """Millimetres to the nearest marked pixel, exact up to ``limit`` and capped there."""
    reach = int(limit * PIXELS_PER_MM)
    squared = np.where(mask, 0, reach * reach).astype(np.int16)
    for _ in range(2):
        nearest = squared.copy()
        for step in range(1, reach):
            shifted = squared + np.int16(step * step)
            np.minimum(nearest[step:], shifted[:-step], out=nearest[step:])
            np.minimum(nearest[:-step], shifted[step:], out=nearest[:-step])
        squared = np.ascontiguousarray(nearest.T)
    return np.asarray(np.sqrt(squared, dtype=np.float32) / PIXELS_PER_MM, np.float32)


def displace(planes: Plane, shift_x: Plane, shift_y: Plane) -> Plane:
    """Move a stack of planes by so many millimetres at each pixel, interpolating linearly."""
    column = np.clip((X - shift_x) * PIXELS_PER_MM + (SIZE - 1) / 2, 0, SIZE - 1.01)
    row = np.clip((Y - shift_y) * PIXELS_PER_MM + (SIZE - 1) / 2, 0, SIZE - 1.01)
    left, top = np.floor(column), np.floor(row)
    across, down = column - left, row - top
    corner = (top * SIZE + left).astype(np.intp)
    moved = np.empty_like(planes)
    for index, plane in enumerate(planes):
        flat = plane.ravel()
        upper, lower = flat.take(corner), flat[SIZE:].take(corner)
        upper += (flat[1:].take(corner) - upper) * across
        lower += (flat[SIZE + 1 :].take(corner) - lower) * across
        moved[index] = upper + (lower - upper) * down
    return moved
