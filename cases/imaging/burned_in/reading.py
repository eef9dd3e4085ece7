"""Reading a stored picture or stack. OpenCV and the models are loaded only for one that could hold text."""

import io
from collections.abc import Callable, Iterable

import numpy as np
from PIL import Image

from cases.imaging.burned_in.lines import Line
from cases.imaging.manifest import Manifest


def could_hold_text(width: int, height: int) -> bool:
    """Whether there is room for a few letters of the smallest type."""
    return min(width, height) >= 7 and max(width, height) >= 33


def read_picture(data: bytes) -> list[Line]:
    """The lines in a picture file, such as a PNG or JPEG."""
    with Image.open(io.BytesIO(data)) as image:
        if not could_hold_text(*image.size):
            return []
        values = np.asarray(image if image.mode.startswith(("L", "I", "F")) else image.convert("RGB"))
    from cases.imaging.burned_in.frame import read_frame

    return read_frame(values)


def read_stack(
    manifest: Manifest, load: Callable[[int], np.ndarray], key_frames: Iterable[int] = ()
) -> list[Line]:
    """The lines in a sample of a stack's frames. ``load`` gives a frame's stored values by its index."""
    if not could_hold_text(manifest.columns, manifest.rows):
        return []
    from cases.imaging.burned_in.frame import read_frame

    last = len(manifest.frames) - 1
    return [
        line.model_copy(update={"frames": (index,)})
        for index in sorted({0, last // 2, last, *key_frames})
        for line in read_frame(load(index))
    ]
