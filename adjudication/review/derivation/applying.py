"""Writing settled values into a case's record, which then serves as its reference."""

from copy import deepcopy
from typing import Any

from cases.formats.ddx_trace_export import site_answer
from cases.records import CaseRecord
from scoring.reveal_order import ranks
from scoring.values import Value


def with_diagnosis(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    extra = deepcopy(case.extra)
    open_ended = _inside(extra, "item", "open_ended")
    # The source's other copies of the answer would contradict gold on export.
    for holder in (
        open_ended,
        *(_inside(part, "rubric_0_to_3", "Diagnosis") for part in (extra, open_ended)),
    ):
        if "reference_answer" in holder:
            holder["reference_answer"] = value
    return case.model_copy(update={"diagnosis": value, "extra": extra})


def _inside(data: Any, *path: str) -> dict[str, Any]:
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def with_side(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    if value == case.site.side:
        return case
    return _with_site(case, side=value, side_wording=value.replace("_", " ").capitalize())


def with_region(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    return _with_site(case, region=value)


def with_substructure(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    return _with_site(case, substructure=value)


def _with_site(case: CaseRecord, **changes: str) -> CaseRecord:
    site, extra = case.site.model_copy(update=changes), deepcopy(case.extra)
    for spelling in ("Localisation", "Localization"):
        copy = _inside(extra, "item", "open_ended", "rubric_0_to_3", spelling)
        if "reference_answer" in copy:
            copy["reference_answer"] = site_answer(site)
    return case.model_copy(update={"site": site, "extra": extra})


def with_need(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    units = (
        unit.model_copy(update={"need": value}) if unit.id == subject else unit for unit in case.evidence
    )
    return case.model_copy(update={"evidence": tuple(units)})


def with_order(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    tier = {unit: float(rank) for unit, rank in ranks(value).items()}
    units = (unit.model_copy(update={"rank": tier.get(unit.id)}) for unit in case.evidence)
    return case.model_copy(update={"evidence": tuple(units)})
