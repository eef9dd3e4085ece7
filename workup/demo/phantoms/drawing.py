"""The pixel grid, smooth curves, and a slice in progress on which tissues are painted."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from workup.demo.phantoms.atlas import Curve, Shape, tissues

Plane = NDArray[np.float32]
Points = NDArray[np.float64]

SIZE = 448
PIXELS_PER_MM = 2.0
_AXIS = ((np.arange(SIZE) + 0.5 - SIZE / 2) / PIXELS_PER_MM).astype(np.float32)
X: Plane = _AXIS[None, :]
Y: Plane = _AXIS[:, None]

MIRROR = np.array([-1.0, 1.0])
_STEPS = np.linspace(0, 1, 8, endpoint=False)
_CATMULL_ROM = (
    np.vander(_STEPS, 4) @ np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]]) / 2
)

Box = tuple[slice, slice]
WHOLE: Box = (slice(0, SIZE), slice(0, SIZE))
_OVERSAMPLING = 3
_FOLIUM_MM = 4.2


# The pixel grid, and the few filters that work on it.
#
# Positions are millimetres from the centre of the picture. x grows towards the patient's left, which is
# the picture's right, and y towards the back of the head.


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


def spline(controls: Curve | Points, *, closed: bool) -> Points:
    points = np.asarray(controls, float)
    last = len(points) - 1
    padded = points[[last, *range(last + 1), 0, 1] if closed else [0, *range(last + 1), last]]
    curve = np.concatenate([_CATMULL_ROM @ padded[start : start + 4] for start in range(len(padded) - 3)])
    return curve if closed else np.vstack([curve, points[-1]])


def symmetric(half: Curve) -> Points:
    points = np.asarray(half, float)
    return spline(np.vstack([points, points[-2:0:-1] * MIRROR]), closed=True)


def normals(curve: Points) -> Points:
    """Unit normals, which point outwards when the curve is closed."""
    along = np.gradient(curve, axis=0)
    across = along[:, ::-1] * [1, -1] / np.maximum(np.hypot(*along.T), 1e-9)[:, None]
    winding = np.sum((curve - curve.mean(axis=0)) * across)
    return np.asarray(across if winding >= 0 else -across)


def offset(curve: Points, mm: float | Points) -> Points:
    return np.asarray(curve + normals(curve) * np.reshape(mm, (-1, 1)))


def trace(shape: Shape) -> Points:
    """The shape's centre line if it is a line, and otherwise its edge."""
    if shape.line:
        return spline(shape.line, closed=False)
    if shape.ellipse:
        x, y, wide, tall, degrees = shape.ellipse
        turn = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        ring = (wide * np.cos(turn) + 1j * tall * np.sin(turn)) * np.exp(1j * np.radians(degrees))
        edge = np.column_stack([x + ring.real, y + ring.imag])
    else:
        edge = symmetric(shape.half) if shape.half else spline(shape.outline, closed=True)
    if not shape.rough:
        return offset(edge, shape.grow)
    random = generator(repr((shape.ellipse, shape.outline, shape.half)))
    turn = np.linspace(0, 2 * np.pi, len(edge), endpoint=False)
    wander = sum(np.sin(lobes * turn + random.uniform(0, 7)) / lobes**0.8 for lobes in range(2, 10))
    return offset(edge, shape.grow + shape.rough * np.asarray(wander))


def cover(curve: Points, *, width: float | None = None, soft: float = 0) -> tuple[Box, Plane]:
    """How much of each pixel a closed curve, or a line of that width, covers, in a box around it."""
    pixels = to_pixels(curve)
    margin = ((width or 0) / 2 + 2.5 * soft) * PIXELS_PER_MM + 2
    left, top = (int(edge) for edge in np.clip(pixels.min(axis=0) - margin, 0, SIZE - 1))
    right, bottom = (int(edge) for edge in np.clip(pixels.max(axis=0) + margin, 1, SIZE))
    picture = Image.new("L", ((right - left) * _OVERSAMPLING, (bottom - top) * _OVERSAMPLING))
    path = ((pixels - [left, top]) * _OVERSAMPLING).ravel().tolist()
    pen = ImageDraw.Draw(picture)
    if width is None:
        pen.polygon(path, fill=255)
    else:
        thickness = width * PIXELS_PER_MM * _OVERSAMPLING
        pen.line(path, fill=255, width=round(thickness))
        for centre in zip(path[::2], path[1::2], strict=True):
            pen.circle(centre, thickness / 2 - 0.5, fill=255)
    share = np.asarray(picture.reduce(_OVERSAMPLING), np.float32) / np.float32(255)
    return (slice(top, bottom), slice(left, right)), blur(share, soft)


def cover_plane(curves: list[tuple[Points, float | None]]) -> Plane:
    plane = np.zeros((SIZE, SIZE), np.float32)
    for curve, width in curves:
        box, share = cover(curve, width=width)
        np.maximum(plane[box], share, out=plane[box])
    return plane


def both_sides(shape: Shape) -> list[Points]:
    """The shape and its mirror image, unless it lies on the midline."""
    curve = trace(shape)
    return [curve] if abs(curve[:, 0].mean()) < 0.3 else [curve, curve * MIRROR]


@dataclass
class Canvas:
    names: tuple[str, ...]
    planes: Plane

    @classmethod
    def of_air(cls) -> "Canvas":
        names = (*tissues().signals, *tissues().traits)
        canvas = cls(names, np.empty((len(names), SIZE, SIZE), np.float32))
        canvas.planes[:] = np.reshape(canvas._values("air"), (-1, 1, 1))
        return canvas

    def __getitem__(self, name: str) -> Plane:
        return np.asarray(self.planes[self.names.index(name)])

    def keeping(self, names: tuple[str, ...]) -> "Canvas":
        """A copy with just these planes, since every plane costs time to paint and to move."""
        return Canvas(names, self.planes[[self.names.index(name) for name in names]])

    def fill(self, tissue: str, box: Box, share: Plane) -> None:
        for plane, value in zip(self.planes, self._values(tissue), strict=True):
            part = plane[box]
            part += (value - part) * share

    def paint(self, shape: Shape, curve: Points, random: np.random.Generator) -> None:
        box, share = cover(curve, width=shape.width if shape.line else None, soft=shape.soft)
        share = share * np.float32(shape.opacity)
        if shape.patchy:
            size, level = shape.patchy
            noise = 0.85 * mottle(random, size, share.shape) + 0.5 * mottle(random, size / 2.3, share.shape)
            share *= ramp(noise, level - 0.7, level + 0.7)
        if shape.folia:
            radius = np.hypot(np.abs(X[:, box[1]]) - shape.folia[0], Y[box[0]] - shape.folia[1])
            phase = (radius + 1.1 * mottle(random, 9, share.shape)) * (2 * np.pi / _FOLIUM_MM)
            share *= ramp(np.sin(phase), 0.2, 1.1) * ramp(mottle(random, 6, share.shape), -1.5, 1.5)
        if shape.within:
            share *= self[shape.within][box]
        self.fill(shape.tissue, box, share)

    def _values(self, tissue: str) -> list[float]:
        table = tissues()
        values = dict(zip(table.signals, table.values[tissue], strict=True))
        values |= {trait: float(tissue in members) for trait, members in table.traits.items()}
        return [values[name] for name in self.names]
