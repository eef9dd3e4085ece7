"""Reads PNG, JPEG, TIFF and their like. Those that are deep or have several pages become frames."""

import io
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cases.formats.pictures import MAX_BYTES, MAX_PIXELS, PictureFile, clean_picture
from cases.imaging.limits import Allowance, Unreadable
from cases.imaging.slices import FULL_RANGE, Decoded, Facts, Series
from scoring.errors import InputError

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"BM", b"GIF8")
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_BITS, _SAMPLE_FORMAT, _SIGNED = 258, 339, 2


def is_picture(start: bytes) -> bool:
    return start.startswith(_SIGNATURES) or (start[:4], start[8:12]) == (b"RIFF", b"WEBP")


def could_be_plain_picture(file: IO[bytes]) -> bool:
    """Whether its header is that of an 8-bit picture with one frame. The file is left at its start."""
    try:
        file.seek(0)
        # A DICOM preamble can be a TIFF header.
        if file.read(132)[128:] == b"DICM":
            return False
        with Image.open(file, formats=_FORMATS) as image:
            return _is_plain(image)
    # Pillow's readers have no common error.
    except Exception:
        return False
    finally:
        file.seek(0)


def read_picture_file(file: IO[bytes], number: int, allowance: Allowance) -> Iterator[Decoded | PictureFile]:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Unreadable(f"It is a picture of more than {MAX_BYTES >> 20} MB. Save it smaller.")
    damaged = Unreadable("It is a picture that is damaged, or of an unusual kind. Save it again as PNG.")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if not _is_plain(image):
                yield from _pages(image, number, allowance)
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


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _is_plain(image: Image.Image) -> bool:
    # A camera's JPEG can carry a preview as a second frame.
    return not _is_deep(image) and (image.format == "MPO" or not getattr(image, "is_animated", False))


def _count(image: Image.Image, allowance: Allowance) -> None:
    pixels, depth = image.width * image.height, 4 if _is_deep(image) else len(image.getbands())
    allowance.admit(frames=1, pixels=pixels, bytes_per_pixel=depth)
    allowance.spend(pixels * depth, frames=1)


def _pages(image: Image.Image, number: int, allowance: Allowance) -> Iterator[Decoded]:
    pages = getattr(image, "n_frames", 1)
    allowance.admit(frames=pages, pixels=image.width * image.height, bytes_per_pixel=1)
    for page in range(pages):
        image.seek(page)
        _count(image, allowance)
        tiff = getattr(image, "tag_v2", {})
        upright = ImageOps.exif_transpose(image)
        if _is_deep(image):
            values = np.asarray(upright)
            # Pillow widens signed 16-bit values, and leaves deep values as they are where zero is white.
            if (tiff.get(_BITS), tiff.get(_SAMPLE_FORMAT)) == ((16,), (_SIGNED,)):
                values = values.astype(np.int16)
            window, inverted = None, tiff.get(_PHOTOMETRIC) == _WHITE_IS_ZERO
        else:
            # A GIF changes its mode after the first frame.
            is_grey = image.mode in ("1", "L", "LA") and image.format != "GIF"
            values, window, inverted = (
                np.asarray(upright.convert("L" if is_grey else "RGB")),
                FULL_RANGE,
                False,
            )
        yield Decoded(
            values, Facts(Series(lone_file=number), order=(page,), window=window, inverted=inverted)
        )
