"""What a reader gets in place of pixels that may show a patient's identifier."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from cases.imaging.manifest import Manifest, pack
from cases.text_search.withholding import Reason

_WORDS = {
    Reason.MAY_IDENTIFY: """This image is withheld.

It may show a patient's identifier,
and a curator has to check it.

Skip this case for now.""",
    Reason.PENDING: """This image has yet to be searched
for a patient's identifier.

Reload the page in a while.""",
}
_SIDE = 512


@cache
def _notice(reason: Reason) -> Image.Image:
    picture, centre = Image.new("L", (_SIDE, _SIDE)), (_SIDE / 2, _SIDE / 2)
    font = ImageFont.load_default(28)
    ImageDraw.Draw(picture).multiline_text(centre, _WORDS[reason], 255, font, anchor="mm", align="center")
    return picture


@cache
def notice_png(reason: Reason = Reason.MAY_IDENTIFY) -> bytes:
    buffer = io.BytesIO()
    _notice(reason).save(buffer, "PNG")
    return buffer.getvalue()


def notice_frame(manifest: Manifest, frame: int, reason: Reason) -> bytes:
    """Packed as that frame is, and legible in the stack's own window."""
    scale, window = manifest.frames[frame], manifest.window
    grey = ImageOps.pad(_notice(reason), (manifest.columns, manifest.rows))
    if manifest.values == "rgb":
        return pack(np.asarray(grey.convert("RGB")))
    values = (window.level + (np.asarray(grey) / 255 - 0.5) * window.width - scale.intercept) / (
        scale.slope or 1
    )
    if manifest.values != "float32":
        limits = np.iinfo(manifest.dtype)
        values = values.clip(limits.min, limits.max)
    return pack(values.astype(manifest.dtype))
