"""Pictures that a curator drops or pastes into the editor."""

from collections.abc import Sequence

from django.core.files.uploadedfile import UploadedFile

from cases.formats.pictures import MAX_BYTES, clean_picture
from cases.records import Picture
from cases.stored_pictures import store_picture
from projects.models import Project


def store_uploads(project: Project, uploads: Sequence[UploadedFile]) -> list[Picture]:
    """All are stored, or none."""
    files = [clean_picture(upload.read(MAX_BYTES + 1), upload.name or "The picture") for upload in uploads]
    return [store_picture(project, file) for file in files]
