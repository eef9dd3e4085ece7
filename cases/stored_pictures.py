"""Storing the pictures that curators add, or render from a stack."""

from dataclasses import replace

from cases.formats.pictures import PictureFile, clean_picture, picture_of_png
from cases.imaging.manifest import render_png
from cases.imaging.painting import painted_picture
from cases.models import Stack
from cases.records import KeyImage, Picture
from cases.removed_images import PurgedImageError, RemovedImages
from cases.shared_pictures import claim_pictures, store_if_lost
from cases.stacks import frame_values
from projects.models import Project
from projects.storage import open_blob, store_blob
from scoring.wording import count_of


def admit_picture(removed: RemovedImages, file: PictureFile) -> PictureFile:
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


class Admitting:
    """For files that are read before they are stored, perhaps for a project that does not exist yet."""

    def __init__(self, project: Project | None) -> None:
        self._removed = RemovedImages(project) if project else None
        self._swapped: set[str] = set()

    def __call__(self, file: PictureFile) -> PictureFile:
        admitted = admit_picture(self._removed, file) if self._removed else file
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
    file = admit_picture(RemovedImages(project), file)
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
