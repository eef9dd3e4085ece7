"""Checking a picture, and making it fit to be stored. Every picture is read here, however it came."""

import hashlib
import io
import re
import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image, ImageCms

from cases.formats import picture_tones as tones
from scoring.errors import InputError

MAX_PIXELS = 80_000_000
MAX_BYTES = 200 * 2**20
_READABLE = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"BM", b"GIF8")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# Pillow's decoders have no common error.
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, RuntimeError, struct.error)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")
_TURNS: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Frame headers, Huffman, arithmetic and quantisation tables, scans, line counts and restart intervals.
_JPEG_CODING = {*range(0xC0, 0xD0), *range(0xDA, 0xE0)} - {0xC8}
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_START_OF_SCAN, _END_OF_IMAGE, _JFIF, _ADOBE = 0xDA, 0xD9, 0xE0, 0xEE
_PNG_CODING = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
# These hold a few numbers about colour and scale. One that is longer than it should be is dropped.
_PNG_NUMBERS = {b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"cICP": 4, b"sBIT": 4, b"bKGD": 6, b"pHYs": 9}


@dataclass(frozen=True)
class PictureFile:
    """A PNG or JPEG, ready to be stored."""

    data: bytes
    media_type: str
    sha256: str
    pixels: str
    # For one that was deep or transparent: its hash as such, by which earlier versions knew it.
    earlier_pixels: str = field(default="", compare=False)


def is_picture(start: bytes) -> bool:
    return start.startswith(_SIGNATURES) or (start[:4], start[8:12]) == (b"RIFF", b"WEBP") or _is_heif(start)


def open_picture(data: bytes) -> Image.Image:
    if not _is_heif(data):
        return Image.open(io.BytesIO(data), formats=_READABLE)
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return Image.open(io.BytesIO(data), formats=("HEIF",))


def has_several_frames(image: Image.Image) -> bool:
    # A camera's further images are previews, depth maps and other exposures.
    return image.format not in ("MPO", "HEIF") and getattr(image, "is_animated", False)


def read_picture(path: Path, place: str) -> PictureFile:
    try:
        _check_size(path.stat().st_size, place)
        data = path.read_bytes()
    except OSError:
        raise _damaged(place) from None
    return clean_picture(data, place)


def clean_picture(data: bytes, place: str) -> PictureFile:
    """The picture upright, 8-bit and opaque, and without metadata, which can name the patient.

    The whole file is decoded, so that a damaged one is refused now and not met by a reader.
    """
    _check_size(len(data), place)
    if data[128:132] == b"DICM":
        raise InputError(
            f"{place} is DICOM. Add it to the case with import_images, which removes its identifiers."
        )
    try:
        # Pillow's warnings can quote metadata.
        with warnings.catch_warnings(action="ignore"), open_picture(data) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if has_several_frames(image):
                raise InputError(f"{place} holds several frames. Save each as a picture of its own.")
            image.load()
            shown = _as_on_screen(image, data)
            if shown is image and image.format in ("JPEG", "MPO"):
                return _picture_file(stripped_jpeg(data), "image/jpeg", shown)
            # A JPEG that had to change becomes a PNG, so that it loses nothing more.
            png = data if shown is image and image.format == "PNG" else _as_png(shown, image.format)
            file = _picture_file(stripped_png(png), "image/png", shown)
            return file if _is_plain(image, data) else replace(file, earlier_pixels=_untoned_digest(image))
    except Image.DecompressionBombError:
        raise InputError(f"{place} has more than {MAX_PIXELS:,} pixels. Save it smaller.") from None
    except _DAMAGE:
        raise _damaged(place) from None


def as_shown(data: bytes) -> bytes:
    """A stored picture as readers and models get it. Earlier versions stored deep and transparent ones."""
    if not data.startswith(b"\x89PNG"):
        return data
    with Image.open(io.BytesIO(data)) as image:
        if _is_plain(image, data):
            return data
    return clean_picture(data, "A stored picture").data


def stored_type(path: Path, place: str) -> str | None:
    """The media type of a sound PNG or JPEG without metadata, whatever its depth and transparency."""
    read_picture(path, place)
    data = path.read_bytes()
    if data.startswith(b"\x89PNG"):
        return "image/png" if stripped_png(data) == data else None
    return "image/jpeg" if data.startswith(b"\xff\xd8") and stripped_jpeg(data) == data else None


