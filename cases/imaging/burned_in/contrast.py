"""Bringing out, in one 8-bit picture, whatever some window would show."""

import cv2
import numpy as np

# Contrast is judged over a square of this side: wider than a stroke, but clear of bright things nearby.
_REACH, _EASE = 7, 3
# Faint detail is raised to this many grey levels, and less if it is near the noise or the rounding of values.
_RAISED_TO = 96
_NOISE_DEVIATIONS, _STORED_STEPS = 12, 6
_NOISE_BLOCK = 32
# How far from a patch without noise its text may lie.
_FLAT_REACH = 15


def raised(values: np.ndarray) -> np.ndarray:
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


def stretched(values: np.ndarray) -> np.ndarray:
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
