"""Key images from reformats. The browser resamples, so the server only checks and stores what it sends."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from django.core.files.uploadedfile import UploadedFile

from cases.evidence import Picture, Reformat
from cases.formats.pictures import MAX_BYTES, clean_picture
from cases.imaging.manifest import Manifest
from cases.imaging.painting import Box, size_of
from cases.models import Stack
from cases.pictures import store_picture
from scoring.errors import InputError

_UNREADABLE = "That reformat could not be read. Reload the page, and pick it again."
# Interpolation carries a pixel into its neighbours.
_SMEAR = 2
# The cosine of the steepest angle between two planes at which one can show the other's text.
_FACING = 0.7


def store_reformat(stack: Stack, reformat: Reformat, uploads: Sequence[UploadedFile]) -> Picture:
    manifest = Manifest.model_validate(stack.shown_data)
    if len(manifest.frames) < 2 or not all(
        manifest.in_patient(at, 0, 0) for at in range(len(manifest.frames))
    ):
        raise InputError("This series does not say where its slices lie, so it has no reformats.")
    axes = np.array([reformat.across, reformat.down])
    is_square = np.abs(axes).max() < 2 and np.allclose(axes @ axes.T, np.eye(2), atol=0.01)
    if len(uploads) != 1 or not is_square or bool(reformat.slab) != bool(reformat.projection):
        raise InputError(_UNREADABLE)
    file = clean_picture(uploads[0].read(MAX_BYTES + 1), "The reformat")
    if size_of(file) != (reformat.columns, reformat.rows):
        raise InputError(_UNREADABLE)
    reformat = reformat.model_copy(update={"frame_of_reference": manifest.frame_of_reference})
    return store_picture(stack.project, file).model_copy(update={"reformat": reformat})


def boxes_on_reformat(reformat: Reformat, stack: Stack, boxes: Sequence[Box]) -> list[Box]:
    """All of the picture that can show something from these boxes, which go through every frame."""
    manifest = Manifest.model_validate(stack.shown_data)
    axes = np.array([reformat.across, reformat.down, np.cross(reformat.across, reformat.down)])
    found: list[Box] = []
    for x, y, width, height in boxes:
        edges = (x - _SMEAR, x + width + _SMEAR), (y - _SMEAR, y + height + _SMEAR)
        frames = range(len(manifest.frames))
        corners = np.array([[manifest.in_patient(at, *each) for each in product(*edges)] for at in frames])
        # The first and last slices have a thickness too.
        corners = np.stack([2 * corners[0] - corners[1], *corners, 2 * corners[-1] - corners[-2]])
        placed = (corners - reformat.origin) @ axes.T
        # The part of the box between each slice and the next.
        parts = np.concatenate([placed[:-1], placed[1:]], axis=1)
        depths, reach = parts[..., 2], reformat.slab / 2
        if not len(cut := parts[(depths.min(axis=1) <= reach) & (depths.max(axis=1) >= -reach)]):
            continue
        pixels = cut[..., :2].reshape(-1, 2) / reformat.pixel_size + 0.5
        left, top = (math.floor(each) for each in np.maximum(pixels.min(axis=0) - _SMEAR, 0))
        size = reformat.columns, reformat.rows
        right, bottom = (math.ceil(each) for each in np.minimum(pixels.max(axis=0) + _SMEAR, size))
        if left < right and top < bottom:
            found.append((left, top, right - left, bottom - top))
    return found


def boxes_on_stack(reformat: Reformat, stack: Stack, boxes: Sequence[Box]) -> list[Box]:
    """Where in the frames these boxes' text lies. A plane across the slices shows no text, and gives none."""
    manifest = Manifest.model_validate(stack.shown_data)
    own, frames = np.array([reformat.across, reformat.down]), np.array([manifest.across, manifest.down])
    normal, upright = np.cross(*own), np.cross(*frames)
    if abs(normal @ upright) < _FACING:
        return []
    origins = np.array([frame.position for frame in manifest.frames])
    found: list[Box] = []
    for x, y, width, height in boxes:
        pixels = np.array(list(product((x, x + width), (y, y + height)))) - 0.5
        middle = reformat.origin + pixels @ own * reformat.pixel_size
        corners = np.concatenate([middle + normal * reformat.slab * side for side in (-0.5, 0.5)])
        nearest = origins[np.abs((corners[:, None] - origins) @ upright).argmin(axis=1)]
        placed = (corners - nearest) @ frames.T / manifest.pixel_size + 0.5
        (left, top), (right, bottom) = placed.min(axis=0).tolist(), placed.max(axis=0).tolist()
        found.append((left, top, right - left, bottom - top))
    return found
