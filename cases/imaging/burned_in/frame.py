"""Finding and reading the lines of text in one frame."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from cases.imaging.burned_in import engine
from cases.imaging.burned_in.contrast import raised, stretched
from cases.imaging.burned_in.lines import Box, Line

_OVERVIEW_SIDE = 1024
_SURE = 0.9
_LEAST_CONFIDENCE = 0.5


def read_frame(values: np.ndarray, known: Sequence[Box] = ()) -> list[Line]:
    """Its lines, other than those in the ``known`` boxes."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    if values.min() == values.max():
        return []
    lines = []
    for corners in _outlines(raised(values)):
        box = _box(corners, values.shape)
        if any(box.share_in(other) > 0.8 for other in known):
            continue
        text, confidence = _read(values, corners)
        if text and confidence >= _LEAST_CONFIDENCE:
            lines.append(Line(text=text, box=box, confidence=round(confidence, 2)))
    return lines


def _outlines(picture: np.ndarray) -> Iterator[np.ndarray]:
    scale = min(1, 2 * _OVERVIEW_SIDE / max(picture.shape))
    for corners in engine.detect(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)):
        yield corners / scale


def _box(corners: np.ndarray, shape: tuple[int, ...]) -> Box:
    left, top = np.maximum(corners.min(axis=0) - 2, 0).astype(int).tolist()
    right, bottom = np.minimum(corners.max(axis=0) + 3, (shape[1], shape[0])).astype(int).tolist()
    return Box(left, top, right - left, bottom - top)


def _read(values: np.ndarray, corners: np.ndarray) -> tuple[str, float]:
    from rapidocr.utils.process_img import get_rotate_crop_image

    strip = stretched(get_rotate_crop_image(values, corners.astype(np.float32)))
    best = engine.recognise(strip)
    if best[1] < _SURE:
        best = max(best, engine.recognise(cv2.flip(strip, -1)), key=lambda read: read[1])
    return best
