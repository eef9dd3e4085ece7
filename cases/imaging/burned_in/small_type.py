"""A second look at small type, which the detector loses in a whole frame and finds in a strip."""

from collections.abc import Sequence

import cv2
import numpy as np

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
from cases.imaging.burned_in.strokes import CELL, RISE, STRETCH, likely_cells, raise_contrast, stroke_starts

# A line up to this high is small type, which the detector may find only in part.
_SMALL_LINE = 40
# Beside a line, a stroke rises by this share of that line's own contrast.
_LIKE_CONTRAST = 0.35
# How far along its row the rest of a line is looked for, in heights of the line.
_ROW_REACH = 30
# A row of type has this many strokes in a stretch, over this many pixels of its height.
_ROW_STROKES, _ROW_CORE = 4, 3
_ROW_HEIGHTS, _ROW_SHAPE, _ROW_MARGIN = range(3, 25), 8, 16
# The detector finds a row lower than this only when it is enlarged.
_TINY_ROW, _ENLARGED = 9, 3


def with_whole_blocks(values: np.ndarray, lines: list[Line], known: Sequence[Box]) -> list[Line]:
    """In a whole frame the detector can lose most of a block of small type, which it finds in a strip."""
    whole = Box(0, 0, values.shape[1], values.shape[0])
    # The highest is taken first, since its strip often holds the others.
    waiting, seen = sorted(lines, key=lambda line: line.box.height), list[Box]()
    while waiting:
        line = waiting.pop()
        if len(line.text) < 3 or line.box.height > min(_SMALL_LINE, line.box.width):
            continue
        part = _around_row(line.box, line.box.height).within(whole)
        found = [*known, *(each.box for each in lines)]
        if any(part.share_in(each) > 0.9 for each in seen) or not _goes_on(values, line.box, part, found):
            continue
        seen.append(part)
        for outline in join_outlines(engine.detect(raise_contrast(values[part.slices]))):
            corners = lengthen(outline + part[:2])
            box = box_around(corners, values.shape)
            # The strip cuts through a label on its side, and half a word looks like a surname.
            if box.height > box.width:
                continue
            if any(_holds(each, box) for each in (*known, *(each.box for each in lines))):
                continue
            for new in read_outline(values, corners):
                # Anatomy that lies beside a label is seldom read with certainty.
                if new.confidence >= SURE and len(new.text) >= 3:
                    lines = [*(each for each in lines if not _is_piece_of(each, new)), new]
                    waiting.append(new)
    return lines


def _goes_on(values: np.ndarray, line: Box, part: Box, found: Sequence[Box]) -> bool:
    """Whether strokes like the line's adjoin it, in this part of the frame and outside the found boxes."""
    low, high = np.percentile(values[line.slices], (1, 99))
    gain = RISE / (_LIKE_CONTRAST * (high - low) or 1)
    picture = np.clip((values[part.slices] - low) * gain + RISE, 0, 255).astype(np.uint8)
    for box in found:
        # A box's margin can hold part of the next line.
        margin = box.height // 5
        x, y, width, height = Box(box.x, box.y + margin, box.width, box.height - 2 * margin).within(part)
        picture[Box(x - part.x, y - part.y, width, height).slices] = RISE
    left = line.x - part.x
    return bool(likely_cells(picture)[:, left // CELL : (left + line.width) // CELL + 1].any())


def _holds(box: Box, other: Box) -> bool:
    """Whether it is on the same line as the other, and reaches its ends to within a letter."""
    slack = other.height / 2
    return box.is_level_with(other) and box.x - slack <= other.x and other.right <= box.right + slack


def _is_piece_of(piece: Line, line: Line) -> bool:
    """Writing that could not be read stays, since the longer reading may have passed over it."""
    return bool(piece.text) and not piece.has_unread_part and _holds(line.box, piece.box)


def in_long_rows(values: np.ndarray, raised: np.ndarray, found: Sequence[Box]) -> list[Line]:
    """The detector can miss a whole line of small type, above all along an edge."""
    whole = Box(0, 0, values.shape[1], values.shape[0])
    counts = cv2.boxFilter(stroke_starts(raised), -1, (STRETCH, _ROW_CORE), normalize=False)
    is_dense = (counts >= _ROW_STROKES * _ROW_CORE).view(np.uint8)
    lines: list[Line] = []
    for row in map(Box._make, cv2.connectedComponentsWithStats(is_dense)[2][1:, :4].tolist()):
        if row.height not in _ROW_HEIGHTS or row.width < max(2 * STRETCH, _ROW_SHAPE * row.height):
            continue
        taken = [*found, *(line.box for line in lines)]
        if sum(map(row.share_in, taken)) > 0.6:
            continue
        part = _around_row(row, _ROW_MARGIN).within(whole)
        scale = _ENLARGED if row.height < _TINY_ROW else 1
        strip = cv2.resize(raised[part.slices], None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        for outline in join_outlines(engine.detect(strip)):
            corners = lengthen(outline / scale + part[:2])
            box = box_around(corners, values.shape)
            if box.y <= row.y + row.height / 2 <= box.bottom and not is_covered(box, taken):
                lines += (
                    line if scale == 1 else _unless_doubtful(line) for line in read_outline(values, corners)
                )
    return lines


def _unless_doubtful(tiny: Line) -> Line:
    """Type too small to read comes out as numbers and names that are not there. It is left to a curator."""
    return tiny if tiny.confidence >= SURE else Line(text="", box=tiny.box, confidence=0, is_writing=False)


def _around_row(row: Box, margin: int) -> Box:
    reach = _ROW_REACH * margin
    return Box(row.x - reach, row.y - margin, row.width + 2 * reach, row.height + 2 * margin)
