"""The pictures and stacks that show a likely patient's identifier, which only curators get."""

from collections.abc import Iterable

from cases.models import TextSearch
from cases.removed_images import RemovedImages
from cases.revisions import mark_changed
from cases.text_search.places import cases_showing, replacements
from projects.models import Project


def is_withheld(project: Project, sha256: str) -> bool:
    """One that has not been searched yet is not withheld, so that readers never wait for the search."""
    return bool(_identifying(project, sha256=sha256))


def withheld_hashes(project: Project) -> set[str]:
    return _identifying(project)


def withheld_as_shown(project: Project) -> set[str]:
    """Like ``withheld_hashes``, but a blacked-out original is judged by the copy shown in its place."""
    if not (withheld := withheld_hashes(project)):
        return withheld
    copies = replacements(project)
    return withheld - copies.keys() | {original for original, copy in copies.items() if copy in withheld}


def as_shown(project: Project, hashes: Iterable[str]) -> list[str]:
    removed = RemovedImages(project)
    return [shown for each in hashes if (shown := removed.shown_as(each))]


def waived_fingerprints(project: Project) -> set[str]:
    """The latest row stands, and one without a reason withdraws a waiver."""
    reasons = dict(project.waivers.order_by("pk").values_list("fingerprint", "reason"))
    return {fingerprint for fingerprint, reason in reasons.items() if reason}


def note_waiver(project: Project, fingerprint: str) -> None:
    """Gives readers back the cases that the finding held. Call this inside ``writing``."""
    for sha256 in project.text_searches.filter(identifier=fingerprint).values_list("sha256", flat=True):
        mark_changed(project, cases_showing(project, sha256))


def _identifying(project: Project, **among: str) -> set[str]:
    # Two plain queries, since building a subquery takes longer, and the second is seldom needed.
    searches = TextSearch.objects.filter(project=project.pk, identifier__isnull=False, **among)
    if not (found := dict(searches.values_list("identifier", "sha256"))):
        return set()
    waived = waived_fingerprints(project)
    return {sha256 for fingerprint, sha256 in found.items() if fingerprint not in waived}
