"""A simulated model's workups as DDx-TRACE's run file."""

import json
from pathlib import PurePosixPath
from typing import Any

from workup.demo import literal_judge
from workup.demo.case_files import figure_key, meta_info
from workup.demo.scripts import Case, Trajectory, Turn, Workups, cases, workups

BUDGET = 6


def run_document(model: str, *, cases_sha256: str) -> dict[str, Any]:
    results, failures = [], []
    for case in cases():
        script = workups(case.id)
        if model in script.failures:
            failures.append({"case_id": case.id, "error": script.failures[model]})
        else:
            results.append(_case_result(case, script, script.trajectories[model]))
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
    verdicts = literal_judge.verdicts(case, differentials, trajectory.location)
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
