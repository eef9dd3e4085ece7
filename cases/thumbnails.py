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
    if picture.mode.startswith("I"):
        # Pillow would clip 16 bits to 8, and leave a white square.
        values = np.asarray(picture, dtype=np.float32)
        scaled = (values - values.min()) * (255 / max(float(np.ptp(values)), 1))
        picture = Image.fromarray(scaled.astype(np.uint8))
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((SIDE, SIDE))
    on_black = Image.new("RGB", picture.size)
    on_black.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    buffer = io.BytesIO()
    on_black.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()
