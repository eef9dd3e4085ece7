"""The rows of a CSV file or a worksheet, and finding the header among them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")

_DELIMITERS = (",", ";", "\t", "|")
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t ]*(?:\r\n|\r|\n|\Z)', re.IGNORECASE)
_QUOTE_FAULT = (
    'a quotation mark (") opens a cell and is not closed at its end. Close it, and double any '
    "quotation mark inside the cell; if this is the last row, check that the file is not cut off."
)

# The default of 128 kB would refuse a long cell, and hide an unclosed quote behind another error.
csv.field_size_limit(2**31 - 1)

MAX_TITLE_ROWS = 100


class GridRow(NamedTuple):
    """Faults are carried and not raised, since they do no harm in a title or an unused column."""

    number: int
    cells: Sequence[str]
    fault: str = ""
    cell_faults: Mapping[int, str] = MappingProxyType({})


def unescape_controls(text: str) -> str:
    """A workbook writes a control character such as a carriage return as `_x000D_`."""
    return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), text)


def possible_delimiters(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the text without Excel's `sep=` line, which Excel does not number, and the delimiters to try."""
    if declared := _SEP_LINE.match(text):
        return text[declared.end() :], (declared[1], *_DELIMITERS)
    return text, _DELIMITERS


def split_rows(text: str, delimiter: str) -> Iterator[GridRow]:
    """Yield the rows, numbered as a spreadsheet program does: a quoted line break starts no new row."""
    # The csv module's strict mode refuses a space after a closing quote, and its lenient mode lets an
    # unclosed quote swallow the following rows. So read leniently, and check the quotes of each row.
    escaped = re.escape(delimiter)
    cell = rf' *+(?:"(?>(?:[^"]++|"")*)"[^\S\r\n{escaped}]*+|(?!")[^{escaped}\r\n]*+)'
    well_quoted = re.compile(rf"{cell}(?>(?:{escaped}{cell})*)[\r\n]*")
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            consumed.append(line)
            yield line

    for number, cells in enumerate(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1):
        source = "".join(consumed)
        consumed.clear()
        is_sound = '"' not in source or well_quoted.fullmatch(source)
        yield GridRow(number, cells, "" if is_sound else _QUOTE_FAULT)


@dataclass(frozen=True)
class Header:
    row: GridRow
    positions: dict[str, list[int]]
    missing: list[str]
    # Where every column is wanted: how many have a usual name.
    recognised: int = 0

    @property
    def is_complete(self) -> bool:
        return bool(self.positions) and not self.missing

    @property
    def fit(self) -> tuple[bool, int, int]:
        """Among rows that name no known column, the fullest is the likeliest header."""
        filled = 0 if self.positions else sum(bool(cell.strip()) for cell in self.row.cells)
        return self.is_complete, len(self.positions), filled

    @property
    def found(self) -> str:
        titles = [" ".join(cell.split())[:60] for cell in self.row.cells if cell.strip()]
        more = f" and {len(titles) - 20} more" if len(titles) > 20 else ""
        return ", ".join(f"“{title}”" for title in titles[:20]) + more


class Columns:
    """The columns that a caller wants, and the names that they go by."""

    # Whether a faulty cell is left for the caller to refuse, who may have no use for its column.
    defers_faults = False

    def __init__(self, required: Sequence[str], optional: Sequence[str], aliases: Mapping[str, str]) -> None:
        self.required = list(required)
        self.names = [*required, *optional]
        self._own = {title_key(name): name for name in self.names}
        self._aliases = {title_key(alias): name for alias, name in aliases.items() if name in self.names}
        known = self._own.keys() | self._aliases.keys()
        # Every row is asked whether it repeats the header, and most cells come many times.
        self._is_title = cache(lambda cell: _key_of_cell(cell) in known)

    def as_header(self, row: GridRow) -> Header:
        own: dict[str, list[int]] = {}
        aliased: dict[str, list[int]] = {}
        for position, cell in enumerate(row.cells):
            key = _key_of_cell(cell)
            if key in self._own:
                own.setdefault(self._own[key], []).append(position)
            elif key in self._aliases:
                aliased.setdefault(self._aliases[key], []).append(position)
        # A column's own name wins, so that a running "id" beside "case_id" is no duplicate.
        positions = aliased | own
        return Header(row, positions, [name for name in self.required if name not in positions])

    def find_header(self, rows: Iterable[GridRow]) -> Header | None:
        """The first row with all the required columns, else the nearest miss; None without any text."""
        best: Header | None = None
        filled = (row for row in rows if any(cell.strip() for cell in row.cells))
        for header in map(self.as_header, islice(filled, MAX_TITLE_ROWS + 1)):
            if best is None or header.fit > best.fit:
                best = header
            # One name alone may be a title ("Diagnosis"), so look on for a fuller header.
            if header.is_complete and len(header.positions) > 1:
                break
        return best

    def repeat_of(self, header: Header, row: GridRow) -> Header | None:
        """The row as a header, if it is one again."""
        if not any(map(self._is_title, row.cells)):
            return None
        repeat = self.as_header(row)
        is_one = repeat.is_complete and len(repeat.positions) >= min(2, len(header.positions))
        return repeat if is_one else None


def column_letter(position: int) -> str:
    from openpyxl.utils.cell import get_column_letter

    return get_column_letter(position + 1) if position < 16384 else str(position + 1)


def _key_of_cell(cell: str) -> str:
    return title_key(cell) if len(cell) < 200 else ""


def title_key(title: str) -> str:
    """The letters and digits of a title; one without any, such as "#", stands for itself."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", title).casefold()) or title.strip()
