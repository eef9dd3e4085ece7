"""A stack's frames: what they mean, how they are stored, and how one is drawn as a key image."""

import io
from typing import Literal

import imagecodecs
import numpy as np
from PIL import Image
from pydantic import Field

from cases.formats.picture_tones import greys
from cases.records import KeyImage, Record, Window

# DICOM's patient axes, in millimetres: towards the left, the back and the head.
Vector = tuple[float, float, float]
ValueType = Literal["uint8", "uint16", "int16", "float32", "rgb"]
# How a window's values become greys, if not by a straight ramp. Numbers are greys at even steps across it.
Curve = Literal["sigmoid"] | tuple[int, ...] | None

# Squaring the pixels of a thin reformat must not make an enormous picture.
_LONGEST_STRETCHED_SIDE = 4096


class Frame(Record):
    # The true value of a pixel is its stored value times the slope, plus the intercept.
    slope: float = 1
    intercept: float = 0
    # The centre of the top left pixel.
    position: Vector | None = None


class Manifest(Record):
    version: Literal[1] = 1
    rows: int
    columns: int
    values: ValueType
    frames: tuple[Frame, ...]
    # Unit vectors towards the right of the screen, and towards its bottom.
    across: Vector | None = None
    down: Vector | None = None
    # A pixel's width and height. They are millimetres if `calibrated`, and otherwise only a ratio.
    pixel_size: tuple[float, float] = (1, 1)
    calibrated: bool = False
    # Stacks that share this can be scrolled together.
    frame_of_reference: str = ""
    # Whether the lowest value is white, as in MONOCHROME1.
    inverted: bool = False
    window: Window
    unit: str = ""
    # A stack's hash covers its manifest, so a field that was added later is left out where it says nothing.
    curve: Curve = Field(default=None, exclude_if=lambda curve: not curve)

    @property
    def dtype(self) -> str:
        """As NumPy names it. Every process loads this module, and most never need NumPy."""
        return {"uint16": "<u2", "int16": "<i2", "float32": "<f4"}.get(self.values, "u1")

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows, self.columns, 3) if self.values == "rgb" else (self.rows, self.columns)

    def in_patient(self, frame: int, x: float, y: float) -> Vector | None:
        """Where an image point lies. ``x`` and ``y`` count pixels from the image's top left corner."""
        origin = self.frames[frame].position
        if not (origin and self.across and self.down and self.calibrated):
            return None
        right, below = (x - 0.5) * self.pixel_size[0], (y - 0.5) * self.pixel_size[1]
        left, back, head = (
            o + right * a + below * d for o, a, d in zip(origin, self.across, self.down, strict=True)
        )
        return left, back, head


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
