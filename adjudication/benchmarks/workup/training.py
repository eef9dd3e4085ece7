"""A workup, for training. Its requests become calls, and the evidence their results."""

import json
from collections.abc import Mapping
from typing import Any

from adjudication.benchmarks.workup.metrics.pointing import S_POINT
from adjudication.benchmarks.workup.metrics.scores import METRICS, WorkupScore
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.releases.training import Appraisal, Call, Chat, RewardParts, TrainingExport, labels_on
from adjudication.trajectories.records import Turn
from cases import agent_view
from scoring.text import is_padding

_TASK = (
    "Work out what the disease is and where it lies. You begin with the history, and see an examination only "
    "by requesting it, one a turn. Give your differential as JSON in every turn. To stop, make no request, "
    "and add the location of the leading diagnosis."
)
_WHOLE = (
    " A request that matches one series brings all the series of that examination, except the enhanced ones "
    "if you order it without contrast."
)
_REQUEST = "request_examination"
_TOOL = {
    "type": "function",
    "function": {
        "name": _REQUEST,
        "description": "Get one of the patient's examinations. It uses one request, even if nothing comes.",
        "parameters": {
            "type": "object",
            "properties": {
                "examination": {"type": "string", "description": "Modality, region and technique."}
            },
            "required": ["examination"],
        },
    },
}


def _appraise(case: CaseGold[WorkupCase], judge: str) -> dict[int, Appraisal]:
    judged, settled = (METRICS.score_trajectories(case, each) for each in (judge, "physicians"))
    return {
        trajectory.run: Appraisal(
            _parts(judged[trajectory.run]), _faults(case, trajectory, settled[trajectory.run])
        )
        for trajectory in case.data.trajectories
    }


def _write(
    trajectory: TrajectoryData[WorkupTrajectory, WorkupCase], extra: Mapping[str, Any], chat: Chat
) -> dict[str, Any]:
    """Its own prompts, in ``extra``, ask for requests in JSON and not as calls, so they are not used."""
    record, opening = trajectory.record, agent_view.opening(trajectory.seen, trajectory.settings.budget)
    priors = [f"Earlier examinations on file: {'; '.join(opening.priors)}."] if opening.priors else []
    is_whole = trajectory.settings.reveal == "examination"
    hidden = "Series" if is_whole else "Examinations"
    limits = f"{hidden} that you have not seen: {opening.hidden_units}. Requests allowed: {opening.budget}."
    chat.system(_TASK + _WHOLE * is_whole)
    chat.user("\n\n".join([f"History:\n{opening.history}", limits, *priors]))
    for turn, following in zip(record.turns, record.turns[1:], strict=False):
        calls = [_call(trajectory, turn.request.text, following)] if turn.request else []
        chat.assistant(_said(turn), calls)
    chat.assistant(_said(record.final, final_location=record.location.model_dump()))
    return {"tools": [_TOOL]}


def _said(turn: Turn, **more: object) -> str:
    named = [
        each.model_dump(exclude_none=True) for each in turn.differential if not is_padding(each.diagnosis)
    ]
    return json.dumps({"current_differential": named, **more}, ensure_ascii=False)


def _call(trajectory: TrajectoryData[WorkupTrajectory, WorkupCase], request: str, following: Turn) -> Call:
    units = {unit.id: unit for unit in trajectory.seen.evidence}
    lines: list[str] = []
    for unit in (units[shown.evidence] for shown in following.shown):
        findings = unit.findings if trajectory.settings.setting == "oracle-findings" else ()
        lines += filter(None, (agent_view.describe(unit), unit.text, *findings))
    return Call(
        _REQUEST,
        json.dumps({"examination": request}, ensure_ascii=False),
        "\n".join(lines) or "That request brought nothing.",
        [sha256 for shown in following.shown for sha256 in shown.pictures],
    )


def _parts(score: WorkupScore) -> RewardParts:
    """A workup measures nothing. Without its share of the essential evidence, a lucky guess would win."""
    seen = score.metrics["S_ER_any"]
    return RewardParts(
        is_right=score.is_solved,
        right_source=score.sources.get("S_dx"),
        consistency=seen,
        consistency_source=None if seen is None else score.sources.get("S_ER"),
        calls=int(score.metrics["num_requests"] or 0),
    )


def _faults(
    case: CaseGold[WorkupCase], trajectory: TrajectoryData[WorkupTrajectory, WorkupCase], score: WorkupScore
) -> list[str]:
    said = [
        (each.kind.name, each.gold.value) for each in labels_on(case, trajectory) if each.gold.state.settled
    ]
    found = {
        "wrong_answer": score.is_solved is False,
        "no_requests": trajectory.settings.is_passive,
        "unsettled": score.is_solved is None or S_POINT.name in score.lacking,
        "unsupported_guess": not score.metrics["supported_diagnosis"],
        "unsound_reading": any(kind == "image_reading" and value != "sound" for kind, value in said),
        "premature_stop": ("stopping", "premature") in said,
        "mismatched_request": score.is_mismatched,
        "wrong_lesion": score.has_wrong_lesion,
    }
    return [reason for reason, holds in found.items() if holds]


TRAINING = TrainingExport(
    appraise=_appraise,
    write=_write,
    exclusions={"no_requests": "its setting allows no requests"},
    faults={
        "unsupported_guess": "it did not see all the essential evidence",
        "unsound_reading": "it misread an image",
        "premature_stop": "it stopped too early",
        "mismatched_request": "a request revealed the wrong evidence",
        "wrong_lesion": "it was asked to point, and did not point at the lesion",
    },
    usability=("usable", "supported"),
)
