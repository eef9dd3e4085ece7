"""What a lead is told of a purge: counts, case ids and versions, and never what a record says."""

from collections import Counter
from typing import Any

from django.utils.text import capfirst

from adjudication.purge.plan import Plan
from adjudication.review.visibility import blind_spots
from cases.models import HeldUpload
from projects.models import Member, Project
from scoring.wording import count_of

_PLURALS = {"trajectory": "trajectories", "terminology": "terminologies"}


def report_of(project: Project, plan: Plan, to: Member | None) -> dict[str, Any]:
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
