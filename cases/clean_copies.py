"""Putting clean copies in the place of the blacked-out images of a case's record."""

from collections.abc import Callable
from typing import Any

from cases.records import BaseCase, Picture, StackRef
from cases.removed_images import RemovedImages
from cases.stored_pictures import stored_file
from projects.models import Project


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
    units = tuple(
        unit.model_copy(
            update={
                "pictures": tuple(each.model_copy(update=changes(each)) for each in unit.pictures),
                "stack": unit.stack and unit.stack.model_copy(update=changes(unit.stack)),
            }
        )
        for unit in record.evidence
    )
    figures = tuple(
        each.model_copy(update={"picture": each.picture.model_copy(update=changes(each.picture))})
        if each.picture
        else each
        for each in record.figures
    )
    return record.model_copy(update={"evidence": units, "figures": figures})
