"""A demo case as an entry of DDx-TRACE's case file."""

from string import ascii_lowercase, ascii_uppercase
from typing import Any

from workup.demo.scripts import Case, Evidence, examinations

SOURCE = "Synthetic phantom drawn by Workup"


def figure_key(figure: int) -> str:
    return f"Figure {figure}"


def meta_info(unit: Evidence) -> dict[str, Any]:
    examination = examinations()[unit.examination]
    return {
        "modality": examination.modality,
        "acquisition": examination.acquisition,
        "view": "axial",
        "imaged_region": "brain",
        "contrast": examination.contrast,
        "time_past": unit.days_ago,
    }


def case_entry(case: Case) -> dict[str, Any]:
    site = {
        "Laterality": case.site.laterality,
        "Organ/Region": case.site.region,
        "Specific Substructure/Segment": case.site.substructure,
    }
    return {
        "case_id": case.id,
        "case_title": f"Synthetic: {case.title}",
        "source": SOURCE,
        "workup": {"licence": "Synthetic, and holds no patient data", "tags": ["synthetic"]},
        "section": "Neuroradiology",
        "area_of_interest": "Brain",
        "clinical_history": case.history,
        "final_diagnosis": case.diagnosis,
        "differential_diagnosis": ", ".join(case.differential),
        "difficulty": case.difficulty,
        "rarity": case.rarity,
        "item": {
            "stem": "Name the diagnosis and its site.",
            "mcq": {"options": dict(zip(ascii_uppercase, case.differential, strict=False))},
            "open_ended": {"reference_answer": case.diagnosis},
        },
        "rubric_0_to_3": {
            "Diagnosis": {"reference_answer": case.diagnosis, **case.diagnosis_rubric},
            "Localisation": {"reference_answer": site, **case.location_rubric},
        },
        "images": [
            {"name": figure_key(figure) + letter, "caption": unit.caption, "path": path}
            for figure, unit in case.figures.items()
            for letter, path in zip(ascii_lowercase, case.pictures(figure), strict=False)
        ],
        "imaging_examinations": [
            {
                "figure": figure_key(figure),
                "image_caption": unit.caption,
                "key_findings": list(unit.findings),
                "image_paths": list(case.pictures(figure)),
                "preferred_order": unit.order,
                "meta_info": meta_info(unit),
            }
            for figure, unit in case.figures.items()
        ],
        "diagnostic_steps": [
            {"source": figure_key(figure), "essential": "essential" if unit.essential else "optional"}
            for figure, unit in case.figures.items()
        ],
    }
