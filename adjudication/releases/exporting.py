"""Writing a frozen release out. It gives the same bytes every time."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from django.db.models import F

from adjudication.releases.models import Release
from cases.models import Revision
from cases.records import load_case
from cases.removed_images import RemovedImages
from cases.shown_pictures import hide_detail
from cases.text_search.gate import require_clear
from cases.text_search.places import shown_in
from projects.blobs import open_blob
from projects.progress import Progress, counted, silent
from projects.zip_stream import zipped
from scoring.errors import InputError


def check_target(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty. Give a new or empty folder with --out.")


def check_images(release: Release, progress: Progress) -> None:
    """It may have been frozen before its images were searched for text, or blacked out."""
    hashes = {sha256 for path, sha256 in release.files.items() if path.startswith("images/")}
    if any(path.startswith("dicom/") for path in release.files):
        revisions = Revision.objects.filter(
            case__project=release.project,
            case__released__version=release.version,
            case__released__revision=F("pk"),
        )
        hashes.update(*(shown_in(load_case(data)) for data in revisions.values_list("data", flat=True)))
    removed = RemovedImages(release.project)
    if any(found.identifies for found in map(removed.successor, hashes) if found):
        raise InputError(
            f"Release {release} holds an image that has since been blacked out, so it is not given out. "
            "Purge that image, which withdraws the release, and freeze a new version."
        )
    if hide_detail(release.project, hashes, progress):
        raise InputError(
            f"Release {release} holds a picture with hidden colour under its transparent pixels, as erased "
            "text leaves, so it is not given out. Freeze a new version, which has the picture without it."
        )
    require_clear(release.project, hashes, progress)


def write_folder(release: Release, folder: Path, progress: Progress = silent) -> None:
    """Nothing appears in the folder until every file has been written."""
    check_target(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A folder that exists is filled and not replaced: it may be a mount point, or the working folder.
    exists = folder.exists()
    with tempfile.TemporaryDirectory(dir=folder if exists else folder.parent, prefix=".release-") as scratch:
        staged = Path(scratch) / "release"
        for parent in {PurePosixPath(path).parent for path in release.files}:
            (staged / parent).mkdir(parents=True, exist_ok=True)
        for path in counted(sorted(release.files), "Writing files", progress):
            with open_blob(release.files[path]) as source, (staged / path).open("wb") as target:
                shutil.copyfileobj(source, target)
        if exists:
            for entry in list(staged.iterdir()):
                entry.replace(folder / entry.name)
        else:
            staged.replace(folder)


def zip_stream(release: Release) -> Iterator[bytes]:
    files = sorted(release.files.items())
    return zipped(
        ((f"{release.folder_name}/{path}", open_blob(sha256)) for path, sha256 in files), release.created_at
    )
