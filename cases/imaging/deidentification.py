"""A DICOM header without identifiers. It is written afresh, so whatever is not understood is left out."""

import hmac
import io
import re
import struct
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache, lru_cache
from typing import Any

import imagecodecs
import numpy as np
from dicomanonymizer.dicom_anonymization_databases import dicomfields_2026c as table
from pydicom import Dataset
from pydicom.datadict import DicomDictionary, keyword_for_tag  # type: ignore[attr-defined]
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.filereader import read_dataset
from pydicom.uid import UID, UID_dictionary  # type: ignore[attr-defined]
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32
from pydicom.values import convert_SQ

from cases.imaging.dicom_tags import number_of, text_of, without_warnings
from cases.imaging.vocabulary import section

_SHAPE = re.compile(r"[A-Z0-9_ ]{0,16}")
# Too short to be a record's number or a date. The longer kind is ultrasound's image type.
_COUNT = re.compile(r"\d{1,2}|0[0-3]\d\d")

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

_DEEPEST = 24
_CODE_VALUES = (0x00080100, 0x00080119, 0x00080120)
_WELL_FORMED = {
    "DS": re.compile(rb"([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?"),
    "IS": re.compile(rb"([+-]?\d{1,10})?"),
}

_SECONDARY_CAPTURE = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.7(\.\d)?")
_SCREEN_SAVE = re.compile(r"SCREEN|\bDOSE|REPORT|\bPROT(OCOL)?\b|CAPTURE|SNAPSHOT|CSA BLACK IMAGE")
_REPORT_TITLE = re.compile(r"(?i)screen ?(save|shot|cap)|dose[ _]?(report|info|record)|patient protocol")
_PHOTOGRAPHS = ("XC", "ES", "GM", "SM", "OP", "DMS", "CFM")


def _known_code(tag: int, value: str) -> str:
    """The value, or nothing if a word of it is not one of this attribute's."""
    others = [word for word in value.replace("_", " ").split() if word not in _words(tag)]
    is_known = not others or (len(others) == 1 and _COUNT.fullmatch(others[0]))
    return value if is_known and _SHAPE.fullmatch(value) else ""


@cache
def _words(tag: int) -> frozenset[str]:
    keyword = keyword_for_tag(tag)
    lists = section("words", "code_strings.toml").items()
    return frozenset(word for names, words in lists if re.fullmatch(names, keyword) for word in words.split())


class Action(Enum):
    REMOVE = auto()
    EMPTY = auto()
    DUMMY = auto()
    REMAP = auto()
    # A sequence's items are cleaned in turn, and any other value is kept only if it is well formed.
    KEEP = auto()


# Where the standard offers a choice, this is the one that leaves an image valid.
_LISTED = {
    tag[0] << 16 | tag[1]: action
    for action, tags in (
        (Action.REMOVE, table.X_TAGS),
        (Action.EMPTY, table.Z_TAGS + table.X_Z_TAGS + table.Z_D_TAGS + table.X_Z_D_TAGS),
        (Action.DUMMY, table.D_TAGS + table.X_D_TAGS),
        (Action.REMAP, table.U_TAGS),
        (Action.KEEP, table.X_Z_U_STAR_TAGS),
    )
    for tag in tags
    # Longer entries are masks for curves and overlays, whose whole groups go.
    if len(tag) == 2
}
# The patient, clinical trials, the request, the visit, signatures and encrypted originals.
_PERSONAL_GROUPS = (0x0010, 0x0012, 0x0032, 0x0038, 0x0400)
# Nothing but ASCII is left, so there is no character set to declare.
_CHARACTER_SET = 0x00080005
_FREE_TEXT = ("AE", "AS", "DA", "DT", "LO", "LT", "PN", "SH", "ST", "TM", "UC", "UR", "UT")

# The only text that survives is technical, and matches one of these in full.
KNOWN_TEXT = {
    0x00080070: re.compile(  # Manufacturer
        rb"(?i)(siemens|ge|philips|canon|toshiba|hitachi|fujifilm|uih|agfa|hologic|bruker)"
        rb"([ _](healthineers|healthcare|medical|systems|corporation|mec))*"
    ),
    0x00180085: re.compile(rb"\d{1,3}[A-Z][A-Za-z]?"),  # Imaged Nucleus
    0x00181210: re.compile(  # Convolution Kernel
        rb"[A-Z][A-Za-z]?\d\d[a-z]?|[A-Z]{1,2}|\d|STANDARD|SOFT|DETAIL|BONE(PLUS)?|EDGE|LUNG|CHEST"
    ),
    0x00209056: re.compile(rb"\d{1,3}"),  # Stack ID
    0x00281054: re.compile(rb"HU|US|OD|MGML|Z_EFF|ED|EDW|HU_MOD|PCT"),  # Rescale Type
}


