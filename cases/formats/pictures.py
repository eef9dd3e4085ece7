"""Checking a picture, and making it fit to be stored."""

import hashlib
import io
import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image, ImageCms

from cases.formats.picture_metadata import stripped_jpeg, stripped_png
from scoring.errors import InputError

MAX_PIXELS = 80_000_000
MAX_BYTES = 200 * 2**20
_READABLE = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
# Pillow's decoders have no common error.
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, struct.error)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
_TURNS: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class PictureFile:
    """A PNG or JPEG, ready to be stored."""

    data: bytes
    media_type: str
    sha256: str
    pixels: str


def read_picture(path: Path, place: str) -> PictureFile:
    try:
        _check_size(path.stat().st_size, place)
        data = path.read_bytes()
    except OSError:
        raise _damaged(place) from None
    return clean_picture(data, place)


def clean_picture(data: bytes, place: str) -> PictureFile:
    """The picture upright and without metadata, which can name the patient.

    The whole file is decoded, so that a damaged one is refused now and not met by a reader.
    """
    _check_size(len(data), place)
    if data[128:132] == b"DICM":
        raise InputError(
            f"{place} is DICOM. Add it to the case with import_images, which removes its identifiers."
        )
    try:
        # Pillow's warnings can quote metadata.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=_READABLE) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            # An MPO's further images are previews and depth maps.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise InputError(f"{place} holds several frames. Save each as a picture of its own.")
            image.load()
            shown = _upright(_in_screen_colours(image), _orientation(image))
            if shown is image and image.format in ("JPEG", "MPO"):
                return _picture_file(stripped_jpeg(data), "image/jpeg", shown)
            # A JPEG that had to change becomes a PNG, so that it loses nothing more.
            png = data if shown is image and image.format == "PNG" else _as_png(shown)
            return _picture_file(stripped_png(png), "image/png", shown)
    except Image.DecompressionBombError:
        raise InputError(f"{place} has more than {MAX_PIXELS:,} pixels. Save it smaller.") from None
    except _DAMAGE:
        raise _damaged(place) from None


def picture_of_png(data: bytes) -> PictureFile:
    """For a PNG that Workup has made itself."""
    with Image.open(io.BytesIO(data)) as image:
        return _picture_file(data, "image/png", image)


def _check_size(size: int, place: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{place} is larger than {MAX_BYTES >> 20} MB. Save it smaller.")


def _damaged(place: str) -> InputError:
    return InputError(f"{place} is damaged, or is not a picture. Replace it or remove it.")


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except _DAMAGE:
        return None


def _upright(image: Image.Image, orientation: object) -> Image.Image:
    # ImageOps.exif_transpose also rewrites the EXIF, and fails where that is malformed.
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def _in_screen_colours(image: Image.Image) -> Image.Image:
    if image.mode in _PNG_MODES:
        return image
    if image.mode.startswith("I"):
        return image.convert("I").convert("I;16")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB") or image
    return image.convert("RGB")


def _as_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def _picture_file(data: bytes, media_type: str, shown: Image.Image) -> PictureFile:
    return PictureFile(data, media_type, hashlib.sha256(data).hexdigest(), _pixel_digest(shown))


def _pixel_digest(image: Image.Image) -> str:
    canonical = image.convert("I" if image.mode.startswith("I") else "RGBA")
    return hashlib.sha256(repr(image.size).encode() + canonical.tobytes()).hexdigest()[:32]