def picture_of_png(data: bytes) -> PictureFile:
    """For a PNG that Workup has made itself."""
    with Image.open(io.BytesIO(data)) as image:
        return _picture_file(data, "image/png", image)


def _is_plain(image: Image.Image, data: bytes) -> bool:
    return not (tones.is_deep(image) or tones.has_deep_colour(image, data) or tones.is_transparent(image))


def _is_heif(start: bytes) -> bool:
    return start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS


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


def upright_size(file: IO[bytes]) -> tuple[int, int]:
    """Browsers turn a picture as its EXIF says."""
    with Image.open(file) as image:
        # Pillow would decode a PNG to look for EXIF after its pixels, where browsers ignore it.
        if image.format == "PNG" and "exif" not in image.info:
            return image.size
        return (image.height, image.width) if _orientation(image) in (5, 6, 7, 8) else image.size


def _upright(image: Image.Image, orientation: object) -> Image.Image:
    # ImageOps.exif_transpose also rewrites the EXIF, and fails where that is malformed.
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def _as_on_screen(image: Image.Image, data: bytes) -> Image.Image:
    """``image`` itself, if it needs no change."""
    orientation = _orientation(image)
    if tones.is_deep(image):
        return tones.in_eight_bits(_upright(image, orientation), inverted=tones.is_inverted(image))
    if tones.has_deep_colour(image, data):
        image = tones.brightened(image, data)
    return _upright(_in_screen_colours(tones.opaque(image)), orientation)


def _in_screen_colours(image: Image.Image) -> Image.Image:
    if image.mode in _PNG_MODES:
        return image
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB") or image
    return image.convert("RGB")


def _as_png(image: Image.Image, original_format: str | None) -> bytes:
    buffer = io.BytesIO()
    # A phone's photograph would take seconds more, and be little smaller.
    image.save(buffer, "PNG", compress_level=1 if original_format == "HEIF" else -1)
    return buffer.getvalue()


def _picture_file(data: bytes, media_type: str, shown: Image.Image) -> PictureFile:
    return PictureFile(data, media_type, hashlib.sha256(data).hexdigest(), _pixel_digest(shown))


def _untoned_digest(image: Image.Image) -> str:
    clipped = image.convert("I").convert("I;16") if image.mode.startswith("I") else image
    return _pixel_digest(_upright(clipped, _orientation(image)))


def _pixel_digest(image: Image.Image) -> str:
    canonical = image.convert("I" if image.mode.startswith("I") else "RGBA")
    return hashlib.sha256(repr(image.size).encode() + canonical.tobytes()).hexdigest()[:32]


def stripped_jpeg(data: bytes) -> bytes:
    """Without anything but the picture. It is not decoded, so it loses nothing."""
    kept, at = [data[:2]], 2
    while (found := _JPEG_MARKER.search(data, at)) and (marker := found[0][1]) != _END_OF_IMAGE:
        at = found.end() + struct.unpack_from(">H", data, found.end())[0]
        body = data[found.end() + 2 : at]
        if marker == _START_OF_SCAN:
            following = _JPEG_MARKER.search(data, at)
            at = following.start() if following else len(data)
        # The two application segments that are kept tell a decoder which colour space is meant.
        if marker in _JPEG_CODING:
            kept.append(data[found.start() : at])
        elif marker == _JFIF and body.startswith(b"JFIF\0") and len(body) >= 14:
            kept.append(b"\xff\xe0\x00\x10" + body[:12] + bytes(2))  # A thumbnail of 0 by 0 pixels.
        elif marker == _ADOBE and body.startswith(b"Adobe") and len(body) >= 12:
            kept.append(b"\xff\xee\x00\x0e" + body[:12])
    return b"".join([*kept, b"\xff\xd9"])


def stripped_png(data: bytes) -> bytes:
    kept, at, kind = [data[:8]], 8, b""
    while kind != b"IEND" and at + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind in _PNG_CODING or length <= _PNG_NUMBERS.get(kind, -1):
            kept.append(data[at : at + length + 12])
        at += length + 12
    return b"".join([*kept, b"\0\0\0\0IEND\xaeB`\x82"])