@lru_cache(maxsize=8192)
def _rule_for(tag: int) -> tuple[Action, str, str]:
    """The action, and the attribute's standard value representation and multiplicity."""
    group = tag >> 16
    # This dictionary has no private tags and no repeating groups. Below 0008 are commands, file meta and
    # directories; from 7F00 up are pixels, signatures and padding.
    if tag not in DicomDictionary or not 0x0008 <= group < 0x7F00 or tag == _CHARACTER_SET:
        return Action.REMOVE, "", ""
    vr, multiplicity = DicomDictionary[tag][:2]
    if tag in _LISTED:
        action = _LISTED[tag]
    elif group in _PERSONAL_GROUPS or vr in ("UN", "NONE") or "O" in (vr[0], vr[-2]):
        # Nobody can tell what opaque bytes hold.
        action = Action.REMOVE
    elif vr in _FREE_TEXT and tag not in KNOWN_TEXT:
        action = Action.EMPTY
    else:
        action = Action.KEEP
    return (
        (Action.REMAP if vr == "UI" and action in (Action.KEEP, Action.DUMMY) else action),
        vr,
        multiplicity,
    )


# DICOM elements as explicit VR little endian bytes.
#
# pydicom's writer would convert and validate every value first, which is slow and quotes the invalid ones.


def encode(tag: int, vr: str, value: bytes) -> bytes:
    if len(value) % 2:
        value += b"\0" if vr == "UI" else b" "
    layout = "<HH2s2xI" if vr in EXPLICIT_VR_LENGTH_32 else "<HH2sH"
    return struct.pack(layout, tag >> 16, tag & 0xFFFF, vr.encode(), len(value)) + value


def _encode_items(items: Iterable[bytes]) -> bytes:
    return b"".join(struct.pack("<HHI", 0xFFFE, 0xE000, len(item)) + item for item in items)


def _texts_in(element: Element) -> list[bytes]:
    if isinstance(element.value, bytes):
        texts = element.value.split(b"\\")
    else:
        texts = [str(value).encode(errors="replace") for value in _converted(element)]
    return [text.strip(b" \0") for text in texts]


def _little_endian(element: Element, vr: str) -> bytes:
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


_DUMMIES = {
    "AS": b"000Y",
    "DA": b"19000101",
    "DT": b"19000101000000",
    "TM": b"000000",
    "OB": bytes(2),
    "UN": bytes(2),
    "SQ": _encode_items([b""]),
}


def remap_uid(uid: str, key: bytes) -> str:
    """The same UID and key always give the same result. A missing UID stays missing."""
    return _remap(uid.encode(errors="replace").strip(b" \0"), key)


def clean_header(dataset: Dataset, key: bytes) -> bytes:
    """Explicit VR little endian in gzip, with no preamble, file meta or pixels."""
    with without_warnings():
        elements = _Cleaner(dataset, key).clean(dataset, depth=0) | _declaration()
    return bytes(imagecodecs.gzip_encode(_in_order(elements), level=1))


def read_header(header: bytes) -> Dataset:
    """Opens what `clean_header` made. Without a header, there is only the declaration."""
    data = bytes(imagecodecs.gzip_decode(header)) if header else _in_order(_declaration())
    return read_dataset(io.BytesIO(data), is_implicit_VR=False, is_little_endian=True)


def drop_unknown_codes(dataset: Dataset) -> None:
    """From a stored header, since earlier versions kept any code string that was well formed."""
    for element in dataset.iterall():
        if element.VR == "CS" and not element.is_empty:
            codes = element.value if element.VM > 1 else [element.value]
            element.value = "\\".join(_known_code(int(element.tag), code) for code in codes).rstrip("\\")


def reason_to_confirm(dataset: Dataset) -> str:
    """Why the pixels may show an identifier. A claim that they do not is often wrong, and is ignored."""
    modality = text_of(dataset, "Modality").upper()
    meta = getattr(dataset, "file_meta", Dataset())
    sop_class = text_of(dataset, "SOPClassUID") or text_of(meta, "MediaStorageSOPClassUID")
    with without_warnings():
        class_name = UID(sop_class).name
    if text_of(dataset, "BurnedInAnnotation").upper().startswith("Y"):
        return "it declares burned-in text"
    if modality in ("US", "IVUS", "BDUS") or re.search(r"Ultrasound|\bUS\b", class_name):
        return "it is an ultrasound image"
    if modality in _PHOTOGRAPHS or re.search(r"Photograph|Endoscop|Microscop|Dermoscop", class_name):
        return "it is a photograph or a video"
    if _SECONDARY_CAPTURE.fullmatch(sop_class) or modality in ("OT", "SC"):
        return "it is a secondary capture"
    image_type, title = text_of(dataset, "ImageType").upper(), text_of(dataset, "SeriesDescription")
    if _SCREEN_SAVE.search(image_type) or _REPORT_TITLE.search(title):
        return "it is a screen save or a report"
    if text_of(dataset, "ConversionType") or modality in ("DOC", "HC"):
        return "it was scanned or captured from a screen"
    if text_of(dataset, "RecognizableVisualFeatures").upper().startswith("Y"):
        return "it declares recognisable features"
    return ""


