"""How much one upload may hold. Each limit is well above what a real examination needs."""

from cases.formats.pictures import MAX_PIXELS
from scoring.errors import InputError

MAX_FILES = 50_000
MAX_FRAMES = 200_000
MAX_UPLOAD_BYTES = 10 * 10**9
MAX_UNPACKED_BYTES = 20 * 10**9
# These bound memory, since each is held whole.
MAX_LISTING_BYTES = 32 * 10**6
MAX_HEADER_BYTES = 64 * 10**6
MAX_RESLICED_BYTES = 2 * 10**9

_REMEDY = "Upload fewer series at a time."


class Unreadable(Exception):
    """Skips one file. The reason is stored, so it quotes nothing of the file."""


def check_upload(*, files: int, size: int) -> None:
    if files > MAX_FILES:
        raise InputError(f"The upload holds more than {MAX_FILES:,} files. {_REMEDY}")
    if size > MAX_UPLOAD_BYTES:
        raise InputError(f"The upload is larger than {in_gigabytes(MAX_UPLOAD_BYTES)}. {_REMEDY}")


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"The upload unpacks to more than {in_gigabytes(MAX_UNPACKED_BYTES)}. {_REMEDY}")


def in_gigabytes(size: int) -> str:
    return f"{size / 10**9:g} GB"


class Allowance:
    """What an upload has unpacked so far."""

    def __init__(self) -> None:
        self._bytes = 0
        self._frames = 0

    def admit(self, *, frames: int, pixels: int, bytes_per_pixel: int) -> None:
        """Judge a file by what its header promises, before any of it is decoded."""
        size = frames * pixels * bytes_per_pixel
        if pixels > MAX_PIXELS:
            raise Unreadable(f"It has more than {MAX_PIXELS:,} pixels in a frame. Export it smaller.")
        if frames > MAX_FRAMES:
            raise Unreadable(f"It has more than {MAX_FRAMES:,} frames. Export a part of it.")
        if size > MAX_UNPACKED_BYTES:
            raise Unreadable(
                f"It unpacks to more than {in_gigabytes(MAX_UNPACKED_BYTES)}. Export a part of it."
            )
        if self._frames + frames > MAX_FRAMES:
            raise InputError(f"The upload holds more than {MAX_FRAMES:,} frames. {_REMEDY}")
        check_unpacked(self._bytes + size)

    def spend(self, size: int, *, frames: int = 0) -> None:
        """Counts what was really unpacked, so that a damaged file's false promise costs nothing."""
        self._bytes += size
        self._frames += frames
        check_unpacked(self._bytes)
