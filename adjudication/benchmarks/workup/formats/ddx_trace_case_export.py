"""Writing cases in DDx-TRACE's format, so that the benchmark's own code reads them unchanged."""

from copy import deepcopy
from functools import partial
from typing import Any

from adjudication.benchmarks.workup.records import Site, WorkupCase
from cases.evidence import Evidence
from cases.formats.fields import merged, plain_number
from cases.formats.found_pictures import PathOf, image_path
from cases.formats.own_fields import written_marks

SITE_FIELDS = {
    "laterality": "Laterality",
    "region": "Organ/Region",
    "substructure": "Specific Substructure/Segment",
}


def _site_answer(site: Site) -> dict[str, str]:
    return dict(zip(SITE_FIELDS.values(), (site.side_wording, site.region, site.substructure), strict=True))


def write_case(case_id: str, case: WorkupCase, path_of: PathOf | None = None) -> dict[str, Any]:
    path_of = path_of or partial(image_path, case_id)
    lettered = dict(zip(case.option_letters, case.differential, strict=False))
    rubric_wording = case.extra.get("rubric_0_to_3", {}).get("Diagnosis", {}).get("reference_answer")
    order = _whole_ranks(case)
    known: dict[str, Any] = {
        "case_id": case_id,
        "case_title": case.title,
        "section": case.section,
        "area_of_interest": case.area,
        "difficulty": case.difficulty,
        "rarity": case.rarity,
        "clinical_history": case.history,
        "final_diagnosis": case.diagnosis,
        "item": {"mcq": {"options": lettered or list(case.differential)}},
        "rubric_0_to_3": {
            "Diagnosis": {"reference_answer": rubric_wording or case.diagnosis, **case.diagnosis_rubric},
            "Localisation": {
                "reference_answer": _site_answer(case.site),
                **case.location_rubric,
            },
        },
        "images": [
            {
                "name": figure.name,
                "caption": figure.caption,
                "path": path_of(figure.picture) if figure.picture else "",
                **figure.extra,
            }
            for figure in case.figures
        ],
        "imaging_examinations": [_examination(unit, order.get(unit.id), path_of) for unit in case.evidence],
        "diagnostic_steps": [
            {"source": unit.key, "essential": "essential" if unit.need == "essential" else "optional"}
            | unit.step_extra
            for unit in case.evidence
        ],
    }
    if case.source:
        known["source"] = case.source
    if ours := _beyond_the_format(case):
        known["workup"] = ours
    return merged(case.extra, known)


def _whole_ranks(case: WorkupCase) -> dict[str, int]:
    ranks = {unit.id: unit.rank for unit in case.evidence if unit.rank is not None}
    if all(rank.is_integer() for rank in ranks.values()):
        return {unit: int(rank) for unit, rank in ranks.items()}
    levels = sorted(set(ranks.values()))
    return {unit: levels.index(rank) + 1 for unit, rank in ranks.items()}


def _examination(unit: Evidence, order: int | None, path_of: PathOf) -> dict[str, Any]:
    meta: dict[str, Any] = {
        "modality": unit.modality,
        "acquisition": unit.acquisition,
        "view": unit.view,
        "imaged_region": unit.region,
        "contrast": unit.contrast,
        "time_past": plain_number(unit.time_past) if isinstance(unit.time_past, float) else None,
    }
    if isinstance(unit.time_past, str):
        meta["time_past_text"] = unit.time_past
    if unit.is_unplaced:
        # DDx-TRACE's own code would reveal it as current.
        meta["time_past"] = -1
    known = {
        "figure": unit.key,
        "image_caption": unit.caption,
        "key_findings": list(unit.findings),
        "image_paths": [path_of(picture) for picture in unit.pictures],
        "preferred_order": order,
        "meta_info": meta,
    }
    return merged(unit.extra, known)


def _beyond_the_format(case: WorkupCase) -> dict[str, Any]:
    """What DDx-TRACE has no field for. Its code ignores this object; ours reads it back."""
    keys = case.keys
    facts = {
        "proof": case.proof,
        "age": case.age,
        "sex": case.sex,
        "licence": case.licence,
        "published": case.published,
        "tags": list(case.tags),
        "diagnosis_code": case.diagnosis_code,
        "diagnosis_examples": {grade: list(texts) for grade, texts in case.diagnosis_examples.items()},
        "location_examples": {grade: list(texts) for grade, texts in case.location_examples.items()},
        "texts": {unit.key: unit.text for unit in case.evidence if unit.text},
        "aliases": {unit.key: list(unit.aliases) for unit in case.evidence if unit.aliases},
        "examinations": {unit.key: unit.examination for unit in case.evidence if unit.examination},
        "other_sites": list(case.other_sites),
        "alternatives": [[keys[unit] for unit in group] for group in case.alternatives],
        "lesion_images": {
            name: [
                {side: plain_number(size) for side, size in box.items()}
                for box in case.lesion_proposals[image]
            ]
            for image, name in case.picture_names.items()
            if image in case.lesion_proposals
        },
        "unnecessary": [unit.key for unit in case.evidence if unit.need == "unnecessary"],
        "costs": {unit.key: unit.cost for unit in case.evidence if unit.cost is not None},
    }
    return {name: value for name, value in facts.items() if value or value == 0} | written_marks(case)


def with_copies_in_step(before: WorkupCase, case: WorkupCase) -> WorkupCase:
    """The format repeats parts of a case in fields that are kept unread, and written back."""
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


def with_diagnosis_copied(case: WorkupCase) -> WorkupCase:
    extra = deepcopy(case.extra)
    open_ended = _inside(extra, "item", "open_ended")
    for holder in (
        open_ended,
        *(_inside(part, "rubric_0_to_3", "Diagnosis") for part in (extra, open_ended)),
    ):
        if "reference_answer" in holder:
            holder["reference_answer"] = case.diagnosis
    return case.model_copy(update={"extra": extra})


def with_site_copied(case: WorkupCase) -> WorkupCase:
    extra = deepcopy(case.extra)
    for spelling in ("Localisation", "Localization"):
        holder = _inside(extra, "item", "open_ended", "rubric_0_to_3", spelling)
        if "reference_answer" in holder:
            holder["reference_answer"] = _site_answer(case.site)
    return case.model_copy(update={"extra": extra})


def _inside(data: Any, *path: str) -> dict[str, Any]:
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
