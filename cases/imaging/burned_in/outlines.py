"""Tidying the detector's outlines, and reading the line in each."""

from collections.abc import Sequence

import cv2
import numpy as np
from rapidocr.utils.process_img import get_rotate_crop_image

from cases.imaging.burned_in import engine
from cases.imaging.burned_in.lines import LINE_SHAPE, Box, Line
from cases.imaging.burned_in.strokes import stretch_line
from cases.imaging.burned_in.writing import Ink

# At each end, as a share of the line's height.
_LENGTHENED_BY = 0.25
SURE = 0.9
_LEGIBLE = 0.6
# An outline higher than both, in pixels and as a share of the frame, is a row of things and no label.
_TALL_LINE, _TALL_SHARE = 64, 1 / 14


def join_outlines(outlines: list[np.ndarray]) -> list[np.ndarray]:
    """The detector can cut a line at a space or a dash, and half a date is not seen to be one."""
    for along in (0, 1):
        joined: list[np.ndarray] = []
        for corners in sorted(outlines, key=lambda each: each[:, along].min()):
            place = next((i for i, each in enumerate(joined) if _runs_on(each, corners, along)), None)
            if place is None:
                joined.append(corners)
            else:
                both = np.vstack((joined[place], corners))
                (left, top), (right, bottom) = both.min(axis=0), both.max(axis=0)
                joined[place] = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        outlines = joined
    return outlines


def _runs_on(first: np.ndarray, second: np.ndarray, along: int) -> bool:
    (start, end), (next_start, next_end) = ((each.min(axis=0), each.max(axis=0)) for each in (first, second))
    across = 1 - along
    thin, thick = sorted((end[across] - start[across], next_end[across] - next_start[across]))
    longest = max(end[along] - start[along], next_end[along] - next_start[along])
    offset = abs(start[across] + end[across] - next_start[across] - next_end[across]) / 2
    gap = next_start[along] - end[along]
    return bool(
        longest > 2 * thick and thick < 1.6 * thin and offset < thin / 4 and -2 * thick < gap < thin / 2
    )


def lengthen(corners: np.ndarray) -> np.ndarray:
    """The detector's outline can stop short of the first or last letter."""
    across, down = corners[1] - corners[0], corners[3] - corners[0]
    width, height = np.linalg.norm(across), np.linalg.norm(down)
    side, signs = (across, (-1, 1, 1, -1)) if width >= height else (down, (-1, -1, 1, 1))
    more = side * _LENGTHENED_BY * min(width, height) / max(width, height)
    return np.asarray(corners + np.outer(signs, more), np.float32)


def box_around(corners: np.ndarray, shape: tuple[int, ...]) -> Box:
    margin = 2 + round(0.08 * min(np.ptp(corners, axis=0).min(), 100))
    left, top = (corners.min(axis=0).astype(int) - margin).tolist()
    right, bottom = (corners.max(axis=0).astype(int) + margin + 1).tolist()
    return Box(left, top, right - left, bottom - top).within(Box(0, 0, shape[1], shape[0]))


def is_covered(box: Box, others: Sequence[Box]) -> bool:
    """Whether they reach along all of it. A coarser scale gives the same line a looser outline."""
    covered = np.zeros((box.height, box.width), bool)
    for other in others:
        part = other.within(box)
        covered[Box(part.x - box.x, part.y - box.y, part.width, part.height).slices] = True
    along = covered.mean(axis=0 if box.width >= box.height else 1) > 0.4
    return bool((~along).sum() <= 0.4 * min(covered.shape))


def read_outline(values: np.ndarray, corners: np.ndarray) -> list[Line]:
    """The line in this outline, or the two, or none."""
    line = _read_line(values, corners)
    is_in_doubt = line and line.confidence < SURE and line.box.width > line.box.height
    if is_in_doubt and (gap := Ink(get_rotate_crop_image(values, corners)).gap_between_lines()):
        left, right = corners[:2] + (corners[[3, 2]] - corners[:2]) * np.float32(gap)
        halves = np.array([(*corners[:2], right, left), (left, right, *corners[2:])])
        both = [each for half in halves if (each := _read_line(values, half))]
        if len(both) == 2 and all(each.confidence >= SURE for each in both):
            return both
    return [line] if line else []


def _read_line(values: np.ndarray, corners: np.ndarray) -> Line | None:
    box, part = box_around(corners, values.shape), get_rotate_crop_image(values, corners)
    strip, ink = stretch_line(part), Ink(part)
    is_long = strip.shape[1] >= LINE_SHAPE * strip.shape[0]
    is_tall = len(strip) > max(_TALL_LINE, max(values.shape) * _TALL_SHARE)
    is_stub = not is_long and box.height > box.width and not ink.stands_alone()
    is_writing = not is_tall and not is_stub and ink.is_writing()
    read = engine.recognise(strip)
    # Upside down, mirrored, or both. Upside down is also how text that runs up an edge is cut out.
    for flip in (-1, 1, 0) if is_long or is_writing else ():
        if read.confidence >= (0.98 if flip == -1 and box.height > box.width else SURE):
            break
        if (other := engine.recognise(cv2.flip(strip, flip))).confidence > read.confidence:
            read = other._replace(places=tuple(1 - each for each in other.places)) if flip else other
    if read.confidence >= _LEGIBLE and read.text:
        return Line(
            text=read.text,
            box=box,
            confidence=round(read.confidence, 2),
            is_writing=is_writing,
            has_unread_part=is_writing and ink.has_more_than(read.places),
        )
    # Cyrillic and Arabic are found, but read as nothing.
    if is_writing or (is_long and not _is_bar(values[box.slices])):
        return Line(text="", box=box, confidence=0, is_writing=is_writing)
    return None


def _is_bar(part: np.ndarray) -> bool:
    """The detector takes a blackout for a line too. Letters would cross its middle."""
    rows, columns = part.shape[:2]
    top, left = (rows // 3, columns // 6) if columns >= rows else (rows // 6, columns // 3)
    middle = part[top : rows - top, left : columns - left]
    return bool(middle.min() == middle.max())
