"""Storing the pictures of an imported file, once all of it has proved good."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from cases.formats.pictures import read_picture
from cases.identifiers.file_names import quotable
from cases.shared_pictures import claim_pictures, store_if_lost
from projects.models import Project
from projects.progress import Progress, counted
from projects.storage import store_blob
from scoring.errors import InputError


def store_pictures(project: Project, sources: Mapping[str, Path | bytes], progress: Progress) -> list[str]:
    """Returns the hashes of those that the project did not have."""

    def read(sha256: str) -> bytes:
        source = sources[sha256]
        return _cleaned(source, sha256) if isinstance(source, Path) else source

    known = set(project.images.values_list("sha256", flat=True))
    media_types = {}
    for sha256 in counted(sorted(sources.keys() - known), "Storing images", progress):
        store_blob(data := read(sha256))
        media_types[sha256] = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
    claim_pictures(project, media_types)
    store_if_lost(media_types, read)
    return list(media_types)


def _cleaned(path: Path, sha256: str) -> bytes:
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() == sha256:
        return data
    file = read_picture(path, name := quotable(path.name))
    if file.sha256 != sha256:
        raise InputError(f"{name} changed during the import. Import again.")
    return file.data
