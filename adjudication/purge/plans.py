"""All that one purge will change, and what a lead is told of it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.utils.text import capfirst

from adjudication.gold.case_data import CaseData
from adjudication.purge.text_fields import Cell
from adjudication.releases.models import Release
from adjudication.review.blinding.visibility import blind_spots
from cases.models import HeldUpload
from projects.identifier_pattern import Identifier
from projects.models import Member, Project
from scoring.wording import count_of

_PLURALS = {"trajectory": "trajectories", "terminology": "terminologies"}


@dataclass
class PurgePlan:
    # As the audit trail names it, such as "a piece of text".
    what: str
    cells: list[Cell]
    # Gives a cell's new value. It may store clean copies of pictures, so a preview never calls it.
    rewritten: Callable[[Cell], Any]
    releases: list[Release]
    # What the purge makes of a text, such as a subject or a case's id.
    cleaned: Callable[[str], str] = str
    # The hashes of the pictures, stacks and other files that go.
    hashes: set[str] = field(default_factory=set)
    # The ids of the stacks whose DICOM headers go.
    headers: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # What it makes of a settled value, given the case as it was and the kind of question.
    value_after: Callable[[CaseData, str, Any], Any] = lambda case_data, kind, value: value
    # For a text, what the project remembers: the text, and what becomes of ids and names that hold it.
    identifier: Identifier | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    # Notes the images that go, while their files are still there.
    remember: Callable[[], None] = lambda: None

    @property
    def is_empty(self) -> bool:
        return not (self.cells or self.releases or self.hashes or self.headers)


def report_of(project: Project, plan: PurgePlan, to: Member | None) -> dict[str, Any]:
    """Any text can be looked for, a diagnosis too. So whoever may still read is not told where it is."""
    blind = {case_id for case_id, _ in blind_spots(to)} if to else set()
    rows = {(cell.field.model, cell.pk): cell.case_id for cell in plan.cells}
    cases = dict(project.cases.values_list("pk", "key"))
    hit = sorted({pk for pk in rows.values() if pk is not None})
    names = Counter(str(model._meta.verbose_name) for model, _ in rows)
    places = {capfirst(_PLURALS.get(name, f"{name}s")): count for name, count in sorted(names.items())}
    warnings = list(plan.warnings)
    if uploads := HeldUpload.objects.filter(member__project=project).count():
        waiting = count_of(uploads, "upload that waits", "uploads that wait")
        warnings.append(f"A purge discards the {waiting} for confirmation, whatever is inside.")
    return {
        "what": plan.what,
        "records": len(rows),
        "places": None if blind else places,
        "files": len(plan.hashes) + len(plan.headers),
        "uploads": uploads,
        "cases": [plan.cleaned(cases[pk]) for pk in hit if pk not in blind],
        "cases_unnamed": len(blind.intersection(hit)),
        "releases": [release.version for release in plan.releases],
        "warnings": warnings,
    }


def counts_in(report: dict[str, Any]) -> str:
    cases = len(report["cases"]) + report["cases_unnamed"]
    files = f" and {count_of(report['files'], 'file')}" if report["files"] else ""
    return count_of(report["records"], "record") + files + (f" in {count_of(cases, 'case')}" if cases else "")


def with_hashes_swapped(value: Any, swaps: Mapping[str, str | None]) -> Any:
    """A hash that has no successor leaves its list, and takes along a mark that was drawn on it."""

    def is_gone(each: Any) -> bool:
        named = each.values() if isinstance(each, dict) else [each]
        return any(isinstance(name, str) and swaps.get(name, name) is None for name in named)

    if isinstance(value, dict):
        return {key: with_hashes_swapped(each, swaps) for key, each in value.items()}
    if isinstance(value, list):
        return [with_hashes_swapped(each, swaps) for each in value if not is_gone(each)]
    return swaps.get(value, value) or "" if isinstance(value, str) else value
