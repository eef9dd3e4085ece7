"""Reading the runs that DDx-TRACE's code writes, and checking again the matches that it made."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from adjudication.benchmarks.workup.formats.ddx_trace_cases import read_case_id
from adjudication.benchmarks.workup.formats.ddx_trace_run_export import (
    ALONG,
    CONVERSATION,
    OWN_FAILURE,
    write_run,
)
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.trajectories.formats import (
    CaseRecords,
    FoundRun,
    FoundRuns,
    ReadTrajectory,
    RunFile,
    RunFormat,
    RunSource,
)
from adjudication.trajectories.points import GivenPoint, PictureOfUnit, picture_names
from adjudication.trajectories.records import (
    FINAL_ANSWER,
    PASSIVE_SETTINGS,
    SETTINGS,
    WHOLE_EXAMINATIONS,
    Candidate,
    ExamRequest,
    Location,
    RunSettings,
    Said,
    Shown,
    Turn,
    VerdictRecord,
)
from cases.agent_view import as_unit
from cases.evidence import Evidence
from cases.formats.case_ids import CaseIds
from cases.formats.detection import having, open_json
from cases.formats.fields import Fields, as_number
from cases.identifiers.file_names import neutral_name, title_name
from scoring.errors import InputError
from scoring.matching.matcher import match
from scoring.protocol import DEFAULT_THRESHOLD, REVEAL_RULES
from scoring.text import normalise
from scoring.values import unit_named
from scoring.wording import count_of, some_of

FULL, _PARTIAL, _SUMMARY = "benchmark_full.json", "benchmark_full.partial.json", "benchmark_summary.json"
# The benchmark's own results. Workup recomputes them, and keeps no copy that could pass for its own.
_RESULTS = ("metric", "aggregate", "table2", "judge_mode_agreement")


def _run_files_in(source: Path) -> list[Path]:
    """One file per run folder, the finished one if there is one."""
    if not source.is_dir():
        return [source]
    by_folder = {file.parent: file for name in (_PARTIAL, FULL) for file in source.rglob(name)}
    if by_folder:
        return sorted(by_folder.values())
    if any(source.rglob(_SUMMARY)):
        raise InputError(f"{source.name} holds only {_SUMMARY}, which has no trajectories. Give {FULL}.")
    raise InputError(f"{source.name} holds no {FULL}. Give a run's folder, or that file.")


def _model_and_setting(document: object) -> tuple[str, str]:
    """What names a run. It refuses nothing: ``read_run`` says what is wrong with a file."""

    def inside(value: object, name: str) -> object:
        return value.get(name) if isinstance(value, dict) else None

    config, results = inside(document, "run_config"), inside(document, "case_results")
    first = results[0] if isinstance(results, list) and results else None
    stated = inside(config, "setting") or inside(inside(first, "debug"), "setting") or ""
    setting = re.sub("[ _]", "-", normalise(str(stated))) or "official"
    return str(inside(config, "target_model") or "").strip(), setting


def read_run(document: object, *, name: str, cases: Mapping[str, WorkupCase], budget: int) -> RunFile:
    """``cases`` are the project's, by id; ``budget`` is for a file that states none."""
    if isinstance(document, list):
        raise InputError(
            f"{name} is a list, like a case file, and not a run. Import it as cases, "
            f"or give the run's {FULL}."
        )
    fields = Fields(document, name)
    summary = InputError(f"{name} is a summary, with no trajectories. Give {FULL}, from the same folder.")
    if fields.peek("case_results") is None:
        is_summary = "summary" in name or fields.peek("run_config") or fields.peek("aggregate_by_mode")
        raise summary if is_summary else InputError(f"{name} has no “case_results”. Give the run's {FULL}.")
    ids = CaseIds(cases)
    results = _by_case(fields.children("case_results"), name, ids)
    if not results:
        raise InputError(f"{name} has no finished case in “case_results”, so there is nothing to import.")
    if all(result.peek("turns") is None for result in results.values()):
        raise summary
    if unknown := [case_id for case_id in results if case_id not in cases]:
        raise InputError(
            f"{name} has {count_of(len(unknown), 'case')} unknown to the project: {some_of(unknown)}. "
            "Import the case file that the run was made with first."
        )

    has_points = any(map(_has_point, results.values()))
    run = RunFile(_settings(fields.child("run_config"), _model_and_setting(document)[1], budget, has_points))
    for case_id, result in results.items():
        record, point = _read_trajectory(result, cases[case_id], run.settings, run.warnings)
        run.trajectories[case_id] = ReadTrajectory(
            record, _read_verdicts(result), _without_results(result.rest()), point
        )
    for failure in fields.children("failures"):
        if (case_id := ids.find_at(failure.place, read_case_id(failure))) not in results:
            run.failures[case_id] = str(failure.peek("error") or "")
            if failure.peek(OWN_FAILURE) is True:
                run.own_failures.add(case_id)
    run.warnings += ids.warnings(name)
    run.warn_of_failures(name)
    if fields.child("run_progress").peek("is_final") is False:
        run.warnings.append(f"{name} is from an unfinished run. Importing the finished one will complete it.")
    run.extra = _without_results(fields.rest())
    return run


