"""Removing everything but the picture from a JPEG or PNG, without decoding it."""

import re
import struct

# Frame headers, Huffman, arithmetic and quantisation tables, scans, line counts and restart intervals.
_JPEG_CODING = {*range(0xC0, 0xD0), *range(0xDA, 0xE0)} - {0xC8}
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_START_OF_SCAN, _END_OF_IMAGE, _JFIF, _ADOBE = 0xDA, 0xD9, 0xE0, 0xEE

_PNG_CODING = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
# These hold a few numbers about colour and scale. One that is longer than it should be is dropped.
_PNG_NUMBERS = {b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"cICP": 4, b"sBIT": 4, b"bKGD": 6, b"pHYs": 9}


def stripped_jpeg(data: bytes) -> bytes:
    kept, at = [data[:2]], 2
    while (found := _JPEG_MARKER.search(data, at)) and (marker := found[0][1]) != _END_OF_IMAGE:
        at = found.end() + struct.unpack_from(">H", data, found.end())[0]
        body = data[found.end() + 2 : at]
        if marker == _START_OF_SCAN:
            following = _JPEG_MARKER.search(data, at)
            at = following.start() if following else len(data)
        # The two application segments that are kept tell a decoder which colour space is meant.
        if marker in _JPEG_CODING:
            kept.append(data[found.start() : at])
        elif marker == _JFIF and body.startswith(b"JFIF\0") and len(body) >= 14:
            kept.append(b"\xff\xe0\x00\x10" + body[:12] + bytes(2))  # A thumbnail of 0 by 0 pixels.
        elif marker == _ADOBE and body.startswith(b"Adobe") and len(body) >= 12:
            kept.append(b"\xff\xee\x00\x0e" + body[:12])
    return b"".join([*kept, b"\xff\xd9"])


def stripped_png(data: bytes) -> bytes:
    kept, at, kind = [data[:8]], 8, b""
    while kind != b"IEND" and at + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind in _PNG_CODING or length <= _PNG_NUMBERS.get(kind, -1):
            kept.append(data[at : at + length + 12])
        at += length + 12
    return b"".join([*kept, b"\0\0\0\0IEND\xaeB`\x82"])
