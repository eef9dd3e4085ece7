"""Bringing stacks that an earlier version stored up to date, once each, from their headers.

A stored stack is never turned, since marks and answers about sides rest on its pixels. One that lacks its
shutter gets an ordinary blackout, and one that hangs wrongly gets true letters and a finding.
"""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from cases.blackouts import black_out_shutter
from cases.checks.picture_text import LineKind
from cases.imaging.painting import covered, frame_hashes
from cases.models import BurnedInText, Stack
from cases.removed_images import RemovedImages
from cases.stacks import as_found
from cases.text_search.searching import search_now
from projects.models import Project
from projects.progress import Progress, counted, silent
from projects.transactions import writing
from scoring.errors import InputError


def upgrade_stacks(
    project: Project, progress: Progress = silent, among: Collection[str] | None = None
) -> None:
    """Call before stacks or their key images are sent anywhere. Any number of processes may do so at once."""
    rows = project.stacks.filter(outdated=Stack.Outdated.UNCHECKED).order_by("pk")
    if unchecked := list(rows if among is None else rows.filter(sha256__in=among)):
        for stack in counted(unchecked, "Checking stored series", progress):
            _upgrade(stack)


def learn_axes(stack: Stack) -> None:
    """For a viewer that comes before the upgrade, and would keep a manifest without letters for a day."""
    from cases.imaging.stored_headers import StoredHeaders

    with suppress(InputError, OSError):
        stack.axes = StoredHeaders(as_found(stack)).axes()


def _upgrade(stack: Stack) -> None:
    from cases.imaging.dicom_pixels import ShutterError
    from cases.imaging.stored_headers import StoredHeaders

    try:
        headers = StoredHeaders(as_found(stack))
        stack.axes = headers.axes()
        stack.outdated = Stack.Outdated.ORIENTATION if headers.hangs_wrongly() else ""
        if (hidden := headers.hidden()).any():
            _apply_shutter(stack, hidden)
    except (ShutterError, InputError, OSError):
        stack.outdated = stack.outdated or Stack.Outdated.SHUTTER
    with writing(stack.project):
        Stack.objects.filter(pk=stack.pk).update(outdated=stack.outdated, axes=stack.axes)


def _apply_shutter(stack: Stack, hidden: np.ndarray) -> None:
    from cases.imaging.stored_headers import boxes_over

    project, boxes = stack.project, boxes_over(hidden)
    # Most shutters cover pixels that are blank already.
    if stack.sha256 in RemovedImages(project) or not any(frame_hashes(as_found(stack), boxes)):
        return
    # What lies under the shutter decides whether a purge is owed.
    search_now(project, [stack.sha256])
    lines = BurnedInText.objects.filter(search__stack=stack).exclude(kind=LineKind.HARMLESS)
    size = stack.manifest.columns, stack.manifest.rows
    texts = [tuple(box) for box in lines.values_list("box", flat=True) if hidden[covered([box], size)].any()]
    black_out_shutter(stack, boxes, texts)
