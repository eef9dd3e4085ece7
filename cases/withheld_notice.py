"""What a reader gets in place of pixels that may show a patient's identifier."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from cases.imaging.manifest import Manifest
from cases.imaging.packing import pack

_WORDS = """This image is withheld.

It may show a patient's identifier,
and a curator has to check it.

Skip this case for now."""
_SIDE = 512


@cache
def _notice() -> Image.Image:
    picture, centre = Image.new("L", (_SIDE, _SIDE)), (_SIDE / 2, _SIDE / 2)
    font = ImageFont.load_default(28)
    ImageDraw.Draw(picture).multiline_text(centre, _WORDS, 255, font, anchor="mm", align="center")
    return picture


@cache
def notice_png() -> bytes:
    buffer = io.BytesIO()
    _notice().save(buffer, "PNG")
    return buffer.getvalue()


def notice_frame(manifest: Manifest, frame: int) -> bytes:
    """Packed as that frame is, and legible in the stack's own window."""
    scale, window = manifest.frames[frame], manifest.window
    grey = ImageOps.pad(_notice(), (manifest.columns, manifest.rows))
    if manifest.values == "rgb":
        return pack(np.asarray(grey.convert("RGB")))
    values = (window.level + (np.asarray(grey) / 255 - 0.5) * window.width - scale.intercept) / (
        scale.slope or 1
    )
    if manifest.values != "float32":
        limits = np.iinfo(manifest.dtype)
        values = values.clip(limits.min, limits.max)
    return pack(values.astype(manifest.dtype))
