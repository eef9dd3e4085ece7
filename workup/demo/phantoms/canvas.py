"""A slice in progress: one plane for each signal and trait, on which tissues are painted."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from workup.demo.phantoms.atlas import Shape, tissues
from workup.demo.phantoms.curves import MIRROR, trace
from workup.demo.phantoms.grid import PIXELS_PER_MM, SIZE, Plane, Points, X, Y, blur, mottle, ramp, to_pixels

Box = tuple[slice, slice]
WHOLE: Box = (slice(0, SIZE), slice(0, SIZE))
_OVERSAMPLING = 3
_FOLIUM_MM = 4.2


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
