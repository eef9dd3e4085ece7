"""Proposing what each series is, and which were taken together."""

from collections import Counter

from adjudication.benchmarks.workup.records import WorkupCase
from cases.evidence import Evidence
from cases.imaging.descriptions import describe, described, with_current
from cases.imaging.doubts import overlap, regions_in
from scoring.matching.examinations import Examination, Unit, parse_unit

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
    """Series of one modality, time and part of the body. What is ordered by name stays by itself."""
    if any(unit.examination for unit in case.evidence):
        return case
    regions = {as_requested(unit).regions for unit in case.evidence} - {frozenset()}
    kinds = {unit.id: kind for unit in case.evidence if (kind := _ordered_as(unit, len(regions) > 1))}
    shared = [kind for kind, series in Counter(kinds.values()).items() if series > 1]
    numbers: Counter[str] = Counter()
    names = {}
    for kind in shared:
        numbers[kind[0]] += 1
        names[kind] = f"{kind[0]} {numbers[kind[0]]}"
    named = {unit: names[kind] for unit, kind in kinds.items() if kind in names}
    units = tuple(unit.model_copy(update={"examination": named.get(unit.id, "")}) for unit in case.evidence)
    return case.model_copy(update={"evidence": units}).marked(*(f"{unit}.examination" for unit in named))


def as_requested(unit: Evidence) -> Examination:
    """The series as the matcher reads it."""
    return parse_unit(Unit("", unit.modality, unit.acquisition, unit.view, unit.region, unit.contrast))


def _ordered_as(unit: Evidence, by_region: bool) -> tuple[str, object] | None:
    found = as_requested(unit)
    # A DICOM study says for itself what was taken together.
    if unit.stack or not (unit.pictures and unit.is_imaging) or len(found.modalities) != 1:
        return None
    (modality,) = found.modalities
    # An MRI has its contrast in the same sitting, and a CT with contrast is often ordered later.
    is_enhanced = modality == "CT" and found.contrast == "with"
    place = by_region and found.regions, found.side
    return modality, (place, found.of_kind("special"), is_enhanced, unit.time_past)
