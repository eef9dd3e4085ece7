"""Telling writing, in any script, from what else the detector takes for a line: anatomy, rulers and traces.

Writing is a band of thin strokes of many shapes, with clear ground above and below it.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

# A strip is scaled to this many rows, and the other lengths are in those.
_ROWS = 32
_THICKEST_STROKE = 9
_LOWEST_BAND, _HIGHEST_BAND = 5, 26
_MARGINS, _MIDDLE = [0, 1, 2, -3, -2, -1], slice(8, 24)
# How far from the place of a letter that was read its ink may lie, in heights of the band.
_LETTER_REACH = 0.7
_LEAST_STROKES, _LEAST_UNREAD_STROKES = 4, 4
# An edge of this share of the picture's range is sharp. The gap and the sizes are in the picture's pixels.
_SHARP, _WORD_GAP, _TYPE_SIZES = 0.3, 11, range(9, 64)


class Ink:
    """The thin strokes in a strip that holds one level line."""

    def __init__(self, strip: np.ndarray) -> None:
        grey: np.ndarray = np.ascontiguousarray(strip.mean(axis=2) if strip.ndim == 3 else strip, np.float32)
        size = max(round(grey.shape[1] * _ROWS / len(grey)), _ROWS), _ROWS
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if len(grey) > _ROWS else cv2.INTER_CUBIC)
        is_dark = grey[_MIDDLE].mean() < np.median(grey[_MARGINS])
        square = np.ones((_THICKEST_STROKE, _THICKEST_STROKE), np.uint8)
        thin = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT if is_dark else cv2.MORPH_TOPHAT, square)
        self._ink = np.minimum(thin / (np.percentile(thin[_MIDDLE], 95) or 1), 1)
        ground = grey + thin if is_dark else grey - thin
        self._unevenness = float(ground.std() / (np.percentile(thin[_MIDDLE], 95) or 1))
        per_row = (self._ink > 0.5).sum(axis=1)
        rows = np.flatnonzero(per_row >= per_row.max() / 4)
        self._band = self._ink[rows[0] : rows[-1] + 1]

    def is_writing(self) -> bool:
        height, strokes = len(self._band), _strokes(self._band)
        if strokes < _LEAST_STROKES or not _LOWEST_BAND <= height <= _HIGHEST_BAND:
            return False
        inked = np.flatnonzero((self._band > 0.5).any(axis=0))
        band = self._band[:, inked[0] : inked[-1] + 1]
        length = band.shape[1] / height
        clutter = np.percentile(self._ink[_MARGINS], 75)
        # Anatomy makes a few strokes by chance, so those must stand very clear.
        is_clear = (
            clutter < 0.3 if strokes >= 6 else clutter < 0.2 and height <= 20 and self._unevenness < 0.3
        )
        # Such as the gaps between the steps of a grey scale.
        is_clear &= height <= 22 or self._unevenness < 0.6
        return bool(is_clear and length >= 1.6 and strokes / length > 0.6 and not _is_pattern(band))

    def stands_alone(self) -> bool:
        """Whether it has several letters' strokes on fairly even ground, and no others near."""
        is_clear = self._unevenness < 0.4 and np.percentile(self._ink[_MARGINS], 95) < 0.17
        return bool(is_clear and _strokes(self._band) > 5)

    def has_more_than(self, places: Sequence[float]) -> bool:
        """Whether some letters' worth lies away from these places, which are shares of the strip's length."""
        height, columns = self._band.shape
        distances = np.abs(np.arange(columns)[:, None] - np.multiply(places, columns))
        return (
            _strokes(self._band * (distances > _LETTER_REACH * height).all(axis=1)) >= _LEAST_UNREAD_STROKES
        )

    def gap_between_lines(self) -> float | None:
        """If it holds two lines, where they part, as a share of the strip's height."""
        per_row = self._ink.mean(axis=1)
        row = _ROWS // 3 + int(per_row[_ROWS // 3 : -_ROWS // 3].argmin())
        is_gap = per_row[row] < 0.4 * min(per_row[:row].max(), per_row[row:].max())
        return (row + 0.5) / _ROWS if is_gap else None


def outlines_of_words(values: np.ndarray) -> Iterator[np.ndarray]:
    """The corners of level runs of sharp marks, found without the detector."""
    grey = values.max(axis=2) if values.ndim == 3 else values
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    is_sharp = (edges > _SHARP * np.ptp(grey)).view(np.uint8)
    runs = cv2.dilate(is_sharp, np.ones((3, _WORD_GAP), np.uint8))
    for left, y, width, height in cv2.connectedComponentsWithStats(runs)[2][1:, :4].tolist():
        if height in _TYPE_SIZES and width > 2 * height:
            top, right, bottom = y - height / 4, left + width, y + height * 1.25
            yield np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)


def _strokes(band: np.ndarray) -> float:
    """How many a row through the letters crosses."""
    starts = np.diff((band > 0.5).astype(np.int8), axis=1, prepend=0) > 0
    return float(np.percentile(starts.sum(axis=1), 75))


def _is_pattern(band: np.ndarray) -> bool:
    """The ticks of a ruler are all of one or two shapes, ribs slant, and the beats of a trace repeat."""
    shapes = np.linalg.svd(band, compute_uv=False) ** 2
    if not 0.03 < shapes[2:].sum() / shapes.sum() < 0.31:
        return True
    centred = band - band.mean(axis=1, keepdims=True)
    pairs = (
        (centred[:, shift:], centred[:, :-shift]) for shift in range(1, min(band.shape[1] // 2, 4 * _ROWS))
    )
    likeness = np.array([(a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) or 1) for a, b in pairs])
    # Anything is like itself until it has moved by a stroke's width.
    return bool(likeness[np.argmax(likeness < 0.1) :].max() > 0.55)
