"""Painting boxes black, in a picture or in every frame of a stack."""

import hashlib
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from cases.formats.pictures import PictureFile, picture_of_png
from cases.imaging.frame_values import pack, unpack
from cases.imaging.manifest import Manifest
from cases.imaging.slices import FoundStack
from scoring.digests import digest
from scoring.errors import InputError

# Left, top, width and height, in pixels.
Box = tuple[float, float, float, float]
# Width and height.
Size = tuple[int, int]
_LEAST_CORRELATION = 0.7


def size_of(file: PictureFile) -> Size:
    with Image.open(io.BytesIO(file.data)) as picture:
        return picture.size


def is_black(file: PictureFile) -> bool:
    with Image.open(io.BytesIO(file.data)) as picture:
        return picture.convert("RGB").getbbox() is None


def scaled(box: Box, size: Size, to: Size) -> Box:
    (x, y, width, height), across, down = box, to[0] / size[0], to[1] / size[1]
    return x * across, y * down, width * across, height * down


def covered(boxes: Sequence[Box], size: Size) -> np.ndarray:
    """True at every pixel that a box touches."""
    mask = np.zeros(size[::-1], bool)
    for box in boxes:
        mask[_edges(box, size)] = True
    return mask


def painted_picture(file: PictureFile, boxes: Sequence[Box]) -> PictureFile:
    with Image.open(io.BytesIO(file.data)) as picture:
        values = np.array(picture if picture.mode == "L" else picture.convert("RGB"))
        values[covered(boxes, picture.size)] = 0
    buffer = io.BytesIO()
    Image.fromarray(values).save(buffer, "PNG")
    return picture_of_png(buffer.getvalue())


def painted_stack(found: FoundStack, boxes: Sequence[Box]) -> FoundStack:
    manifest = found.manifest
    mask = covered(boxes, size := (manifest.columns, manifest.rows))

    def packed(frame: int) -> bytes:
        values = unpack(found.packed(frame), manifest).copy()
        values[mask] = _black(values, manifest, frame)
        return pack(values)

    edges = ([[edge.start, edge.stop] for edge in _edges(box, size)] for box in boxes)
    return replace(found, pixels=digest(found.pixels, *edges), packed=packed)


def frame_hashes(found: FoundStack, boxes: Sequence[Box] = ()) -> Iterator[str]:
    """Of the frames that show something in one of the boxes, or anywhere. Many series have a blank frame."""
    manifest = found.manifest
    parts = [_edges(box, (manifest.columns, manifest.rows)) for box in boxes] or [np.s_[:, :]]
    for frame in range(len(manifest.frames)):
        values = unpack(found.packed(frame), manifest)
        if any((values[part] != values[part][0, 0]).any() for part in parts):
            yield hashlib.sha256(repr(values.shape).encode() + values.tobytes()).hexdigest()[:16]


def lines_up(original: PictureFile, drawn: PictureFile, boxes: Sequence[Box]) -> bool:
    """Whether what each box holds in the original is at the same place in the other, whatever its size."""
    size, other = size_of(original), size_of(drawn)
    common = min(size[0], other[0]), min(size[1], other[1])
    first, second = (
        np.asarray(Image.open(io.BytesIO(each.data)).convert("L").resize(common), float)
        for each in (original, drawn)
    )
    parts = [_edges(scaled(box, size, common), common) for box in boxes]
    pairs = [(first[part].ravel(), second[part].ravel()) for part in parts if np.ptp(first[part])]
    return bool(pairs) and all(np.ptp(b) and np.corrcoef(a, b)[0, 1] >= _LEAST_CORRELATION for a, b in pairs)


def _black(values: np.ndarray, manifest: Manifest, frame: int) -> float:
    if manifest.values == "rgb":
        return 0
    highest_is_black = manifest.inverted != (manifest.frames[frame].slope < 0)
    return float(values.max() if highest_is_black else min(values.min(), 0))


def _edges(box: Box, size: Size) -> tuple[slice, slice]:
    x, y, width, height = box
    if all(map(math.isfinite, (*box, x + width, y + height))):
        down = slice(max(0, math.floor(y)), min(size[1], math.ceil(y + height)))
        across = slice(max(0, math.floor(x)), min(size[0], math.ceil(x + width)))
        if down.start < down.stop and across.start < across.stop:
            return down, across
    raise InputError("The box covers nothing. Drag it over the text in the image.")
