"""Small copies of pictures, for lists."""

import io
from typing import IO

import numpy as np
from PIL import Image, ImageOps

# Twice the size at which the list shows them, for dense screens.
SIDE = 104


def make_thumbnail(file: IO[bytes]) -> bytes:
    """A JPEG without the original's metadata."""
    with Image.open(file) as original:
        original.draft(None, (SIDE * 2, SIDE * 2))
        picture = ImageOps.exif_transpose(original)
    buffer = io.BytesIO()
    on_black(in_eight_bits(picture), SIDE).save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def in_eight_bits(picture: Image.Image) -> Image.Image:
    """Pillow would clip 16 bits to 8, and leave a white square."""
    if not picture.mode.startswith("I"):
        return picture
    values = np.asarray(picture, dtype=np.float32)
    scaled = (values - values.min()) * (255 / max(float(np.ptp(values)), 1))
    return Image.fromarray(scaled.round().astype(np.uint8))


def on_black(picture: Image.Image, side: int) -> Image.Image:
    """In RGB, and no longer than ``side``."""
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((side, side))
    flat = Image.new("RGB", picture.size)
    flat.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    return flat
