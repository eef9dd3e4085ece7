"""Reading the text in a sample of the frames of a stack."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from cases.imaging.burned_in.frames import read_frame
from cases.imaging.burned_in.lines import Line
from cases.imaging.burned_in.strokes import cell_maxima

_SPREAD = 5
# A frame stands out if a run of cells has edges this many times as sharp as in the frame before.
_STANDS_OUT = 2
_RUN = 4
# Those that stand out most are read, until this many have had no new text.
_PATIENCE = 4
_MOST_FRAMES = 40


def read_frames(count: int, load: Callable[[int], np.ndarray], key_frames: Iterable[int]) -> list[Line]:
    seen: list[tuple[Line, np.ndarray]] = []
    spread = np.linspace(0, count - 1, _SPREAD).round().astype(int).tolist()
    chosen = sorted({*spread, *key_frames})
    for index in chosen:
        _add_frame(seen, index, load(index))
    others = [each for each in _standing_out(count, load) if each not in chosen]
    in_vain = 0
    for index in others[:_MOST_FRAMES]:
        in_vain += not _add_frame(seen, index, load(index))
        if in_vain == _PATIENCE:
            break
    return [line for line, _ in seen]


def _add_frame(seen: list[tuple[Line, np.ndarray]], index: int, values: np.ndarray) -> bool:
    """Adds the frame's lines to those seen, each with its pixels. Returns whether any words are new."""
    again = [place for place, (line, was) in enumerate(seen) if np.array_equal(values[line.box.slices], was)]
    has_news = False
    for line in read_frame(values, [seen[place][0].box for place in again]):
        same = [
            i for i, (old, _) in enumerate(seen) if old.text == line.text and line.box.share_in(old.box) > 0.9
        ]
        again += same[:1] or [len(seen)]
        if not same:
            seen.append((line, values[line.box.slices].copy()))
            has_news |= sum(map(str.isalpha, line.text)) > 3
    for place in again:
        line, pixels = seen[place]
        seen[place] = line.model_copy(update={"frames": tuple(sorted({*line.frames, index}))}), pixels
    return has_news


def _standing_out(count: int, load: Callable[[int], np.ndarray]) -> list[int]:
    """The frames in which something sharp appears, the most sudden first."""
    jumps, before = {}, None
    for index in range(count):
        values = np.nan_to_num(load(index).astype(np.float32), posinf=0, neginf=0)
        edges = cell_maxima(np.abs(cv2.Laplacian(values, -1)))
        sharpness = np.log1p(edges if edges.ndim == 2 else edges.max(axis=2))
        if before is not None:
            # Anatomy moves a little from one frame to the next.
            rise = sharpness - cv2.dilate(before, np.ones((3, 3), np.uint8))
            jumps[index] = max(float(cv2.blur(rise, run).max()) for run in ((_RUN, 1), (1, _RUN)))
        before = sharpness
    return sorted(
        (each for each in jumps if jumps[each] > np.log(_STANDS_OUT)), key=lambda each: -jumps[each]
    )
