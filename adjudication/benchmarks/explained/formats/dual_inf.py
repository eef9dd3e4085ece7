"""Reading the CSV that Dual-Inf writes. It has no ids, so its rows are joined on the note."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath

from adjudication.benchmarks.explained.formats.predictions import diagnoses_in, read_round
from adjudication.benchmarks.explained.records import ExplainedCase, ExplainedTrajectory
from adjudication.trajectories.formats.run_file import FoundRun, ReadTrajectory, RunFile
from adjudication.trajectories.records import RunSettings
from cases.formats.grid import unescape_controls
from cases.formats.spreadsheet import clean_cell
from cases.formats.table_header import title_key
from cases.formats.whole_table import WholeTable, is_untitled, read_whole_table
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of

COLUMNS = ("patient_info", "gnd_disease", "pred_disease", "pred_rationale")
_BY_KEY = {title_key(name): name for name in COLUMNS}
_ROWS_NAMED = 5
# A row names its case by the note, from which an identifier may have been purged since.
Cleaned = Callable[[str], str]


def read_dual_inf_table(data: bytes, *, name: str) -> WholeTable:
    return read_whole_table(data, name=name, usual=[{column: (column,) for column in COLUMNS}])


def is_dual_inf(table: WholeTable) -> bool:
    return {"patientinfo", "predrationale"} <= set(map(title_key, table.titles))


def find_runs(table: WholeTable, cleaned: Cleaned = str) -> list[FoundRun]:
    names = {_BY_KEY.get(title_key(title)) for title in table.titles}
    if missing := [name for name in ("patient_info", "pred_disease", "pred_rationale") if name not in names]:
        raise InputError(
            f"{table.name} has no column named {' or '.join(missing)}. The project holds explained "
            f"differentials, so give a sheet with Dual-Inf's columns: {', '.join(COLUMNS)}."
        )
    model = PurePath(table.name).stem
    return [FoundRun(model, table.name, partial(_read_run, table, model, cleaned))]


def _read_run(table: WholeTable, model: str, cleaned: Cleaned, cases: Mapping[str, ExplainedCase]) -> RunFile:
    by_note: dict[str, list[str]] = defaultdict(list)
    for case_id, case in cases.items():
        by_note[_note_key(case.history)].append(case_id)
    run, unknown = RunFile(RunSettings(model=model, setting="explained")), []
    unreadable: list[str] = []
    for row in table.rows:
        cells = {_BY_KEY.get(title_key(title), title): cell for title, cell in row.cells.items()}
        note = cleaned(cells.pop("patient_info", ""))
        place, sharing = f"{table.name}, {row.place}", by_note.get(_note_key(note))
        if not sharing:
            unknown.append(row.place)
            continue
        case_id = _case_among(sharing, cells.pop("gnd_disease", ""), cases, run)
        try:
            prediction = read_round(cells.pop("pred_disease", ""), cells.pop("pred_rationale", ""))
        except InputError as error:
            unreadable.append(f"{place} (case {case_id}) cannot be read, and counts as wrong: {error}")
            if case_id not in run.trajectories:
                run.failures[case_id] = str(error)
                run.own_failures.add(case_id)
            continue
        extra = {title: cell for title, cell in cells.items() if cell and not is_untitled(title)}
        read = ReadTrajectory(ExplainedTrajectory(rounds=[prediction]), {}, extra)
        if run.trajectories.get(case_id, read).record != read.record:
            run.warnings.append(f"{place} answers case {case_id} again. The later row counts.")
        run.trajectories[case_id] = read
        run.failures.pop(case_id, None)
    run.warnings += unreadable[:_ROWS_NAMED]
    if rest := unreadable[_ROWS_NAMED:]:
        run.warnings.append(f"{table.name} has {count_of(len(rest), 'more such row')}, counted as wrong too.")
    run.warn_of_unknown(table.name, unknown, "note")
    return run


def _note_key(note: str) -> str:
    # openpyxl and pandas leave a workbook's escapes in the text, so a CSV made with them has them too.
    return normalise(clean_cell(unescape_controls(note)))


def _case_among(sharing: list[str], reference: str, cases: Mapping[str, ExplainedCase], run: RunFile) -> str:
    """Cases with the same note are told apart by their diagnoses, and then taken in order."""
    stated: set[str] = set()
    with suppress(InputError):
        stated = set(map(normalise, diagnoses_in(reference))) if sharing[1:] else stated
    alike = [case_id for case_id in sharing if set(cases[case_id].by_diagnosis) == stated] or sharing
    waiting = (
        case_id for case_id in alike if case_id not in run.trajectories and case_id not in run.failures
    )
    return next(waiting, alike[-1])
