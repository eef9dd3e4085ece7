"""Decodes a DICOM file's frames one at a time, to grey values or to 8-bit RGB."""

import copy
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, cast

import imagecodecs
import numpy as np
from PIL import Image, ImageDraw
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels.decoders.base import Decoder, DecodeRunner, get_decoder
from pydicom.pixels.processing import apply_color_lut

from cases.imaging.dicom_file import CUT_OFF, DicomFile
from cases.imaging.dicom_tags import Tags
from cases.imaging.sources import Allowance, Unreadable

_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
SYNTAXES = (*_JPEG, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
# pydicom looks for this name, and for `is_available`.
DECODER_DEPENDENCIES = dict.fromkeys(SYNTAXES, ("imagecodecs",))

_LOSSLESS_FRAME, _LS_FRAME, _SCAN = 0xC3, 0xF7, 0xDA
_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, _LOSSLESS_FRAME, 0xC9, 0xCA, _LS_FRAME)

_COLOUR = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")

_EDGES = ("UpperHorizontal", "LowerHorizontal", "LeftVertical", "RightVertical")


def is_available(syntax: str) -> bool:
    return syntax in SYNTAXES


def decoder_for(syntax: uid.UID) -> Decoder:
    """With this plugin alone, so that the pixels do not depend on what else is installed."""
    decoder = Decoder(syntax)
    decoder.add_plugin("imagecodecs", (__name__, "decode_frame"))
    return decoder


def decode_frame(source: bytes, runner: DecodeRunner) -> bytearray:
    values = _jpeg(source, runner) if source.startswith(b"\xff\xd8") else _jpeg_2000(source, runner)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0 if values.shape[-1] == runner.samples_per_pixel else 1)
    runner.set_option("bits_allocated", max(runner.bits_allocated, 8 * values.itemsize))
    # pydicom corrects the sign in place.
    return bytearray(values.astype(runner.pixel_dtype, copy=False).tobytes())


def _jpeg_2000(source: bytes, runner: DecodeRunner) -> np.ndarray:
    size = source.index(b"\xff\x4f\xff\x51")
    right, bottom, left, top, samples = struct.unpack_from(">4I16xH", source, size + 8)
    _check_size(runner, bottom - top, right - left, samples)
    if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
        runner.set_option("photometric_interpretation", "RGB")
    # From the codestream on: DICOM forbids a JP2 wrapper, and its palette could swell the output.
    return np.asarray(imagecodecs.jpeg2k_decode(source[size:]))


def _jpeg(source: bytes, runner: DecodeRunner) -> np.ndarray:
    segments = _segments(source)
    kind = next(marker for marker in segments if marker in _FRAME_MARKERS)
    _check_size(runner, *struct.unpack_from(">HHB", source, segments[kind] + 5))
    scan = segments[_SCAN]
    # libjpeg would fill the rest with grey, and say nothing.
    if source.rfind(b"\xff\xd9") < scan:
        raise ValueError("The frame is cut off.")
    if kind == _LS_FRAME:
        return np.asarray(imagecodecs.jpegls_decode(source))
    # The same space on both sides leaves colour to pydicom, which knows what the header says of it.
    space = "RGB" if runner.samples_per_pixel == 3 else None
    if kind != _LOSSLESS_FRAME:
        return np.asarray(imagecodecs.jpeg8_decode(source, colorspace=space, outcolorspace=space))
    try:
        return np.asarray(imagecodecs.jpeg8_decode(source, colorspace=space, outcolorspace=space))
    except imagecodecs.Jpeg8Error:
        # Some scanners write Huffman tables that libjpeg will not take.
        return np.asarray(imagecodecs.jpegsof3_decode(source))


def _segments(source: bytes) -> dict[int, int]:
    """Where each kind of marker first stands, up to the first scan."""
    segments: dict[int, int] = {}
    offset = 2
    while _SCAN not in segments:
        offset = source.index(b"\xff", offset)
        marker, length = struct.unpack_from(">BH", source, offset + 1)
        segments.setdefault(marker, offset)
        offset += 1 if marker == 0xFF else 2 + length
    return segments


def _check_size(runner: DecodeRunner, rows: int, columns: int, samples: int) -> None:
    """The limits were checked against the header, so the codestream may not be any larger."""
    if (rows, columns, samples) != (runner.rows, runner.columns, runner.samples_per_pixel):
        raise ValueError("The frame's size is not the one in the header.")


class Table(NamedTuple):
    """A look-up table. Values beyond its ends take its first and last entries."""

    first: int
    entries: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.take(self.entries, values.astype(np.int32) - self.first, axis=0, mode="clip")


