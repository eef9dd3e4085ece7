"""The files of an upload, with zips opened in place. No message names a file: a name can be a patient's."""

import io
import os
import re
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from cases.formats import archive
from cases.formats.pictures import MAX_PIXELS
from cases.imaging.slices import Proposal
from scoring.errors import InputError

MAX_FILES = 50_000
MAX_FRAMES = 200_000
MAX_UPLOAD_BYTES = 10 * 10**9
MAX_UNPACKED_BYTES = 20 * 10**9
# These bound memory, since each is held whole.
MAX_LISTING_BYTES = 32 * 10**6
MAX_HEADER_BYTES = 64 * 10**6
MAX_RESLICED_BYTES = 2 * 10**9

_REMEDY = "Upload fewer series at a time."

# A folder can hold more zips than a process may have open.
_OPEN_ZIPS = 16
# Office documents are zips too, and the pictures in a report are no part of the examination.
_DOCUMENT_ENTRIES = {"[Content_Types].xml", "META-INF/manifest.xml"}
_LONGEST_ZIP_ENDING = 66_000

DISC_PICTURE = (
    "It lies among a disc's viewer and web pages, whose pictures can show the patient's name. "
    "If it is evidence, upload it by itself."
)
_VIEWER_FILE = re.compile(rb"(?i)MZ|(\xef\xbb\xbf)?\s*(\[autorun|<!doctype html|<html)")
# IHE's Portable Data for Imaging keeps web content in the first.
_VIEWER_FOLDER = re.compile(r"(?i)(^|/)(IHE_PDI|viewer)/")


# How much one upload may hold. Each limit is well above what a real examination needs.


class Unreadable(Exception):
    """Skips one file. The reason is stored, so it quotes nothing of the file."""


def check_upload(*, files: int, size: int) -> None:
    if files > MAX_FILES:
        raise InputError(f"The upload holds more than {MAX_FILES:,} files. {_REMEDY}")
    if size > MAX_UPLOAD_BYTES:
        raise InputError(f"The upload is larger than {in_gigabytes(MAX_UPLOAD_BYTES)}. {_REMEDY}")


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"The upload unpacks to more than {in_gigabytes(MAX_UNPACKED_BYTES)}. {_REMEDY}")


def in_gigabytes(size: int) -> str:
    return f"{size / 10**9:g} GB"


class Allowance:
    """What an upload has unpacked so far."""

    def __init__(self) -> None:
        self._bytes = 0
        self._frames = 0

    def admit(self, *, frames: int, pixels: int, bytes_per_pixel: int) -> None:
        """Judge a file by what its header promises, before any of it is decoded."""
        size = frames * pixels * bytes_per_pixel
        if pixels > MAX_PIXELS:
            raise Unreadable(f"It has more than {MAX_PIXELS:,} pixels in a frame. Export it smaller.")
        if frames > MAX_FRAMES:
            raise Unreadable(f"It has more than {MAX_FRAMES:,} frames. Export a part of it.")
        if size > MAX_UNPACKED_BYTES:
            raise Unreadable(
                f"It unpacks to more than {in_gigabytes(MAX_UNPACKED_BYTES)}. Export a part of it."
            )
        if self._frames + frames > MAX_FRAMES:
            raise InputError(f"The upload holds more than {MAX_FRAMES:,} frames. {_REMEDY}")
        check_unpacked(self._bytes + size)

    def spend(self, size: int, *, frames: int = 0) -> None:
        """Counts what was really unpacked, so that a damaged file's false promise costs nothing."""
        self._bytes += size
        self._frames += frames
        check_unpacked(self._bytes)


@dataclass(frozen=True)
class Source:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    # Why it is listed without its content.
    fault: str = ""
    # What its own name said, where that name is not kept.
    described: Proposal | None = None

    @property
    def is_clutter(self) -> bool:
        parts = self.name.replace("\\", "/").split("/")
        return parts[-1].startswith("._") or not archive.FINDER_CLUTTER.isdisjoint(parts)


def sources_in(path: Path) -> list[Source]:
    try:
        if path.is_file():
            sources = [Source(path.name, path.stat().st_size, partial(_open, path))]
        elif path.is_dir():
            sources = _sources_under(path.resolve())
        else:
            raise InputError("There is no file or folder at that path. Check its spelling.")
    except OSError:
        raise InputError("The folder, or one inside it, cannot be read. Check its permissions.") from None
    return _in_natural_order(sources)


