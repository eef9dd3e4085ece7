"""The pictures and stacks that only curators get, and the cases that wait for a curator because of them.

None leaves the server for a model, a release or an export unsearched, or with an identifier. A reader gets a
notice in its place.
"""

import io
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import cache
from typing import Any

import numpy as np
from django.db.models import FilteredRelation, Q, QuerySet
from PIL import Image, ImageDraw, ImageFont, ImageOps

from cases.checks.passages import Place
from cases.imaging.frame_values import pack
from cases.imaging.manifest import Manifest
from cases.models import TextSearch
from cases.removed_images import RemovedImages
from cases.revisions import mark_changed
from cases.shown_pictures import plain_copies
from cases.text_search.findings import NAMING, TextKind, telling_lines, text_findings_in
from cases.text_search.places import MOST_NAMED, cases_showing, replacements, waived_fingerprints
from cases.text_search.searching import STAGE, search_now, unsearchable_hashes
from projects.models import Project
from projects.prepared import prepared
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import count_of

WAITS = "That case waits for a curator, who must check an image for text."

_PATIENCE_SECONDS = 15
_SIDE = 512


class WithheldReason(StrEnum):
    PENDING = "pending"
    MAY_IDENTIFY = "may identify"


def why_withheld(project: Project, hashes: list[str]) -> dict[str, WithheldReason]:
    """For those that are, whatever the case. Text that names a diagnosis holds just its own case."""
    rows = _searches_of(project.pk, hashes)
    pending = dict.fromkeys(set(hashes) - {sha256 for _, sha256 in rows}, WithheldReason.PENDING)
    unwaived = _unwaived(project, dict(rows))
    return pending | dict.fromkeys(unwaived, WithheldReason.MAY_IDENTIFY)


@prepared
def _searches_of(project_id: int, hashes: list[str]) -> QuerySet[TextSearch, tuple[str | None, str]]:
    return TextSearch.objects.filter(project=project_id, sha256__in=hashes).values_list(
        "identifier", "sha256"
    )


def withheld_hashes(project: Project) -> set[str]:
    """Those that may identify a patient, since they show such text or could not be searched."""
    searches = TextSearch.objects.filter(project=project.pk, identifier__isnull=False)
    return _unwaived(project, dict(searches.values_list("identifier", "sha256")))


class Withheld:
    """What holds back the cases that have these places. Every read asks, so it is usually one query."""

    def __init__(self, project: Project, places: Iterable[Place]) -> None:
        self._project, hashes = project, {place.sha256 for place in places}
        rows = _searches(project.pk, list(hashes) if len(hashes) <= MOST_NAMED else None)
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
        return any(each.kind == TextKind.DIAGNOSIS and not each.waived for each in findings)

    def hold(self, places: Collection[Place]) -> bool:
        return any(each.sha256 in self.identifying for each in places) or self.give_away(places)


@prepared
def _searches(project_id: int, hashes: list[str] | None) -> QuerySet[TextSearch, Any]:
    """Those that found an identifier, and those of the hashes with their lines. None stands for all."""
    among = Q(has_failed=False) if hashes is None else Q(sha256__in=hashes)
    return (
        # With the project on both sides, so that each has an index.
        TextSearch.objects.filter(
            Q(project=project_id, identifier__isnull=False) | Q(among, project=project_id)
        )
        .alias(line=FilteredRelation("lines", condition=among))
        .order_by("line__pk")
        .values_list("sha256", "identifier", "line__text", "line__box")
    )


def as_shown(project: Project, hashes: Iterable[str]) -> list[str]:
    removed = RemovedImages(project)
    return [shown for each in hashes if (shown := removed.shown_as(each))]


def with_copies(project: Project, places: Iterable[Place]) -> list[Place]:
    removed = RemovedImages(project)
    return [each._replace(sha256=shown) for each in places if (shown := removed.shown_as(each.sha256))]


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


