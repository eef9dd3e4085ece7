"""A frame's values: how they are stored, and how they are drawn as a key image."""

import io

import imagecodecs
import numpy as np
from PIL import Image

from cases.evidence import KeyImage
from cases.formats.picture_tones import greys
from cases.imaging.manifest import Manifest

# Squaring the pixels of a thin reformat must not make an enormous picture.
_LONGEST_STRETCHED_SIDE = 4096


def pack(values: np.ndarray) -> bytes:
    raw = np.ascontiguousarray(values, dtype=values.dtype.newbyteorder("<")).tobytes()
    # Higher levels save under 5% on MR, and take three times as long.
    return bytes(imagecodecs.gzip_encode(raw, level=1))


def unpack(packed: bytes, manifest: Manifest) -> np.ndarray:
    return np.frombuffer(imagecodecs.gzip_decode(packed), manifest.dtype).reshape(manifest.shape)


# Key images: a frame as a model receives it. The viewer draws by the same rule.


def windowed(stored: np.ndarray, manifest: Manifest, key: KeyImage) -> np.ndarray:
    frame, window = manifest.frames[key.frame], key.window
    true = stored.astype(np.float64) * frame.slope + frame.intercept
    shares = (true - window.level) / window.width + 0.5
    if manifest.curve == "sigmoid":
        # PS3.3 C.11.2.1.3.1, in a form that cannot overflow.
        shares = (1 + np.tanh(2 * shares - 1)) / 2
    elif manifest.curve:
        shares = np.interp(shares, np.linspace(0, 1, len(manifest.curve)), manifest.curve) / 255
    grey = greys(shares)
    return 255 - grey if manifest.inverted else grey


def rendered_size(manifest: Manifest) -> tuple[int, int]:
    """With square pixels, since a model is not told the spacing."""
    size = np.array([manifest.columns, manifest.rows]) * manifest.pixel_size / min(manifest.pixel_size)
    size *= min(1, max(_LONGEST_STRETCHED_SIDE, manifest.columns, manifest.rows) / size.max())
    width, height = (max(1, round(side)) for side in size)
    return width, height


def render_png(stored: np.ndarray, manifest: Manifest, key: KeyImage) -> bytes:
    picture = Image.fromarray(windowed(stored, manifest, key))
    buffer = io.BytesIO()
    picture.resize(rendered_size(manifest), Image.Resampling.BICUBIC).save(buffer, "PNG")
    return buffer.getvalue()
