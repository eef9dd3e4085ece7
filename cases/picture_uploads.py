"""Pictures that a curator drops or pastes into the editor."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from cases.formats.pictures import read_picture
from cases.records import Picture
from cases.stored_pictures import store_picture
from projects.models import Project


def store_uploads(project: Project, uploads: Sequence[UploadedFile]) -> list[Picture]:
    """All are stored, or none. Their file names are dropped, since those often name the patient."""
    files = []
    with tempfile.TemporaryDirectory(dir=settings.WORKUP_SCRATCH) as scratch:
        path = Path(scratch) / "upload"
        for upload in uploads:
            with path.open("wb") as copy:
                copy.writelines(upload.chunks())
            files.append(read_picture(path, upload.name or "The picture"))
    return [store_picture(project, file) for file in files]
