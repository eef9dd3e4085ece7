"""Storing the pictures that curators add, or render from a stack."""

from functools import partial

from cases.formats.found_pictures import Admit, unchanged
from cases.formats.pictures import PictureFile, picture_of_png
from cases.imaging.rendering import render_png
from cases.models import Stack
from cases.records import KeyImage, Picture
from cases.shared_pictures import claim_pictures, store_if_lost
from cases.stacks import frame_values
from projects.blobs import store_blob
from projects.models import Project


def admit_picture(project: Project, file: PictureFile) -> PictureFile:
    """What the project takes in a picture's place. Every picture passes through here, however it came."""
    return file


def admitting(project: Project | None) -> Admit:
    """For files that are read before they are stored, perhaps for a project that does not exist yet."""
    return partial(admit_picture, project) if project else unchanged


def store_picture(project: Project, file: PictureFile) -> Picture:
    """It is named for its hash, since a file's own name often names the patient."""
    file = admit_picture(project, file)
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
