"""Raising faint detail in a frame, and finding where it has strokes like those of type."""

import cv2
import numpy as np

from cases.imaging.burned_in.lines import Box

# Contrast is judged over a square of this side: wider than a stroke, but clear of bright things nearby.
_REACH, _EASE = 7, 3
# Faint detail is raised to this many grey levels, and less if it is near the noise or the rounding of values.
_RAISED_TO = 96
_NOISE_DEVIATIONS, _STORED_STEPS = 12, 6
_NOISE_BLOCK = 32
# How far from a patch without noise its text may lie.
_FLAT_REACH = 15

CELL = 8
# A stroke starts with a rise of this many grey levels within two pixels.
RISE = 48
# Small type has about twice as many strokes in a stretch of this length, and an outline has one or two.
STRETCH, _LEAST_STROKES = 40, 3.2
_LETTER_HEIGHT = 5
# In cells: along the line, so as to take in its ends, and across it.
_MARGINS = (5, 2)


def raise_contrast(values: np.ndarray) -> np.ndarray:
    """The whole range of values as 0 to 255, with a narrower window wherever the contrast is low."""
    lowest, highest = float(values.min()), float(values.max())
    grey = (values - lowest) * np.float32(255 / ((highest - lowest) or 1))
    square = np.ones((_REACH, _REACH), np.uint8)
    low = cv2.blur(cv2.erode(grey, square), (_EASE, _EASE))
    span = cv2.blur(cv2.dilate(grey, square), (_EASE, _EASE)) - low
    floor = np.maximum(_noise(grey) * _NOISE_DEVIATIONS, _STORED_STEPS * 255 / max(highest - lowest, 255))
    gain = np.maximum(_RAISED_TO / np.maximum(span, floor), 1)
    shown = np.minimum(low, 255 - span * gain) + (grey - low) * gain
    return np.asarray(np.clip(shown, 0, 255), np.uint8)


def stretch_line(values: np.ndarray) -> np.ndarray:
    """A line of text, under the window that suits its middle. Its margins can hold far brighter things."""
    rows, columns = values.shape[:2]
    above, beside = rows // 3, min(rows * 2 // 3, columns // 4)
    low, high = np.percentile(values[above : rows - above, beside : columns - beside], (1, 99))
    return np.asarray(np.clip((values - low) * (255 / ((high - low) or 1)), 0, 255), np.uint8)


def _noise(grey: np.ndarray) -> np.ndarray:
    """About the noise's standard deviation at each pixel. A median hardly sees the edges of text."""
    rows, columns = grey.shape[:2]
    steps = np.abs(grey[:-2:2, :-2:2] - grey[2::2, 2::2])
    side = min(_NOISE_BLOCK // 2, *steps.shape[:2])
    down, across = steps.shape[0] // side, steps.shape[1] // side
    blocks = steps[: down * side, : across * side].reshape(down, side, across, side, -1)
    medians = np.median(blocks, axis=(1, 3))
    # Dense text fills a block, but seldom most of the blocks around it.
    noise = cv2.resize(cv2.medianBlur(medians, 3), (columns, rows))
    # A patch that was painted over has no noise, however small it is.
    is_flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    return np.where(
        cv2.dilate(is_flat.view(np.uint8), np.ones((_FLAT_REACH, _FLAT_REACH), np.uint8)), 0, noise
    )


def likely_patches(picture: np.ndarray) -> list[Box]:
    """The parts of an 8-bit picture that could hold type of up to about 20 pixels, level or on its side."""
    likely = likely_cells(picture) | likely_cells(cv2.transpose(picture)).T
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


def stroke_starts(picture: np.ndarray) -> np.ndarray:
    rises = cv2.subtract(picture[:, 2:], picture[:, :-2])
    is_rising = (rises if rises.ndim == 2 else rises.max(axis=2)) > RISE
    return np.pad(is_rising[:, 1:] & ~is_rising[:, :-1], ((0, 0), (2, 1))).view(np.uint8)


def likely_cells(picture: np.ndarray) -> np.ndarray:
    counts = cv2.boxFilter(stroke_starts(picture), -1, (STRETCH, _LETTER_HEIGHT), normalize=False)
    cells = (cell_maxima(counts) >= _LEAST_STROKES * _LETTER_HEIGHT).view(np.uint8)
    along, across = _MARGINS
    return cv2.dilate(cells, np.ones((2 * across + 1, 2 * along + 1), np.uint8))


def cell_maxima(values: np.ndarray) -> np.ndarray:
    return cv2.dilate(values, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))[::CELL, ::CELL]


def plain_values(values: np.ndarray) -> np.ndarray:
    """As finite numbers, and in one channel if the colours are all grey."""
    if values.ndim == 3 and (values[..., 1:] == values[..., :-1]).all():
        values = values[..., 0]
    return np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
