"""What a project remembers of the images that were blacked out or purged: hashes, and no pixels."""

from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from cases.models import Blackout
from projects.models import Project
from projects.prepared import prepared
from scoring.errors import InputError


class PurgedImageError(InputError):
    reason = "was purged from this project, and cannot come back"

    def __init__(self, what: str = "That image") -> None:
        super().__init__(f"{what} {self.reason}. Leave it out, or give a copy without the identifier.")


def shown_as(project: Project, sha256: str) -> str | None:
    """The hash of what may be shown or sent for a picture or stack: itself, its clean copy, or nothing."""
    return each_shown_as(project, [sha256])[sha256]


def each_shown_as(project: Project, hashes: list[str]) -> dict[str, str | None]:
    removed = set(_blacked_out(project.pk, hashes))
    return {each: _in_place_of(project, each) if each in removed else each for each in hashes}


def _in_place_of(project: Project, sha256: str) -> str | None:
    # The address of an original that has been deleted is in no record any more.
    is_on_record = still_stored(project).filter(original=sha256).exists()
    return RemovedImages(project).shown_as(sha256) if is_on_record else None


@prepared
def _blacked_out(project_id: int, hashes: list[str]) -> QuerySet[Blackout, str]:
    return Blackout.objects.filter(project=project_id, original__in=hashes).values_list("original", flat=True)


def still_stored(project: Project) -> QuerySet[Blackout]:
    """The blackouts whose originals a record still holds."""
    pictures, stacks = (rows.values("sha256") for rows in (project.images, project.stacks))
    return project.blackouts.filter(Q(original__in=pictures) | Q(original__in=stacks))


def owed_purges(project: Project) -> set[str]:
    """The stored originals that may identify someone. A half-cleaned copy counts as its own original."""
    rows = still_stored(project).filter(part_of=None).exclude(replacement="")
    first: dict[str, str] = {}
    owed = set()
    for original, copy, identifies in rows.order_by("pk").values_list(
        "original", "replacement", "identifies"
    ):
        first[copy] = first.get(original, original)
        if identifies:
            owed.add(first[copy])
    return owed


class Successor(NamedTuple):
    # Empty for an image that was purged without a clean copy.
    sha256: str
    keeps_answers: bool
    identifies: bool
    # The original, and the half-cleaned copies after it.
    replaces: tuple[str, ...]


class RemovedImages:
    """The same memory, read once for many images."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._next: dict[str, Successor] = {}
        self._by_pixels: dict[str, str] = {}
        rows = project.blackouts.order_by("pk")
        for original, pixels, copy, keeps_answers, identifies in rows.values_list(
            "original", "pixels", "replacement", "keeps_answers", "identifies"
        ):
            self._next[original] = Successor(copy, keeps_answers, identifies, (original,))
            self._by_pixels[pixels] = original

    def __bool__(self) -> bool:
        return bool(self._next)

    def __contains__(self, sha256: str) -> bool:
        return sha256 in self._next

    def successor(self, sha256: str) -> Successor | None:
        """The end of a chain of blackouts, or None for an image that was never removed."""
        found = self._next.get(sha256)
        while found and (later := self._next.get(found.sha256)):
            found = Successor(
                later.sha256,
                found.keeps_answers and later.keeps_answers,
                found.identifies or later.identifies,
                found.replaces + later.replaces,
            )
        return found

    def successor_of_pixels(self, *hashes: str) -> Successor | None:
        known = (self._by_pixels[each] for each in hashes if each and each in self._by_pixels)
        return self.successor(next(known, ""))

    def shown_as(self, sha256: str) -> str | None:
        return (found.sha256 if (found := self.successor(sha256)) else sha256) or None

    def copies(self) -> dict[str, str]:
        """The clean copy of each image that has one."""
        return {original: copy for original in self._next if (copy := self.shown_as(original))}

    def boxes_for(self, successor: Successor) -> list[Any]:
        """With which its copy can be made again. None for a purged image, or an earlier version's copy."""
        rows = self.project.blackouts.filter(original__in=successor.replaces).order_by("pk")
        steps = list(rows.values_list("boxes", flat=True))
        return [box for boxes in steps for box in boxes] if successor.sha256 and all(steps) else []
