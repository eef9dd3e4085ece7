"""Smooth curves through a few control points."""

import numpy as np

from workup.demo.phantoms.atlas import Curve, Shape
from workup.demo.phantoms.grid import Points, generator

MIRROR = np.array([-1.0, 1.0])
_STEPS = np.linspace(0, 1, 8, endpoint=False)
_CATMULL_ROM = (
    np.vander(_STEPS, 4) @ np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]]) / 2
)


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
