"""Text in a picture's file, such as EXIF, which no viewer shows."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import ExifTags, Image

from projects.identifier import Identifier

_PNG = b"\x89PNG\r\n\x1a\n"
_DRAWN_FROM = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS")
_MOST_INFLATED = 2**24
# In compressed data, 0xFF is followed only by zero or by a restart marker.
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")


def without_identifier(data: bytes, identifier: Identifier) -> bytes:
    """The same PNG or JPEG, less each piece of metadata that holds the text. No pixel changes."""
    kept = []
    for piece, is_metadata in _png_pieces(data) if data.startswith(_PNG) else _jpeg_pieces(data):
        if not (is_metadata and identifier.is_in_bytes(piece + b"\0" + _inflated(piece))):
            kept.append(piece)
        elif piece[4:10] == b"Exif\0\0" or piece[4:8] == b"eXIf":
            kept.append(_orientation_alone(data))
    return b"".join(kept)


def header_holds(header: bytes, identifier: Identifier) -> bool:
    return identifier.is_in_bytes(gzip.decompress(header))


def _png_pieces(data: bytes) -> Iterator[tuple[bytes, bool]]:
    start, name = len(_PNG), b""
    yield _PNG, False
    while start < len(data) and name != b"IEND":
        name, end = data[start + 4 : start + 8], start + 12 + int.from_bytes(data[start : start + 4])
        yield data[start:end], name not in _DRAWN_FROM
        start = end
    yield data[start:], True


def _jpeg_pieces(data: bytes) -> Iterator[tuple[bytes, bool]]:
    start, code = 0, 0
    while code != 0xD9 and (marker := _JPEG_MARKER.search(data, start)):
        code, end = marker[0][1], marker.end()
        if code not in (0xD8, 0xD9):
            end += int.from_bytes(data[end : end + 2])
        yield data[start : marker.start()], False
        # APP0 and APP14 say how the colours are coded.
        yield data[marker.start() : end], code in (*range(0xE1, 0xEE), 0xEF, 0xFE)
        start = end
    yield data[start:], code == 0xD9


def _inflated(piece: bytes) -> bytes:
    """What a PNG's text chunk says, apart from the checksum that would run on from its last word."""
    body = piece[8:-4]
    if piece[4:8] in (b"zTXt", b"iTXt"):
        for opening in re.finditer(b"\0(?=[\x08-\x78])", body[:400]):
            with suppress(zlib.error):
                return zlib.decompressobj().decompress(body[opening.end() :], _MOST_INFLATED) + b"\0" + body
    return body + b"\0" + piece[4:]


def _orientation_alone(data: bytes) -> bytes:
    """Browsers turn a picture as its EXIF says, and readers' marks depend on that."""
    exif = Image.Exif()
    with Image.open(io.BytesIO(data)) as picture:
        exif[ExifTags.Base.Orientation] = picture.getexif().get(ExifTags.Base.Orientation, 1)
    block = exif.tobytes()
    if not data.startswith(_PNG):
        return b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block
    chunk = b"eXIf" + block.removeprefix(b"Exif\0\0")
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
