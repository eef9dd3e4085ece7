"""Writing rows of text and numbers as a CSV or xlsx file in which nothing runs as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Literal

from cases.formats.spreadsheet import clean_cell
from scoring.errors import InputError
from scoring.formula_escapes import escape_formulas

SheetFormat = Literal["csv", "xlsx"]
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
MAX_XLSX_CELL = 32_767
Cell = str | int | float | None
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF))


def write_sheet(rows: Iterable[Sequence[Cell]], format: SheetFormat) -> bytes:
    safe = [[_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    return _as_workbook(safe) if format == "xlsx" else _as_csv(safe)


def _safe(text: str) -> str:
    # Cleaned first, since an invisible character could hide the sign of a formula.
    return escape_formulas(clean_cell(text).translate(_NOT_XML))


def _as_csv(rows: list[list[Cell]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    # Excel takes a file for UTF-8 only by its byte-order mark.
    return text.getvalue().encode("utf-8-sig")


def _as_workbook(rows: list[list[Cell]]) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    for row in rows:
        # openpyxl would cut the text without a word.
        if any(isinstance(text, str) and len(text) > MAX_XLSX_CELL for text in row):
            raise InputError(
                f"The row of “{str(row[0])[:60]}” has a text of more than {MAX_XLSX_CELL:,} characters, "
                "which a workbook cannot hold. Export it as CSV."
            )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Workup")
    for row in rows:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in (cell for cell in cells if isinstance(cell.value, str)):
            cell.data_type = "s"
        sheet.append([None if cell.value in (None, "") else cell for cell in cells])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
