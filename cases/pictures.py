"""Storing pictures, putting clean copies in their place, and deleting those that nothing holds.

A clean copy is on record with its original's `pixels` until the purge, so a blackout is an ordinary revision
that reopens no question. Never key anything about a picture's contents by `pixels`.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import F

from cases.evidence import Evidence, KeyImage, Picture, StackRef
from cases.formats.pictures import MAX_BYTES, PictureFile, clean_picture, picture_of_png, read_picture
from cases.identifiers.file_names import quotable
from cases.imaging.frame_values import render_png
from cases.imaging.painting import painted_picture
from cases.models import Image, Revision, Stack
from cases.picture_holders import OTHER_HOLDERS
from cases.records import BaseCase
from cases.removed_images import PurgedImageError, RemovedImages, still_stored
from cases.stacks import delete_stack, frame_values
from projects.models import Project
from projects.progress import Progress, counted
from projects.storage import delete_blob, has_blob, open_blob, store_blob
from projects.transactions import lock_blobs, writing
from scoring.errors import InputError
from scoring.wording import count_of


def claim_pictures(project: Project, media_types: Mapping[str, str], *, are_plain: bool = True) -> None:
    """Projects share the file of a picture, so one may delete it as unused while another is storing it.

    From now on none deletes these. Follow it with ``store_if_lost``.
    """
    if media_types:
        with writing(project):
            lock_blobs()
            images = (
                Image(project=project, sha256=key, media_type=kind, plain_copy=key if are_plain else "")
                for key, kind in media_types.items()
            )
            Image.objects.bulk_create(images, ignore_conflicts=True)


def store_if_lost(hashes: Iterable[str], read: Callable[[str], bytes]) -> None:
    for sha256 in hashes:
        # One that has no row any more was purged meanwhile.
        if not has_blob(sha256) and Image.objects.filter(sha256=sha256).exists():
            store_blob(read(sha256))


def _admitted(removed: RemovedImages, file: PictureFile) -> PictureFile:
    """What the project takes in a picture's place. Every picture passes through here, however it came."""
    found = removed.successor_of_pixels(file.pixels, file.earlier_pixels)
    if not found or found.sha256 == file.sha256:
        return file
    if removed.project.images.filter(sha256=found.sha256).exists():
        copy = stored_file(found.sha256)
    elif boxes := removed.boxes_for(found):
        copy = painted_picture(file, boxes)
    else:
        raise PurgedImageError
    return replace(copy, pixels=file.pixels) if found.keeps_answers else copy


class PictureAdmission:
    """For files that are read before they are stored, perhaps for a project that does not exist yet."""

    def __init__(self, project: Project | None) -> None:
        self._removed = RemovedImages(project) if project else None
        self._swapped: set[str] = set()

    def __call__(self, file: PictureFile) -> PictureFile:
        admitted = _admitted(self._removed, file) if self._removed else file
        if admitted.sha256 != file.sha256:
            self._swapped.add(file.sha256)
        return admitted

    @property
    def warnings(self) -> list[str]:
        pictures = count_of(len(self._swapped), "picture was", "pictures were")
        swap = f"{pictures} blacked out in this project earlier. A clean copy is used in place of each."
        return [swap] if self._swapped else []


def stored_file(sha256: str) -> PictureFile:
    with open_blob(sha256) as file:
        return clean_picture(file.read(), "A stored picture")


def store_picture(project: Project, file: PictureFile) -> Picture:
    """It is named for its hash, since a file's own name often names the patient."""
    file = _admitted(RemovedImages(project), file)
    claim_pictures(project, {store_blob(file.data): file.media_type})
    store_if_lost([file.sha256], lambda _: file.data)
    name = f"{file.sha256[:12]}.{'png' if file.media_type == 'image/png' else 'jpg'}"
    return Picture(name=name, sha256=file.sha256, pixels=file.pixels)


def store_key_image(stack: Stack, key: KeyImage) -> Picture:
    png = render_png(frame_values(stack, key.frame), stack.manifest, key)
    return store_picture(stack.project, picture_of_png(png)).model_copy(update={"key": key})


