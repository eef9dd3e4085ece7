"""Stored stacks with known values, without any file format in between."""

import hashlib

import numpy as np

from cases.evidence import Evidence, Window
from cases.imaging.frame_values import pack
from cases.imaging.manifest import Frame, Manifest
from cases.imaging.slices import FoundStack
from cases.pictures import middle_key_image
from cases.stacks import store_stack


def ramp(frames=5, rows=48, columns=64):
    """Every pixel differs from its neighbours in all three directions."""
    z, y, x = np.indices((frames, rows, columns))
    return (x * 11 + y * 7 + z * 100 - 300).astype(np.int16)


def found_stack(volume, **manifest):
    """Axial, with 5 mm between slices, unless ``manifest`` says otherwise."""
    defaults = {
        "rows": volume.shape[1],
        "columns": volume.shape[2],
        "values": "rgb" if volume.ndim == 4 else volume.dtype.name,
        "frames": tuple(Frame(position=(-volume.shape[2] / 2, 0, 5 * z)) for z in range(len(volume))),
        "across": (1, 0, 0),
        "down": (0, 1, 0),
        "calibrated": True,
        "frame_of_reference": "2.25.1",
        "window": Window(level=400, width=1000),
    }
    pixels = hashlib.sha256(volume.tobytes()).hexdigest()[:32]
    return FoundStack(Manifest(**defaults | manifest), pixels, lambda frame: pack(volume[frame]))


def stack_unit(project, volume, number=1, **manifest):
    """A unit with a stored stack, and its middle frame as the key image."""
    reference = store_stack(project, found_stack(volume, **manifest))
    picture = middle_key_image(project.stacks.get(sha256=reference.sha256))
    return Evidence(
        id=f"u{number}", key=f"Figure {number}", modality="MRI", stack=reference, pictures=(picture,)
    )
