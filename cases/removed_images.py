"""What a project remembers of the images that were blacked out or purged: hashes, and no pixels."""

from typing import NamedTuple

from django.db.models import Q, QuerySet

from cases.models import Blackout
from projects.models import Project


def shown_as(project: Project, sha256: str) -> str | None:
    """The hash of what may be shown or sent for a picture or stack: itself, its clean copy, or nothing."""
    copies = project.blackouts.values_list("replacement", flat=True)
    while sha256 and (found := copies.filter(original=sha256)[:1]):
        sha256 = found[0]
    return sha256 or None


def still_stored(project: Project) -> QuerySet[Blackout]:
    """The blackouts whose originals a record still holds."""
    pictures, stacks = (rows.values("sha256") for rows in (project.images, project.stacks))
    return project.blackouts.filter(Q(original__in=pictures) | Q(original__in=stacks))


def purges_owed(project: Project) -> int:
    """How many originals may identify someone, and are still stored. Half-cleaned copies do not count."""
    owed = still_stored(project).filter(identifies=True, part_of=None)
    return owed.exclude(original__in=owed.values("replacement")).count()


class Successor(NamedTuple):
    # Empty for an image that was purged without a clean copy.
    sha256: str
    keeps_answers: bool


class RemovedImages:
    """The same memory, read once for many images."""

    def __init__(self, project: Project) -> None:
        self._next: dict[str, Successor] = {}
        self._by_pixels: dict[str, str] = {}
        rows = project.blackouts.order_by("pk")
        for original, pixels, copy, keeps_answers in rows.values_list(
            "original", "pixels", "replacement", "keeps_answers"
        ):
            self._next[original] = Successor(copy, keeps_answers)
            self._by_pixels[pixels] = original

    def __bool__(self) -> bool:
        return bool(self._next)

    def __contains__(self, sha256: str) -> bool:
        return sha256 in self._next

    def successor(self, sha256: str) -> Successor | None:
        """The end of a chain of blackouts, or None for an image that was never removed."""
        found = self._next.get(sha256)
        while found and (later := self._next.get(found.sha256)):
            found = Successor(later.sha256, found.keeps_answers and later.keeps_answers)
        return found

    def successor_of_pixels(self, pixels: str) -> Successor | None:
        return self.successor(self._by_pixels[pixels]) if pixels and pixels in self._by_pixels else None

    def shown_as(self, sha256: str) -> str | None:
        return (found.sha256 if (found := self.successor(sha256)) else sha256) or None
