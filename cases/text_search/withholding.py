"""The pictures and stacks that only curators get, and the cases that wait for a curator because of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import StrEnum

from django.db.models import FilteredRelation, Q

from cases.checks.passages import Place
from cases.models import TextSearch
from cases.removed_images import RemovedImages
from cases.revisions import mark_changed
from cases.text_search.findings import NAMING, Kind, telling_lines, text_findings_in
from cases.text_search.places import cases_showing, replacements
from projects.models import Project

# SQLite limits a query's parameters.
MOST_NAMED = 500
WAITS = "That case waits for a curator, who must check an image for text."


class Reason(StrEnum):
    PENDING = "pending"
    MAY_IDENTIFY = "may identify"


def why_withheld(project: Project, sha256: str) -> Reason | None:
    """Whatever the case. Text that names a diagnosis is harmless in another, so it holds just that case."""
    searches = TextSearch.objects.filter(project=project.pk, sha256=sha256)
    if not (found := dict(searches.values_list("identifier", "sha256"))):
        return Reason.PENDING
    return Reason.MAY_IDENTIFY if _unwaived(project, found) else None


def withheld_hashes(project: Project) -> set[str]:
    """Those that may identify a patient, since they show such text or could not be searched."""
    searches = TextSearch.objects.filter(project=project.pk, identifier__isnull=False)
    return _unwaived(project, dict(searches.values_list("identifier", "sha256")))


class Withheld:
    """What holds back the cases that have these places. Every read asks, so it is usually one query."""

    def __init__(self, project: Project, places: Iterable[Place]) -> None:
        self._project, hashes = project, {place.sha256 for place in places}
        among = Q(sha256__in=hashes) if len(hashes) <= MOST_NAMED else Q(has_failed=False)
        rows = (
            # With the project on both sides, so that each has an index.
            TextSearch.objects.filter(
                Q(project=project.pk, identifier__isnull=False) | Q(among, project=project.pk)
            )
            .alias(line=FilteredRelation("lines", condition=among))
            .order_by("line__pk")
            .values_list("sha256", "identifier", "line__text", "line__box")
        )
        found: dict[str | None, str] = {}
        self._lines: dict[str, list[tuple[str, list[int]]]] = defaultdict(list)
        for sha256, identifier, text, box in rows:
            found[identifier] = sha256
            if text:
                self._lines[sha256].append((text, box))
        withheld = _unwaived(project, found)
        copies = replacements(project) if withheld else {}
        # In the whole project. A blacked-out original is judged by the copy that is shown in its place.
        self.identifying = withheld - copies.keys() | {each for each in copies if copies[each] in withheld}

    def give_away(self, places: Iterable[Place]) -> bool:
        """Whether one of them shows its case's diagnosis, and has been neither blacked out nor waived."""
        worded = (each for each in places if each.sha256 in self._lines)
        telling = [each for each in worded if telling_lines(self._lines[each.sha256], each.answers)]
        if not telling:
            return False
        findings = text_findings_in(self._project, with_copies(self._project, telling))
        return any(each.kind == Kind.DIAGNOSIS and not each.waived for each in findings)

    def hold(self, places: Collection[Place]) -> bool:
        return any(each.sha256 in self.identifying for each in places) or self.give_away(places)


def as_shown(project: Project, hashes: Iterable[str]) -> list[str]:
    removed = RemovedImages(project)
    return [shown for each in hashes if (shown := removed.shown_as(each))]


def with_copies(project: Project, places: Iterable[Place]) -> list[Place]:
    removed = RemovedImages(project)
    return [each._replace(sha256=shown) for each in places if (shown := removed.shown_as(each.sha256))]


def waived_fingerprints(project: Project) -> set[str]:
    """The latest row stands, and one without a reason withdraws a waiver."""
    reasons = dict(project.waivers.order_by("pk").values_list("fingerprint", "reason"))
    return {fingerprint for fingerprint, reason in reasons.items() if reason}


def note_waiver(project: Project, fingerprint: str) -> None:
    """Gives readers back the cases that the finding held. Call this inside ``writing``."""
    concerned = Q(identifier=fingerprint) | Q(sha256__startswith=fingerprint[:NAMING])
    for sha256 in project.text_searches.filter(concerned).values_list("sha256", flat=True):
        mark_changed(project, cases_showing(project, sha256))


def _unwaived(project: Project, found: dict[str | None, str]) -> set[str]:
    """Of hashes, by their findings' fingerprints. There is seldom one, and then this makes no query."""
    if not (fingerprints := found.keys() - {None}):
        return set()
    return {found[each] for each in fingerprints - waived_fingerprints(project)}
