"""What a stack's frames mean. Every process loads this module, so it imports no NumPy."""

from typing import Literal

from pydantic import Field

from cases import evidence
from cases.evidence import Reformat, Window
from cases.record_base import Record

Vector = evidence.Vector
ValueType = Literal["uint8", "uint16", "int16", "float32", "rgb"]
# How a window's values become greys, if not by a straight ramp. Numbers are greys at even steps across it.
Curve = Literal["sigmoid"] | tuple[int, ...] | None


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
        """As NumPy names it."""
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


def manifest_of_reformat(reformat: Reformat) -> Manifest:
    """Its picture as a stack of one frame, whose pixels are the picture's own."""
    return Manifest(
        **reformat.model_dump(include={"rows", "columns", "across", "down", "frame_of_reference", "window"}),
        values="uint8",
        frames=(Frame(position=reformat.origin),),
        pixel_size=(reformat.pixel_size, reformat.pixel_size),
        calibrated=True,
    )
