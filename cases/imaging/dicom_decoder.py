"""A pydicom decoder plugin over imagecodecs, for JPEG of every precision, JPEG-LS, JPEG 2000 and HTJ2K."""

import struct

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import Decoder, DecodeRunner

_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
SYNTAXES = (*_JPEG, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
# pydicom looks for this name, and for `is_available`.
DECODER_DEPENDENCIES = dict.fromkeys(SYNTAXES, ("imagecodecs",))

_LOSSLESS_FRAME, _LS_FRAME, _SCAN = 0xC3, 0xF7, 0xDA
_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, _LOSSLESS_FRAME, 0xC9, 0xCA, _LS_FRAME)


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
