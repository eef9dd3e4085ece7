"""A picture as its slide shows it. A crop or a box often hides a name, which the file still holds."""

import io
import math
import warnings
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from cases.formats import picture_tones as tones
from cases.formats.pictures import (
    MAX_PIXELS,
    PictureFile,
    clean_picture,
    has_several_frames,
    is_picture,
    open_picture,
)
from cases.teaching.shapes import Bounds, Matrix, Shape, find, share, value

_OUTLINES = ("rect", "roundRect", "ellipse")


class LeftOutError(Exception):
    """Its text says what kind of picture it is, and what to do."""


def as_on_slide(data: bytes, shape: Shape, covers: Sequence[Shape], slide: Bounds) -> PictureFile:
    """Cropped and turned, and black wherever one of ``covers`` lies. Arrows and labels are not drawn."""
    if not is_picture(data[:16]):
        raise LeftOutError("that is a drawing, such as EMF. Paste it as a picture")
    if shape.outline not in _OUTLINES or find(shape.picture_fill, "tile"):
        raise LeftOutError("that is cut to an unusual shape. Crop it to a rectangle")
    image = _decoded(data)
    # PowerPoint takes no notice of a camera's orientation, and turns the shape instead.
    to_square = _to_square(shape, *image.size)
    to_pixels = np.linalg.inv(shape.matrix @ to_square)
    shown = Image.new("1", image.size)
    draw = ImageDraw.Draw(shown)
    (left, right), (top, bottom), _ = np.linalg.inv(to_square) @ np.array([[0, 1], [0, 1], [1, 1]])
    # Inwards, so that no row of what is cropped away is kept.
    box = [
        math.ceil(left - 0.01),
        math.ceil(top - 0.01),
        math.floor(right + 0.01) - 1,
        math.floor(bottom + 0.01) - 1,
    ]
    if box[0] > box[2] or box[1] > box[3]:
        raise LeftOutError("that is wholly hidden")
    if shape.outline == "ellipse":
        draw.ellipse(box, fill=1)
    else:
        rounding = (
            int(value(shape.element, "spPr/prstGeom/avLst/gd", "fmla", "val 16667").split()[-1]) / 100_000
        )
        radius = rounding * min(right - left, bottom - top) if shape.outline == "roundRect" else 0
        draw.rounded_rectangle((box[0], box[1], box[2], box[3]), radius, fill=1)
    for corners in _beyond(slide, shape.bounds):
        draw.polygon(_points(to_pixels @ corners), fill=0)
    if not (frame := shown.getbbox()):
        raise LeftOutError("that is wholly hidden")
    pixels_in_a_unit = math.hypot(*to_pixels[:2, 0])
    for cover in covers:
        points = _points(to_pixels @ cover.corners)
        draw.polygon(points, fill=0)
        draw.line(
            [*points, *points[:2]],
            fill=0,
            width=math.ceil(cover.line_width * pixels_in_a_unit) + 2,
            joint="curve",
        )
    if not shown.getbbox():
        raise LeftOutError("that is wholly hidden")
    image = Image.composite(image, Image.new(image.mode, image.size), shown).crop(frame)
    saved = io.BytesIO()
    turned = _turned(image, shape.matrix)
    turned.info.clear()
    turned.save(saved, "PNG", compress_level=1)
    return clean_picture(saved.getvalue(), "A picture")


def _decoded(data: bytes) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"), open_picture(data) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if tones.is_deep(image) and not has_several_frames(image):
                return _decoded(clean_picture(data, "A picture").data)
            return tones.opaque(image).convert("L" if image.mode in ("1", "L", "LA") else "RGB")
    except Image.DecompressionBombError:
        raise LeftOutError(f"of more than {MAX_PIXELS:,} pixels. Compress it") from None
    # Pillow's decoders have no common error.
    except Exception:
        raise LeftOutError("that is damaged. Insert it again") from None


def _to_square(shape: Shape, width: int, height: int) -> Matrix:
    """From pixels to the shape. ``srcRect`` is the part of the picture that fills ``fillRect``."""

    def inset(path: str) -> Matrix:
        left, top, right, bottom = (share(value(shape.picture_fill, path, side, "0")) for side in "ltrb")
        if left + right >= 1 or top + bottom >= 1:
            raise LeftOutError("that is wholly hidden")
        return np.array([[1 - left - right, 0, left], [0, 1 - top - bottom, top], [0, 0, 1]])

    return inset("stretch/fillRect") @ np.linalg.inv(inset("srcRect")) @ np.diag([1 / width, 1 / height, 1])


def _beyond(slide: Bounds, shape: Bounds) -> list[Matrix]:
    """The parts of a shape that hang over each edge of the slide."""
    left, top, right, bottom = shape
    parts = [
        (left, top, 0, bottom),
        (left, top, right, 0),
        (slide[2], top, right, bottom),
        (left, slide[3], right, bottom),
    ]
    return [
        np.array([[a, c, c, a], [b, b, d, d], [1, 1, 1, 1]])
        for a, b, c, d in parts
        if c - a > 1 and d - b > 1
    ]


def _points(corners: Matrix) -> list[tuple[float, float]]:
    return [(float(x), float(y)) for x, y, _ in corners.T]


def _turned(image: Image.Image, matrix: Matrix) -> Image.Image:
    across = matrix[:2, 0]
    if np.linalg.det(matrix) < 0:
        image, across = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), -across
    angle = round(math.degrees(math.atan2(across[1], across[0])), 1)
    return image.rotate(-angle, Image.Resampling.BICUBIC, expand=True) if angle else image
