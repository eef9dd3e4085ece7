"""A DICOM header without identifiers. It is written afresh, so whatever is not understood is left out."""

import hmac
import io
import re
import struct
from collections.abc import Iterable
from functools import cache

import imagecodecs
from pydicom import Dataset
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.filereader import read_dataset
from pydicom.uid import UID, UID_dictionary  # type: ignore[attr-defined]
from pydicom.values import convert_SQ

from cases.imaging.code_strings import known_code
from cases.imaging.confidentiality_profile import KNOWN_TEXT, Action, rule_for
from cases.imaging.element_encoding import (
    NUMBER_FORMATS,
    Element,
    encode,
    encode_items,
    little_endian,
    texts_in,
)
from cases.imaging.header_values import number_of, text_of, without_warnings

_DEEPEST = 24
_CODE_VALUES = (0x00080100, 0x00080119, 0x00080120)
_WELL_FORMED = {
    "DS": re.compile(rb"([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?"),
    "IS": re.compile(rb"([+-]?\d{1,10})?"),
}
_DUMMIES = {
    "AS": b"000Y",
    "DA": b"19000101",
    "DT": b"19000101000000",
    "TM": b"000000",
    "OB": bytes(2),
    "UN": bytes(2),
    "SQ": encode_items([b""]),
}

_SECONDARY_CAPTURE = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.7(\.\d)?")
_SCREEN_SAVE = re.compile(r"SCREEN|\bDOSE|REPORT|\bPROT(OCOL)?\b|CAPTURE|SNAPSHOT|CSA BLACK IMAGE")
_REPORT_TITLE = re.compile(r"(?i)screen ?(save|shot|cap)|dose[ _]?(report|info|record)|patient protocol")
_PHOTOGRAPHS = ("XC", "ES", "GM", "SM", "OP", "DMS", "CFM")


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
            element.value = "\\".join(known_code(int(element.tag), code) for code in codes).rstrip("\\")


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
            action, vr, multiplicity = rule_for(tag)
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
            return encode_items(_in_order(self.clean(item, depth + 1)) for item in uncoded)
        if vr in NUMBER_FORMATS:
            value = little_endian(element, vr)
            count, rest = divmod(len(value), struct.calcsize("<" + NUMBER_FORMATS[vr]))
            return b"" if rest or (multiplicity.isdigit() and count != int(multiplicity)) else value
        texts = texts_in(element)
        if vr == "UI":
            return b"\\".join(
                uid if uid.decode("latin-1") in UID_dictionary else _remap(uid, self.key).encode()
                for uid in texts
            )
        if vr == "CS":
            codes = "\\".join(known_code(int(element.tag), text.decode("latin-1")) for text in texts)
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
        (0x00120064, "SQ", encode_items([code])),
        (0x00280303, "CS", b"REMOVED"),
    )
    return {tag: encode(tag, vr, value) for tag, vr, value in elements}
