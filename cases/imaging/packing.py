"""A frame as it is stored and sent: little-endian values, row by row, in gzip."""

import imagecodecs
import numpy as np

from cases.imaging.manifest import Manifest


def pack(values: np.ndarray) -> bytes:
    raw = np.ascontiguousarray(values, dtype=values.dtype.newbyteorder("<")).tobytes()
    # Higher levels save under 5% on MR, and take three times as long.
    return bytes(imagecodecs.gzip_encode(raw, level=1))


def unpack(packed: bytes, manifest: Manifest) -> np.ndarray:
    return np.frombuffer(imagecodecs.gzip_decode(packed), manifest.dtype).reshape(manifest.shape)
