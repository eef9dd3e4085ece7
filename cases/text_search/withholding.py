"""The pictures and stacks that show a likely patient's identifier, which only curators get."""

from collections.abc import Iterable

from django.db.models import QuerySet

from cases.models import TextSearch
from cases.removed_images import RemovedImages
from cases.revisions import mark_changed
from cases.text_search.places import cases_showing, replacements
from projects.models import Project


def is_withheld(project: Project, sha256: str) -> bool:
    """One that has not been searched yet is not withheld, so that readers never wait for the search."""
    return _identifying(project).filter(sha256=sha256).exists()


def withheld_hashes(project: Project) -> set[str]:
    return set(_identifying(project).values_list("sha256", flat=True))


def withheld_as_shown(project: Project) -> set[str]:
    """Like ``withheld_hashes``, but a blacked-out original is judged by the copy shown in its place."""
    if not (withheld := withheld_hashes(project)):
        return withheld
    copies = replacements(project)
    return withheld - copies.keys() | {original for original, copy in copies.items() if copy in withheld}


def as_shown(project: Project, hashes: Iterable[str]) -> list[str]:
    removed = RemovedImages(project)
    return [shown for each in hashes if (shown := removed.shown_as(each))]


def note_waiver(project: Project, fingerprint: str) -> None:
    """Gives readers back the cases that the finding held. Call this inside ``writing``."""
    for sha256 in project.text_searches.filter(identifier=fingerprint).values_list("sha256", flat=True):
        mark_changed(project, cases_showing(project, sha256))


def _identifying(project: Project) -> QuerySet[TextSearch]:
    found = project.text_searches.filter(identifier__isnull=False)
    return found.exclude(identifier__in=project.waivers.values("fingerprint"))
