"""Writing a run as DDx-TRACE's code would, so that `read_run` gives the same run back."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from adjudication.benchmarks.workup.records import WorkupTrajectory
from adjudication.trajectories.formats import ExportedTrajectory
from adjudication.trajectories.points import name_of_picture
from adjudication.trajectories.records import ExamRequest, RunSettings, Turn
from cases.evidence import Evidence
from cases.formats.fields import merged

Json = dict[str, Any]

# An imported file may say where its model was served, in a setting or in the text of an error.
_SECRET_FIELD = re.compile(
    r"(^|[_-])(api[_-]?(key|base)|(base|server|endpoint)_?url|endpoint|authorization|secret|password"
    r"|(access|api|auth|hf)_token)$",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(r"\bhttps?://[^\s\"')]+|\bBearer \S+|\bsk-[\w*-]{8,}")
_OF_THE_TRANSPORT = re.compile("error|provider_meta")
# Marks a failure that counts as wrong. Those that DDx-TRACE's own code writes are missing.
OWN_FAILURE = "workup_counts_as_wrong"
CONVERSATION = "workup_conversation"
# The keys of what came with a request's match, as the rest of its examination.
ALONG = "workup_along"


def write_run(
    settings: RunSettings,
    results: Sequence[ExportedTrajectory],
    failures: Mapping[str, str],
    extra: Json,
    own_failures: Collection[str] = (),
) -> Json:
    config = {
        "target_model": settings.model,
        "setting": settings.setting,
        "budget": settings.budget,
        "trajectory_horizon": settings.horizon,
        "diagnostic_threshold": settings.threshold,
        "judge_model": settings.judge_model or None,
        **({"player": settings.player} if settings.player else {}),
        **({"points": True} if settings.points else {}),
        **settings.stated_rule,
    }
    known = {
        "run_config": config,
        "failures": [{"case_id": case_id, "error": error} for case_id, error in failures.items()],
    }
    document: Json = _without_secrets(merged(extra, known), in_text=True)
    document["run_config"] |= config | {"case_revisions": {each.case_id: each.revision for each in results}}
    # Ids and names are no secrets, even where they are addresses.
    for failure, case_id in zip(document["failures"], failures, strict=True):
        failure |= {"case_id": case_id} | ({OWN_FAILURE: True} if case_id in own_failures else {})
    return document | {"case_results": [_result(each, settings) for each in results]}


def _result(result: ExportedTrajectory, settings: RunSettings) -> Json:
    record, extra = result.record, _without_secrets(result.extra, in_text=False)
    units = {unit.id: unit for unit in result.case.evidence}
    turns = [
        _turn(number, record, units, settings, kept)
        for number, kept in zip(range(1, len(record.turns) + 1), _padded(extra, "turns"), strict=False)
    ]
    if (point := record.point) and (image := name_of_picture(result.case, point)):
        turns[-1]["final_location"]["point"] = {"image": image, "x": point.x, "y": point.y}
    asked = [(number, turn.request) for number, turn in enumerate(record.turns, 1) if turn.request]
    requests = [
        {"request_index": index} | kept | _request(number, request, units)
        for index, ((number, request), kept) in enumerate(
            zip(asked, _padded(extra, "requests"), strict=False), 1
        )
    ]
    debug = _debug(record, units, settings)
    debug |= {name: value for name, value in extra.get("debug", {}).items() if value is not None}
    known = {"case_id": result.case_id, "turns": turns, "requests": requests, "debug": debug}
    if record.conversation:
        known[CONVERSATION] = [each.model_dump() for each in record.conversation]
    return merged(extra | {"debug": {}}, known)


def _padded(extra: Json, name: str) -> Iterator[Json]:
    return chain(extra.get(name) or (), repeat({}))


def _turn(
    number: int, record: WorkupTrajectory, units: Mapping[str, Evidence], settings: RunSettings, kept: Json
) -> Json:
    turn, is_last = record.turns[number - 1], number == len(record.turns)
    kind = "initial" if number == 1 else "reveal" if settings.is_passive else "after_resolution"
    usual = {
        "turn_index": number,
        "prompt_kind": kind,
        "attached_images": _attached(turn, units),
        "action": "request_exam" if turn.request else "stop",
        "requested_examination": turn.request.text if turn.request else "",
        "final_location": None,
    }
    written = usual | kept | {"current_differential": [each.model_dump() for each in turn.differential]}
    if is_last:
        written["final_location"] = (kept.get("final_location") or {}) | record.location.model_dump()
        if record.forced_stop and not str(written["prompt_kind"]).endswith("forced_stop"):
            written["prompt_kind"] = "forced_stop"
    return written


def _attached(turn: Turn, units: Mapping[str, Evidence]) -> list[Json]:
    attached = []
    for shown in turn.shown:
        unit = units[shown.evidence]
        names = {picture.sha256: picture.name for picture in unit.images}
        # The hash tells apart two pictures of one name.
        attached += [
            {"label": f"{unit.key}::{names.get(sha256, '')}", "sha256": sha256} for sha256 in shown.pictures
        ]
    return attached


def _request(turn: int, request: ExamRequest, units: Mapping[str, Evidence]) -> Json:
    return {
        "originating_turn_index": turn,
        "request_text": request.text,
        "outcome": "matched" if request.revealed else "invalid",
        "matched_exam_id": units[request.revealed].key if request.revealed else None,
        "invalid_reason": request.refusal or None,
        **({ALONG: [units[unit].key for unit in request.along]} if request.along else {}),
    }


def _debug(record: WorkupTrajectory, units: Mapping[str, Evidence], settings: RunSettings) -> Json:
    debug: Json = {
        "setting": settings.setting,
        "official_exam_pool": [
            _examination(units[unit]) | {"route_evaluable": unit in record.route} for unit in record.pool
        ],
    }
    later = [turn.shown for turn in record.turns[1:]]
    if settings.setting.endswith("-reveal") and all(len(shown) == 1 for shown in later):
        debug["reveal_order"] = [_examination(units[shown[0].evidence]) for shown in later]
    return debug


def _examination(unit: Evidence) -> Json:
    described = {
        name: getattr(unit, name) for name in ("modality", "acquisition", "view", "region", "contrast")
    }
    return {"exam_id": unit.key, "figure": unit.key, **described}


def _without_secrets(value: Any, *, in_text: bool) -> Any:
    """What a model was told and said stays word for word, so a result's text is searched only in errors."""
    if isinstance(value, dict):
        return {
            _without_secrets(name, in_text=in_text): _without_secrets(
                each, in_text=in_text or bool(_OF_THE_TRANSPORT.search(name))
            )
            for name, each in value.items()
            if not _SECRET_FIELD.search(name)
        }
    if isinstance(value, list):
        return [_without_secrets(each, in_text=in_text) for each in value]
    return _SECRET_TEXT.sub("[left out]", value) if in_text and isinstance(value, str) else value
