"""Where a project shows each picture and stack."""

import re
from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import reduce
from itertools import chain
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from cases.checks.passages import Place, places_in
from cases.evidence import Evidence
from cases.models import Revision
from cases.picture_holders import TOOL_PICTURES
from cases.records import BaseCase
from cases.removed_images import RemovedImages
from projects.models import Project
from projects.transactions import pages_of

HASH = re.compile("[0-9a-f]{64}")
_FEW = 4


class Origin(StrEnum):
    CASE = "case"
    DRAFT = "draft"
    TOOL = "tool"
    # The case no longer has it, but a trajectory or an old release may.
    EARLIER = "earlier"


def shown_in(record: BaseCase) -> set[str]:
    """The pictures and stacks that a reader of the case gets."""
    held = (each for unit in record.evidence for each in (*unit.images, unit.shown_stack))
    return {each.sha256 for each in held if each}


def shown_places(record: BaseCase) -> list[Place]:
    shown = shown_in(record)
    return [place for place in places_in(record) if place.sha256 in shown]


def replacements(project: Project) -> dict[str, str]:
    """What is shown in place of each picture or stack that was blacked out. Empty if nothing is."""
    if not (removed := RemovedImages(project)):
        return {}
    return {
        each: removed.shown_as(each) or "" for each in project.blackouts.values_list("original", flat=True)
    }


def mentions(rows: QuerySet[Any], hashes: Collection[str]) -> Iterator[tuple[int, int | None, list[str]]]:
    """The id and case of each row whose ``data`` has some of the hashes, and those. No record is parsed."""
    if not hashes:
        return
    if len(hashes) <= _FEW:
        rows = rows.filter(reduce(or_, (Q(data__icontains=each) for each in hashes)))
    for pk, case_id, text in chain.from_iterable(pages_of(rows, "case", Cast("data", TextField()), size=200)):
        if found := [each for each in dict.fromkeys(HASH.findall(text)) if each in hashes]:
            yield pk, case_id, found


def from_tools(project: Project, hashes: Collection[str]) -> set[tuple[int, str]]:
    return {each for find in TOOL_PICTURES for each in find(project, hashes)}


def cases_showing(project: Project, *shown: str) -> set[int]:
    """In any revision or trajectory, and also in place of an original."""
    hashes = set(shown)
    hashes |= {original for original, copy in replacements(project).items() if copy in hashes}
    revisions = mentions(Revision.objects.filter(case__project=project), hashes)
    return {pk for _, pk, _ in revisions if pk} | {pk for pk, _ in from_tools(project, hashes)}


# SQLite limits a query's parameters.
MOST_NAMED = 500


def waived_fingerprints(project: Project) -> set[str]:
    """The latest row stands, and one without a reason withdraws a waiver."""
    reasons = dict(project.waivers.order_by("pk").values_list("fingerprint", "reason"))
    return {fingerprint for fingerprint, reason in reasons.items() if reason}


def waived_marks(project: Project) -> dict[str, str]:
    """The reason for each text that is waived in every picture, by its key."""
    reasons = dict(project.mark_waivers.exclude(mark="").order_by("pk").values_list("mark", "reason"))
    return {mark: reason for mark, reason in reasons.items() if reason}


def images_of(unit: Evidence) -> set[str]:
    return {each.sha256 for each in (*unit.images, unit.stack) if each}
