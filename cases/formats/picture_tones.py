"""Making a deep or transparent picture 8-bit and opaque, so that it looks the same to everyone."""

import numpy as np
from PIL import Image

from cases.evidence import Window

_SAMPLED_SIDE = 256
_PERCENTILES = (0.5, 99.5)
# A lowest or highest value this many ranges beyond all others is padding or lettering.
_FAR_OFF = 4
# Below this opacity nobody sees a colour, though raising the contrast would bring it back.
_FAINTEST = 26
_INK = 48
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_BITS, _SAMPLE_FORMAT, _SIGNED = 258, 339, 2
# Colour of 14 bits or fewer, kept in 16, stays below this once Pillow has taken its upper bytes.
_DIM = 64


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def is_inverted(image: Image.Image) -> bool:
    """Pillow leaves deep values as they are where zero is white."""
    return bool(getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO)


def is_signed(image: Image.Image) -> bool:
    """Pillow widens signed 16-bit values."""
    tags = getattr(image, "tag_v2", {})
    return (tags.get(_BITS), tags.get(_SAMPLE_FORMAT)) == ((16,), (_SIGNED,))


def has_deep_colour(image: Image.Image, data: bytes) -> bool:
    depth = data[24] if image.format == "PNG" else getattr(image, "tag_v2", {}).get(_BITS, (8,))[0]
    return image.mode in ("RGB", "RGBA") and depth == 16


def is_transparent(image: Image.Image) -> bool:
    if not image.has_transparency_data:
        return False
    alpha = (image if image.mode == "RGBA" else image.convert("RGBA")).getchannel("A")
    return alpha.getextrema() != (255, 255)


def hides_detail(image: Image.Image) -> bool:
    """Whether more than one colour lies where nobody sees it."""
    pixels = np.asarray(image.convert("RGBA"))
    hidden = pixels[pixels[..., 3] < _FAINTEST, :3]
    return bool((hidden != hidden[:1]).any())


def finite(values: np.ndarray) -> np.ndarray:
    """As 32-bit floats, with 0 for NaN, and the ends of the range for infinities."""
    values = values.astype("float32")
    if not (is_finite := np.isfinite(values)).all():
        low, high = values.min(where=is_finite, initial=0), values.max(where=is_finite, initial=0)
        np.nan_to_num(values, copy=False, nan=0, neginf=low, posinf=high)
    return values


def sampled(values: np.ndarray) -> np.ndarray:
    rows, columns = values.shape[:2]
    return values[:: 1 + rows // _SAMPLED_SIDE, :: 1 + columns // _SAMPLED_SIDE].ravel()


def window_for(sample: np.ndarray, lowest: float, highest: float) -> Window:
    """For an image that names none, from a sample of its values and the ends of their range."""
    inner = sample[(sample > sample.min()) & (sample < sample.max())] if sample.size else sample
    if inner.size and (reach := _FAR_OFF * np.ptp(inner)):
        sample = sample[(sample >= inner.min() - reach) & (sample <= inner.max() + reach)]
    low, high = np.percentile(sample, _PERCENTILES) if sample.size else (0, 0)
    if low == high:
        low, high = lowest, highest
    return Window(level=(low + high) / 2, width=high - low or 1)


def greys(shares: np.ndarray) -> np.ndarray:
    """From 0 for black and 1 for white."""
    return np.asarray(np.floor(np.clip(shares, 0, 1) * 255 + 0.5), np.uint8)


def in_eight_bits(image: Image.Image, *, inverted: bool) -> Image.Image:
    """A deep grey picture, as its stack's key image would show it."""
    values = finite(np.asarray(image)).astype(np.float64)
    if "transparency" in image.info:
        hidden = values == image.info["transparency"]
        values[hidden] = values.min(where=~hidden, initial=values.max())
    window = window_for(sampled(values), values.min(), values.max())
    grey = greys((values - window.level) / window.width + 0.5)
    return Image.fromarray(255 - grey if inverted else grey)


def brightened(image: Image.Image, data: bytes) -> Image.Image:
    """16-bit colour in 8 bits, scaled by the bits that it uses. ``image`` is as the file stores it."""
    import imagecodecs

    if np.asarray(image)[..., :3].max() >= _DIM:
        return image.copy()
    values = np.asarray((imagecodecs.png_decode if image.format == "PNG" else imagecodecs.tiff_decode)(data))
    colours = values[..., :3] if values.shape[-1] > 2 else values[..., :1].repeat(3, axis=-1)
    # A TIFF with a plane for each colour, or one that Pillow has turned.
    if colours.shape != (image.height, image.width, 3):
        return image.copy()
    bright = Image.fromarray(greys(colours / (2 ** max(8, int(colours.max()).bit_length()) - 1)))
    if image.mode == "RGBA":
        bright.putalpha(image.getchannel("A"))
    return bright


def opaque(image: Image.Image) -> Image.Image:
    """Without what transparency hid: on the viewer's black, or on white if it is dark ink on nothing."""
    if not is_transparent(image):
        return image
    coloured = image.convert("RGBA")
    mask = coloured.getchannel("A").point(lambda opacity: opacity * (opacity >= _FAINTEST))
    drawn = coloured.convert("L").histogram(mask)
    is_drawing = 0 < 3 * sum(drawn) <= min(image.width * image.height, 9 * sum(drawn[:_INK]))
    flat = Image.new(
        "L" if image.mode in ("1", "L", "LA") else "RGB", image.size, "white" if is_drawing else 0
    )
    flat.paste(coloured.convert(flat.mode), mask=mask)
    return flat
