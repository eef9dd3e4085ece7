"""Writing the demo's synthetic cases, pictures and runs as the files that a user would bring."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from workup.demo.phantoms.drawing import SIZE
from workup.demo.phantoms.pictures import draw_patient
from workup.demo.scripts import (
    Case,
    Evidence,
    Site,
    Trajectory,
    Turn,
    Workups,
    cases,
    examinations,
    model_names,
    workups,
)

SOURCE = "Synthetic phantom drawn by Workup"
LICENCE = "Synthetic, and holds no patient data"

_LABELS = {3: "E", 2: "A", 1: "A", 0: "U"}

BUDGET = 6
# The run that points, and the cases in which it points across the midline from the lesion.
POINTING_MODEL, POINTS_WRONG = "simulated-careful", ("demo-02", "demo-03")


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
    proposals = {figure_key(case.lesion_figure): [case.lesion_box()]}
    picked = {"lesion_images": proposals} if case.figures[case.lesion_figure].is_picked else {}
    return {
        "case_id": case.id,
        "case_title": f"Synthetic: {case.title}",
        "source": SOURCE,
        "workup": {"licence": LICENCE, "tags": ["synthetic"], **picked},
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


# The automatic judge of the demo's runs, naive on purpose.
#
# It counts shared words and knows no synonyms, so it under-marks a right answer in other words. That is
# the kind of error which the demo's readers are there to correct.


def literal_verdicts(case: Case, differentials: list[list[str]], location: Site) -> dict[str, Any]:
    """One trajectory's entry under ``judge.by_mode``, from the diagnoses of each turn."""
    grades = {text: _grade_diagnosis(case, text) for turn in differentials for text in turn}
    final = [grades[text] for text in differentials[-1]]
    return {
        "final_scores": {
            "diagnosis": {"score": final[0]},
            "localization": {"score": _grade_location(case.site, location)},
            "differential_list": {"score": _grade_list(final)},
        },
        "trajectory_labels": [{"diagnosis": text, "label": _LABELS[grade]} for text, grade in grades.items()],
        "trajectory_scores": [{"diagnosis": text, "score": grade} for text, grade in grades.items()],
    }


def _overlap(first: str, second: str) -> float:
    ours, theirs = (set(re.findall(r"\w+", text.casefold())) for text in (first, second))
    return len(ours & theirs) / len(ours | theirs)


def _grade_diagnosis(case: Case, text: str) -> int:
    shared = _overlap(text, case.diagnosis)
    if shared == 1:
        return 3
    if shared >= 0.5 or case.diagnosis.casefold() in text.casefold():
        return 2
    return int(shared >= 0.1 or any(_overlap(text, option) >= 0.5 for option in case.differential))


def _grade_location(reference: Site, answer: Site) -> int:
    region = _overlap(reference.region, answer.region)
    if region < 0.5 or _overlap(reference.laterality, answer.laterality) < 1:
        return int(region > 0)
    return 3 if _overlap(reference.substructure, answer.substructure) >= 0.5 else 2


def _grade_list(grades: list[int]) -> int:
    if grades[0] == 3 and grades.count(0) <= 1:
        return 3
    return min(max(grades), 2)


def run_document(model: str, *, cases_sha256: str) -> dict[str, Any]:
    results, failures = [], []
    for case in cases():
        script = workups(case.id)
        if model in script.failures:
            failures.append({"case_id": case.id, "error": script.failures[model]})
        else:
            results.append(result := _case_result(case, script, script.trajectories[model]))
            if model == POINTING_MODEL:
                result["turns"][-1]["final_location"]["point"] = _point(case, result["turns"])
    return {
        "run_progress": {
            "is_final": True,
            "completed_cases": len(results),
            "failed_cases": len(failures),
            "attempted_cases": len(cases()),
            "total_cases": len(cases()),
        },
        "run_config": {
            "target_model": model,
            "provider": "simulated",
            "setting": "official",
            "budget": BUDGET,
            **({"points": True} if model == POINTING_MODEL else {}),
            "trajectory_horizon": BUDGET + 2,
            "diagnostic_threshold": 2 / 3,
            "judge_model": None,
            "judge_modes": "rule",
            "data_path": "cases.json",
            "data_path_sha256": cases_sha256,
        },
        "failures": failures,
        "case_results": results,
    }


