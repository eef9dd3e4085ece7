"""Where a DICOM frame lies, how a projection hangs, and whether its pixel size is a true length."""

import math
import re

from cases.imaging.dicom_tags import Tags
from cases.imaging.geometry import Hanging, Placement, cross, moved, unit_axes
from cases.imaging.manifest import Vector
from cases.imaging.proposals import breast_side
from cases.imaging.vocabulary import shows

_PROJECTIONS = ("CR", "DX", "MG", "XA", "RF", "IO", "PX")
_CENTIMETRES = 3
_TOWARDS: dict[str, Vector] = {
    "L": (1, 0, 0),
    "R": (-1, 0, 0),
    "P": (0, 1, 0),
    "A": (0, -1, 0),
    "H": (0, 0, 1),
    "F": (0, 0, -1),
}

_Size = tuple[float, float]


def placement_of(tags: Tags, frame: int, frames: int) -> Placement:
    size, calibrated = _pixel_size(tags)
    is_tomogram = "RECON TOMO" in tags.text("ImageType")
    located = Tags(*tags.datasets, *tags.items("DetectorInformationSequence")[:1]) if is_tomogram else tags
    cosines, origin = located.numbers("ImageOrientationPatient"), located.numbers("ImagePositionPatient")
    across, down = unit_axes(cosines[:3], cosines[3:])
    position = None
    # A mosaic's tiles each lie somewhere else.
    if across and down and len(origin) == 3 and "MOSAIC" not in tags.text("ImageType"):
        offset = _offset(tags, frame, is_tomogram) if frames > 1 else 0
        position = None if offset is None else moved(origin, cross(across, down), offset)
    if not across and (letters := _letters(tags)):
        across, down = _TOWARDS[letters[0]], _TOWARDS[letters[1]]
    return Placement(across, down, position, size, calibrated)


def hanging_of(tags: Tags, placement: Placement) -> Hanging | None:
    """For a mammogram, and for what has only ``PatientOrientation``. Where custom varies, it stays."""
    across, down, normal = placement.across, placement.down, placement.normal
    if not (across and down and normal):
        return None
    left, feet = _TOWARDS["L"], _TOWARDS["F"]
    if tags.text("Modality") == "MG":
        if not (side := breast_side(tags.datasets[-1])):
            return across, down
        # The breasts hang back to back, with the head or else the armpit at the top.
        outwards, medial = ("P", "L") if side == "right" else ("A", "R")
        return _TOWARDS[outwards], _TOWARDS[medial] if abs(normal[2]) > 0.95 else feet
    if placement.position or tags.values("ImageOrientationPatient") or not _letters(tags):
        return None
    described = " ".join(map(tags.text, ("BodyPartExamined", "SeriesDescription", "ViewPosition")))
    # A hand hangs with its fingers up, and a fluid level lies flat.
    if normal[2] or (down != feet and (shows("limb", described) or shows("decubitus", described))):
        return across, down
    # A lateral view is turned upright, and keeps the side from which it is seen.
    return (left if normal[1] else cross(feet, normal)), feet


def _letters(tags: Tags) -> str:
    """The main direction along a row, and down a column. An animal's letters mean other things."""
    found = re.fullmatch(r"([LRPAHF])[LRPAHF]*\\([LRPAHF])[LRPAHF]*", tags.text("PatientOrientation"))
    if not found or tags.text("AnatomicalOrientationType") == "QUADRUPED":
        return ""
    return found[1] + found[2] if any(cross(_TOWARDS[found[1]], _TOWARDS[found[2]])) else ""


def _offset(tags: Tags, frame: int, is_tomogram: bool) -> float | None:
    """How far a frame of a multi-frame file lies from the position that was found for it."""
    if any("ImagePositionPatient" in group for group in tags.datasets[:-1]):
        return 0
    if frame < len(offsets := tags.numbers("GridFrameOffsetVector")):
        return offsets[frame] - offsets[0]
    spacing = tags.number("SpacingBetweenSlices")
    return frame * spacing if is_tomogram and spacing else None


def _pixel_size(tags: Tags) -> tuple[_Size, bool]:
    spacing, at_detector = _size(tags, "PixelSpacing"), _size(tags, "ImagerPixelSpacing")
    if spacing:
        # A projection magnifies. Its spacing holds in the patient only if it was corrected for that.
        is_projection = at_detector or tags.text("Modality") in _PROJECTIONS
        is_corrected = tags.text("PixelSpacingCalibrationType") or at_detector not in (None, spacing)
        # Converters write 1 by 1 where they know nothing.
        is_placeholder = spacing == (1, 1) and not tags.values("ImageOrientationPatient")
        if is_corrected or not (is_projection or is_placeholder):
            return spacing, True
    magnification = tags.number("EstimatedRadiographicMagnificationFactor") or 0
    if at_detector and magnification > 1:
        return (at_detector[0] / magnification, at_detector[1] / magnification), True
    if ultrasound := _ultrasound_size(tags):
        return ultrasound, True
    ratio = spacing or at_detector or _size(tags, "NominalScannedPixelSpacing")
    return ratio or _size(tags, "PixelAspectRatio") or (1, 1), False


def _size(tags: Tags, name: str) -> _Size | None:
    """DICOM gives the height first."""
    sides = tags.numbers(name)
    return (sides[1], sides[0]) if len(sides) == 2 and min(sides) > 1e-9 else None


def _ultrasound_size(tags: Tags) -> _Size | None:
    """One scale serves the whole image, so every region must have it: a Doppler trace has none."""
    sizes = []
    for region in map(Tags, tags.items("SequenceOfUltrasoundRegions")):
        if any(region.number(f"PhysicalUnits{axis}Direction") != _CENTIMETRES for axis in "XY"):
            return None
        # An export that shrank the image leaves the regions as they were.
        for corner, side in (("RegionLocationMaxX1", "Columns"), ("RegionLocationMaxY1", "Rows")):
            if (region.number(corner) or 0) > (tags.number(side) or 0):
                return None
        width, height = (10 * abs(region.number(f"PhysicalDelta{axis}") or 0) for axis in "XY")
        sizes.append((width, height))
    agree = all(math.dist(size, sizes[0]) < 1e-3 * min(size) for size in sizes)
    return sizes[0] if sizes and agree else None
