"""Finding and reading the lines of text in one frame.

The detector's time grows with the area that it is given. So it gets a large frame at a reduced size, and at
the finer scales only the patches where small text could be.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from rapidocr.utils.process_img import get_rotate_crop_image

from cases.imaging.burned_in import engine
from cases.imaging.burned_in.lines import Box, Line
from cases.imaging.burned_in.outlines import (
    SURE,
    box_around,
    is_covered,
    join_outlines,
    lengthen,
    read_outline,
)
from cases.imaging.burned_in.small_type import in_long_rows, with_whole_blocks
from cases.imaging.burned_in.strokes import likely_patches, plain_values, raise_contrast
from cases.imaging.burned_in.writing import Ink, outlines_of_words

_OVERVIEW_PIXELS = 800 * 800
_SCALE_STEP = 2.5
# The detector needs about 300 bytes for each pixel, so a large patch is cut into bands that overlap.
_BAND_PIXELS, _BAND_OVERLAP = 1024 * 1024, 48


def read_frame(values: np.ndarray, known: Sequence[Box] = ()) -> list[Line]:
    """Its lines, other than those in the ``known`` boxes."""
    values = plain_values(values)
    if values.min() == values.max():
        return []
    lines: list[Line] = []
    raised = raise_contrast(values)
    for outlines in _outlines_by_scale(values, raised):
        read = [*known, *(line.box for line in lines if line.confidence >= SURE)]
        found = [
            line
            for corners in map(lengthen, join_outlines(outlines))
            if not is_covered(box_around(corners, values.shape), read)
            for line in read_outline(values, corners)
        ]
        lines = _better_of(lines, found)
    lines += _passed_over(values, [*known, *(line.box for line in lines)])
    lines = with_whole_blocks(values, lines, known)
    lines += in_long_rows(values, raised, [*known, *(line.box for line in lines)])
    return sorted(lines, key=lambda line: (line.box.y, line.box.x))


def _passed_over(values: np.ndarray, found: Sequence[Box]) -> Iterator[Line]:
    """The detector often passes over a script that it was not trained on, such as small Arabic."""
    for corners in outlines_of_words(values):
        box = box_around(corners, values.shape)
        if sum(box.share_in(each) for each in found) > 0.6:
            continue
        ink = Ink(get_rotate_crop_image(values, corners))
        if ink.stands_alone() and ink.is_writing():
            yield from read_outline(values, corners)


def _outlines_by_scale(values: np.ndarray, raised: np.ndarray) -> Iterator[list[np.ndarray]]:
    """The corners of what may be lines, in the frame's pixels, from the finest scale to the coarsest."""
    rows, columns = values.shape[:2]
    overview = min(1, (_OVERVIEW_PIXELS / (rows * columns)) ** 0.5)
    scale = 1.0
    while True:
        size = max(round(columns * scale), 4), max(round(rows * scale), 4)
        picture = (
            raised if scale == 1 else raise_contrast(cv2.resize(values, size, interpolation=cv2.INTER_AREA))
        )
        parts = [Box(0, 0, *size)] if scale == overview else likely_patches(picture)
        yield [
            np.asarray((corners + band[:2]) * (columns / size[0], rows / size[1]), np.float32)
            for part in parts
            for band in _bands(part)
            for corners in engine.detect(picture[band.slices])
        ]
        if scale == overview:
            return
        scale = max(scale / _SCALE_STEP, overview)


def _bands(part: Box) -> Iterator[Box]:
    step = max(_BAND_PIXELS // part.width, 2 * _BAND_OVERLAP)
    for top in range(part.y, max(part.bottom - _BAND_OVERLAP, part.y + 1), step):
        yield Box(part.x, top, part.width, step + _BAND_OVERLAP).within(part)


def _better_of(earlier: list[Line], later: list[Line]) -> list[Line]:
    """Where two scales read the same place, the reading with more sure letters stands."""
    kept, added = list(earlier), []
    for line in later:
        rivals = [
            each for each in kept if max(each.box.share_in(line.box), line.box.share_in(each.box)) > 0.6
        ]
        if not rivals or _weight(line) > sum(map(_weight, rivals)):
            kept = [each for each in kept if each not in rivals]
            added.append(line)
    return kept + added


def _weight(line: Line) -> float:
    return len(line.text) * line.confidence**4
