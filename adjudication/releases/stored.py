"""Frozen releases: finding, listing and reading them, and writing out the same bytes each time."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import ijson
from django.db.models import F, QuerySet

from adjudication.releases.contents.manifest import (
    CHANGES,
    MANIFEST,
    NO_WINDOW,
    StatedWindow,
    from_lines,
    in_words,
)
from adjudication.releases.contents.record_files import RecordFiles
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.releases.models import Release
from cases.anonymising import warnings_of
from cases.models import Revision
from cases.records import load_case
from cases.removed_images import RemovedImages
from cases.shown_pictures import hide_detail
from cases.text_search.places import shown_in
from cases.text_search.withholding import require_clear
from projects.models import Project
from projects.progress import Progress, counted, silent
from projects.storage import open_blob
from projects.zip_stream import zipped
from scoring.dates import PublicationWindow
from scoring.errors import InputError
from scoring.wording import count_of, some_of


def find_release(project: Project, version: str) -> Release:
    if not (release := project.releases.filter(version=version).first()):
        known = some_of(list(project.releases.order_by("-pk").values_list("version", flat=True)))
        remedy = f"Choose one of: {known}." if known else "Freeze one first."
        raise InputError(f"The project has no release “{version}”. {remedy}")
    if release.withdrawn_at:
        raise InputError(release.withdrawal)
    return release


def stored_document(files: Mapping[str, str], path: str) -> Any:
    with open_blob(files[path]) as file:
        return from_lines(file.read()) if path.endswith(".jsonl") else json.load(file)


def stored_release_data(release: Release, *, held_out: bool) -> ReleaseData:
    if held_out and not release.held_out_files:
        raise InputError(f"Release {release} has no held-out part.")
    files = release.held_out_files if held_out else release.files
    record = RecordFiles(lambda path: open_blob(files[path]))
    release_data = record.read()
    return replace(release_data, cases=list(record.cases(release_data)))


def window_of(release: Release) -> PublicationWindow:
    """A withdrawn release has no manifest to tell."""
    if MANIFEST not in release.files:
        return NO_WINDOW
    with open_blob(release.files[MANIFEST]) as file:
        stated = next(ijson.items(file, "window"), None)
    return StatedWindow.model_validate(stated).window if stated else NO_WINDOW


def identifier_warnings(release: Release) -> list[str]:
    stated = stored_document(release.files, MANIFEST).get("identifiers")
    return warnings_of(stated) if stated else []


_MOST_LINKS = 30


@dataclass(frozen=True)
class ListedRelease:
    release: Release
    published: str
    news: str
    # As this release has them.
    revised: list[Revision]


def release_history(project: Project) -> list[ListedRelease]:
    """The newest first."""
    releases = project.releases.defer("held_out_files").select_related("created_by").order_by("-pk")
    return [ListedRelease(each, in_words(window_of(each)), *_news(each)) for each in releases]


def _news(release: Release) -> tuple[str, list[Revision]]:
    """Counts only, since the lead may still read. An imported release's account of itself is unchecked."""
    if release.is_imported or CHANGES not in release.files:
        return "", []
    with open_blob(release.files[CHANGES]) as file:
        changes = json.load(file)
    if not changes["previous"]:
        return "", []
    parts = [
        f"{count_of(len(changes[f'{noun}s'][verb]), noun)} {verb}"
        for noun, verbs in (
            ("case", ("added", "revised", "removed")),
            ("label", ("changed",)),
            ("run", ("added", "rescored", "removed")),
        )
        for verb in verbs
        if changes[f"{noun}s"][verb]
    ]
    revised = _revisions_in(release).filter(case__key__in=changes["cases"]["revised"][:_MOST_LINKS])
    return (
        f"Since {changes['previous']}: {', '.join(parts) or 'no case, label or score changed'}.",
        list(revised.select_related("case").only("number", "case__key").order_by("case")),
    )


def _revisions_in(release: Release) -> QuerySet[Revision]:
    return Revision.objects.filter(
        case__project=release.project,
        case__released__version=release.version,
        case__released__revision=F("pk"),
    )


def check_target(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty. Give a new or empty folder with --out.")


def check_images(release: Release, progress: Progress) -> None:
    """It may have been frozen before its images were searched for text, or blacked out."""
    hashes = {sha256 for path, sha256 in release.files.items() if path.startswith("images/")}
    if any(path.startswith("dicom/") for path in release.files):
        revisions = _revisions_in(release)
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
        unfinished = Path(scratch) / "release"
        for parent in {PurePosixPath(path).parent for path in release.files}:
            (unfinished / parent).mkdir(parents=True, exist_ok=True)
        for path in counted(sorted(release.files), "Writing files", progress):
            with open_blob(release.files[path]) as source, (unfinished / path).open("wb") as target:
                shutil.copyfileobj(source, target)
        if exists:
            for entry in list(unfinished.iterdir()):
                entry.replace(folder / entry.name)
        else:
            unfinished.replace(folder)


def zip_stream(release: Release) -> Iterator[bytes]:
    files = sorted(release.files.items())
    return zipped(
        ((f"{release.folder_name}/{path}", open_blob(sha256)) for path, sha256 in files), release.created_at
    )
