"""Finding a piece of text in stored files, and in pictures' metadata, which no viewer shows."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from PIL import ExifTags, Image

from adjudication.purge.pending_deletions import blobs_in_use
from adjudication.releases.contents.manifest import document_in, is_own_words
from adjudication.releases.models import Release
from cases.stacks import frame_header
from projects.identifier_pattern import Identifier, with_texts_cleaned
from projects.models import Project
from projects.storage import open_blob, stored_blobs

_PNG = b"\x89PNG\r\n\x1a\n"
_DRAWN_FROM = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS")
_MOST_INFLATED = 2**24
# In compressed data, 0xFF is followed only by zero or by a restart marker.
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")


_PIXEL_DATA = b"\xe0\x7f\x10\x00O"


def read_blob(sha256: str) -> bytes:
    """A file that has been lost holds nothing, and must not stand in the way of a purge."""
    try:
        with open_blob(sha256) as file:
            return file.read()
    except FileNotFoundError:
        return b""


@dataclass(frozen=True)
class FilesHit:
    pictures: set[str]
    # Those that no row names, such as the files of a freeze that was killed.
    strays: set[str]
    stacks: list[int]


class FileSearch:
    """Files never change, so a first search outside the transaction leaves little for the one inside it."""

    def __init__(self, project: Project, identifier: Identifier) -> None:
        self._project, self._identifier = project, identifier
        self._holds: dict[str, bool] = {}

    def files_hit(self) -> FilesHit:
        pictures = set(filter(self._blob_holds, self._project.images.values_list("sha256", flat=True)))
        for stack in self._project.stacks.all():
            if stack.sha256 not in self._holds:
                headers = (frame_header(stack, frame) for frame in range(len(stack.manifest.frames)))
                self._holds[stack.sha256] = any(
                    map(self._identifier.is_in_bytes, map(gzip.decompress, headers))
                )
        stacks = self._project.stacks.values_list("pk", "sha256")
        strays = set(filter(self._blob_holds, set(stored_blobs()) - blobs_in_use()))
        return FilesHit(pictures, strays, [pk for pk, sha256 in stacks if self._holds.get(sha256)])

    def releases_hit(self) -> list[Release]:
        return [
            release
            for release in self._project.releases.filter(withdrawn_at=None).order_by("pk")
            if any(
                self._blob_holds(sha256, path)
                for path, sha256 in release.stored_files
                if not is_own_words(path)
            )
        ]

    def _blob_holds(self, sha256: str, path: str = "") -> bool:
        if sha256 not in self._holds:
            self._holds[sha256] = self._search(read_blob(sha256), PurePosixPath(path).suffix)
        return self._holds[sha256]

    def _search(self, data: bytes, ending: str) -> bool:
        identifier = self._identifier
        if data.startswith((b"\x89PNG", b"\xff\xd8")):
            return without_identifier(data, identifier) != data
        if ending == ".dcm":
            return identifier.is_in_bytes(data.partition(_PIXEL_DATA)[0])
        # Among packed pixels, a short name would turn up by chance.
        if b"\0" in data:
            return False
        text = data.decode(errors="replace")
        if ending not in (".json", ".jsonl") or not identifier.may_be_in(text):
            return identifier.is_in(text)
        document = document_in(data, ending)
        return bool(with_texts_cleaned(document, identifier.removed_from) != document)


def without_identifier(data: bytes, identifier: Identifier) -> bytes:
    """The same PNG or JPEG, less each piece of metadata that holds the text. No pixel changes."""
    kept = []
    for piece, is_metadata in _png_pieces(data) if data.startswith(_PNG) else _jpeg_pieces(data):
        if not (is_metadata and identifier.is_in_bytes(piece + b"\0" + _inflated(piece))):
            kept.append(piece)
        elif piece[4:10] == b"Exif\0\0" or piece[4:8] == b"eXIf":
            kept.append(_orientation_alone(data))
    return b"".join(kept)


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
