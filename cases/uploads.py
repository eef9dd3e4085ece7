"""Where an import's files come from: a path, a zip, a job's upload, or one that is held for its preview."""

import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet
from django.utils import timezone

from cases.formats.archive import MAX_FILES, ZIP_DAMAGE, ZIP_SIGNATURES, is_zip, unpack_zip
from cases.formats.detection import holds_sheet, is_data_file, is_sheet
from cases.identifiers.file_names import DATA_ENDINGS, title_name, upload_name
from cases.intake import quarantine
from cases.models import HeldUpload
from projects.models import Job, Member
from projects.purged_text import purged_texts
from projects.scratch import scratch_folder
from scoring.errors import InputError

KEPT_FOR = timedelta(days=1)
# One that holds DICOM, whose headers name patients.
QUARANTINED_FOR = timedelta(hours=1)
# Bytes of JSON and sheets that a web process reads.
MOST_PREVIEWED = 50 * 10**6


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The path itself or, for a zip, a temporary folder of the same name with its contents."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not is_zip(path) or is_sheet(path):
        yield path
        return
    with scratch_folder(settings.WORKUP_SCRATCH) as scratch:
        folder = scratch / path.name
        folder.mkdir()
        unpack_zip(path, folder, name=path.name)
        _rename_data_files(folder)
        yield folder


@contextmanager
def data_of(file: IO[bytes], name: str) -> Iterator[tuple[Path, list[str] | None]]:
    """For a preview: an upload on disk or, for a zip, just its data files, and the names of all its files."""
    is_sheet_file = holds_sheet(file, name)
    file.seek(0)
    is_archive = not is_sheet_file and file.read(4) in ZIP_SIGNATURES
    size, _ = file.seek(0, os.SEEK_END), file.seek(0)
    room = MOST_PREVIEWED

    def is_wanted(inner: str, size: int) -> bool:
        nonlocal room
        if (room := room - size * is_data_file(inner)) < 0:
            raise InputError(f"{name} has too much text for a preview. Split it, or import it by command.")
        return is_data_file(inner)

    with scratch_folder(settings.WORKUP_SCRATCH) as scratch:
        path = scratch / Path(name).name.encode()[-200:].decode(errors="ignore")
        if is_archive:
            path.mkdir()
            listed = unpack_zip(file, path, name=name, only=is_wanted)
            _rename_data_files(path)
            yield path, listed
        else:
            is_wanted(".json", 0 if is_sheet_file else size)
            with path.open("wb") as target:
                shutil.copyfileobj(file, target)
            yield path, None


def _rename_data_files(folder: Path) -> None:
    """Reports quote their names. Pictures keep theirs, by which the data finds them."""
    for file in sorted(folder.rglob("*")):
        if DATA_ENDINGS.search(file.name) and not file.name.startswith((".", "~$")) and file.is_file():
            renamed = file.with_name(title_name(file.name))
            while renamed != file and renamed.exists():
                renamed = renamed.with_stem(f"{renamed.stem}-2")
            file.rename(renamed)


def stored_name(what: str, file_name: str) -> str:
    """An upload's name, without a patient's. A run may be called after its file."""
    return title_name(file_name) if what == "runs" else upload_name(file_name)


@contextmanager
def uploaded(job: Job) -> Iterator[Path]:
    """A local copy of the job's upload, under its own name so that messages can use it."""
    with scratch_folder(settings.WORKUP_SCRATCH) as folder:
        path = folder / Path(job.arguments["file_name"]).name.encode()[-200:].decode(errors="ignore")
        with _opened(job) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield path


@contextmanager
def _opened(job: Job) -> Iterator[IO[bytes]]:
    if token := job.arguments.get("quarantined"):
        with quarantine.taken(token, job.arguments["sizes"]) as (whole,), whole.open() as file:
            yield file
    else:
        with default_storage.open(job.upload, "rb") as file:
            yield file


def holds_originals(file: "File[bytes]") -> bool:
    """Whether it is a zip with DICOM or NIfTI, or with an archive that may hold some."""
    from cases.formats.pictures import is_picture
    from cases.imaging.reading import starts_as_an_image

    def is_original(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bool:
        with archive.open(entry) as inner:
            start = inner.read(1024)
        is_scan = start[128:132] == b"DICM" or (starts_as_an_image(BytesIO(start)) and not is_picture(start))
        return is_scan or start[:4] in ZIP_SIGNATURES

    try:
        with zipfile.ZipFile(file) as archive:
            entries = (each for each in archive.infolist() if not is_data_file(each.filename))
            return any(is_original(archive, each) for each in islice(entries, MAX_FILES))
    except (*ZIP_DAMAGE, OSError):
        # Nobody can tell what a damaged zip holds.
        file.seek(0)
        return file.read(4) in ZIP_SIGNATURES
    finally:
        file.seek(0)


def hold(member: Member, what: str, file: "File[bytes]", file_name: str, **details: Any) -> HeldUpload:
    file_name = purged_texts(member.project).cleaned(stored_name(what, file_name))
    if what == "cases" and holds_originals(file):
        with quarantine.admitted(file.chunks(), [file.size]) as (token, _):
            stored = quarantine.HELD + token
            return member.held_uploads.create(what=what, stored=stored, file_name=file_name, details=details)
    # The row comes first, so that a file that was half written expires with it.
    held = member.held_uploads.create(
        what=what, stored=f"uploads/{uuid.uuid4().hex}", file_name=file_name, details=details
    )
    try:
        default_storage.save(held.stored, file)
    except Exception:
        discard(held)
        raise
    return held


def waiting_for(member: Member) -> QuerySet[HeldUpload]:
    discard_expired()
    return member.held_uploads.order_by("-pk")


def is_quarantined(held: HeldUpload) -> bool:
    return held.stored.startswith(quarantine.HELD)


def open_held(held: HeldUpload) -> "File[bytes]":
    if is_quarantined(held):
        with suppress(FileNotFoundError):
            return File(quarantine.path_of(held.stored).open("rb"))
    elif default_storage.exists(held.stored):
        return default_storage.open(held.stored, "rb")
    raise InputError("The uploaded file is no longer on the server. Upload it again.")


def delete_upload(stored: str) -> None:
    if stored.startswith(quarantine.HELD):
        quarantine.path_of(stored).unlink(missing_ok=True)
    else:
        default_storage.delete(stored)


def discard(held: HeldUpload) -> None:
    delete_upload(held.stored)
    HeldUpload.objects.filter(pk=held.pk).delete()


def discard_expired() -> None:
    now = timezone.now()
    expired = Q(created_at__lt=now - KEPT_FOR)
    expired |= Q(created_at__lt=now - QUARANTINED_FOR, stored__startswith=quarantine.HELD)
    for held in HeldUpload.objects.filter(expired).defer("details"):
        discard(held)
