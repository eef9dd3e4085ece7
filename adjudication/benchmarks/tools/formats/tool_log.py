"""Reading a log of tool-calling conversations. Each model and trial in it is a run."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import PurePath

from adjudication.benchmarks.tools.formats.chat_log import as_text
from adjudication.benchmarks.tools.formats.conversation import read_conversation
from adjudication.benchmarks.tools.formats.questions import ID_FIELDS
from adjudication.benchmarks.tools.records import ToolCase
from adjudication.benchmarks.workup.formats.ddx_trace_evidence import PictureSource
from adjudication.trajectories.formats.run_file import FoundRun, RunFile
from adjudication.trajectories.records import RunSettings
from cases.formats.case_ids import CaseIds
from cases.formats.fields import Fields, id_in, is_absent
from cases.formats.json_kinds import FAILED, JsonFile, is_log_row
from scoring.text import normalise

_MODEL_FIELDS = ("model", "model_name")
_Rows = list[tuple[str, Fields]]


def find_runs(file: JsonFile, pictures: PictureSource) -> list[FoundRun]:
    # Other objects, such as a line of settings, are part of the log's chatter.
    entries = [(place, entry) for place, entry in file.entries if _is_row(entry)]
    models = {id_in(entry, _MODEL_FIELDS) for _, entry in entries} - {""}
    stated = id_in(file.whole, _MODEL_FIELDS) if isinstance(file.whole, dict) else ""
    # A row that failed often does not name its model.
    usual = models.pop() if len(models) == 1 else stated or PurePath(file.name).stem
    runs: dict[tuple[str, str], _Rows] = defaultdict(list)
    for place, entry in entries:
        row = Fields(entry, place)
        if not (case_id := id_in(entry, ID_FIELDS)):
            raise row.error("case_id", f"give the conversation an id, under one of: {', '.join(ID_FIELDS)}.")
        runs[id_in(entry, _MODEL_FIELDS) or usual, id_in(entry, ["trial"]) or "0"].append((case_id, row))
    return [
        FoundRun(
            model if trial == "0" else f"{model} / trial {trial}",
            file.name,
            partial(_read_run, rows, model, file.name, pictures),
        )
        for (model, trial), rows in runs.items()
    ]


def _is_row(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return is_log_row(entry) or bool(id_in(entry, ID_FIELDS) and {"status", "error"} & entry.keys())


def _read_run(
    rows: _Rows, model: str, name: str, pictures: PictureSource, cases: Mapping[str, ToolCase]
) -> RunFile:
    run = RunFile(RunSettings(model=model, setting="tools"))
    ids = CaseIds(cases)
    rows = [(ids.find_at(row.place, case_id), row) for case_id, row in rows]
    run.warnings += ids.warnings(name)
    for case_id, row in rows:
        if case_id not in cases:
            continue
        if failure := _failure(row):
            # A retry that failed does not undo an answer.
            if case_id not in run.trajectories:
                run.failures[case_id] = failure
            continue
        read = read_conversation(row, cases[case_id], pictures, run.warnings)
        if run.trajectories.get(case_id, read).record != read.record:
            run.warnings.append(f"{row.place} answers case {case_id} again. The later answer counts.")
        run.trajectories[case_id] = read
        run.failures.pop(case_id, None)
    run.warn_of_unknown(name, list(dict.fromkeys(case_id for case_id, _ in rows if case_id not in cases)))
    run.warn_of_failures(name)
    return run


def _failure(row: Fields) -> str:
    status, error = normalise(as_text(row.peek("status"))), row.peek("error")
    has_error = bool(error) and not is_absent(error)
    if status in FAILED or has_error:
        cause = as_text(error if has_error else row.peek("reason"))
        return ": ".join(filter(None, (status if status in FAILED else "", cause)))
    has_work = row.peek("messages") or row.peek("traj") or row.peek("model_answer") is not None
    return "" if has_work else "The log has no conversation and no answer."
