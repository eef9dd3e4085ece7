"""Reading the runs that DDx-TRACE's code writes."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adjudication.benchmarks.workup.formats.ddx_trace_cases import read_case_id
from adjudication.benchmarks.workup.formats.ddx_trace_run_export import OWN_FAILURE
from adjudication.benchmarks.workup.formats.ddx_trace_trajectory import read_trajectory, read_verdicts
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.trajectories.formats.run_file import ReadTrajectory, RunFile
from adjudication.trajectories.records import (
    FINAL_ANSWER,
    SETTINGS,
    RunSettings,
)
from cases.formats.case_ids import CaseIds
from cases.formats.fields import Fields
from scoring.errors import InputError
from scoring.protocol import DEFAULT_THRESHOLD
from scoring.text import normalise
from scoring.wording import count_of, some_of

FULL, PARTIAL, SUMMARY = "benchmark_full.json", "benchmark_full.partial.json", "benchmark_summary.json"
# The benchmark's own results. Workup recomputes them, and keeps no copy that could pass for its own.
_RESULTS = ("metric", "aggregate", "table2", "judge_mode_agreement")


def run_files_in(source: Path) -> list[Path]:
    """One file per run folder, the finished one if there is one."""
    if not source.is_dir():
        return [source]
    by_folder = {file.parent: file for name in (PARTIAL, FULL) for file in source.rglob(name)}
    if by_folder:
        return sorted(by_folder.values())
    if any(source.rglob(SUMMARY)):
        raise InputError(f"{source.name} holds only {SUMMARY}, which has no trajectories. Give {FULL}.")
    raise InputError(f"{source.name} holds no {FULL}. Give a run's folder, or that file.")


def model_and_setting(document: object) -> tuple[str, str]:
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

    run = RunFile(_settings(fields.child("run_config"), model_and_setting(document)[1], budget))
    for case_id, result in results.items():
        record = read_trajectory(result, cases[case_id], run.settings, run.warnings)
        run.trajectories[case_id] = ReadTrajectory(
            record, read_verdicts(result), _without_results(result.rest())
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


def _settings(config: Fields, setting: str, default_budget: int) -> RunSettings:
    config.take("setting")
    if setting not in (*SETTINGS, FINAL_ANSWER):
        raise config.error("setting", f"“{setting}” is not one of: {', '.join(SETTINGS)}.")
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
    )


def _without_results(rest: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in rest.items() if not name.startswith(_RESULTS)}
