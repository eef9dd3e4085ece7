"""Bringing out, in one 8-bit picture, whatever some window would show."""

import cv2
import numpy as np

# Contrast is judged over a square of this side, which spans a few strokes of a letter.
_REACH = 15
# Faint detail is raised to this many grey levels, unless it is within so many deviations of the noise.
_RAISED_TO = 128
_NOISE_DEVIATIONS = 12
_NOISE_BLOCK = 32


def raised(values: np.ndarray) -> np.ndarray:
    """The whole range of values as 0 to 255, with a narrower window wherever the contrast is low."""
    lowest, highest = float(values.min()), float(values.max())
    grey = (values - lowest) * np.float32(255 / (highest - lowest))
    square = np.ones((_REACH, _REACH), np.uint8)
    low = cv2.blur(cv2.erode(grey, square), square.shape)
    span = cv2.blur(cv2.dilate(grey, square), square.shape) - low
    # The least of these keeps rounding errors from being raised.
    floor = np.maximum(_noise(grey) * _NOISE_DEVIATIONS, 255 / 65535)
    gain = np.maximum(_RAISED_TO / np.maximum(span, floor), 1)
    shown = np.minimum(low, 255 - span * gain) + (grey - low) * gain
    return np.asarray(np.clip(shown, 0, 255), np.uint8)


def stretched(values: np.ndarray) -> np.ndarray:
    """A small part of an image, under the window that suits it."""
    low, high = np.percentile(values, (1, 99))
    return np.asarray(np.clip((values - low) * (255 / ((high - low) or 1)), 0, 255), np.uint8)


def _noise(grey: np.ndarray) -> np.ndarray:
    """About the noise's standard deviation at each pixel. A median hardly sees the edges of text."""
    rows, columns = grey.shape[:2]
    steps = np.abs(grey[:-2:2, :-2:2] - grey[2::2, 2::2])
    side = min(_NOISE_BLOCK // 2, *steps.shape[:2])
    down, across = steps.shape[0] // side, steps.shape[1] // side
    blocks = steps[: down * side, : across * side].reshape(down, side, across, side, -1)
    medians = np.median(blocks, axis=(1, 3))
    # Dense text fills a block, but seldom all the blocks around it.
    return cv2.resize(cv2.erode(medians, np.ones((3, 3), np.uint8)), (columns, rows))
