"""Pictures as they go to an endpoint: unchanged, unless it would misread or has refused them."""

import io
from base64 import b64encode
from dataclasses import dataclass
from typing import Any, NamedTuple

from PIL import Image

from cases.thumbnails import in_eight_bits, on_black


class Limit(NamedTuple):
    side: int
    size: int


# Tried in turn after a refusal. The first is Anthropic's, whose 5 MB are counted in base64.
# A picture that was smaller than the last would be no fair test of the model.
LIMITS = (Limit(2000, 3_700_000), Limit(2000, 1_000_000), Limit(1500, 300_000), Limit(1000, 100_000))


@dataclass(frozen=True)
class Picture:
    """A part of a message's content."""

    media_type: str
    data: bytes

    def as_part(self, detail: str | None) -> dict[str, Any]:
        url = f"data:{self.media_type};base64,{b64encode(self.data).decode()}"
        return {"type": "image_url", "image_url": {"url": url, **({"detail": detail} if detail else {})}}


def fitted(picture: Picture, limit: Limit | None) -> tuple[Picture, str]:
    """Also says what was changed, if anything was."""
    with Image.open(io.BytesIO(picture.data)) as original:
        # Servers convert to RGB with Pillow, which turns a 16-bit picture white.
        is_deep = original.mode.startswith("I")
        if not is_deep and _fits(original, picture, limit):
            return picture, ""
        image = on_black(in_eight_bits(original), limit.side if limit else max(original.size))
        sent = _saved(image, "PNG", compress_level=3)
        if not _fits(image, sent, limit):
            sent = _saved(image, "JPEG", quality=92)
        if not _fits(image, sent, limit):
            sent = _saved(image, "JPEG", quality=80)
        return sent, f"{_described(original, picture)} sent as {_described(image, sent)}"


def _fits(image: Image.Image, picture: Picture, limit: Limit | None) -> bool:
    return limit is None or (max(image.size) <= limit.side and len(picture.data) <= limit.size)


def _saved(image: Image.Image, kind: str, **options: int) -> Picture:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return Picture(Image.MIME[kind], buffer.getvalue())


def _described(image: Image.Image, picture: Picture) -> str:
    depth = "16-bit " if image.mode.startswith("I") else ""
    return f"{image.width}x{image.height} {depth}{picture.media_type.removeprefix('image/').upper()}"
