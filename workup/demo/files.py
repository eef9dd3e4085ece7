"""Writing the demo's synthetic cases, pictures and runs as the files that a user would bring."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from workup.demo.case_files import case_entry
from workup.demo.phantoms.pictures import draw_patient
from workup.demo.run_files import run_document
from workup.demo.scripts import Case, Workups, cases, model_names, workups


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
