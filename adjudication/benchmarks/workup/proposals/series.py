"""Proposing what each series is, and which were taken together."""

from adjudication.benchmarks.workup.examinations import presumed_examinations
from adjudication.benchmarks.workup.records import WorkupCase
from cases.imaging.descriptions import describe, described, with_current
from cases.imaging.doubts import overlap, regions_in

_DESCRIBED = ("modality", "acquisition", "view", "region", "contrast", "time_past")


def propose_series(case: WorkupCase) -> WorkupCase:
    # One that is proposed already was read with the source's description, which is no longer at hand.
    units = [unit if unit.proposed else described(unit) for unit in case.evidence]
    units = with_current(units, case.evidence)
    places = [
        f"{unit.id}.{name}"
        for before, unit in zip(case.evidence, units, strict=True)
        for name in _DESCRIBED
        if getattr(unit, name) and (before.proposed or not getattr(before, name))
    ]
    case = case.model_copy(update={"evidence": tuple(units)})
    return case.marked(*(place for place in places if place not in case.proposed))


def without_regions_that_miss_the_site(case: WorkupCase) -> WorkupCase:
    """Some series shows the lesion. If none seems to, a request for the right part would reveal nothing."""
    site, imaging = regions_in(case.site.region), [unit for unit in case.requestable if unit.is_imaging]
    shown = [regions_in(unit.region) for unit in imaging]
    if not site or not all(shown) or any(overlap(a, b) for each in shown for a in each for b in site):
        return case
    doubted = {
        unit.id
        for unit in imaging
        if case.proposed.get(f"{unit.id}.region") == "rules"
        if not (unit.stack or describe(unit.caption).region)
    }
    units = tuple(
        unit.model_copy(update={"region": ""}) if unit.id in doubted else unit for unit in case.evidence
    )
    return case.model_copy(update={"evidence": units}).unmarked(*(f"{unit}.region" for unit in doubted))


def propose_examinations(case: WorkupCase) -> WorkupCase:
    if not (named := presumed_examinations(case.evidence)):
        return case
    units = tuple(unit.model_copy(update={"examination": named.get(unit.id, "")}) for unit in case.evidence)
    return case.model_copy(update={"evidence": units}).marked(*(f"{unit}.examination" for unit in named))
