"""Proposing a reveal order by the usual course of a workup, and the essential series where it is plain."""

import re
from collections.abc import Iterator, Sequence

from adjudication.benchmarks.workup.examinations import as_requested
from adjudication.benchmarks.workup.records import WorkupCase
from cases.evidence import Evidence
from cases.imaging.descriptions import describe
from cases.imaging.slices import Proposal
from scoring.text import normalise

_COURSE = (
    "bedside",
    "first look",
    "CT",
    "enhanced CT",
    "MRI",
    "enhanced MRI",
    "advanced",
    "DSA",
    "tissue",
)
_STEPS = {
    **dict.fromkeys(("radiography", "ultrasound", "mammography", "fluoroscopy"), "first look"),
    **dict.fromkeys(("PET", "scintigraphy"), "advanced"),
    **dict.fromkeys(("DSA", "endoscopy"), "DSA"),
    **dict.fromkeys(("histopathology", "genetics"), "tissue"),
    **dict.fromkeys(("photograph", "fundoscopy", "laboratory", "ECG", "clinical assessment"), "bedside"),
}


def propose_order(case: WorkupCase) -> WorkupCase:
    """Series of the same step share a rank. A prior, or one that is not described, gets none."""
    if any(unit.rank is not None for unit in case.evidence):
        return case
    steps = {unit.id: step for unit in case.requestable if not unit.is_prior and (step := _step(unit))}
    taken = [step for step in _COURSE if step in steps.values()]
    ranks = {unit: float(taken.index(step) + 1) for unit, step in steps.items()}
    units = tuple(unit.model_copy(update={"rank": ranks.get(unit.id)}) for unit in case.evidence)
    return case.model_copy(update={"evidence": units}).marked("order") if ranks else case


def _step(unit: Evidence) -> str:
    found = as_requested(unit)
    if len(found.modalities) != 1:
        return ""
    (modality,) = found.modalities
    is_special, is_enhanced = bool(found.of_kind("special")), found.contrast.split()[:1] == ["with"]
    if modality == "CT":
        return "enhanced CT" if is_special or is_enhanced else "CT"
    if modality == "MRI":
        return "advanced" if is_special else "enhanced MRI" if is_enhanced else "MRI"
    return _STEPS.get(modality, "")


def propose_essential(case: WorkupCase) -> WorkupCase:
    if any(unit.need == "essential" for unit in case.evidence):
        return case
    series = [unit for unit in case.requestable if unit.images and unit.is_imaging and not unit.is_prior]
    plain = next((found[0] for found in _leading(case, series) if len(found) == 1), None)
    if plain is None or plain.need != "optional":
        return case
    units = (
        each.model_copy(update={"need": "essential"}) if each is plain else each for each in case.evidence
    )
    return case.model_copy(update={"evidence": tuple(units)}).marked(f"{plain.id}.need")


def _leading(case: WorkupCase, series: Sequence[Evidence]) -> Iterator[list[Evidence]]:
    """The series that each sign points to, the plainest sign first."""
    yield list(series)
    diagnosis = normalise(case.diagnosis)
    yield [
        unit
        for unit in series
        if diagnosis and diagnosis in normalise(" ".join((unit.caption, *unit.findings)))
    ]
    yield [unit for unit in series if unit.findings]
    findings = case.extra.get("findings")
    if isinstance(findings, str):
        cited = [describe(each) for each in re.split(r"\.\s|\n", findings)[:50]]
        yield [unit for unit in series if any(_is_cited(unit, each) for each in cited)]


def _is_cited(unit: Evidence, cited: Proposal) -> bool:
    """Whether it is all that a sentence of the findings says of its picture."""
    own = describe(unit.modality, unit.acquisition, unit.view)
    said = [(cited.modality, own.modality), (cited.acquisition, own.acquisition), (cited.view, own.view)]
    return bool(cited.modality) and all(theirs in ours for theirs, ours in said)
