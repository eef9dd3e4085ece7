"""What tells apart the stacks of one DICOM series, beside geometry. Some of it is in private tags."""

import re
import struct

from cases.imaging.dicom_tags import Tags

# The maker, the private group and its creator, and the element within the creator's block.
_SIEMENS_B = ("SIEMENS", 0x0019, "SIEMENS MR HEADER", 0x0C)
_GE_B = ("GE", 0x0043, "GEMS_PARM_01", 0x39)
_GE_COMPONENT = ("GE", 0x0043, "GEMS_PARM_01", 0x2F)
_PHILIPS_B = ("PHILIPS", 0x2001, "PHILIPS IMAGING DD 001", 0x03)
# GE adds a multiple of this to the b-value.
_GE_OFFSET = 10**9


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