def _by_case(results: list[Fields], name: str, ids: CaseIds) -> dict[str, Fields]:
    by_case: dict[str, Fields] = {}
    for result in results:
        case_id = ids.find_at(result.place, read_case_id(result))
        if by_case.setdefault(case_id, result) is not result:
            raise InputError(f"{name} has case {case_id} twice. A run has one trajectory for each case.")
        result.place = f"{name}, case {case_id}"
    return by_case


def _has_point(result: Fields) -> bool:
    turns = result.peek("turns")
    places = (
        (each.get("final_location") for each in turns if isinstance(each, dict))
        if isinstance(turns, list)
        else ()
    )
    return any(isinstance(place, dict) and place.get("point") for place in places)


def _settings(config: Fields, setting: str, default_budget: int, has_points: bool) -> RunSettings:
    config.take("setting")
    if not isinstance(points := config.take("points"), bool | None):
        raise config.error("points", "give true or false.")
    if setting not in (*SETTINGS, FINAL_ANSWER):
        raise config.error("setting", f"“{setting}” is not one of: {', '.join(SETTINGS)}.")
    if (reveal := config.text("reveal") or "series") not in REVEAL_RULES:
        raise config.error("reveal", f"“{reveal}” is not one of: {', '.join(REVEAL_RULES)}.")
    budget = config.whole("budget", 0, 1000)
    budget = default_budget if budget is None else budget
    threshold = config.number("diagnostic_threshold")
    if threshold is not None and not 0 <= threshold <= 1:
        raise config.error("diagnostic_threshold", "give a number from 0 to 1.")
    return RunSettings(
        model=config.text("target_model"),
        setting=setting,
        budget=budget,
        horizon=config.whole("trajectory_horizon", 0, 1000) or budget + 2,
        threshold=DEFAULT_THRESHOLD if threshold is None else threshold,
        judge_model=config.text("judge_model"),
        points=has_points if points is None else points,
        reveal="series" if setting in (*PASSIVE_SETTINGS, FINAL_ANSWER) else reveal,
    )


def _without_results(rest: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in rest.items() if not name.startswith(_RESULTS)}


def _read_trajectory(
    result: Fields, case: WorkupCase, settings: RunSettings, warnings: list[str]
) -> tuple[WorkupTrajectory, GivenPoint | None]:
    turns = _in_order(result.children("turns"))
    if not turns:
        raise result.error("turns", "the trajectory has no turns. Move the case to “failures”, or remove it.")
    listed = result.children("requests")
    requests = {} if settings.is_passive else _requests(listed, len(turns), case)
    if settings.reveal == "series" and any(request.along for request in requests.values()):
        raise result.error("requests", "one revealed several series. Set run_config.reveal to “examination”.")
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
        turn + 1: [_unit_by_id(case, unit) for unit in got.units]
        for turn, got in requests.items()
        if got.revealed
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
        conversation=[
            Said(speaker=each.text("speaker"), text=each.text("text"))
            for each in (result.children(CONVERSATION) if settings.is_final_answer else ())
        ],
    )
    point = None
    if settings.points:
        pictures: list[PictureOfUnit | None] = []
        for number, (turn, played) in enumerate(zip(turns, record.turns, strict=True), 1):
            whole = (
                PictureOfUnit(each.evidence, sha256) for each in played.shown for sha256 in each.pictures
            )
            pictures += _attached(turn, fallback.get(number, []), case) or whole
        # A sheet's run does not say what its model was shown.
        names = picture_names(case).items()
        named = {name: each for name, each in names if settings.is_final_answer or each in pictures}
        point = GivenPoint(final.peek("point"), pictures, named)
    result.put("turns", [turn.rest() for turn in turns])
    by_turn = dict(zip(requests or range(len(listed)), listed, strict=True))
    result.put("requests", [by_turn[turn].rest() for turn in sorted(by_turn)])
    return record, point


