"""Reading a stored picture or stack. OpenCV and the models are loaded only for one that could hold text."""

import io
from collections.abc import Callable, Iterable

import numpy as np
from PIL import Image

from cases.imaging.burned_in.lines import Line
from cases.imaging.manifest import Manifest


def could_hold_text(width: int, height: int) -> bool:
    """Whether there is room for a few letters of the smallest type."""
    return min(width, height) >= 7 and max(width, height) > 32


def read_picture(data: bytes) -> list[Line]:
    """The lines in a picture file, such as a PNG or JPEG."""
    with Image.open(io.BytesIO(data)) as image:
        if not could_hold_text(*image.size):
            return []
        layers = [layer for layer in _layers(image) if not (layer == layer[0, 0]).all()]
    lines: list[Line] = []
    for layer in layers:
        from cases.imaging.burned_in.frames import read_frame

        lines += read_frame(layer, [line.box for line in lines])
    return lines


def read_stack(
    manifest: Manifest, load: Callable[[int], np.ndarray], key_frames: Iterable[int] = ()
) -> list[Line]:
    """The lines in a sample of a stack's frames. ``load`` gives a frame's stored values by its index."""
    if not could_hold_text(manifest.columns, manifest.rows):
        return []
    from cases.imaging.burned_in.stacks import read_frames

    return read_frames(len(manifest.frames), load, key_frames)


def _layers(image: Image.Image) -> list[np.ndarray]:
    """Text can be in the colours, even where they are transparent, or in the transparency itself."""
    if image.mode.startswith(("I", "F")) or (image.mode == "L" and not image.has_transparency_data):
        return [np.asarray(image)]
    if not image.has_transparency_data:
        return [np.asarray(image.convert("RGB"))]
    values = np.asarray(image.convert("RGBA"))
    return [values[..., :3], values[..., 3]]
