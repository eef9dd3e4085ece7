"""DICOM elements as explicit VR little endian bytes.

pydicom's writer would convert and validate every value first, which is slow and quotes the invalid ones.
"""

import struct
from collections.abc import Iterable
from typing import Any

import numpy as np
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

Element = DataElement | RawDataElement

NUMBER_FORMATS = {
    "AT": "HH",
    "FD": "d",
    "FL": "f",
    "SL": "i",
    "SS": "h",
    "SV": "q",
    "UL": "I",
    "US": "H",
    "UV": "Q",
}


def encode(tag: int, vr: str, value: bytes) -> bytes:
    if len(value) % 2:
        value += b"\0" if vr == "UI" else b" "
    layout = "<HH2s2xI" if vr in EXPLICIT_VR_LENGTH_32 else "<HH2sH"
    return struct.pack(layout, tag >> 16, tag & 0xFFFF, vr.encode(), len(value)) + value


def encode_items(items: Iterable[bytes]) -> bytes:
    return b"".join(struct.pack("<HHI", 0xFFFE, 0xE000, len(item)) + item for item in items)


def texts_in(element: Element) -> list[bytes]:
    if isinstance(element.value, bytes):
        texts = element.value.split(b"\\")
    else:
        texts = [str(value).encode(errors="replace") for value in _converted(element)]
    return [text.strip(b" \0") for text in texts]


def little_endian(element: Element, vr: str) -> bytes:
    """The value of an element that holds binary numbers."""
    code = NUMBER_FORMATS[vr][0]
    if isinstance(element.value, bytes):
        if isinstance(element, RawDataElement) and not element.is_little_endian and element.VR != "UN":
            return np.frombuffer(element.value, code).byteswap().tobytes()
        return element.value
    numbers = _converted(element)
    if vr == "AT":
        numbers = [half for tag in numbers for half in divmod(tag, 0x10000)]
    return struct.pack(f"<{len(numbers)}{code}", *numbers)


def _converted(element: Element) -> list[Any]:
    if isinstance(element, RawDataElement) or element.is_empty:
        return []
    values = element.value if element.VM > 1 else [element.value]
    return ["" if value is None else value for value in values]
