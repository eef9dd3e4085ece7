"""Reading a CSV, TSV or xlsx file, however it was saved, and writing one in which no formula runs."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

from cases.formats.encodings import decode_text
from cases.formats.grid import Columns, GridRow, Header, column_letter, possible_delimiters, split_rows
from projects.formula_escapes import escape_formulas
from scoring.errors import InputError

_OFFICE_BINARY = b"\xd0\xcf\x11\xe0"
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
)
_OTHER_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_LINE_BREAK = re.compile("\r\n|[\r\x0b\x0c]")
_ERROR_VALUE = re.compile(r"#(?:N/A|NAME\?|GETTING_DATA|(?:NULL|DIV/0|VALUE|REF|NUM|SPILL|CALC|ERROR)!)")

SheetFormat = Literal["csv", "xlsx"]
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
MAX_XLSX_CELL = 32_767
Cell = str | int | float | None
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF))


# Not frozen, which would triple the time to make each.
@dataclass(slots=True)
class Row:
    place: str
    cells: dict[str, str]
    positions: Mapping[str, list[int]] = field(default_factory=dict, compare=False)
    faults: Mapping[str, str] = field(default_factory=dict, compare=False)


def read_table(
    data: bytes,
    *,
    name: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> list[Row]:
    """Return the rows under the header, as trimmed text by canonical column. Other columns are left out."""
    return read_rows(data, name=name, columns=Columns(required, optional, aliases or {}))


def read_rows(data: bytes, *, name: str, columns: Columns) -> list[Row]:
    return list(each_row(data, name=name, columns=columns))


def each_row(data: bytes, *, name: str, columns: Columns) -> Iterable[Row]:
    """For a long sheet. A faulty row may be refused only when its turn comes."""
    if _is_workbook(data, name):
        return _read_workbook(data, columns, name)
    return _read_delimited(*_split(decode_text(data, name=name), columns, name))


def each_tab(
    data: bytes, *, name: str, columns: Columns
) -> Iterator[tuple[str, bool, list[GridRow], Iterator[Row]]]:
    """Each tab's title, whether it is hidden, the rows above its header, and those under it."""
    if not _is_workbook(data, name):
        found = _split(decode_text(data, name=name), columns, name)
        yield "", False, found.grid[: found.header.row.number - 1], _read_delimited(*found)
        return
    from cases.formats.workbook import read_sheets

    for sheet in read_sheets(data, name=name):
        if header := columns.find_header(sheet.rows):
            above = [row for row in sheet.rows if row.number < header.row.number]
            yield (
                sheet.title,
                sheet.is_hidden,
                above,
                _Table(name, columns, sheet.title).rows(sheet.rows, header),
            )


def _is_workbook(data: bytes, name: str) -> bool:
    if data.startswith(_OFFICE_BINARY):
        raise InputError(
            f"{name} is an old .xls workbook, or is protected by a password. "
            "Save it as .xlsx or CSV, without a password."
        )
    return data.startswith(b"PK\x03\x04")


def plain_id(text: str) -> str:
    """Undo a spreadsheet's habit of writing the id 18821 as 18821.0."""
    whole_number = re.fullmatch(r"([0-9]+)[.,]0{1,2}", text)  # With three zeros, it may be 18,000.
    return whole_number[1] if whole_number else text


@dataclass(frozen=True)
class _Table:
    name: str
    columns: Columns
    sheet: str = ""

    def place(self, row: GridRow) -> str:
        return f"row {row.number} of sheet “{self.sheet}”" if self.sheet else f"row {row.number}"

    def refusal(self, row: GridRow, message: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}: {message}")

    def check_header(self, header: Header) -> None:
        if not header.is_complete:
            missing = header.missing or self.columns.names
            needed = ", ".join(self.columns.required) or "one of them"
            raise self.refusal(
                header.row,
                f"the header has no column named {' or '.join(missing)}. Found {header.found}. "
                f"Add or rename columns, so that one row names {needed}.",
            )
        for column, positions in header.positions.items():
            if len(positions) > 1:
                letters = " and ".join(map(column_letter, positions))
                raise self.refusal(
                    header.row,
                    f"{column} appears more than once, in columns {letters}. "
                    f"Found {header.found}. Remove or rename all but one.",
                )

    def sections(self, rows: Sequence[GridRow], header: Header) -> list[tuple[Header, list[GridRow]]]:
        """Joined files and printed pages repeat the title and the header, not always in one column order."""
        self.check_header(header)
        first = header.row.number
        titles = {_filled(row) for row in takewhile(lambda row: row.number < first, rows)}
        sections: list[tuple[Header, list[GridRow]]] = [(header, [])]
        for row in rows:
            if row.number < first:
                continue
            if row.fault:
                raise self.refusal(row, row.fault)
            filled = _filled(row)
            if (not filled or filled in titles) and not row.cell_faults:
                continue
            if repeat := self.columns.repeat_of(header, row):
                self.check_header(repeat)
                sections.append((repeat, []))
            else:
                sections[-1][1].append(row)
        return sections

    def rows(self, grid: Sequence[GridRow], header: Header) -> Iterator[Row]:
        for section in self.sections(grid, header):
            yield from self.read(*section)

    def read(self, header: Header, body: Sequence[GridRow]) -> Iterator[Row]:
        blank = dict.fromkeys(self.columns.names, "")
        positions = [(column, position) for column, (position,) in header.positions.items()]
        for row in body:
            cells, width, cell_faults = blank.copy(), len(row.cells), row.cell_faults
            faults = {}
            for column, position in positions:
                text = clean_cell(row.cells[position]) if position < width else ""
                fault = cell_faults.get(position) if cell_faults else None
                if "#" in text and _ERROR_VALUE.fullmatch(text):
                    fault = f"the cell shows the error {text}. Replace it with the intended value."
                if fault and self.columns.defers_faults:
                    faults[column] = fault
                elif fault:
                    place = f"{self.place(row)}, column {column_letter(position)} ({column})"
                    raise InputError(f"{self.name}, {place}: {fault}")
                cells[column] = text
            if any(cells.values()) or faults:
                yield Row(self.place(row), cells, header.positions, faults)