def middle_key_image(stack: Stack) -> Picture:
    manifest = stack.manifest
    return store_key_image(
        stack, KeyImage(frame=len(manifest.frames) // 2, window=manifest.window, automatic=True)
    )


def store_uploads(project: Project, uploads: Sequence[UploadedFile]) -> list[Picture]:
    """What a curator drops or pastes into the editor. All are stored, or none."""
    files = [clean_picture(upload.read(MAX_BYTES + 1), upload.name or "The picture") for upload in uploads]
    return [store_picture(project, file) for file in files]


def store_pictures(project: Project, sources: Mapping[str, Path | bytes], progress: Progress) -> list[str]:
    """Of an imported file that has proved good. Returns the hashes of those that the project lacked."""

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


def with_clean_copies(record: BaseCase, removed: RemovedImages) -> BaseCase:
    """A copy keeps the original's ``pixels`` unless the blackout bears on answers, so these stay in force."""

    def copy_of(old: Picture | StackRef) -> dict[str, str]:
        found = removed.successor(old.sha256)
        if not (found and found.sha256):
            return {}
        pixels = old.pixels if found.keeps_answers else pixels_of(removed.project, found.sha256)
        return as_copy(old, found.sha256, pixels)

    return with_images_changed(record, copy_of) if removed else record


def as_copy(old: Picture | StackRef, sha256: str, pixels: str) -> dict[str, str]:
    """The fields that change. A picture keeps its name, by which runs' files know it."""
    if isinstance(old, StackRef):
        return {"sha256": sha256, "pixels": pixels}
    name = sha256[:12] if old.name.startswith(old.sha256[:12]) else old.name
    return {"sha256": sha256, "pixels": pixels, "name": name + ".png" * (not name.lower().endswith(".png"))}


def pixels_of(project: Project, sha256: str) -> str:
    stacks = project.stacks.filter(sha256=sha256).values_list("pixels", flat=True)
    return stacks.first() or stored_file(sha256).pixels


def with_images_changed(
    record: BaseCase, changes: Callable[[Picture | StackRef], dict[str, Any]]
) -> BaseCase:
    def changed(unit: Evidence) -> Evidence:
        stack = unit.stack and unit.stack.model_copy(update=changes(unit.stack))
        pictures = [each.model_copy(update=changes(each)) for each in unit.pictures]
        for at, each in enumerate(pictures):
            if stack and each.reformat:
                reformat = each.reformat.model_copy(update={"stack": stack.sha256})
                pictures[at] = each.model_copy(update={"reformat": reformat})
        return unit.model_copy(update={"pictures": tuple(pictures), "stack": stack})

    units = tuple(map(changed, record.evidence))
    figures = tuple(
        each.model_copy(update={"picture": each.picture.model_copy(update=changes(each.picture))})
        if each.picture
        else each
        for each in record.figures
    )
    return record.model_copy(update={"evidence": units, "figures": figures}).following_pictures_of(record)


def images_in(case: BaseCase) -> set[str]:
    """The hashes of its pictures and stacks."""
    held = (*case.all_pictures(), *(unit.stack for unit in case.evidence))
    return {each.sha256 for each in held if each and each.sha256}


def _stands_in(project: Project, sha256: str) -> bool:
    """Whether it is shown for an original that is still stored. Any other copy can be made again."""
    if not project.blackouts.filter(replacement=sha256).exists():
        return False
    removed, stored = RemovedImages(project), still_stored(project).values_list("original", flat=True)
    return any(removed.shown_as(each) == sha256 for each in stored)


def delete_unused(project: Project, hashes: Iterable[str]) -> None:
    """Those that nothing holds. They may have been removed for an identifier, so they must not linger."""
    revisions = Revision.objects.filter(case__project=project)
    for sha256 in hashes:
        with writing(project):
            if _stands_in(project, sha256) or any(
                rows.filter(data__icontains=sha256).exists() for rows in (project.drafts, revisions)
            ):
                continue
            if any(holds(project, sha256) for holds in OTHER_HOLDERS):
                continue
            # A release may hold the plain copy of a picture, and the copy goes with its original.
            pictures = project.images.exclude(plain_copy="").exclude(plain_copy=F("sha256"))
            if pictures.filter(plain_copy=sha256).exists():
                continue
            copies = list(pictures.filter(sha256=sha256).values_list("plain_copy", flat=True))
            # Its clean copy may have been kept for its sake alone.
            copies += filter(
                None, project.blackouts.filter(original=sha256).values_list("replacement", flat=True)
            )
            for stack in project.stacks.filter(sha256=sha256):
                delete_stack(stack)
            # Other projects share the file.
            lock_blobs()
            if project.images.filter(sha256=sha256).delete()[0] and not Image.objects.filter(sha256=sha256):
                delete_blob(sha256)
        delete_unused(project, copies)