class _Cleaner:
    def __init__(self, dataset: Dataset, key: bytes) -> None:
        self.key = key
        self.us_or_ss = "SS" if number_of(dataset, "PixelRepresentation") else "US"
        # A known term, such as HAND, can be this patient's name.
        identity = text_of(dataset, "PatientName", "PatientID", "PatientBirthDate", "AccessionNumber")
        self.identity = set(re.findall(rb"[A-Z0-9]{3,}", identity.upper().encode(errors="replace")))

    def clean(self, dataset: Dataset, depth: int) -> dict[int, bytes]:
        cleaned = {}
        # Unlike plain iteration, this leaves raw elements unconverted.
        for element in list(dataset.values()):
            tag = int(element.tag)
            action, vr, multiplicity = _rule_for(tag)
            if action is Action.REMOVE:
                continue
            if vr == "US or SS":
                vr = element.VR if element.VR in ("US", "SS") else self.us_or_ss
            try:
                if action is Action.EMPTY:
                    value = b""
                elif action is Action.DUMMY:
                    value = _DUMMIES.get(vr, b"REMOVED")
                else:
                    deferred = (
                        isinstance(element, RawDataElement) and element.value is None and element.length
                    )
                    value = self._kept(dataset[tag] if deferred else element, vr, multiplicity, depth)
                cleaned[tag] = encode(tag, vr, value)
            except MemoryError:
                raise
            except Exception:  # Malformed. The error is dropped too, since it may quote the value.
                cleaned[tag] = encode(tag, vr, b"")
        return cleaned

    def _kept(self, element: Element, vr: str, multiplicity: str, depth: int) -> bytes:
        if element.VR not in (vr, None, "UN", "US or SS"):
            return b""
        if vr == "SQ":
            items = _items(element) if depth < _DEEPEST else ()
            # A code's meaning is free text, and a local code can name a site or a person.
            uncoded = (item for item in items if not any(tag in item for tag in _CODE_VALUES))
            return _encode_items(_in_order(self.clean(item, depth + 1)) for item in uncoded)
        if vr in NUMBER_FORMATS:
            value = _little_endian(element, vr)
            count, rest = divmod(len(value), struct.calcsize("<" + NUMBER_FORMATS[vr]))
            return b"" if rest or (multiplicity.isdigit() and count != int(multiplicity)) else value
        texts = _texts_in(element)
        if vr == "UI":
            return b"\\".join(
                uid if uid.decode("latin-1") in UID_dictionary else _remap(uid, self.key).encode()
                for uid in texts
            )
        if vr == "CS":
            codes = "\\".join(_known_code(int(element.tag), text.decode("latin-1")) for text in texts)
            value = codes.rstrip("\\").encode()
            return b"" if self.identity.intersection(re.split(rb"[ _\\]", value)) else value
        pattern = KNOWN_TEXT.get(int(element.tag)) or _WELL_FORMED[vr]
        if not all(map(pattern.fullmatch, texts)):
            return b""
        if vr == "DS":
            texts = [text if len(text) <= 16 else b"%.9g" % float(text) for text in texts]
        return b"\\".join(texts)


def _items(element: Element) -> Iterable[Dataset]:
    if isinstance(element, DataElement) and element.VR == "SQ":
        return list(element.value)
    if isinstance(element, RawDataElement) and element.VR != "UN":
        return convert_SQ(element.value or b"", element.is_implicit_VR, element.is_little_endian)
    return convert_SQ(element.value or b"", is_implicit_VR=True, is_little_endian=True)


def _remap(uid: bytes, key: bytes) -> str:
    if not uid:
        return ""
    digest = bytearray(hmac.digest(key, uid, "sha256")[:16])
    # The root 2.25 is for UUIDs, so the version (8) and variant bits are set.
    digest[6], digest[8] = digest[6] & 0x0F | 0x80, digest[8] & 0x3F | 0x80
    return f"2.25.{int.from_bytes(digest)}"


def _in_order(elements: dict[int, bytes]) -> bytes:
    return b"".join(elements[tag] for tag in sorted(elements))


@cache
def _declaration() -> dict[int, bytes]:
    code = (
        encode(0x00080100, "SH", b"113100")
        + encode(0x00080102, "SH", b"DCM")
        + encode(0x00080104, "LO", b"Basic Application Confidentiality Profile")
    )
    elements = (
        (0x00120062, "CS", b"YES"),
        (0x00120063, "LO", b"PS3.15 basic profile; free text removed"),
        (0x00120064, "SQ", _encode_items([code])),
        (0x00280303, "CS", b"REMOVED"),
    )
    return {tag: encode(tag, vr, value) for tag, vr, value in elements}