@contextmanager
def expanded(
    sources: list[Source], name_of: Callable[[Source], str] = lambda source: source.name
) -> Iterator[list[Source]]:
    """Each zip is replaced by its entries. A file's number is its place in the result, from 1.

    ``name_of`` gives what the refusal of a zip calls it.
    """
    check_upload(files=len(sources), size=sum(source.size for source in sources))
    with closing(_Zips()) as zips:
        files: list[Source] = []
        for source in sources:
            files += _entries(source, zips, name_of(source)) if _is_zip(source) else [source]
            check_upload(files=len(files), size=0)
        if not files:
            raise InputError("There are no files to import. Choose the folder or zip that holds the images.")
        check_unpacked(sum(file.size for file in files))
        yield files


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _sources_under(root: Path) -> list[Source]:
    def fail(error: OSError) -> None:
        raise error

    sources = []
    for folder, folders, files in os.walk(root, onerror=fail):
        for path in (Path(folder, name) for name in (*folders, *files)):
            name = os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace")
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
                sources.append(Source(name, 0, io.BytesIO, "It is a link that leads out of the folder."))
            elif path.is_file():
                sources.append(Source(name, path.stat().st_size, partial(_open, path)))
            elif not path.is_dir():
                sources.append(Source(name, 0, io.BytesIO, "It is not an ordinary file."))
        check_upload(files=len(sources), size=0)
    return sources


def _in_natural_order(sources: Iterable[Source]) -> list[Source]:
    def key(source: Source) -> tuple[list[str], str]:
        padded = re.sub("[0-9]+", lambda digits: digits[0].zfill(40), source.name.casefold())
        return padded.split("/"), source.name

    return sorted(sources, key=key)


class _Zips:
    def __init__(self) -> None:
        self._open: dict[Source, tuple[zipfile.ZipFile, ExitStack]] = {}

    def reader(self, source: Source) -> zipfile.ZipFile:
        if source not in self._open:
            if len(self._open) == _OPEN_ZIPS:
                self._open.pop(next(iter(self._open)))[1].close()
            with ExitStack() as stack:
                reader = stack.enter_context(zipfile.ZipFile(stack.enter_context(source.open())))
                self._open[source] = reader, stack.pop_all()
        return self._open[source][0]

    def open_entry(self, source: Source, entry: zipfile.ZipInfo) -> IO[bytes]:
        return self.reader(source).open(entry)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1][1].close()


def _is_zip(source: Source) -> bool:
    try:
        with source.open() as file:
            start = file.read(132)
    except OSError:
        return False
    # A DICOM preamble may hold anything.
    return start[:4] in archive.ZIP_SIGNATURES and start[128:] != b"DICM" and not source.is_clutter


def _entries(source: Source, zips: _Zips, name: str) -> list[Source]:
    damaged = InputError(f"{name} is a zip that is damaged or cut off. Copy it or make it again.")
    try:
        if _listing_size(source) > MAX_LISTING_BYTES:
            raise InputError(f"{name} is a zip that lists too many files. Split it into smaller zips.")
        listing = zips.reader(source).infolist()
    except (*archive.ZIP_DAMAGE, OSError, struct.error):
        raise damaged from None
    if any(entry.filename in _DOCUMENT_ENTRIES for entry in listing):
        return [Source(source.name, source.size, source.open, "It is a document, not an image.")]
    entries = []
    for entry in listing:
        if archive.is_misread(entry):
            raise damaged
        if fault := archive.content_fault(entry):
            raise InputError(f"{name} is a zip with a file that {fault}")
        if not (path := archive.entry_path(entry)).endswith("/"):
            opener = partial(zips.open_entry, source, entry)
            entries.append(Source(f"{source.name}/{path}", entry.file_size, opener))
    return _in_natural_order(entries)


def _listing_size(source: Source) -> int:
    """zipfile loads a listing whole, however long, before its files can be counted."""
    with source.open() as file:
        file.seek(max(0, source.size - _LONGEST_ZIP_ENDING))
        ending = file.read()
    end = ending.rindex(b"PK\x05\x06")
    zip64_end = end - 76
    if zip64_end >= 0 and ending.startswith(b"PK\x06\x06", zip64_end):
        return int(struct.unpack_from("<Q", ending, zip64_end + 40)[0])
    return int(struct.unpack_from("<I", ending, end + 12)[0])


def is_viewer_file(start: bytes) -> bool:
    """A program, its starter or a web page. Content must tell, since an uploaded folder has no names."""
    return bool(_VIEWER_FILE.match(start))


def folder_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


def is_on_a_disc(name: str, disc_folders: Iterable[str]) -> bool:
    return name.startswith(tuple(disc_folders)) or bool(_VIEWER_FOLDER.search(name))
