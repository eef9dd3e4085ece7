"""A log of plain conversations, as OpenAI chat messages. Each model and trial is a run of final answers."""

from functools import partial
from pathlib import Path

from adjudication.benchmarks.workup.formats.answer_sheet import final_answer, final_answer_run
from adjudication.trajectories.chat_logs import (
    LogRows,
    failure_in,
    rows_by_run,
    take_messages,
    without_pictures,
)
from adjudication.trajectories.conversations import answer_in, without_label
from adjudication.trajectories.formats import (
    CaseRecords,
    FoundRun,
    FoundRuns,
    ReadTrajectory,
    RunFile,
    RunFormat,
    RunSource,
    kept_model,
)
from adjudication.trajectories.records import FINAL_ANSWER, RunSettings, Said
from cases.formats.case_ids import CaseIds
from cases.formats.detection import JsonFile, is_sheet, open_json
from cases.formats.fields import Fields, as_text

_ID_FIELDS = ("case_id", "id")
_ANSWER_FIELDS = ("model_answer", "final_answer", "prediction")


def _may_be_log(path: Path) -> bool:
    """By its opening, so that a large run of another format is not parsed twice."""
    with path.open("rb") as file:
        opening = file.read(2**16).replace(b"\0", b"")
    return b'"messages"' in opening and b'"case_results"' not in opening and not is_sheet(path)


def _runs_in(file: JsonFile) -> list[FoundRun]:
    entries = [(place, entry) for place, entry in file.entries if isinstance(entry, dict)]
    talks = [entry["messages"] for _, entry in entries if isinstance(entry.get("messages"), list)]
    messages = [each for talk in talks for each in talk if isinstance(each, dict)]
    if not messages or any(each.get("tool_calls") or each.get("function_call") for each in messages):
        return []
    rows = [each for each in entries if not each[1].keys().isdisjoint(("messages", *_ID_FIELDS))]
    return [
        FoundRun(name, file.name, partial(_read_run, own, model, file.name))
        for (name, model), own in rows_by_run(file, rows, _ID_FIELDS).items()
    ]


def _read_run(
    rows: LogRows, model: str, name: str, cases: CaseRecords, earlier: RunSettings | None
) -> RunFile:
    run, ids, unknown = final_answer_run(kept_model(model, name, earlier)), CaseIds(cases), []
    for written, row in rows:
        if (key := ids.find_at(row.place, written)) not in cases:
            unknown.append(key)
        elif failure := failure_in(row):
            # A retry that failed does not undo an answer.
            if key not in run.trajectories:
                run.failures[key] = failure
        else:
            read = _read_conversation(row)
            if run.trajectories.get(key, read).record != read.record:
                run.warnings.append(f"{row.place} answers case {key} again. The later answer counts.")
            run.trajectories[key] = read
            run.failures.pop(key, None)
    run.warnings += ids.warnings(name)
    run.warn_of_unknown(name, list(dict.fromkeys(unknown)))
    run.warn_of_failures(name)
    return run


def _read_conversation(row: Fields) -> ReadTrajectory:
    """System prompts name the model too easily, so readers never get them."""
    messages = take_messages(row)
    said = tuple(
        Said(speaker=each.role.capitalize(), text=each.text + " [picture]" * len(each.pictures))
        for each in messages
        if each.role != "system"
    )
    stated = next(filter(None, (as_text(row.take(name)).strip() for name in _ANSWER_FIELDS)), "")
    system = [each.text for each in messages if each.role == "system"]
    extra = without_pictures(row.rest() | ({"system": system} if system else {}))
    return ReadTrajectory(final_answer(without_label(stated) or answer_in(said), said), {}, extra)


class _ChatLogs(RunFormat):
    def find(self, source: RunSource) -> FoundRuns:
        """Its fields are those of an agent's log, so only the absence of calls tells it."""
        path = source.path
        paths = sorted(path.rglob("[!.]*.*json*")) if path.is_dir() else [path]
        logs = (
            open_json(each, source.name_of(each)) for each in paths if each.is_file() and _may_be_log(each)
        )
        runs = [run for log in logs for run in _runs_in(log)]
        return FoundRuns(runs, len(runs))


CHAT_LOG = _ChatLogs(title="Chat log", help="a log of chats without tools", settings=(FINAL_ANSWER,))
