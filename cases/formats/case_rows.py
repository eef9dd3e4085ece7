"""Reading cases from a spreadsheet, one row a case."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from adjudication.benchmarks.workup.formats.ddx_trace_cases import MAX_ID
from adjudication.benchmarks.workup.records import WorkupCase
from cases.formats.case_cells import value_of, with_cells
from cases.formats.case_ids import CaseIds, is_same_text
from cases.formats.column_contents import holds_answers
from cases.formats.column_names import CASE_COLUMNS, match_columns
from cases.formats.spreadsheet import Row, clean_cell, plain_id
from cases.formats.table_header import title_key
from cases.formats.whole_table import WholeTable, is_untitled, read_whole_table
from scoring.dates import puts_day_first
from scoring.errors import InputError
from scoring.wording import count_of, some_of

_BLANK = WorkupCase(history="", diagnosis="")
# A case file gives these names a structure, which a cell's text would break in a release.
_STRUCTURED = ("item", "rubric_0_to_3", "workup", "images", "image_detail")


@dataclass
class CaseRows:
    """A sheet's rows by case id. Each changes only the fields that the sheet has columns for."""

    table: WholeTable
    columns: dict[str, str]
    rows: dict[str, Row] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def _day_first(self) -> bool | None:
        return puts_day_first(self.table.column(self.columns.get("published", "")))

    def record(self, key: str, over: WorkupCase | None) -> WorkupCase:
        row, base = self.rows[key], over or _BLANK
        cells = {
            name: self.table.cell(row, title)
            for name, title in self.columns.items()
            if name not in ("id", "images")
        }

        def read(name: str) -> Any:
            try:
                return value_of(name, cells[name], cells.get("diagnosis", base.diagnosis), self._day_first)
            except InputError as error:
                raise self.table.refusal(row, self.columns[name], str(error)) from None

        record = with_cells(base, cells, read)
        extra = dict(base.extra)
        for title in self.kept:
            name, cell = f"{title} (column)" if title in _STRUCTURED else title, row.cells.get(title, "")
            was = extra.get(name, "")
            if cell != (clean_cell(was) if isinstance(was, str) else ""):
                extra[name] = cell
                if not cell:
                    del extra[name]
        return record.model_copy(update={"extra": extra})


def read_case_table(data: bytes, *, name: str) -> WholeTable:
    return read_whole_table(data, name=name, usual=[CASE_COLUMNS])


def rows_by_case(table: WholeTable, title: str, find: Callable[[str, Row], str]) -> list[tuple[str, Row]]:
    """``find`` gives the id as the project has it."""
    keyed = []
    for row in table.rows:
        key = plain_id(table.cell(row, title))
        if not key:
            raise table.refusal(row, title, "the row has no case id. Add one, or remove the row.")
        if len(key) > MAX_ID:
            raise table.refusal(row, title, f"the id is over {MAX_ID} characters. Give a shorter one.")
        try:
            keyed.append((find(key, row), row))
        except InputError as error:
            raise table.refusal(row, title, str(error)) from None
    return keyed


def no_column(table: WholeTable, name: str, why: str = "") -> InputError:
    found = some_of([f"“{table.label(title)[:60]}”" for title in table.titles], 20)
    return InputError(
        f"{table.name} has no column for the {name}{why}. Found {found}. "
        f"Name one “{'case_id' if name == 'id' else name}”, or choose it (--column {name}=HEADER)."
    )


def read_case_rows(table: WholeTable, chosen: Mapping[str, str], known: Mapping[str, WorkupCase]) -> CaseRows:
    """``known`` are the project's cases, whose rows need no history or diagnosis."""
    sheet = CaseRows(table, match_columns(table.titles, CASE_COLUMNS, chosen, table.name))
    columns = sheet.columns
    if "id" not in columns:
        raise no_column(table, "id")
    if "history" not in columns and not chosen and {"model", "modelname"} & set(map(title_key, table.titles)):
        raise InputError(f"{table.name} holds models' answers, and not cases. Import it as runs.")
    ids, beside = CaseIds(known), set(map(plain_id, table.column(columns["id"])))

    def find(written: str, row: Row) -> str:
        told = {
            name: row.cells.get(columns[name], "") for name in ("history", "diagnosis") if name in columns
        }
        return ids.find_or_new(
            written,
            beside,
            lambda key: not told or any(is_same_text(told[name], getattr(known[key], name)) for name in told),
        )

    for key, row in rows_by_case(table, columns["id"], find):
        if (first := sheet.rows.setdefault(key, row)) is not row:
            cause = f"the id “{key}” is in {first.place} too. Give each case one row."
            raise table.refusal(row, columns["id"], cause)
    sheet.warnings += ids.warnings(table.name)
    if new := [key for key in sheet.rows if key not in known]:
        for name in ("diagnosis", "history"):
            if name not in columns and (name == "diagnosis" or name not in chosen):
                raise no_column(table, name, f", which new cases need ({some_of(new, 3)})")

    records = {key: sheet.record(key, known.get(key)) for key in sheet.rows}
    for key, record in records.items():
        if not record.diagnosis:
            cause = "the case has no diagnosis. Add one, or remove the row."
            raise table.refusal(sheet.rows[key], columns["diagnosis"], cause)
    if bare := [key for key, record in records.items() if not record.history]:
        sheet.warnings.append(f"{table.name}: no history for {count_of(len(bare), 'case')}: {some_of(bare)}.")
    _sort_other_columns(sheet, list(records.values()))
    return sheet


def _sort_other_columns(sheet: CaseRows, records: list[WorkupCase]) -> None:
    table = sheet.table
    usual = {title_key(name) for names in CASE_COLUMNS.values() for name in names}
    for title in table.titles:
        cells = table.column(title)
        # An untitled running number is a data frame's index, which shifts whenever a row is added.
        if title in sheet.columns.values() or (is_untitled(title) and all(map(str.isdecimal, cells))):
            continue
        is_answers = title_key(title) not in usual and holds_answers(title, cells, records)
        (sheet.answers if is_answers else sheet.kept).append(title)
    if sheet.answers:
        letters = [table.letter(title) for title in sheet.answers]
        sheet.warnings.append(
            f"{table.name}: left out {count_of(len(letters), 'column')} of models' answers "
            f"({some_of(letters)}). Import the same file as runs to grade them."
        )
