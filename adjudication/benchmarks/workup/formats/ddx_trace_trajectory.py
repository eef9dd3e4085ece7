"""Reading one entry of a DDx-TRACE run's ``case_results``."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.trajectories.records import (
    Candidate,
    ExamRequest,
    Location,
    RunSettings,
    Shown,
    Turn,
    VerdictRecord,
)
from cases.formats.fields import Fields, as_number
from cases.identifiers.file_names import neutral_name
from cases.records import Evidence
from scoring.errors import InputError
from scoring.text import normalise
from scoring.values import unit_named


def read_trajectory(
    result: Fields, case: WorkupCase, settings: RunSettings, warnings: list[str]
) -> WorkupTrajectory:
    turns = _in_order(result.children("turns"))
    if not turns:
        raise result.error("turns", "the trajectory has no turns. Move the case to “failures”, or remove it.")
    listed = result.children("requests")
    requests = {} if settings.is_passive else _requests(listed, len(turns), case)
    for number, turn in enumerate(turns[:-1], 1):
        # Otherwise the trajectory would be scored as though it had asked for nothing.
        if not settings.is_passive and turn.peek("action") == "request_exam" and number not in requests:
            raise result.error(
                "requests", f"the request of turn {number} is missing. Give the file as the run wrote it."
            )
    debug = result.child("debug")
    pool = _pool(debug, case, warnings)
    fallback = _passive_reveals(debug, settings, pool, case) if settings.is_passive else {}
    fallback |= {
        turn + 1: [_unit_by_id(case, got.revealed)] for turn, got in requests.items() if got.revealed
    }

    final = turns[-1].child("final_location")
    record = WorkupTrajectory(
        turns=[
            Turn(
                shown=_shown(turn, fallback.get(number, []), case, settings.is_passive),
                differential=_differential(turn),
                request=requests.get(number),
            )
            for number, turn in enumerate(turns, 1)
        ],
        location=Location(**{name: final.text(name) for name in Location.model_fields}),
        forced_stop=turns[-1].text("prompt_kind", keep=True).endswith("forced_stop"),
        pool=[unit.id for unit in pool],
        route=[unit.id for unit in pool if unit.is_imaging],
    )
    result.put("turns", [turn.rest() for turn in turns])
    by_turn = dict(zip(requests or range(len(listed)), listed, strict=True))
    result.put("requests", [by_turn[turn].rest() for turn in sorted(by_turn)])
    return record


def _in_order(turns: list[Fields]) -> list[Fields]:
    by_index = {as_number(turn.peek("turn_index")): turn for turn in turns}
    indexes = sorted(index for index in by_index if index is not None)
    return [by_index[index] for index in indexes] if len(indexes) == len(turns) else turns


def read_verdicts(result: Fields) -> dict[str, VerdictRecord]:
    by_mode = result.child("judge").child("by_mode")
    # Read from copies, so that the judge's reasons are kept whole.
    modes = {mode: by_mode.peek(mode) for mode in ("rule", "llm") if by_mode.peek(mode)}
    judged = {mode: Fields(value, f"{by_mode.place}, “{mode}”") for mode, value in modes.items()}
    return {
        f"imported:{mode}": _verdict(judge) for mode, judge in judged.items() if judge.peek("final_scores")
    }


def _verdict(judge: Fields) -> VerdictRecord:
    final = judge.child("final_scores")
    labels: dict[str, Any] = {}
    for entry in judge.children("trajectory_labels"):
        label = entry.text("label").upper()
        if label not in ("E", "A", "U", ""):
            raise entry.error("label", f"“{label}” is not E, A or U.")
        if label:
            labels[normalise(entry.text("diagnosis"))] = label
    return VerdictRecord(
        diagnosis=final.child("diagnosis").whole("score", 0, 3),
        location=final.child("localization").whole("score", 0, 3),
        differential=final.child("differential_list").whole("score", 0, 3),
        labels=labels,
        grades={
            normalise(entry.text("diagnosis")): grade
            for entry in judge.children("trajectory_scores")
            if (grade := entry.whole("score", 0, 3)) is not None
        },
    )


def _unit_by_id(case: WorkupCase, unit_id: str) -> Evidence:
    return next(unit for unit in case.evidence if unit.id == unit_id)


def _unit(fields: Fields, name: str, case: WorkupCase) -> Evidence:
    key = fields.text(name, keep=True)
    try:
        return _unit_by_id(case, unit_named(key, case.keys))
    except InputError as error:
        raise fields.error(name, f"{error} Import the case file that the run was made with first.") from None


def _copies(fields: Fields, name: str) -> list[Fields]:
    return Fields({name: fields.peek(name)}, fields.place).children(name)


def _examinations(debug: Fields, name: str) -> list[Fields]:
    """A list of objects with an ``exam_id``, or of the ids alone."""
    listed = debug.peek(name)
    if isinstance(listed, list):
        listed = [{"exam_id": entry} if isinstance(entry, str) else entry for entry in listed]
    return Fields({name: listed}, debug.place).children(name)


def _pool(debug: Fields, case: WorkupCase, warnings: list[str]) -> list[Evidence]:
    if debug.peek("official_exam_pool") is None:
        return case.requestable
    pool = {}
    for entry in _examinations(debug, "official_exam_pool"):
        unit = _unit(entry, "exam_id", case)
        pool[unit.id] = unit
        for name, ours in (("modality", unit.modality), ("acquisition", unit.acquisition)):
            theirs = entry.text(name)
            if normalise(theirs) not in ("", "unspecified", normalise(ours)):
                warnings.append(
                    f"{entry.place}: {unit.key} was “{theirs}” in the run, but is “{ours}” in the project. "
                    "Check that the run was made with this version of the case."
                )
    return list(pool.values())


def _requests(listed: list[Fields], turns: int, case: WorkupCase) -> dict[int, ExamRequest]:
    requests: dict[int, ExamRequest] = {}
    for position, entry in enumerate(listed, 1):
        turn = entry.whole("originating_turn_index", 1, turns) or position
        if turn in requests or turn > turns:
            raise entry.error("originating_turn_index", "each request must come from a turn of its own.")
        outcome = entry.text("outcome").lower() or ("matched" if entry.peek("matched_exam_id") else "invalid")
        if outcome not in ("matched", "invalid"):
            raise entry.error("outcome", f"“{outcome}” is neither “matched” nor “invalid”.")
        requests[turn] = ExamRequest(
            text=entry.text("request_text"),
            revealed=_unit(entry, "matched_exam_id", case).id if outcome == "matched" else None,
            refusal=entry.text("invalid_reason"),
        )
    return requests


def _passive_reveals(
    debug: Fields, settings: RunSettings, pool: list[Evidence], case: WorkupCase
) -> dict[int, list[Evidence]]:
    if settings.setting == "all-images-at-once":
        return {1: pool}
    revealed = _examinations(debug, "reveal_order")
    return {turn: [_unit(entry, "exam_id", case)] for turn, entry in enumerate(revealed, 2)}


def _shown(turn: Fields, expected: list[Evidence], case: WorkupCase, passive: bool) -> list[Shown]:
    """What the turn came with. A label only names a picture; its path is another machine's."""
    attached: dict[str, list[str]] = {}
    for image in _copies(turn, "attached_images"):
        key, _, file = image.text("label").rpartition("::")
        named = {
            figure.picture.name
            for figure in case.figures
            if figure.picture and figure.name in (file, neutral_name(file))
        }
        name = PurePosixPath(file.replace("\\", "/")).name
        names = named | {name, neutral_name(name)}
        units = expected or list(case.evidence)
        with suppress(InputError):
            units = [_unit_by_id(case, unit_named(key, case.keys))]
        pictures = [(unit, picture) for unit in units for picture in unit.images]
        # Workup's own exports give the hash too.
        same = (each for each in pictures if each[1].sha256 == image.peek("sha256"))
        if match := next(same, None) or next((each for each in pictures if each[1].name in names), None):
            attached.setdefault(match[0].id, []).append(match[1].sha256)
    if passive and not expected:
        expected = [_unit_by_id(case, unit) for unit in attached]
    return [
        Shown(evidence=unit.id, pictures=attached.get(unit.id) or [picture.sha256 for picture in unit.images])
        for unit in expected
    ]


def _differential(turn: Fields) -> list[Candidate]:
    entries = turn.children("current_differential")
    if not entries:
        raise turn.error("current_differential", "the turn names no diagnosis. Give at least one.")
    return [
        Candidate(diagnosis=entry.text("diagnosis"), probability=_probability(entry)) for entry in entries
    ]


def _probability(entry: Fields) -> float | None:
    text = entry.text("probability")
    if not text:
        return None
    number = as_number(text.removesuffix("%"))
    if number is not None and text.endswith("%"):
        number /= 100
    if number is None or not 0 <= number <= 1:
        raise entry.error("probability", f"“{text}” is not a probability. Give 0 to 1, or a percentage.")
    return number
