"""Where an import's files come from: a path, a zip, or a job's upload."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage

from cases.formats.archive import is_zip, unpack_zip
from cases.formats.detection import is_sheet
from projects.models import Job
from scoring.errors import InputError


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The path itself or, for a zip, a temporary folder of the same name with its contents."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not is_zip(path) or is_sheet(path):
        yield path
        return
    # Beside an upload, so that the job's clean-up covers it even after a kill.
    parent = path.parent if path.is_relative_to(settings.WORKUP_SCRATCH) else settings.WORKUP_SCRATCH
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        folder = Path(scratch) / path.name
        folder.mkdir()
        unpack_zip(path, folder, name=path.name)
        yield folder


@contextmanager
def uploaded(job: Job) -> Iterator[Path]:
    """A local copy of the job's upload, under its own name so that messages can use it."""
    folder: Path = settings.WORKUP_SCRATCH / f"job-{job.pk}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        path = folder / Path(job.arguments["file_name"]).name.encode()[-200:].decode(errors="ignore")
        with default_storage.open(job.upload, "rb") as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield path
    finally:
        shutil.rmtree(folder, ignore_errors=True)
