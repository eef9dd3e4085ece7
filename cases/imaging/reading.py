"""Reads an upload's files, in one pass, into stacks and pictures. Whatever is left out has a reason."""

import gzip
import hashlib
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, cast

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cases.formats import picture_tones as tones
from cases.formats.archive import ZIP_SIGNATURES
from cases.formats.pictures import (
    MAX_BYTES,
    MAX_PIXELS,
    PictureFile,
    clean_picture,
    has_several_frames,
    is_picture,
    open_picture,
)
from cases.imaging import nifti
from cases.imaging.dicom_file import NoImage, is_dicom
from cases.imaging.dicom_reading import DicomReader, shuttered_elsewhere
from cases.imaging.slices import (
    FULL_RANGE,
    Decoded,
    Facts,
    FoundPicture,
    FoundStack,
    Proposal,
    Series,
    Skipped,
    Slice,
    Spool,
    spooled,
)
from cases.imaging.sources import (
    DISC_PICTURE,
    Allowance,
    Source,
    Unreadable,
    folder_of,
    is_on_a_disc,
    is_viewer_file,
)
from cases.imaging.stacking import assembled, grouped
from cases.imaging.text_proposals import describe_file
from scoring.errors import InputError

Progress = Callable[[str, int, int], None]

_STEP = "Reading files"
_GZIP = b"\x1f\x8b"
_FRAMES_BETWEEN_REPORTS = 50


# Reads PNG, JPEG, TIFF and their like. Those that are deep or have several pages become frames.


def _read_picture_file(
    file: IO[bytes], number: int, allowance: Allowance, named: Proposal
) -> Iterator[Decoded | PictureFile]:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Unreadable(f"It is a picture of more than {MAX_BYTES >> 20} MB. Save it smaller.")
    damaged = Unreadable("It is a picture that is damaged, or of an unusual kind. Save it again as PNG.")
    try:
        with open_picture(data) as image:
            if tones.is_deep(image) or has_several_frames(image):
                yield from _pages(image, number, allowance, named)
                return
            _count(image, allowance)
    except Image.DecompressionBombError:
        raise Unreadable(f"It has more than {MAX_PIXELS:,} pixels in a frame. Export it smaller.") from None
    except UnidentifiedImageError:
        raise damaged from None
    try:
        yield clean_picture(data, "It")
    except InputError:
        raise damaged from None


def _count(image: Image.Image, allowance: Allowance) -> None:
    pixels, depth = image.width * image.height, 4 if tones.is_deep(image) else len(image.getbands())
    allowance.admit(frames=1, pixels=pixels, bytes_per_pixel=depth)
    allowance.spend(pixels * depth, frames=1)


def _pages(image: Image.Image, number: int, allowance: Allowance, named: Proposal) -> Iterator[Decoded]:
    pages = getattr(image, "n_frames", 1)
    allowance.admit(frames=pages, pixels=image.width * image.height, bytes_per_pixel=1)
    for page in range(pages):
        image.seek(page)
        _count(image, allowance)
        upright = ImageOps.exif_transpose(image)
        if tones.is_deep(image):
            values = np.asarray(upright, np.int16 if tones.is_signed(image) else None)
            window, inverted = None, tones.is_inverted(image)
        else:
            # A GIF changes its mode after the first frame.
            is_grey = image.mode in ("1", "L", "LA") and image.format != "GIF"
            values = np.asarray(tones.opaque(upright).convert("L" if is_grey else "RGB"))
            window, inverted = FULL_RANGE, False
        series = Series(lone_file=number)
        yield Decoded(values, Facts(series, order=(page,), window=window, inverted=inverted, proposal=named))


@dataclass(frozen=True)
class Intake:
    found: list[FoundStack | FoundPicture]
    skipped: list[Skipped]


@contextmanager
def read_images(
    sources: list[Source], *, uid_key: bytes, scratch: Path, progress: Progress
) -> Iterator[Intake]:
    """``sources`` come from `expanded`. What was found can be read until the block ends."""
    with closing(Spool(scratch)) as spool:
        reader = _Reader(spool, uid_key)
        with _quietly():
            for done, source in enumerate(sources):
                reader.add(source, done + 1, partial(progress, _STEP, done, len(sources)))
            intake = reader.intake()
        progress(_STEP, len(sources), len(sources))
        yield intake


