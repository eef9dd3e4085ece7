"""Writing settled values into a case's record, which then serves as its reference."""

from cases.records import CaseRecord
from cases.source_copies import with_diagnosis_copied, with_site_copied
from scoring.reveal_order import ranks
from scoring.values import Value


def with_diagnosis(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    return with_diagnosis_copied(case.model_copy(update={"diagnosis": value}))


def with_side(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    if value == case.site.side:
        return case
    return _with_site(case, side=value, side_wording=value.replace("_", " ").capitalize())


def with_region(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    return _with_site(case, region=value)


def with_substructure(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    return _with_site(case, substructure=value)


def _with_site(case: CaseRecord, **changes: str) -> CaseRecord:
    return with_site_copied(case.model_copy(update={"site": case.site.model_copy(update=changes)}))


def with_need(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    units = (
        unit.model_copy(update={"need": value}) if unit.id == subject else unit for unit in case.evidence
    )
    return case.model_copy(update={"evidence": tuple(units)})


def with_order(case: CaseRecord, subject: str, value: Value) -> CaseRecord:
    tier = {unit: float(rank) for unit, rank in ranks(value).items()}
    units = (unit.model_copy(update={"rank": tier.get(unit.id)}) for unit in case.evidence)
    return case.model_copy(update={"evidence": tuple(units)})
