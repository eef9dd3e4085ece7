"""Display shutters (PS3.3 C.7.6.11 and C.7.6.15). Sites cover labels with them, so the pixels must go."""

import numpy as np
from PIL import Image, ImageDraw

from cases.imaging.dicom_tags import Tags

_EDGES = ("UpperHorizontal", "LowerHorizontal", "LeftVertical", "RightVertical")


class ShutterError(Exception):
    """The header names a shutter, and does not say where it lies."""


def hidden_by_shutter(
    tags: Tags, rows: int, columns: int, pixel_size: tuple[float, float]
) -> np.ndarray | None:
    """True for each pixel that any of the shapes hides. Rows and columns count from 1."""
    if not (shapes := set(tags.text("ShutterShape").split("\\")) - {"", "NONE"}):
        return None
    row, column = np.ogrid[1 : rows + 1, 1 : columns + 1]
    visible = np.ones((rows, columns), bool)
    for shape in shapes:
        if shape == "RECTANGULAR":
            top, bottom, left, right = _given(tags, 4, *(f"Shutter{edge}Edge" for edge in _EDGES))
            visible &= (top <= row) & (row <= bottom) & (left <= column) & (column <= right)
        elif shape == "CIRCULAR":
            y, x, radius = _given(tags, 3, "CenterOfCircularShutter", "RadiusOfCircularShutter")
            # The radius counts pixels along a row.
            visible &= ((row - y) * pixel_size[1] / pixel_size[0]) ** 2 + (column - x) ** 2 <= radius**2
        elif shape == "POLYGONAL":
            visible &= _polygon(tags.numbers("VerticesOfThePolygonalShutter"), rows, columns)
        elif shape == "BITMAP":
            visible &= ~_bitmap(tags, rows, columns)
        else:
            raise ShutterError
    if not visible.any():
        raise ShutterError
    return None if visible.all() else ~visible


def _given(tags: Tags, count: int, *names: str) -> list[float]:
    if len(numbers := [number for name in names for number in tags.numbers(name)]) != count:
        raise ShutterError
    return numbers


def _polygon(vertices: list[float], rows: int, columns: int) -> np.ndarray:
    if len(vertices) < 6 or len(vertices) % 2:
        raise ShutterError
    mask = Image.new("1", (columns, rows))
    corners = [(x - 1, y - 1) for y, x in zip(vertices[::2], vertices[1::2], strict=True)]
    ImageDraw.Draw(mask).polygon(corners, fill=1, outline=1)
    return np.asarray(mask)


def _bitmap(tags: Tags, rows: int, columns: int) -> np.ndarray:
    group = int(_given(tags, 1, "ShutterOverlayGroup")[0]) << 16
    size, data = (tags.number(group | 0x10), tags.number(group | 0x11)), tags.values(group | 0x3000)
    if size != (rows, columns) or not data or len(data[0]) * 8 < rows * columns:
        raise ShutterError
    packed, dataset = np.frombuffer(data[0], "u1"), tags.datasets[-1]
    if dataset.original_encoding[1] is False and dataset[group | 0x3000].VR == "OW":
        packed = packed.view("u2").byteswap().view("u1")
    return np.unpackbits(packed, count=rows * columns, bitorder="little").reshape(rows, columns).astype(bool)