@contextmanager
def _quietly() -> Iterator[None]:
    """These libraries quote a file's values when they complain. Their logs stay off afterwards too."""
    for library in ("pydicom", "nibabel", "nibabel.global", "PIL", "imagecodecs"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    with warnings.catch_warnings(action="ignore"):
        yield


class _Reader:
    def __init__(self, spool: Spool, uid_key: bytes) -> None:
        self._spool, self._uid_key, self._allowance = spool, uid_key, Allowance()
        self._dicom = DicomReader(uid_key, self._allowance)
        self._slices: list[Slice] = []
        self._pictures: list[FoundPicture] = []
        self._skipped: list[Skipped] = []
        self._first_with: dict[str, int] = {}
        # By their numbers, the names of the files that are pictures, with one frame or more.
        self._picture_names: dict[int, str] = {}
        self._disc_folders: set[str] = set()
        self._shuttered: set[str] = set()

    def add(self, source: Source, number: int, report: Callable[[], None]) -> None:
        report()
        slices: list[Slice] = []
        try:
            for item in self._contents(source, number):
                if isinstance(item, PictureFile):
                    self._add_picture(item, number, _described(source))
                    continue
                header = slices[0].header if slices else self._spool.put(item.header)
                slices.append(spooled(item.values, item.facts, file=number, header=header, spool=self._spool))
                if len(slices) % _FRAMES_BETWEEN_REPORTS == 0:
                    report()
            if slices:
                self._refuse_duplicate(_fingerprint(slices), number)
                self._slices += slices
        except Unreadable as reason:
            self._skipped.append(Skipped(number, str(reason)))
            if isinstance(reason, NoImage):
                self._shuttered |= shuttered_elsewhere(reason.dataset)
                self._disc_folders |= {folder_of(source.name)} if reason.is_directory else set()

    def intake(self) -> Intake:
        on_disc = self._pictures_on_discs()
        placed: list[tuple[int, FoundStack | FoundPicture]] = [
            (each.file, each) for each in self._pictures if each.file not in on_disc
        ]
        for group in grouped(each for each in self._slices if each.file not in on_disc):
            stack = assembled(group, self._spool)
            # One presentation among several may well hide the lesion, so its shutter is not applied.
            if not stack.must_confirm and any(
                each.facts.instance in self._shuttered for each in group.slices
            ):
                stack = replace(stack, must_confirm="a presentation state hides a part of it")
            placed.append((group.slices[0].facts.series.lone_file, stack))
        skipped = [each for each in self._skipped if each.file not in on_disc]
        skipped += [Skipped(number, DISC_PICTURE) for number in on_disc]
        found = [found for _, found in sorted(placed, key=lambda pair: pair[0])]
        return Intake(found, sorted(skipped, key=lambda each: each.file))

    def _pictures_on_discs(self) -> set[int]:
        if not any(each.facts.visit for each in self._slices):
            return set()
        return {
            number for number, name in self._picture_names.items() if is_on_a_disc(name, self._disc_folders)
        }

    def _add_picture(self, picture: PictureFile, number: int, proposal: Proposal) -> None:
        self._refuse_duplicate(picture.pixels, number)
        extent, emptied = self._spool.put(picture.data), replace(picture, data=b"")
        self._pictures.append(
            FoundPicture(lambda: replace(emptied, data=self._spool.get(extent)), number, proposal)
        )

    def _refuse_duplicate(self, fingerprint: str, number: int) -> None:
        if (first := self._first_with.setdefault(fingerprint, number)) != number:
            raise Unreadable(f"It is a duplicate of file {first}.")

    def _contents(self, source: Source, number: int) -> Iterator[Decoded | PictureFile]:
        if source.is_clutter:
            raise Unreadable("It is a housekeeping file of macOS, not an image.")
        if source.fault:
            raise Unreadable(source.fault)
        try:
            with source.open() as file:
                yield from self._by_content(file, source, number)
        except (Unreadable, InputError):
            raise
        except PermissionError:
            raise Unreadable("It may not be read. Check its permissions.") from None
        # The decoders have no common error, and their messages can quote the file.
        except Exception:
            raise Unreadable("It is damaged or cut off. Copy or export it again.") from None

    def _by_content(self, file: IO[bytes], source: Source, number: int) -> Iterator[Decoded | PictureFile]:
        name, start = source.name, _start_of(file)
        if start.startswith(_GZIP) and start[128:132] != b"DICM":
            file = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb"))
            start = _start_of(file)
        if not start:
            raise Unreadable("It is empty.")
        if start[128:132] != b"DICM":
            if nifti.is_nifti(start):
                return nifti.read_nifti(file, number, self._uid_key, self._allowance, _described(source))
            if is_picture(start):
                self._picture_names[number] = name
                return _read_picture_file(file, number, self._allowance, _described(source))
        if is_dicom(start):
            return self._dicom.read(file, number)
        if start[:4] in ZIP_SIGNATURES:
            raise Unreadable("It is an archive inside another. Upload it by itself.")
        if is_viewer_file(start):
            self._disc_folders.add(folder_of(name))
        raise Unreadable("It is not DICOM, NIfTI or a picture.")


def starts_as_an_image(file: IO[bytes]) -> bool:
    start = _start_of(file)
    return start.startswith(_GZIP) or is_picture(start) or nifti.is_nifti(start) or is_dicom(start)


def _described(source: Source) -> Proposal:
    return source.described or describe_file(source.name)


def _start_of(file: IO[bytes]) -> bytes:
    start = file.read(nifti.HEADER_BYTES)
    file.seek(0)
    return start


def _fingerprint(slices: list[Slice]) -> str:
    """A UID alone is not enough, since some anonymisers give every file the same one."""
    digest = hashlib.sha256()
    for each in slices:
        facts = each.facts
        said = facts.series.uid, facts.instance, facts.variant, facts.moments, facts.order, facts.placement
        digest.update(each.digest + repr(said).encode())
    return digest.hexdigest()
