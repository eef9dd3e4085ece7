"""Reads PNG, JPEG, TIFF and their like. Those that are deep or have several pages become frames."""

from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cases.formats import picture_tones as tones
from cases.formats.pictures import (
    MAX_BYTES,
    MAX_PIXELS,
    PictureFile,
    clean_picture,
    has_several_frames,
    open_picture,
)
from cases.imaging.limits import Allowance, Unreadable
from cases.imaging.slices import FULL_RANGE, Decoded, Facts, Series
from scoring.errors import InputError


def read_picture_file(file: IO[bytes], number: int, allowance: Allowance) -> Iterator[Decoded | PictureFile]:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Unreadable(f"It is a picture of more than {MAX_BYTES >> 20} MB. Save it smaller.")
    damaged = Unreadable("It is a picture that is damaged, or of an unusual kind. Save it again as PNG.")
    try:
        with open_picture(data) as image:
            if tones.is_deep(image) or has_several_frames(image):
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


def _count(image: Image.Image, allowance: Allowance) -> None:
    pixels, depth = image.width * image.height, 4 if tones.is_deep(image) else len(image.getbands())
    allowance.admit(frames=1, pixels=pixels, bytes_per_pixel=depth)
    allowance.spend(pixels * depth, frames=1)


def _pages(image: Image.Image, number: int, allowance: Allowance) -> Iterator[Decoded]:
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
        yield Decoded(
            values, Facts(Series(lone_file=number), order=(page,), window=window, inverted=inverted)
        )
