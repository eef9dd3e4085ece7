"""Small copies of pictures, for lists."""

import io
from typing import IO

from PIL import Image, ImageOps

# Twice the size at which the list shows them, for dense screens.
SIDE = 104


def make_thumbnail(file: IO[bytes]) -> bytes:
    """Of a picture as it is shown. It is a JPEG without the original's metadata."""
    with Image.open(file) as original:
        original.draft(None, (SIDE * 2, SIDE * 2))
        picture = ImageOps.exif_transpose(original)
    buffer = io.BytesIO()
    shrunk(picture, SIDE).save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def shrunk(picture: Image.Image, side: int) -> Image.Image:
    """In RGB, and no longer than ``side``."""
    picture = picture.convert("RGB")
    picture.thumbnail((side, side))
    return picture
