"""Storing the pictures of an imported file, once all of it has proved good."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from cases.formats.pictures import read_picture
from cases.models import Image
from projects.blobs import store_blob
from projects.models import Project
from projects.progress import Progress, counted
from scoring.errors import InputError


def store_pictures(project: Project, sources: Mapping[str, Path | bytes], progress: Progress) -> None:
    known = set(project.images.values_list("sha256", flat=True))
    images = []
    for sha256 in counted(sorted(sources.keys() - known), "Storing images", progress):
        source = sources[sha256]
        data = _cleaned(source, sha256) if isinstance(source, Path) else source
        store_blob(data)
        media_type = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
        images.append(Image(project=project, sha256=sha256, media_type=media_type))
    Image.objects.bulk_create(images, ignore_conflicts=True)


def _cleaned(path: Path, sha256: str) -> bytes:
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() == sha256:
        return data
    file = read_picture(path, path.name)
    if file.sha256 != sha256:
        raise InputError(f"{path.name} changed during the import. Import again.")
    return file.data
