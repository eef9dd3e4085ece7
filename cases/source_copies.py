"""A source may repeat the reference in fields that Workup keeps unread. They must not contradict it."""

from copy import deepcopy
from typing import Any

from cases.formats.ddx_trace_export import site_answer
from cases.records import CaseRecord


def with_diagnosis_copied(case: CaseRecord) -> CaseRecord:
    extra = deepcopy(case.extra)
    open_ended = _inside(extra, "item", "open_ended")
    for holder in (
        open_ended,
        *(_inside(part, "rubric_0_to_3", "Diagnosis") for part in (extra, open_ended)),
    ):
        if "reference_answer" in holder:
            holder["reference_answer"] = case.diagnosis
    return case.model_copy(update={"extra": extra})


def with_site_copied(case: CaseRecord) -> CaseRecord:
    extra = deepcopy(case.extra)
    for spelling in ("Localisation", "Localization"):
        holder = _inside(extra, "item", "open_ended", "rubric_0_to_3", spelling)
        if "reference_answer" in holder:
            holder["reference_answer"] = site_answer(case.site)
    return case.model_copy(update={"extra": extra})


def in_step_with_edits(before: CaseRecord, case: CaseRecord) -> CaseRecord:
    """Rewrite or drop the copies of whatever has been edited, and leave the rest as it came."""
    if case.diagnosis != before.diagnosis:
        case = with_diagnosis_copied(case)
    if case.site != before.site:
        case = with_site_copied(case)
    had_findings = {unit.id for unit in before.evidence if unit.findings}
    outdated = {
        "differential_diagnosis": case.differential != before.differential,
        # An import would fill empty findings from it again.
        "image_detail": any(unit.id in had_findings and not unit.findings for unit in case.evidence),
    }
    return case.model_copy(update={"extra": {k: v for k, v in case.extra.items() if not outdated.get(k)}})


def _inside(data: Any, *path: str) -> dict[str, Any]:
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
