"""Unpacks a zip that a user brought, and nothing of it unless all of it is sound."""

import contextlib
import re
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from cases.identifiers.file_names import quotable
from scoring.errors import InputError

MAX_FILES = 200_000
MAX_UNPACKED_BYTES = 20_000_000_000
MAX_FOLDER_DEPTH = 64
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")
_LISTING_SIGNATURE = b"PK\x01\x02"
FINDER_CLUTTER = {"__MACOSX", ".DS_Store"}
_ENCRYPTED_FLAGS = 0x41
_UTF8_FLAG = 0x800
# zipfile inflates the other methods without a bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)

_Parts = tuple[str, ...]


def is_zip(path: Path) -> bool:
    """Judge by the first bytes, so that a zip that was cut off is still refused as a zip."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            return stream.read(4) in ZIP_SIGNATURES
    except OSError:
        return False


def unpack_zip(
    archive: Path | IO[bytes], target: Path, *, name: str, only: Callable[[str, int], bool] | None = None
) -> list[str]:
    """Write the zip's files under `target`, and return all their paths.

    On failure, `target` is left as it was. ``only`` takes a file's name and size.
    """
    try:
        with zipfile.ZipFile(archive) as source:
            files = _checked_listing(source, name)
            wanted = {
                parts: each for parts, each in files.items() if not only or only(parts[-1], each.file_size)
            }
            _write_all(source, wanted, target, name)
            return ["/".join(parts) for parts in files]
    except ZIP_DAMAGE as error:
        raise _damaged(name) from error
    except OSError as error:
        raise InputError(
            f"{name} could not be unpacked ({error.strerror}). "
            "Check that the file is there and readable, and that the disk has room."
        ) from error


def _checked_listing(source: zipfile.ZipFile, name: str) -> dict[_Parts, zipfile.ZipInfo]:
    files: dict[_Parts, zipfile.ZipInfo] = {}
    # Names are compared as Windows and macOS do, so that a zip unpacks alike everywhere.
    file_keys: set[_Parts] = set()
    folder_keys: set[_Parts] = set()
    for entry in source.infolist():
        if is_misread(entry):
            raise _damaged(name)
        path = entry_path(entry)
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        if fault := _path_fault(path, parts):
            raise _refusal(name, path, fault)
        if FINDER_CLUTTER.intersection(parts) or path.endswith("/"):
            continue
        if fault := content_fault(entry):
            raise _refusal(name, path, fault)
        if not parts or stat.S_ISDIR(entry.external_attr >> 16):
            continue
        key = tuple(unicodedata.normalize("NFC", part).casefold() for part in parts)
        folders = {key[:depth] for depth in range(1, len(key))}
        if key in file_keys or key in folder_keys or not folders.isdisjoint(file_keys):
            raise _refusal(name, path, "clashes with the name of another file or folder. Rename one of them.")
        file_keys.add(key)
        folder_keys |= folders
        files[parts] = entry
        if max(len(files), len(folder_keys)) > MAX_FILES:
            raise InputError(
                f"{name} holds more than {MAX_FILES:,} files or folders. Split it into smaller zips."
            )
    if not files:
        raise InputError(f"{name} holds no files. Make the zip again from the folder with the data.")
    if sum(entry.file_size for entry in files.values()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to more than {MAX_UNPACKED_BYTES / 10**9:g} GB. Split it into smaller zips."
        )
    return files


def is_misread(entry: zipfile.ZipInfo) -> bool:
    """A damaged length makes an entry swallow those listed after it, and zipfile does not notice."""
    return entry.header_offset < 0 or _LISTING_SIGNATURE in entry.comment


def entry_path(entry: zipfile.ZipInfo) -> str:
    path = entry.orig_filename
    if not entry.flag_bits & _UTF8_FLAG:
        # macOS writes UTF-8 names without saying so, and zipfile then reads them as code page 437.
        with contextlib.suppress(UnicodeError):
            path = path.encode("cp437").decode("utf-8")
    return path.replace("\\", "/")


def _path_fault(path: str, parts: _Parts) -> str | None:
    if path.startswith("/") or any(part.rstrip(" ") == ".." or re.match("[A-Za-z]:", part) for part in parts):
        return "leads outside the zip's own folder. Make the zip again from inside the folder with the data."
    if "\x00" in path or len(parts) > MAX_FOLDER_DEPTH or any(len(part.encode()) > 255 for part in parts):
        return "has a path that is too long or cannot be stored. Rename it, and make the zip again."
    return None


def content_fault(entry: zipfile.ZipInfo) -> str | None:
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "is a symbolic link. Replace it with the file itself, and make the zip again."
    if entry.flag_bits & _ENCRYPTED_FLAGS:
        return "is encrypted. Make the zip again without a password."
    if entry.compress_type not in _METHODS:
        return "is compressed in an unusual way. Make the zip again with the standard method, Deflate."
    return None


def _write_all(
    source: zipfile.ZipFile, files: dict[_Parts, zipfile.ZipInfo], target: Path, name: str
) -> None:
    top_level = sorted({target / parts[0] for parts in files})
    for path in top_level:
        if path.exists() or path.is_symlink():
            raise _refusal(name, path.name, "is already in the folder to unpack into. Use an empty folder.")
    created = top_level if target.exists() else [target]
    try:
        for parts, entry in files.items():
            path = target.joinpath(*parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            # zipfile stops at an entry's stated size and then checks its sum, so the limit
            # on the listing also holds for the bytes written.
            with source.open(entry) as packed, path.open("xb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    except BaseException:
        for path in created:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        raise


def _refusal(name: str, path: str, fault: str) -> InputError:
    shown = "".join(character if character.isprintable() else "?" for character in quotable(path[:200]))
    return InputError(f"{name}: “{shown}” {fault}")


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is damaged, cut off or not a zip. Copy it again, or make the zip again.")
