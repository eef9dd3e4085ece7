"""Pictures as they go to an endpoint: as readers see them, and smaller only if it has refused them."""

import io
from base64 import b64encode
from dataclasses import dataclass
from typing import Any, NamedTuple

from PIL import Image

from cases.formats.pictures import as_shown
from cases.shown_pictures import shrunk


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
    sent = Picture(picture.media_type, as_shown(picture.data))
    image: Image.Image = Image.open(io.BytesIO(sent.data))
    if limit and not _fits(image, sent, limit):
        image = shrunk(image, limit.side)
        sent = _saved(image, "PNG", compress_level=3)
        for quality in (92, 80):
            if not _fits(image, sent, limit):
                sent = _saved(image, "JPEG", quality=quality)
    return sent, "" if sent == picture else f"{_described(picture)} sent as {_described(sent)}"


def _fits(image: Image.Image, picture: Picture, limit: Limit) -> bool:
    return max(image.size) <= limit.side and len(picture.data) <= limit.size


def _saved(image: Image.Image, kind: str, **options: int) -> Picture:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return Picture(Image.MIME[kind], buffer.getvalue())


def _described(picture: Picture) -> str:
    image = Image.open(io.BytesIO(picture.data))
    depth = "16-bit " if image.mode.startswith("I") else ""
    return f"{image.width}x{image.height} {depth}{picture.media_type.removeprefix('image/').upper()}"
