"""Where a key image lies in its stack and in the patient, and so where a box on it does.

It is stored with each answer about the picture, so that a release needs no image to be verified.
"""

from typing import Literal

from pydantic import Field

from adjudication.gold.midline import Midline, assumed_midline, measured_midline, shows_both_sides
from cases.evidence import Evidence, Reformat
from cases.imaging.manifest import Manifest, Vector, manifest_of_reformat
from cases.record_base import Record
from scoring.boxes import SIDES_OF_BOX, SLICES, Box
from scoring.errors import InputError
from scoring.values import Value
from scoring.wording import count_of

# Boxes are kept to two decimals, and an edge is the sum of two such numbers.
_ROUNDING = 0.011


class InPatient(Record):
    """Millimetres towards the left, the back and the head."""

    centre: Vector
    # Clockwise from the image's top left. A point has none.
    corners: tuple[Vector, ...] = ()


class InStack(Record):
    """The frame that a key image shows, from 0, and the size of its stack."""

    frame: int = Field(ge=0)
    frames: int = Field(gt=0)
    columns: int = Field(gt=0)
    rows: int = Field(gt=0)


class Plane(Record):
    """A picture's top left corner in the patient, and the steps to its next column and its next row."""

    corner: Vector
    across: Vector
    down: Vector

    def point(self, x: float, y: float) -> Vector:
        steps = zip(self.corner, self.across, self.down, strict=True)
        left, back, head = (round(start + x * across + y * down, 2) for start, across, down in steps)
        return left, back, head


class Placement(Record):
    """The picture's size as it is shown. The rest is known only of one that was taken from a stack."""

    width: int = Field(gt=0)
    height: int = Field(gt=0)
    stack: InStack | None = None
    plane: Plane | None = None
    # Whether the files say which way round it is. If so, no convention is assumed.
    oriented: bool = False
    # In the picture's pixels.
    midline: Midline | None = None

    def check(self, value: Value) -> None:
        """It raises InputError unless every box lies inside the picture, and its slices inside the stack."""
        for box in () if isinstance(value, str) else value:
            named = "The box " + ",".join(f"{box[name]:g}" for name in SIDES_OF_BOX)
            if max(box["x"] + box["width"] - self.width, box["y"] + box["height"] - self.height) > _ROUNDING:
                raise InputError(
                    f"{named} goes outside the picture, which is {self.width} by {self.height} pixels. "
                    "A box is x,y,width,height, from the top left corner."
                )
            if SLICES[0] in box:
                self._check_slices(named, *(box[name] for name in SLICES))

    def _check_slices(self, named: str, first: int, last: int) -> None:
        if not self.stack:
            raise InputError(f"{named} has slices, but this picture is no slice of a series.")
        if last > self.stack.frames:
            has = count_of(self.stack.frames, "slice")
            raise InputError(f"{named} ends on slice {last}, but the series has {has}.")
        if not first <= self.stack.frame + 1 <= last:
            raise InputError(
                f"{named} runs from slice {first} to {last}, "
                f"which leaves out slice {self.stack.frame + 1}, on which it is drawn."
            )

    def in_frame(self, box: Box) -> dict[str, float] | None:
        """The box in the pixels of its stack's frame."""
        if not self.stack:
            return None
        scales = (self.stack.columns / self.width, self.stack.rows / self.height) * 2
        return {name: round(box[name] * scale, 2) for name, scale in zip(SIDES_OF_BOX, scales, strict=True)}

    def in_patient(self, box: Box) -> InPatient | None:
        if not self.plane:
            return None
        centre, *corners = (
            self.plane.point(box["x"] + across * box["width"], box["y"] + down * box["height"])
            for across, down in ((0.5, 0.5), (0, 0), (1, 0), (1, 1), (0, 1))
        )
        return InPatient(centre=centre, corners=tuple(corners))

    def side_of(self, box: Box, unit: Evidence) -> Literal["left", "right"] | None:
        """That of its centre, since a lesion of one side may cross the midline. None if it cannot be told."""
        midline = self.midline if self.oriented else assumed_midline(unit, self.width, 1)
        if not midline or not shows_both_sides(unit):
            return None
        frame = self.stack.frame if self.stack else 0
        if SLICES[0] in box:
            frame = (box["first_slice"] + box["last_slice"]) // 2 - 1
        return midline.side_at(frame, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def on_frame(width: int, height: int, manifest: Manifest, frame: int) -> Placement:
    """For a picture of this size that shows the whole of a frame."""
    wider, taller = manifest.columns / width, manifest.rows / height
    plane = None
    if (corner := manifest.in_patient(frame, 0, 0)) and manifest.across and manifest.down:
        plane = Plane(
            corner=corner,
            across=_times(manifest.across, manifest.pixel_size[0] * wider),
            down=_times(manifest.down, manifest.pixel_size[1] * taller),
        )
    if midline := measured_midline(manifest):
        origins = midline.origins if len(set(midline.origins)) > 1 else midline.origins[:1]
        steps = {"per_x": midline.per_x * wider, "per_y": midline.per_y * taller}
        midline = midline.model_copy(update={"origins": origins, **steps})
    stack = InStack(frame=frame, frames=len(manifest.frames), columns=manifest.columns, rows=manifest.rows)
    return Placement(
        width=width, height=height, stack=stack, plane=plane, oriented=bool(manifest.across), midline=midline
    )


def on_reformat(reformat: Reformat, source: Manifest | None) -> Placement:
    """A sagittal plane cannot tell where the midline is, so that comes from its stack, if it is there."""
    own = on_frame(reformat.columns, reformat.rows, manifest_of_reformat(reformat), 0)
    midline = own.midline
    if midline and (whole := measured_midline(source) if source else midline):
        # What a slab shows may lie anywhere in its thickness.
        (_, a, b), (_, c, d) = reformat.across, reformat.down
        doubt = abs(a * d - b * c) * reformat.slab / 2
        midline = midline.model_copy(update={"low": whole.low - doubt, "high": whole.high + doubt})
    return own.model_copy(update={"stack": None, "midline": midline})


def _times(vector: Vector, factor: float) -> Vector:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor
