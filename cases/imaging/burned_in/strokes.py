"""Where small text could be, judged without a model by how close together sharp strokes lie."""

import cv2
import numpy as np

from cases.imaging.burned_in.lines import Box

CELL = 8
# A stroke starts with a rise of this many grey levels within two pixels.
_RISE = 48
# Small type has about twice as many strokes in a stretch of this length, and an outline has one or two.
_STRETCH, _LEAST_STROKES = 40, 3.2
_LETTER_HEIGHT = 5
# In cells: along the line, so as to take in its ends, and across it.
_MARGINS = (5, 2)


def patches(picture: np.ndarray) -> list[Box]:
    """The parts of an 8-bit picture that could hold type of up to about 20 pixels, level or on its side."""
    likely = _likely_cells(picture) | _likely_cells(cv2.transpose(picture)).T
    whole = Box(0, 0, picture.shape[1], picture.shape[0])
    count = None
    while True:
        rectangles = cv2.connectedComponentsWithStats(likely)[2][1:, :4].tolist()
        if len(rectangles) == count:
            return [Box(*(side * CELL for side in each)).within(whole) for each in rectangles]
        # Filling them joins those that overlap.
        count = len(rectangles)
        for x, y, width, height in rectangles:
            likely[y : y + height, x : x + width] = 1


def _likely_cells(picture: np.ndarray) -> np.ndarray:
    rises = cv2.subtract(picture[:, 2:], picture[:, :-2])
    is_rising = (rises if rises.ndim == 2 else rises.max(axis=2)) > _RISE
    starts = np.pad(is_rising[:, 1:] & ~is_rising[:, :-1], ((0, 0), (2, 1))).view(np.uint8)
    counts = cv2.boxFilter(starts, -1, (_STRETCH, _LETTER_HEIGHT), normalize=False)
    cells = (cell_maxima(counts) >= _LEAST_STROKES * _LETTER_HEIGHT).view(np.uint8)
    along, across = _MARGINS
    return cv2.dilate(cells, np.ones((2 * across + 1, 2 * along + 1), np.uint8))


def cell_maxima(values: np.ndarray) -> np.ndarray:
    return cv2.dilate(values, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))[::CELL, ::CELL]
