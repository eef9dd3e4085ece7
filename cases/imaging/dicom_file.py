"""Recognises DICOM by its content, and reads a file's header without loading its pixels."""

import io
import struct
import zlib
from dataclasses import dataclass
from typing import IO, BinaryIO, cast

from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.filereader import read_dataset
from pydicom.tag import BaseTag

from cases.imaging import sources
from cases.imaging.sources import Allowance, Unreadable

CUT_OFF = "It is cut off before the end of its pixels. Copy or export it again."
_PIXEL_KEYWORDS = {0x7FE00008: "FloatPixelData", 0x7FE00009: "DoubleFloatPixelData", 0x7FE00010: "PixelData"}
_UNDEFINED_LENGTH = 0xFFFFFFFF
_CHUNK = 2**16
# By the start of the SOP class.
_NOT_IMAGES = {
    "1.2.840.10008.1.3.10": "a DICOMDIR, which only lists other files",
    "1.2.840.10008.5.1.4.1.1.88.": "a DICOM report, not an image",
    "1.2.840.10008.5.1.4.1.1.104.": "a document wrapped in DICOM, not an image",
    "1.2.840.10008.5.1.4.1.1.11.": "a DICOM presentation state, not an image",
    "1.2.840.10008.5.1.4.1.1.9.": "a DICOM waveform, not an image",
    "1.2.840.10008.5.1.4.1.1.481.": "a radiotherapy object without an image",
}


class NoImage(Unreadable):
    """What it holds instead may bear on the other files."""

    def __init__(self, reason: str, dataset: Dataset) -> None:
        super().__init__(reason)
        self.dataset = dataset

    @property
    def is_directory(self) -> bool:
        return _sop_class(self.dataset) == uid.MediaStorageDirectoryStorage


@dataclass(frozen=True)
class DicomFile:
    dataset: Dataset
    syntax: uid.UID
    # Stands at the first byte of the pixels.
    pixels: IO[bytes]
    pixel_keyword: str
    pixel_vr: str | None
    # Compressed pixels have none.
    pixel_length: int | None


def is_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM" or start[:4] == b"DICM" or _starts_with_an_element(start)


def open_dicom(file: IO[bytes], allowance: Allowance) -> DicomFile:
    head = io.BytesIO(_read_head(file))
    start = head.read(132)
    head.seek(132 if start[128:] == b"DICM" else 4 if start[:4] == b"DICM" else 0)
    meta = FileMetaDataset(read_dataset(head, False, True, stop_when=lambda tag, vr, length: tag.group != 2))
    syntax = uid.UID(str(meta.get("TransferSyntaxUID") or ""))
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file = cast(IO[bytes], io.BufferedReader(_Inflated(file, head.tell())))
        head = io.BytesIO(_read_head(file))
    implicit, little = _encoding(head, syntax)
    element: list[tuple[BaseTag, str | None, int]] = []

    def at_pixels(tag: BaseTag, vr: str | None, length: int) -> bool:
        if tag in _PIXEL_KEYWORDS:
            element.append((tag, vr, length))
        return bool(element)

    dataset = read_dataset(cast(BinaryIO, head), implicit, little, stop_when=at_pixels)
    dataset.file_meta = meta
    size = len(head.getvalue())
    is_whole = size < sources.MAX_HEADER_BYTES
    # Pixels are counted as they are decoded.
    allowance.spend(max(head.tell(), size - element[-1][2]) if element else size)
    if not element:
        raise NoImage(_why_no_image(dataset, is_whole), dataset)
    tag, vr, length = element[-1]
    pixels = head if is_whole else file
    pixels.seek(head.tell() + (12 if vr else 8))
    # Some archives unpack the pixels, and leave the name of the compression in place.
    if length != _UNDEFINED_LENGTH:
        plain = uid.ImplicitVRLittleEndian if vr is None else uid.ExplicitVRLittleEndian
        syntax = meta.TransferSyntaxUID = plain if little else uid.ExplicitVRBigEndian
    return DicomFile(
        dataset, syntax, pixels, _PIXEL_KEYWORDS[tag], vr, None if length == _UNDEFINED_LENGTH else length
    )


def _read_head(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(sources.MAX_HEADER_BYTES)


def _starts_with_an_element(start: bytes) -> bool:
    """Without a preamble, a file opens with an early element of the command, meta or identifying group."""
    if len(start) < 16:
        return False
    for order in "<>":
        group, element, length = struct.unpack_from(f"{order}HHI", start)
        is_plausible = 0 < length <= 256 or (start[4:6].isalpha() and start[4:6].isupper())
        if is_plausible and ((group in (2, 8) and element <= 0x70) or (group, element, length) == (0, 0, 4)):
            return True
    return False


def _encoding(head: io.BytesIO, syntax: uid.UID) -> tuple[bool, bool]:
    """Whether it is implicit, and little-endian. The first element is a better witness than the meta."""
    first = head.read(6)
    head.seek(-len(first), io.SEEK_CUR)
    explicit = first[4:].isalpha() and first[4:].isupper()
    big = syntax == uid.ExplicitVRBigEndian if syntax else explicit and first[:2] == b"\x00\x08"
    return not explicit, not big


def _sop_class(dataset: Dataset) -> str:
    return str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID"))


def _why_no_image(dataset: Dataset, is_whole: bool) -> str:
    sop_class = _sop_class(dataset)
    for start, what in _NOT_IMAGES.items():
        if sop_class.startswith(start):
            return f"It is {what}."
    if not is_whole:
        return f"It is DICOM with no image in its first {sources.MAX_HEADER_BYTES // 10**6} MB."
    if "Image Storage" in uid.UID(sop_class).name:
        return "It is a DICOM image without its pixels, and may be cut off. Copy or export it again."
    return "It is DICOM, but holds no image."


class _Inflated(io.RawIOBase):
    """Inflates only as much as is read. pydicom would inflate all of it at once, however large."""

    def __init__(self, file: IO[bytes], start: int) -> None:
        self._file, self._start = file, start
        self._rewind()

    def _rewind(self) -> None:
        self._file.seek(self._start)
        self._inflater, self._position = zlib.decompressobj(-zlib.MAX_WBITS), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if offset < self._position:
            self._rewind()
        while self._position < offset and self.read(min(_CHUNK, offset - self._position)):
            pass
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(_CHUNK)
            data = self._inflater.decompress(packed, len(buffer))
            if not packed:
                break
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
