"""Where the patient's midline is taken to be on an image, and so which side a mark or a box is on."""

import re
from typing import Literal

from cases.evidence import Evidence
from cases.imaging.manifest import Manifest
from cases.record_base import Record
from scoring.text import normalise

# Nobody lies quite straight, so this much on each side counts as the midline.
_LEAST_TOLERANCE_MM = 5
_TOLERANCE_OF_WIDTH = 0.03
_TOLERANCE_WITHOUT_GEOMETRY = 0.05
# A field whose centre is further than this from the scanner's may cover one side only.
_OFF_CENTRE_MM = 25
# One of a pair is put in the middle of the image, and often of the scanner.
_ONE_OF_A_PAIR = re.compile(
    r"\b(left|right|shoulder|arm|humerus|elbow|forearm|wrist|hand|finger|thumb|hip|femur|thigh|knee|leg"
    r"|tibia|calf|ankle|foot|toe|limb|extremity|breast|temporal bone|temporomandibular|tmj)\b"
)


class Midline(Record):
    """A point lies ``origins[frame] + x * per_x + y * per_y`` towards the patient's left.

    From ``low`` to ``high``, its side cannot be told.
    """

    origins: tuple[float, ...]
    per_x: float
    per_y: float
    low: float
    high: float
    # Nothing says which way round the image is, and it is taken to follow radiological convention.
    assumed: bool = False

    def side_at(self, frame: int, x: float, y: float) -> Literal["left", "right"] | None:
        leftwards = self.origins[min(frame, len(self.origins) - 1)] + x * self.per_x + y * self.per_y
        return "left" if leftwards > self.high else "right" if leftwards < self.low else None


def stack_midline(unit: Evidence, manifest: Manifest) -> Midline | None:
    if not manifest.across:
        return assumed_midline(unit, manifest.columns, len(manifest.frames))
    return measured_midline(manifest) if shows_both_sides(unit) else None


def measured_midline(manifest: Manifest) -> Midline | None:
    """By the stack's own geometry, whatever its unit is said to show."""
    frames = range(len(manifest.frames))
    points = [manifest.in_patient(frame, 0, 0) for frame in frames]
    origins = tuple(round(point[0], 2) for point in points if point)
    if manifest.across and manifest.down and len(origins) == len(frames):
        per_x, per_y = manifest.across[0] * manifest.pixel_size[0], manifest.down[0] * manifest.pixel_size[1]
        corners = [x * per_x + y * per_y for x in (0, manifest.columns) for y in (0, manifest.rows)]
        low, high = _band(min(origins) + min(corners), max(origins) + max(corners))
        return Midline(origins=origins, per_x=per_x, per_y=per_y, low=low, high=high)
    if not manifest.across or abs(manifest.across[0]) < 0.9:
        return None
    return _down_the_middle(manifest.columns, len(frames), 1 if manifest.across[0] > 0 else -1, assumed=False)


def assumed_midline(unit: Evidence, columns: int, frames: int) -> Midline | None:
    """Only axial and coronal images have a convention. One that also shows another plane has none."""
    view = normalise(unit.view)
    conventional = any(plane in view for plane in ("axial", "transvers", "coronal")) and "sag" not in view
    applies = conventional and unit.is_imaging and shows_both_sides(unit)
    return _down_the_middle(columns, frames, 1, assumed=True) if applies else None


def shows_both_sides(unit: Evidence) -> bool:
    return not _ONE_OF_A_PAIR.search(normalise(unit.region))


def _band(rightmost: float, leftmost: float) -> tuple[float, float]:
    centre, width = (rightmost + leftmost) / 2, leftmost - rightmost
    tolerance = max(_LEAST_TOLERANCE_MM, width * _TOLERANCE_OF_WIDTH)
    if abs(centre) <= min(_OFF_CENTRE_MM, width / 4):
        return centre - tolerance, centre + tolerance
    # Either the patient lay off centre or the field is of one side, so the midline could be either place.
    return min(centre, 0) - tolerance, max(centre, 0) + tolerance


def _down_the_middle(columns: int, frames: int, sign: int, *, assumed: bool) -> Midline:
    low, high = -_TOLERANCE_WITHOUT_GEOMETRY, _TOLERANCE_WITHOUT_GEOMETRY
    origins = (-sign / 2,) * frames
    return Midline(origins=origins, per_x=sign / columns, per_y=0, low=low, high=high, assumed=assumed)
