"""Reads the worksheets of an xlsx workbook as rows of text."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.xml.functions import iterparse  # type: ignore[attr-defined,unused-ignore]

from cases.formats.grid import GridRow, unescape_controls
from scoring.errors import InputError

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 10_000_000
_CELLS_PER_ROW = 9
_FORMULA_OR_MERGE = re.compile(rb"[<:](?:f|mergeCell)[\s/>]")
_UNCALCULATED = (
    "the cell has a formula without a saved result. Open the workbook in a spreadsheet program and "
    "save it again, or replace the formula with its value."
)


@dataclass(frozen=True)
class Sheet:
    title: str
    is_hidden: bool
    rows: list[GridRow]


class _CellBudget:
    """A few bytes can name a far-off cell or a huge merged range, so the file's size bounds nothing."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.left = MAX_CELLS

    def spend(self, cells: int) -> None:
        self.left -= max(cells, 1)
        if self.left < 0:
            raise InputError(
                f"{self.name} spans more than {MAX_CELLS:,} cells. "
                "Copy just the table into a new workbook, or save it as CSV."
            )


def read_sheets(data: bytes, *, name: str) -> list[Sheet]:
    try:
        with warnings.catch_warnings():
            # openpyxl warns about styles and extensions that it would lose on saving.
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(
                _unpacked(data, name), read_only=True, data_only=True, keep_links=False
            )
            budget = _CellBudget(name)
            return [
                Sheet(sheet.title, sheet.sheet_state != "visible", list(_rows(sheet, budget)))
                for sheet in book.worksheets
            ]
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own: damage surfaces as almost any type.
        raise InputError(
            f"{name} is a damaged workbook, or was cut off. Copy it again, or save it again as .xlsx or CSV."
        ) from error


def _unpacked(data: bytes, name: str) -> io.BytesIO:
    """Copy the workbook without compression: openpyxl would inflate a part whatever its stated size."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
        parts = {part.filename: part for part in source.infolist()}
        if "[Content_Types].xml" not in parts or not any(
            re.fullmatch(r"xl/[^/]+\.xml", path) for path in parts
        ):
            raise InputError(
                f"{name} is a zip or another kind of document (such as .ods, .xlsb or .docx), "
                "not an .xlsx workbook. Save the table as .xlsx or CSV."
            )
        if sum(part.file_size for part in parts.values()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. "
                "Copy just the table into a new workbook, or save it as CSV."
            )
        for path, part in parts.items():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("A workbook's parts are stored or deflated.")
            with source.open(part) as stream:
                target.writestr(path, stream.read(part.file_size))
    return copy


def _rows(sheet: Any, budget: _CellBudget) -> Iterator[GridRow]:
    uncalculated, merged = _formulas_and_merges(sheet, budget)
    # Some programs state too small a size, and openpyxl would drop what lies outside it.
    sheet.reset_dimensions()
    origins = set(merged.values())
    merged_texts: dict[tuple[int, int], str] = {}
    continued: dict[int, list[int]] = {}
    for number, column in merged:
        continued.setdefault(number, []).append(column)

    for number, cells in enumerate(sheet.iter_rows(), 1):
        # Even an empty row takes time. This allows all the 1,048,576 that a worksheet can have.
        budget.spend(max(len(cells), _CELLS_PER_ROW))
        if not cells:
            continue
        texts = [_text(cell) for cell in cells]
        faults = dict.fromkeys(uncalculated.get(number, ()), _UNCALCULATED)
        if not any(texts) and not faults:
            continue
        if origins:
            merged_texts |= {(number, i): text for i, text in enumerate(texts) if (number, i) in origins}
            for column in continued.get(number, ()):
                texts += [""] * (column + 1 - len(texts))
                texts[column] = merged_texts.get(merged[number, column], "")
        yield GridRow(number, texts, cell_faults=faults)


def _formulas_and_merges(
    sheet: Any, budget: _CellBudget
) -> tuple[dict[int, list[int]], dict[tuple[int, int], tuple[int, int]]]:
    """Find what openpyxl's streaming mode shows as merely empty.

    Those are formulas without a result, as column indexes by row number, and cells merged with the
    one above them, as (row number, column index) mapped to the cell that holds their value.
    """
    with sheet._get_source() as stream:
        xml = stream.read()
    uncalculated: dict[int, list[int]] = {}
    merged: dict[tuple[int, int], tuple[int, int]] = {}
    if not _FORMULA_OR_MERGE.search(xml):
        return uncalculated, merged
    row_number = 0
    for _, element in iterparse(io.BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "row":
            row_number = int(float(element.get("r", row_number + 1)))
            if columns := list(_uncalculated_columns(element)):
                uncalculated[row_number] = columns
            element.clear()
        elif tag == "mergeCell":
            left, top, _, bottom = (bound or 1 for bound in range_boundaries(element.get("ref", "")))
            budget.spend(bottom - top)
            merged |= dict.fromkeys(
                ((number, left - 1) for number in range(top + 1, bottom + 1)), (top, left - 1)
            )
    return uncalculated, merged


def _uncalculated_columns(row: Element) -> Iterator[int]:
    column = 0
    for cell in row:
        # A cell need not state its address, and then follows the one before it.
        column = coordinate_to_tuple(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
        result = cell.findtext("{*}v")
        has_result = bool(result) or (result == "" and cell.get("t") == "str")
        if cell.find("{*}f") is not None and not has_result:
            yield column - 1


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        if value != int(value):
            return f"{value:.15g}"  # The digits that a spreadsheet shows: 0.3, not 0.30000000000000004.
        # A spreadsheet keeps 15 digits, and fills a longer number up with zeros.
        if abs(value) >= 10**15 and (isinstance(value, float) or not str(abs(value))[15:].strip("0")):
            return f"{value:.14E}"
        # An id such as 00123 is often the number 123 with the format 00000.
        width = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(value)).zfill(width)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return unescape_controls(str(value))
