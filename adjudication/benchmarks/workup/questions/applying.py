"""Writing settled values into a case's record, which then serves as its reference."""

from adjudication.benchmarks.workup.records import WorkupCase
from cases.source_copies import with_diagnosis_copied, with_site_copied
from scoring.reveal_order import ranks
from scoring.values import Value


def with_diagnosis(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    return with_diagnosis_copied(case.model_copy(update={"diagnosis": value}))


def with_side(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    if value == case.site.side:
        return case
    return _with_site(case, side=value, side_wording=value.replace("_", " ").capitalize())


def with_region(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    return _with_site(case, region=value)


def with_substructure(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    return _with_site(case, substructure=value)


def _with_site(case: WorkupCase, **changes: str) -> WorkupCase:
    return with_site_copied(case.model_copy(update={"site": case.site.model_copy(update=changes)}))


def with_need(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    units = (
        unit.model_copy(update={"need": value}) if unit.id == subject else unit for unit in case.evidence
    )
    return case.model_copy(update={"evidence": tuple(units)})


def with_order(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    tier = {unit: float(rank) for unit, rank in ranks(value).items()}
    units = (unit.model_copy(update={"rank": tier.get(unit.id)}) for unit in case.evidence)
    return case.model_copy(update={"evidence": tuple(units)})