class _Delimited(NamedTuple):
    table: _Table
    header: Header
    grid: list[GridRow]
    delimiter: str
    ends_its_line: bool


def _split(text: str, columns: Columns, name: str) -> _Delimited:
    text, delimiters = possible_delimiters(text)
    # Only the header decides the delimiter: cells are full of commas, semicolons and bars.
    headers = {delimiter: columns.find_header(split_rows(text, delimiter)) for delimiter in delimiters}
    candidates = [(delimiter, header) for delimiter, header in headers.items() if header]
    if len(candidates) < len(headers):
        raise _empty(name)
    delimiter, header = max(candidates, key=lambda found: (found[1].fit, len(found[1].row.cells)))
    table = _Table(name, columns)
    if header.row.fault:
        raise table.refusal(header.row, header.row.fault)
    return _Delimited(
        table, header, list(split_rows(text, delimiter)), delimiter, text.endswith(("\n", "\r"))
    )


def _read_delimited(
    table: _Table, header: Header, grid: list[GridRow], delimiter: str, ends_its_line: bool
) -> Iterator[Row]:
    for section_header, body in table.sections(grid, header):
        _check_widths(table, section_header, body, delimiter)
        if body and body[-1] is grid[-1] and not ends_its_line:
            _check_last_row(table, section_header, body)
        yield from table.read(section_header, body)


def _check_widths(table: _Table, header: Header, body: Sequence[GridRow], delimiter: str) -> None:
    """An unquoted delimiter shifts the cells after it, even where those pushed over the edge are empty."""
    width = len(header.row.cells)
    # Some programs end every row but the header with a delimiter.
    allowed = max(width, min((len(row.cells) for row in body), default=0))
    for row in body:
        if len(row.cells) > width and (len(row.cells) > allowed or any(map(clean_cell, row.cells[width:]))):
            shown = "a tab" if delimiter == "\t" else f"“{delimiter}”"
            raise table.refusal(
                row,
                f"there are {len(row.cells)} cells, but the header has {width}. "
                f"Put quotation marks around a cell that contains {shown}, or remove the extra cells.",
            )


def _check_last_row(table: _Table, header: Header, body: Sequence[GridRow]) -> None:
    """People leave out trailing empty cells, but hardly in the last row alone."""
    *earlier, last = body
    width = len(header.row.cells)
    if len(earlier) > 1 and len(last.cells) < width <= min(len(row.cells) for row in earlier):
        raise table.refusal(
            last,
            f"the file looks cut off: it ends after {len(last.cells)} of this row's {width} cells. "
            "Copy or export it again, or complete the row.",
        )


def _read_workbook(data: bytes, columns: Columns, name: str) -> list[Row]:
    from cases.formats.workbook import read_sheets

    sheets = read_sheets(data, name=name)
    candidates = [(sheet, header) for sheet in sheets if (header := columns.find_header(sheet.rows))]
    if not candidates:
        raise _empty(name)
    complete = [(sheet, header) for sheet, header in candidates if header.is_complete]
    visible = [(sheet, header) for sheet, header in complete if not sheet.is_hidden]
    # A sheet of notes beside the table has none of the usual names.
    named = [found for found in visible or complete if found[1].recognised > 1]
    named = named or [found for found in visible or complete if found[1].recognised]
    tables = {}
    for sheet, header in (
        named or visible or complete or [max(candidates, key=lambda candidate: candidate[1].fit)]
    ):
        table = _Table(name, columns, sheet.title if len(candidates) > 1 else "")
        if rows := list(table.rows(sheet.rows, header)):
            tables[sheet.title] = rows
    if len(tables) > 1:
        raise InputError(
            f"{name} has such a table on several sheets: {', '.join(f'“{title}”' for title in tables)}. "
            "Put all the rows on one sheet, or save each sheet as a file of its own."
        )
    return next(iter(tables.values()), [])


def clean_cell(cell: str) -> str:
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    cell = _LINE_BREAK.sub("\n", _OTHER_SPACE.sub(" ", _INVISIBLE.sub("", cell)))
    return unicodedata.normalize("NFC", cell).strip()


def _filled(row: GridRow) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, row.cells)))


def _empty(name: str) -> InputError:
    return InputError(f"{name} is empty. Choose a file with a header row and the rows under it.")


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
