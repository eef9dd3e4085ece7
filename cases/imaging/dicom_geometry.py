"""Where a DICOM frame lies and how it hangs, and what else tells the stacks of one series apart."""

import math
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cases.imaging.dicom_tags import Tags
from cases.imaging.geometry import Hanging, Placement, cross, dot, moved, unit_axes
from cases.imaging.manifest import Vector
from cases.imaging.proposals import breast_side
from cases.imaging.slices import Facts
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

# The maker, the private group and its creator, and the element within the creator's block.
_SIEMENS_B = ("SIEMENS", 0x0019, "SIEMENS MR HEADER", 0x0C)
_GE_B = ("GE", 0x0043, "GEMS_PARM_01", 0x39)
_GE_COMPONENT = ("GE", 0x0043, "GEMS_PARM_01", 0x2F)
_PHILIPS_B = ("PHILIPS", 0x2001, "PHILIPS IMAGING DD 001", 0x03)
# GE adds a multiple of this to the b-value.
_GE_OFFSET = 10**9

_TILES = ("SIEMENS", 0x0019, "SIEMENS MR HEADER", 0x0A)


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


# What tells apart the stacks of one DICOM series, beside geometry. Some of it is in private tags.


def variant_of(tags: Tags, b_value: float | None) -> tuple[float | str, ...]:
    kind = _kind(tags)
    return (
        round(b_value or 0),
        tags.number("EchoNumbers") or 0,
        round(tags.number("EffectiveEchoTime", "EchoTime") or 0, 1),
        # The third and later values say magnitude or phase, water or fat, trace or ADC.
        "\\".join(kind[2:3] if tags.text("Modality") == "CT" else kind[2:]),
        tags.text("ComplexImageComponent"),
        private_number(tags, *_GE_COMPONENT, binary="<h") or 0,
        tags.text("ViewPosition"),
        tags.text("ImageLaterality"),
        Tags(*tags.items("ViewCodeSequence")[:1]).text("CodeValue"),
    )


def reconstruction_of(tags: Tags) -> str:
    """The rest of a CT's image type. It can change part of the way through one run of slices."""
    return "\\".join(_kind(tags)[3:]) if tags.text("Modality") == "CT" else ""


def _kind(tags: Tags) -> list[str]:
    return list(map(str, tags.values("FrameType") or tags.values("ImageType")))


def moments_of(tags: Tags) -> tuple[float, ...]:
    return (
        tags.number("TemporalPositionIndex", "TemporalPositionIdentifier") or 0,
        tags.number("FrameAcquisitionNumber", "AcquisitionNumber") or 0,
        tags.number("NominalCardiacTriggerDelayTime", "TriggerTime") or 0,
    )


def b_value_of(tags: Tags) -> float | None:
    if (standard := tags.number("DiffusionBValue")) is not None:
        return standard
    if (siemens := private_number(tags, *_SIEMENS_B)) is not None:
        return siemens
    if named := re.match(r"\*?[A-Z]{2}_B(\d{1,5})", tags.text("SequenceName")):
        return float(named[1])
    # Other sequences than echo-planar ones use GE's field for other things.
    if "EP" in (tags.text("ScanningSequence") or "EP") and (ge := private_number(tags, *_GE_B)) is not None:
        return ge % _GE_OFFSET
    return private_number(tags, *_PHILIPS_B, binary="<f")


def private_number(
    tags: Tags, maker: str, group: int, creator: str, element: int, binary: str = ""
) -> float | None:
    dataset = tags.datasets[-1]
    slots = range(group << 16 | 0x10, group << 16 | 0x100)
    creators = {tag & 0xFF: tags.text(tag) for tag in dataset.keys() if slots.start <= int(tag) < slots.stop}  # noqa: SIM118
    block = next((block for block, name in creators.items() if name == creator), None)
    # Some anonymisers drop the creator, and keep the value.
    if block is None and 0x10 not in creators and tags.text("Manufacturer").startswith(maker):
        block = 0x10
    if block is None or (tag := group << 16 | block << 8 | element) not in dataset:
        return None
    value = next(iter(tags.values(tag)), None)
    if not isinstance(value, bytes):
        return tags.number(tag)
    if binary:
        number = struct.unpack(binary, value)[0] if len(value) == struct.calcsize(binary) else None
        return float(number) if number is not None and abs(number) < _GE_OFFSET else None
    digits = re.match(rb" *(\d{1,12})", value)
    return float(digits[1]) if digits else None


class Mosaic(NamedTuple):
    tiles: int
    # The way in which the tiles advance, which the orientation alone does not give.
    normal: tuple[float, ...]
    spacing: float

    @property
    def side(self) -> int:
        return math.ceil(math.sqrt(self.tiles))

    def slices(self, values: np.ndarray, facts: Facts) -> Iterator[tuple[np.ndarray, Facts]]:
        rows, columns = values.shape[0] // self.side, values.shape[1] // self.side
        for tile in range(self.tiles):
            top, left = tile // self.side * rows, tile % self.side * columns
            placement = self._placed(facts.placement, tile, rows, columns)
            yield (
                values[top : top + rows, left : left + columns],
                replace(facts, placement=placement, order=(facts.order[0], tile), is_tile=True),
            )

    def _placed(self, whole: Placement, tile: int, rows: int, columns: int) -> Placement:
        """The header's position is that of a slice as large as the whole mosaic, around the same centre."""
        across, down, normal, origin = whole.across, whole.down, whole.normal, whole.position
        if not (across and down and normal and origin and self.spacing and len(self.normal) == 3):
            return replace(whole, position=None)
        width, height = whole.pixel_size
        origin = moved(origin, across, width * columns * (self.side - 1) / 2)
        origin = moved(origin, down, height * rows * (self.side - 1) / 2)
        step = math.copysign(self.spacing, dot(normal, moved((0, 0, 0), self.normal, 1)))
        return replace(whole, position=moved(origin, normal, step * tile))


def mosaic_of(tags: Tags) -> Mosaic | None:
    """For a file that calls itself one. Anonymisers remove the private tags that say how it is tiled."""
    # Importing it warns that it is experimental, so that waits until warnings are off.
    from nibabel.nicom import csareader

    reader: Any = csareader
    tiles = private_number(tags, *_TILES, binary="<H")
    normal: tuple[float, ...] = ()
    # The reader has no common error.
    with suppress(Exception):
        header = reader.get_csa_header(tags.datasets[-1])
        tiles = reader.get_n_mosaic(header) or tiles
        normal = tuple(reader.get_slice_normal(header))
    if not tiles or tiles < 1:
        return None
    mosaic = Mosaic(int(tiles), normal, tags.number("SpacingBetweenSlices", "SliceThickness") or 0)
    return None if any((tags.number(side) or 1) % mosaic.side for side in ("Rows", "Columns")) else mosaic
