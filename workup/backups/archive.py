"""The backup's format: a zip whose manifest gives the format's version and each file's SHA-256."""

import hashlib
import lzma
import os
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from django.core.files.storage import default_storage
from pydantic import BaseModel, ValidationError

from projects.progress import Progress, counted
from projects.storage import names_under
from scoring.errors import InputError
from workup.backups import embedded
from workup.home import DATABASE, FILES, SECRET_KEY

FORMAT_VERSION = 1
MANIFEST = "workup-backup.json"
_CHUNK_BYTES = 2**20
# What zipfile raises on damaged bytes: RuntimeError for a stray "encrypted" flag, OSError for a wild offset.
_UNREADABLE = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, zlib.error)


class _Header(BaseModel):
    """What every version of the format has."""

    format: Literal["workup-backup"]
    version: int


class Manifest(_Header):
    created_at: datetime
    migrations: list[str]
    sha256: dict[str, str]


def write_archive(
    target: IO[bytes], own: dict[str, Path], migrations: list[str], progress: Progress
) -> Manifest:
    """``own`` has the database and the key. All that is in the file store follows them."""
    manifest = Manifest(
        format="workup-backup",
        version=FORMAT_VERSION,
        created_at=datetime.now().astimezone(),
        migrations=migrations,
        sha256={},
    )
    with ZipFile(target, "w") as zipped:
        names = [*own, *(f"{FILES}/{name}" for name in names_under())]
        for name in counted(names, "Saving files", progress):
            try:
                source = own[name].open("rb") if name in own else default_storage.open(stored_name(name))
            except FileNotFoundError:
                # It has just been deleted. The caller checks that the database does not need it.
                if name in own:
                    raise
                continue
            digest = hashlib.sha256()
            with source, zipped.open(_entry(name), "w", force_zip64=True) as member:
                while chunk := source.read(_CHUNK_BYTES):
                    digest.update(chunk)
                    member.write(chunk)
            manifest.sha256[name] = digest.hexdigest()
        zipped.writestr(_entry(MANIFEST), manifest.model_dump_json(indent=1))
    return manifest


def stored_name(name: str) -> str:
    return name.removeprefix(f"{FILES}/")


def _entry(name: str) -> ZipInfo:
    entry = ZipInfo(name, time.localtime()[:6])
    entry.external_attr = (stat.S_IFREG | 0o600) << 16
    # Stored files are mostly pictures, which are compressed already.
    entry.compress_type = ZIP_STORED if name.startswith(f"{FILES}/") else ZIP_DEFLATED
    return entry


class Archive:
    """A backup whose manifest and names have been checked."""

    def __init__(self, path: Path, zipped: ZipFile) -> None:
        self.path, self._zipped = path, zipped
        self.manifest = self._read_manifest()
        self._check_names()

    def verify(self, progress: Progress) -> None:
        for name in counted(list(self.manifest.sha256), "Checking the backup", progress):
            for _ in self._verified_chunks(name):
                pass

    def extract(self, name: str, folder: Path) -> Path:
        (folder / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / name).touch(mode=0o600)
        with (folder / name).open("wb") as target:
            target.writelines(self._verified_chunks(name))
            if name in (DATABASE, SECRET_KEY):
                target.flush()
                os.fsync(target.fileno())
        if name == DATABASE and not (
            embedded.is_sound(folder / name) and embedded.applied_migrations(folder / name)
        ):
            raise self.damaged("its database cannot be read")
        return folder / name

    def damaged(self, how: str) -> InputError:
        return InputError(f"{self.path} is damaged: {how}. Use another copy of the backup.")

    def _read_manifest(self) -> Manifest:
        foreign = InputError(f"{self.path} is not a Workup backup. Give a file that `workup backup` wrote.")
        if MANIFEST not in self._zipped.namelist():
            raise foreign
        text = b"".join(self._chunks(MANIFEST))
        try:
            version = _Header.model_validate_json(text).version
        except ValidationError:
            raise foreign from None
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} is in backup format {version}, from a newer Workup. "
                "Upgrade Workup to restore it."
            )
        try:
            return Manifest.model_validate_json(text)
        except ValidationError:
            raise self.damaged("its manifest is incomplete") from None

    def _check_names(self) -> None:
        present = {entry.filename for entry in self._zipped.infolist() if not entry.is_dir()} - {MANIFEST}
        listed = set(self.manifest.sha256)
        for name in sorted(present | listed):
            if not _belongs(name):
                raise InputError(
                    f"{self.path} holds {name!r}, which leads outside Workup's data. "
                    "Give a file that `workup backup` wrote."
                )
        if missing := (listed | {DATABASE, SECRET_KEY}) - present:
            raise self.damaged(f"{min(missing)} is missing")
        if unlisted := present - listed:
            raise self.damaged(f"{min(unlisted)} has no checksum")
        if both := listed & {str(folder) for name in listed for folder in PurePosixPath(name).parents}:
            raise self.damaged(f"{min(both)} is both a file and a folder")

    def _verified_chunks(self, name: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in self._chunks(name):
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != self.manifest.sha256[name]:
            raise self.damaged(f"{name} does not match its checksum")

    def _chunks(self, name: str) -> Iterator[bytes]:
        try:
            with self._zipped.open(name) as member:
                while chunk := member.read(_CHUNK_BYTES):
                    yield chunk
        except _UNREADABLE:
            raise self.damaged(f"{name} cannot be read") from None


def _belongs(name: str) -> bool:
    first, *rest = name.split("/")
    if not rest:
        return name in (DATABASE, SECRET_KEY)
    return first == FILES and not {"", ".", ".."}.intersection(rest) and "\0" not in name


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with path.open("rb") as file:
        try:
            zipped = ZipFile(file)
        except _UNREADABLE:
            raise InputError(
                f"{path} is cut short, or is not a Workup backup. "
                "Give a whole file that `workup backup` wrote."
            ) from None
        with zipped:
            yield Archive(path, zipped)
