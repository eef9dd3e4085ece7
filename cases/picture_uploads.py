"""Pictures that a curator drops or pastes into the editor."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from cases.formats.pictures import read_picture
from cases.records import Picture
from projects.blobs import store_blob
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
    pictures = []
    for file in files:
        project.images.get_or_create(sha256=store_blob(file.data), defaults={"media_type": file.media_type})
        name = f"{file.sha256[:12]}.{'png' if file.media_type == 'image/png' else 'jpg'}"
        pictures.append(Picture(name=name, sha256=file.sha256, pixels=file.pixels))
    return pictures