def _in_order(turns: list[Fields]) -> list[Fields]:
    by_index = {as_number(turn.peek("turn_index")): turn for turn in turns}
    indexes = sorted(index for index in by_index if index is not None)
    return [by_index[index] for index in indexes] if len(indexes) == len(turns) else turns


def _read_verdicts(result: Fields) -> dict[str, VerdictRecord]:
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
        matched = _unit(entry, "matched_exam_id", case).id if outcome == "matched" else None
        along = (_unit(Fields({ALONG: key}, entry.place), ALONG, case).id for key in entry.texts(ALONG))
        requests[turn] = ExamRequest(
            text=entry.text("request_text"),
            revealed=matched,
            along=[unit for unit in dict.fromkeys(along) if matched and unit != matched],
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


def _attached(turn: Fields, expected: list[Evidence], case: WorkupCase) -> list[PictureOfUnit | None]:
    """None for one that the project lacks. A label only names a picture; its path is another machine's."""
    attached = []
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
        match = next(same, None) or next((each for each in pictures if each[1].name in names), None)
        attached.append(PictureOfUnit(match[0].id, match[1].sha256) if match else None)
    return attached


def _shown(turn: Fields, expected: list[Evidence], case: WorkupCase, passive: bool) -> list[Shown]:
    """What the turn came with."""
    attached: dict[str, list[str]] = {}
    for picture in filter(None, _attached(turn, expected, case)):
        attached.setdefault(picture.evidence, []).append(picture.sha256)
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


def _with_doubts(record: WorkupTrajectory, case: WorkupCase) -> WorkupTrajectory:
    """Doubt a unit that was no fair answer, and a refusal where our matcher would have given one."""
    # The run's own pool, since the project may lack pictures that the run had.
    units = [as_unit(unit) for unit in case.evidence if unit.id in record.pool and not unit.is_follow_up]
    revealed: set[str] = set()
    doubted = set()
    for index, turn in enumerate(record.turns):
        if request := turn.request:
            fair = match(request.text, units, revealed).acceptable
            if request.text and (request.revealed not in fair if request.revealed else fair):
                doubted.add(index)
            revealed.update(request.units)
    return record.doubting(doubted)


def _check_matches(run: RunFile, cases: CaseRecords, stored: Mapping[str, Any], label: str) -> None:
    """A stored trajectory keeps its doubts, since physicians may be answering them."""
    doubts = 0
    for key, read in run.trajectories.items():
        record = (
            WorkupTrajectory.model_validate(stored[key])
            if key in stored
            else _with_doubts(read.record, cases[key])
        )
        run.trajectories[key] = replace(read, record=record)
        doubts += sum(turn.request.doubtful for turn in record.turns if turn.request)
    if doubts:
        run.warnings.append(
            f"{label}: Workup's matcher doubts the answer to {count_of(doubts, 'request')}. "
            "Readers are asked about these, if the run's depth is standard or full."
        )


def _found_in(path: Path, source: RunSource) -> FoundRun:
    file = open_json(path, source.name_of(path))
    if file.holds and file.holds.benchmark is not source.benchmark:
        raise source.wrong_file(file.name, file.holds)

    def read(cases: CaseRecords, earlier: RunSettings | None) -> RunFile:
        budget = earlier.budget if earlier else source.budget
        return read_run(file.whole, name=file.name, cases=cases, budget=budget)

    model, setting = _model_and_setting(file.whole)
    model = model or title_name(path.absolute().parent.name)
    name = model if setting == "official" else f"{model} / {setting}"
    config = file.whole.get("run_config") if isinstance(file.whole, dict) else None
    name += WHOLE_EXAMINATIONS * (isinstance(config, dict) and config.get("reveal") == "examination")
    return FoundRun(name, file.name, read, partial(_check_matches, label=file.name))


class _DdxTraceRuns(RunFormat):
    def find(self, source: RunSource) -> FoundRuns:
        """It takes any JSON that is no other kind's, since ``read_run`` says best what is wrong with it."""
        files = _run_files_in(source.path)
        return FoundRuns((_found_in(file, source) for file in files), len(files))


DDX_TRACE_RUNS = _DdxTraceRuns(
    title="DDx-TRACE",
    help=f"a run's {FULL}, a zip with any number of run folders",
    wanted=FULL,
    settings=(*SETTINGS, FINAL_ANSWER),
    sign_in=having("case_results", "run_config"),
    file_name=FULL,
    write=write_run,
)
