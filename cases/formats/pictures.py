"""Finding and checking the image files that a case file names."""

import hashlib
import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from PIL import Image
from pydicom.misc import is_dicom

from scoring.errors import InputError

MAX_PIXELS = 80_000_000
MAX_BYTES = 200 * 2**20
_READABLE = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
# Pillow's decoders have no common error.
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, struct.error)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


@dataclass(frozen=True)
class PictureFile:
    """A PNG or JPEG, ready to be stored."""

    data: bytes
    media_type: str
    sha256: str
    pixels: str


class ImageFolder:
    """The data set's root, or its ``images`` folder itself. No path may lead outside it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def find(self, written: str, place: str) -> Path | None:
        path = PurePosixPath(written.replace("\\", "/"))
        outside = InputError(
            f"{place}: the path “{written}” leads outside the image folder. "
            "Write it relative to that folder, as in images/12/a.png."
        )
        if path.is_absolute() or re.match(r"[A-Za-z]:", written):
            raise outside
        candidates = [self.root / path, self.root / "images" / path]
        if "images" in path.parts:
            candidates.append(self.root.joinpath(*path.parts[path.parts.index("images") + 1 :]))
        try:
            # Resolved first, so that a symbolic link cannot lead out either.
            resolved = [candidate.resolve() for candidate in candidates]
            if not resolved[0].is_relative_to(self.root):
                raise outside
            return next(
                (file for file in resolved if file.is_relative_to(self.root) and file.is_file()), None
            )
        except (OSError, RuntimeError):
            return None


def read_picture(path: Path, place: str) -> PictureFile:
    """Decode the whole file, so that a damaged one is refused now and not met by a reader."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{place} is larger than {MAX_BYTES >> 20} MB. Save it smaller.")
        if is_dicom(path):
            raise InputError(f"{place} is DICOM, which can hold identifiers. Export it as PNG or JPEG.")
        data = path.read_bytes()
        with Image.open(io.BytesIO(data), formats=_READABLE) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format in ("TIFF", "GIF", "WEBP") and getattr(image, "is_animated", False):
                raise InputError(f"{place} holds several frames. Save each as a picture of its own.")
            image.load()
            media_type = "image/jpeg" if image.format in ("JPEG", "MPO") else "image/png"
            if image.format not in ("PNG", "JPEG", "MPO"):
                data = _as_png(image)
            return PictureFile(data, media_type, hashlib.sha256(data).hexdigest(), _pixel_digest(image))
    except Image.DecompressionBombError:
        raise InputError(f"{place} has more than {MAX_PIXELS:,} pixels. Save it smaller.") from None
    except _DAMAGE:
        raise InputError(f"{place} is damaged, or is not a picture. Replace it or remove it.") from None


def picture_of_png(data: bytes) -> PictureFile:
    """For a PNG that Workup has made itself."""
    with Image.open(io.BytesIO(data)) as image:
        return PictureFile(data, "image/png", hashlib.sha256(data).hexdigest(), _pixel_digest(image))


def _as_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    deep = image.mode.startswith("I")
    plain = image.convert("I").convert("I;16") if deep else image
    (plain if plain.mode in _PNG_MODES else plain.convert("RGB")).save(buffer, "PNG")
    return buffer.getvalue()


def _pixel_digest(image: Image.Image) -> str:
    canonical = image.convert("I" if image.mode.startswith("I") else "RGBA")
    return hashlib.sha256(repr(image.size).encode() + canonical.tobytes()).hexdigest()[:32]
