"""Deleting images that a curator took out of a draft before any revision held them."""

from collections.abc import Callable, Iterable

from django.db.models import F

from cases.models import Image, Revision
from cases.records import BaseCase, Evidence
from cases.removed_images import RemovedImages, still_stored
from cases.stacks import delete_stack
from projects.models import Project
from projects.storage import delete_blob
from projects.transactions import lock_blobs, writing

# Each says whether something besides a case shows a picture. The apps above this one add theirs at start-up.
OTHER_HOLDERS: set[Callable[[Project, str], bool]] = set()


def images_in(case: BaseCase) -> set[str]:
    """The hashes of its pictures and stacks."""
    held = (*case.all_pictures(), *(unit.stack for unit in case.evidence))
    return {each.sha256 for each in held if each and each.sha256}


def images_of(unit: Evidence) -> set[str]:
    return {each.sha256 for each in (*unit.images, unit.stack) if each}


def _stands_in(project: Project, sha256: str) -> bool:
    """Whether it is shown for an original that is still stored. Any other copy can be made again."""
    if not project.blackouts.filter(replacement=sha256).exists():
        return False
    removed, stored = RemovedImages(project), still_stored(project).values_list("original", flat=True)
    return any(removed.shown_as(each) == sha256 for each in stored)


def delete_unused(project: Project, hashes: Iterable[str]) -> None:
    """They may have been removed for an identifier, so they must not linger."""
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
