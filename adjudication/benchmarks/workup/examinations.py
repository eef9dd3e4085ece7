"""Which series were taken together, in a case that does not say. DDx-TRACE's format has no field for it."""

from collections import Counter
from collections.abc import Sequence

from cases.evidence import Evidence
from scoring.matching.examinations import Examination, Unit, parse_unit


def presumed_examinations(evidence: Sequence[Evidence]) -> dict[str, str]:
    """Names by unit, for series of one modality, time and part of the body. Empty if the case names any.

    What is ordered by name stays by itself.
    """
    if any(unit.examination for unit in evidence):
        return {}
    regions = {as_requested(unit).regions for unit in evidence} - {frozenset()}
    kinds = {unit.id: kind for unit in evidence if (kind := _ordered_as(unit, len(regions) > 1))}
    shared = [kind for kind, series in Counter(kinds.values()).items() if series > 1]
    numbers: Counter[str] = Counter()
    names = {}
    for kind in shared:
        numbers[kind[0]] += 1
        names[kind] = f"{kind[0]} {numbers[kind[0]]}"
    return {unit: names[kind] for unit, kind in kinds.items() if kind in names}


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
