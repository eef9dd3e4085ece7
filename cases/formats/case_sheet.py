"""Writing cases as a spreadsheet, one row a case, which imports again."""

from collections.abc import Mapping

from cases.formats.case_cells import cell_of
from cases.formats.column_names import CASE_COLUMNS
from cases.formats.sheet_writing import SheetFormat, write_sheet
from cases.formats.table_header import title_key
from cases.records import BaseCase


def write_case_sheet(cases: Mapping[str, BaseCase], format: SheetFormat) -> bytes:
    """Evidence and rubrics have no columns. Unread fields that are text follow the known ones."""
    fields = [field for field in CASE_COLUMNS if field not in ("id", "images")]
    titles = {title_key(name): name for name in ("case_id", *fields)}
    for case in cases.values():
        for name, value in case.extra.items():
            if isinstance(value, str) and name.strip():
                titles.setdefault(title_key(name), name)
    others = list(titles.values())[len(fields) + 1 :]
    rows = (
        [key, *(cell_of(case, field) for field in fields), *(_unread(case, name) for name in others)]
        for key, case in cases.items()
    )
    return write_sheet([list(titles.values()), *rows], format)


def _unread(case: BaseCase, name: str) -> str:
    value = case.extra.get(name)
    return value if isinstance(value, str) else ""