def _case_result(case: Case, script: Workups, trajectory: Trajectory) -> dict[str, Any]:
    turns, requests = [], []
    revealed: set[int] = set()
    arriving: int | None = None
    for index, turn in enumerate(trajectory.turns, 1):
        reply = _reply(script, trajectory, turn)
        turns.append(
            {
                "turn_index": index,
                "prompt_kind": _prompt_kind(index),
                "attached_images": _attachments(case, arriving) if arriving else [],
                "raw_model_text": json.dumps(reply, ensure_ascii=False),
                **reply,
                "parse_warning": None,
            }
        )
        arriving = None if turn.figure in revealed else turn.figure
        if turn.request:
            requests.append(_request(index, turn, arriving))
        if arriving:
            revealed.add(arriving)
    differentials = [list(script.differential(turn)) for turn in trajectory.turns]
    verdicts = literal_verdicts(case, differentials, trajectory.location)
    pool = [
        {"exam_id": figure_key(figure), **meta_info(unit)}
        for figure, unit in case.figures.items()
        if unit.can_be_requested
    ]
    return {
        "case_id": case.id,
        "turns": turns,
        "requests": requests,
        "judge": {"default_mode": "rule", "enabled_modes": ["rule"], "by_mode": {"rule": verdicts}},
        "debug": {"official_exam_pool": pool},
    }


def _point(case: Case, turns: list[dict[str, Any]]) -> dict[str, float]:
    shown = [image["path"] for turn in turns for image in turn["attached_images"]]
    box, path = case.lesion_box(), next(iter(case.pictures(case.lesion_figure)))
    x, y = ((box[at] + box[size] / 2) / SIZE for at, size in (("x", "width"), ("y", "height")))
    return {
        "image": shown.index(path) + 1,
        "x": round(1 - x if case.id in POINTS_WRONG else x, 3),
        "y": round(y, 3),
    }


def _prompt_kind(index: int) -> str:
    if index == 1:
        return "initial"
    return "forced_stop" if index > BUDGET else "after_resolution"


def _reply(script: Workups, trajectory: Trajectory, turn: Turn) -> dict[str, Any]:
    return {
        "action": "request_exam" if turn.request else "stop",
        "requested_examination": turn.request,
        "current_differential": [
            {"diagnosis": text, "probability": share} for text, share in script.differential(turn).items()
        ],
        "final_location": None if turn.request else trajectory.location.model_dump(),
    }


def _attachments(case: Case, figure: int) -> list[dict[str, str]]:
    return [
        {"label": f"{figure_key(figure)}::{PurePosixPath(path).name}", "path": path}
        for path in case.pictures(figure)
    ]


def _request(index: int, turn: Turn, granted: int | None) -> dict[str, Any]:
    if granted:
        reason = "matched_ambiguous_score_tie_best_effort" if turn.ambiguous else "matched"
    else:
        reason = "already_revealed_exam_requested" if turn.figure else "no_match_above_threshold"
    return {
        "request_index": index,
        "originating_turn_index": index,
        "request_text": turn.request,
        "outcome": "matched" if granted else "invalid",
        "matched_exam_id": figure_key(granted) if granted else None,
        "invalid_reason": None if granted else reason,
        "resolution_reason": reason,
        "ambiguity_resolved": turn.ambiguous,
    }


@dataclass(frozen=True)
class SimulatedGrades:
    """Model-labelled grades, 0 to 3 under one case's rubrics, of everything that its runs answered."""

    diagnoses: dict[str, int]
    locations: dict[str, int]  # by "side | region | substructure"
    lists: dict[str, int]  # by the four final diagnoses, joined with " | "


def write_demo_files(folder: Path) -> None:
    """Write ``cases.json``, ``images/`` and ``runs/`` in DDx-TRACE's formats, the same every time."""
    case_file = folder / "cases.json"
    _write_json(case_file, [case_entry(case) for case in cases()])
    for case in cases():
        _write_pictures(folder, case)
    digest = hashlib.sha256(case_file.read_bytes()).hexdigest()
    for model in model_names():
        _write_json(folder / "runs" / model / "benchmark_full.json", run_document(model, cases_sha256=digest))


def simulated_grades() -> dict[str, SimulatedGrades]:
    return {case.id: _grades(workups(case.id)) for case in cases()}


def _grades(script: Workups) -> SimulatedGrades:
    trajectories = script.trajectories.values()
    return SimulatedGrades(
        diagnoses={diagnosis.text: diagnosis.grade for diagnosis in script.diagnoses.values()},
        locations={str(each.location): each.location_grade for each in trajectories},
        lists={" | ".join(script.differential(each.turns[-1])): each.list_grade for each in trajectories},
    )


def _write_json(path: Path, document: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def _write_pictures(folder: Path, case: Case) -> None:
    views = {path: view for figure in case.figures for path, view in case.pictures(figure).items()}
    pictures = draw_patient(case.id, views.values())
    for path, view in views.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        # Noise hardly compresses, so a higher level would only cost time.
        pictures[view].save(folder / path, compress_level=1)