class Pixels:
    """Takes all that it needs from the header at once, since de-identification then changes it."""

    def __init__(self, file: DicomFile, allowance: Allowance) -> None:
        self._file, self._allowance, tags = file, allowance, Tags(file.dataset)
        rows, columns, bits = (int(tags.number(name) or 0) for name in ("Rows", "Columns", "BitsAllocated"))
        frames = tags.number("NumberOfFrames")
        if min(rows, columns, bits) < 1 or (frames is None and tags.values("NumberOfFrames")):
            raise Unreadable("Its header does not give a valid size for its pixels. Export it again.")
        self.frames = max(1, int(frames or 1))
        samples = int(tags.number("SamplesPerPixel") or 1)
        colour = tags.text("PhotometricInterpretation") or ("MONOCHROME2" if samples == 1 else "RGB")
        if samples != 1 and (samples != 3 or colour not in _COLOUR):
            raise Unreadable("Its colour model is not supported. Export it as RGB.")
        allowance.admit(frames=self.frames, pixels=rows * columns, bytes_per_pixel=samples * -(-bits // 8))
        stored = min(bits, int(tags.number("BitsStored") or bits))
        high_bit = int(tags.number("HighBit") or 0)
        self._low_bit = high_bit + 1 - stored if file.pixel_length and stored <= high_bit < bits else 0
        self._frame_bits = rows * columns * bits * (2 if colour == "YBR_FULL_422" else samples)
        self._stored_bits, self._bits = stored, bits
        self._options: dict[str, Any] = {
            "rows": rows,
            "columns": columns,
            "number_of_frames": 1,
            "samples_per_pixel": samples,
            "bits_allocated": bits,
            "bits_stored": stored + self._low_bit,
            "pixel_representation": int(bool(tags.number("PixelRepresentation"))),
            "planar_configuration": int(bool(tags.number("PlanarConfiguration"))),
            "photometric_interpretation": colour if samples == 3 else "MONOCHROME2",
            "pixel_keyword": file.pixel_keyword,
        }
        self.is_colour = samples == 3 or colour == "PALETTE COLOR"
        self.table = None
        if colour == "PALETTE COLOR":
            self.table = _palette(file)
        elif samples == 1:
            self.table = table_in(tags, "ModalityLUTSequence", file.syntax)

    def __iter__(self) -> Iterator[np.ndarray]:
        for values in self._compressed() if self._file.pixel_length is None else self._plain():
            self._allowance.spend(values.nbytes, frames=1)
            if self._low_bit:
                values = values >> self._low_bit
            if self.table:
                yield self.table.apply(values)
            elif self.is_colour:
                yield (values >> max(0, self._stored_bits - 8)).astype(np.uint8)
            else:
                yield values

    def black(self, visible: np.ndarray, *, is_highest: bool) -> float:
        """A value that any window for these pixels shows as black."""
        if self.is_colour or not is_highest:
            return 0 if self.is_colour else min(float(visible.min()), 0)
        if self.table or visible.dtype.kind == "f":
            return float((self.table.entries if self.table else visible).max())
        return float(2 ** (self._stored_bits - self._options["pixel_representation"]) - 1)

    def _compressed(self) -> Iterator[np.ndarray]:
        syntax = self._file.syntax
        if syntax in SYNTAXES:
            decoder, plugin = decoder_for(syntax), ""
        elif syntax == uid.RLELossless:
            decoder, plugin = get_decoder(syntax), "pydicom"
        else:
            what = "is a video" if syntax in uid.MPEGTransferSyntaxes else "has an unusual compression"
            raise Unreadable(f"It {what}, which is not supported. Export it as uncompressed DICOM.")
        frames = generate_frames(cast(BinaryIO, self._file.pixels), number_of_frames=self.frames)
        for _ in range(self.frames):
            if not (frame := next(frames, None)):
                raise Unreadable(CUT_OFF)
            # Unlike `as_array`, this lets a plugin say that the values are wider than the header claims.
            yield next(decoder.iter_array(encapsulate([frame]), decoding_plugin=plugin, **self._options))[0]

    def _plain(self) -> Iterator[np.ndarray]:
        file, rows, columns = self._file, self._options["rows"], self._options["columns"]
        if (file.pixel_length or 0) * 8 < self._frame_bits * self.frames:
            raise Unreadable(CUT_OFF)
        # Big-endian words hold small values swapped in pairs, and a frame can end inside a word.
        swapped = not file.syntax.is_little_endian and self._bits <= 8 and file.pixel_vr == "OW"
        decoder, pending, used_bits = get_decoder(file.syntax), b"", 0
        for _ in range(self.frames):
            end = used_bits + self._frame_bits
            missing = max(0, -(-end // 8) - len(pending))
            data = file.pixels.read(missing + (missing % 2 if swapped else 0))
            if len(data) < missing:
                raise Unreadable(CUT_OFF)
            pending += np.frombuffer(data, "u2").byteswap().tobytes() if swapped else data
            if self._bits == 1:
                bits = np.unpackbits(np.frombuffer(pending, "u1"), bitorder="little")
                yield bits[used_bits:end].reshape(rows, columns)
            else:
                yield decoder.as_array(pending[: end // 8], pixel_vr="OB", **self._options)[0]  # type: ignore[arg-type]
            pending, used_bits = pending[end // 8 :], end % 8


def table_in(tags: Tags, sequence: str, syntax: uid.UID) -> Table | None:
    table = Tags(*tags.items(sequence)[:1])
    descriptor, data = table.numbers("LUTDescriptor"), table.values("LUTData")
    if len(descriptor) != 3 or not data:
        return None
    count, first = int(descriptor[0]) % 2**16 or 2**16, as_stored(descriptor[1], tags)
    if isinstance(data[0], bytes):
        word = ">u2" if syntax == uid.ExplicitVRBigEndian else "<u2"
        entries = np.frombuffer(data[0], word if len(data[0]) >= 2 * count else "u1")
    else:
        entries = np.array(data)
    return Table(int(first), entries[:count].astype(np.uint16))


def as_stored(value: float, tags: Tags) -> float:
    """Writers often give a signed value the unsigned representation."""
    return value - 2**16 if tags.number("PixelRepresentation") and 2**15 <= value < 2**16 else value


def _palette(file: DicomFile) -> Table:
    # pydicom takes PixelPresentation to mean a supplemental palette, which this is not.
    palette = Dataset(file.dataset.group_dataset(0x28))
    palette.file_meta = copy.copy(file.dataset.file_meta)
    count, first, _ = map(int, Tags(file.dataset).numbers("RedPaletteColorLookupTableDescriptor"))
    entries = apply_color_lut(np.arange(first, first + (count or 2**16)), palette)[:, :3]
    if file.syntax == uid.ExplicitVRBigEndian and "RedPaletteColorLookupTableData" in palette:
        entries = entries.byteswap()
    # Some 16-bit tables hold 8-bit colours.
    return Table(first, (entries >> 8 if entries.max() > 255 else entries).astype(np.uint8))


# Display shutters (PS3.3 C.7.6.11 and C.7.6.15). Sites cover labels with them, so the pixels must go.


class ShutterError(Exception):
    """The header names a shutter, and does not say where it lies."""


def hidden_by_shutter(
    tags: Tags, rows: int, columns: int, pixel_size: tuple[float, float]
) -> np.ndarray | None:
    """True for each pixel that any of the shapes hides. Rows and columns count from 1."""
    if not (shapes := set(tags.text("ShutterShape").split("\\")) - {"", "NONE"}):
        return None
    row, column = np.ogrid[1 : rows + 1, 1 : columns + 1]
    visible = np.ones((rows, columns), bool)
    for shape in shapes:
        if shape == "RECTANGULAR":
            top, bottom, left, right = _given(tags, 4, *(f"Shutter{edge}Edge" for edge in _EDGES))
            visible &= (top <= row) & (row <= bottom) & (left <= column) & (column <= right)
        elif shape == "CIRCULAR":
            y, x, radius = _given(tags, 3, "CenterOfCircularShutter", "RadiusOfCircularShutter")
            # The radius counts pixels along a row.
            visible &= ((row - y) * pixel_size[1] / pixel_size[0]) ** 2 + (column - x) ** 2 <= radius**2
        elif shape == "POLYGONAL":
            visible &= _polygon(tags.numbers("VerticesOfThePolygonalShutter"), rows, columns)
        elif shape == "BITMAP":
            visible &= ~_bitmap(tags, rows, columns)
        else:
            raise ShutterError
    if not visible.any():
        raise ShutterError
    return None if visible.all() else ~visible


def _given(tags: Tags, count: int, *names: str) -> list[float]:
    if len(numbers := [number for name in names for number in tags.numbers(name)]) != count:
        raise ShutterError
    return numbers


def _polygon(vertices: list[float], rows: int, columns: int) -> np.ndarray:
    if len(vertices) < 6 or len(vertices) % 2:
        raise ShutterError
    mask = Image.new("1", (columns, rows))
    corners = [(x - 1, y - 1) for y, x in zip(vertices[::2], vertices[1::2], strict=True)]
    ImageDraw.Draw(mask).polygon(corners, fill=1, outline=1)
    return np.asarray(mask)


def _bitmap(tags: Tags, rows: int, columns: int) -> np.ndarray:
    group = int(_given(tags, 1, "ShutterOverlayGroup")[0]) << 16
    size, data = (tags.number(group | 0x10), tags.number(group | 0x11)), tags.values(group | 0x3000)
    if size != (rows, columns) or not data or len(data[0]) * 8 < rows * columns:
        raise ShutterError
    packed, dataset = np.frombuffer(data[0], "u1"), tags.datasets[-1]
    if dataset.original_encoding[1] is False and dataset[group | 0x3000].VR == "OW":
        packed = packed.view("u2").byteswap().view("u1")
    return np.unpackbits(packed, count=rows * columns, bitorder="little").reshape(rows, columns).astype(bool)