def why_held_back(project: Project, hashes: Iterable[str], rendered_from: Iterable[str] = ()) -> str:
    """Why a case with these pictures cannot go to a model, if it cannot.

    What is known of the stacks that they were ``rendered_from`` counts too, though no model gets those.
    """
    wanted, stacks = set(hashes), set(rendered_from)
    plain = project.text_searches.filter(sha256__in=wanted | stacks, has_failed=False, identifier=None)
    if plain.count() == len(wanted | stacks):
        return ""
    search_now(project, wanted)
    held, failed = (wanted | stacks) & withheld_hashes(project), unsearchable_hashes(project)
    if held - failed:
        return (
            "It is held back, since one of its images shows text that may identify a patient. "
            "Black that out or waive it under Checks, and resume the run."
        )
    if wanted & failed:
        return (
            "One of its images is missing from the server, or could not be searched for text. "
            "Import the case again or waive that under Checks, and resume the run."
        )
    return ""


def require_clear(project: Project, hashes: Iterable[str], progress: Progress) -> None:
    """Call before writing pictures or stacks out."""
    # A release has plain copies of some pictures, and the findings and waivers are their originals'.
    originals = {copy: original for original, copy in plain_copies(project).items()}
    search_now(project, wanted := {originals.get(each, each) for each in hashes}, progress)
    failed = unsearchable_hashes(project)
    if held := (wanted & withheld_hashes(project)) - failed:
        raise InputError(
            f"Nothing was written: {count_of(len(held), 'image shows', 'images show')} text that may "
            "identify a patient. The Checks page and check_cases list them. Black out or waive each, or "
            "leave its case out. One that a frozen release has must be waived or purged."
        )
    if held := wanted & failed:
        raise InputError(
            f"Nothing was written: {count_of(len(held), 'image')} could not be searched for text. "
            "The Checks page and check_cases list them. Replace or waive each, or leave its case out."
        )


def within_a_request() -> Progress:
    """Gives up a search that would keep a browser waiting. What it has done is kept."""
    started: list[float] = []

    def report(stage: str, done: int, total: int) -> None:
        if not done:
            started[:] = [time.monotonic()]
        if stage == STAGE and done < total and time.monotonic() - started[0] > _PATIENCE_SECONDS:
            raise InputError(
                f"{count_of(total - done, 'image has', 'images have')} yet to be searched for text. "
                "Try again when the Checks page shows that the search has ended."
            )

    return report


_WORDS = {
    WithheldReason.MAY_IDENTIFY: """This image is withheld.

It may show a patient's identifier,
and a curator has to check it.

Skip this case for now.""",
    WithheldReason.PENDING: """This image has yet to be searched
for a patient's identifier.

Reload the page in a while.""",
}


@cache
def _notice(reason: WithheldReason) -> Image.Image:
    picture, centre = Image.new("L", (_SIDE, _SIDE)), (_SIDE / 2, _SIDE / 2)
    font = ImageFont.load_default(28)
    ImageDraw.Draw(picture).multiline_text(centre, _WORDS[reason], 255, font, anchor="mm", align="center")
    return picture


@cache
def notice_png(reason: WithheldReason = WithheldReason.MAY_IDENTIFY) -> bytes:
    buffer = io.BytesIO()
    _notice(reason).save(buffer, "PNG")
    return buffer.getvalue()


def notice_frame(manifest: Manifest, frame: int, reason: WithheldReason) -> bytes:
    """Packed as that frame is, and legible in the stack's own window."""
    scale, window = manifest.frames[frame], manifest.window
    grey = ImageOps.pad(_notice(reason), (manifest.columns, manifest.rows))
    if manifest.values == "rgb":
        return pack(np.asarray(grey.convert("RGB")))
    values = (window.level + (np.asarray(grey) / 255 - 0.5) * window.width - scale.intercept) / (
        scale.slope or 1
    )
    if manifest.values != "float32":
        limits = np.iinfo(manifest.dtype)
        values = values.clip(limits.min, limits.max)
    return pack(values.astype(manifest.dtype))
