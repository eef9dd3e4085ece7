"""Reads every column of a table whose titles are not known beforehand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from cases.formats.column_names import CASE_COLUMNS, Names
from cases.formats.grid import GridRow
from cases.formats.spreadsheet import Row, clean_cell, read_rows
from cases.formats.table_header import MAX_TITLE_ROWS, Columns, Header, column_letter, title_key
from scoring.errors import InputError
from scoring.formula_escapes import unescape_formulas

_HARMLESS = {"model", *(title_key(name) for names in CASE_COLUMNS.values() for name in names)}


@dataclass(frozen=True)
class WholeTable:
    name: str
    titles: list[str]
    rows: list[Row]
    # For someone who reads blind: a title that is not a usual one may name a model.
    hides_models: bool = False

    def label(self, title: str) -> str:
        """A column, as a message or a page may name it."""
        is_hidden = self.hides_models and title_key(title) not in _HARMLESS
        return f"Column {self.letter(title)}" if is_hidden else title

    def column(self, title: str) -> list[str]:
        """The cells from which to judge a column. One that shows an error says nothing."""
        return ["" if title in row.faults else row.cells.get(title, "") for row in self.rows]

    def cell(self, row: Row, title: str) -> str:
        """A cell that is needed, and so must not hold an error."""
        if title in row.faults:
            raise self.refusal(row, title, row.faults[title])
        return row.cells.get(title, "")

    def letter(self, title: str) -> str:
        return next(column_letter(row.positions[title][0]) for row in self.rows if title in row.positions)

    def refusal(self, row: Row, title: str, cause: str) -> InputError:
        letter = column_letter(row.positions[title][0])
        named = f" ({title})" if self.label(title) == title else ""
        return InputError(f"{self.name}, {row.place}, column {letter}{named}: {cause}")


def read_whole_table(data: bytes, *, name: str, usual: Sequence[Names]) -> WholeTable:
    """The ``usual`` names only help to tell the header from a title above it."""
    rows = [
        replace(row, cells={title: unescape_formulas(cell) for title, cell in row.cells.items()})
        for row in read_rows(data, name=name, columns=_EveryColumn(usual))
    ]
    if not rows:
        raise InputError(f"{name} has no rows under a header. Choose a file with a header row and its rows.")
    titles = list(dict.fromkeys(title for row in rows for title in row.cells))
    used = [title for title in titles if not is_untitled(title) or any(row.cells.get(title) for row in rows)]
    return WholeTable(name, used, rows)


def is_untitled(title: str) -> bool:
    return title.startswith(("Untitled column ", "Unnamed: "))


class _EveryColumn(Columns):
    defers_faults = True

    def __init__(self, usual: Sequence[Names]) -> None:
        super().__init__((), (), {})
        self._usual = {title_key(name) for names in usual for each in names.values() for name in each}

    def as_header(self, row: GridRow) -> Header:
        positions: dict[str, list[int]] = {}
        spelling: dict[str, str] = {}
        for position, cell in enumerate(row.cells):
            title = unescape_formulas(" ".join(clean_cell(cell).split()))
            title = title or f"Untitled column {column_letter(position)}"
            positions.setdefault(spelling.setdefault(title.casefold(), title), []).append(position)
        known = {title_key(title) for title in positions if len(title) < 200} & self._usual
        return _Titles(row, positions, [], len(known))

    def find_header(self, rows: Iterable[GridRow]) -> Header | None:
        """The first row with the most usual names. A title is told by being much shorter than the rest."""
        some = list(islice((row for row in rows if _width(row)), MAX_TITLE_ROWS + 1))
        widest = max(map(_width, some), default=0)
        likely = [
            header
            for header in map(self.as_header, some)
            if header.recognised > 1 or _width(header.row) * 2 > widest
        ]
        # A fuller header further down belongs to a second file that was joined on.
        return max(likely, key=lambda header: min(header.recognised, 3), default=None)

    def repeat_of(self, header: Header, row: GridRow) -> Header | None:
        titles = {cell.strip().casefold() for cell in header.row.cells} - {""}
        if {cell.strip().casefold() for cell in row.cells} - {""} != titles:
            return None
        spelling = {title.casefold(): title for title in header.positions}
        found = self.as_header(row)
        positions = {spelling.get(title.casefold(), title): at for title, at in found.positions.items()}
        return replace(found, positions=positions)


@dataclass(frozen=True)
class _Titles(Header):
    @property
    def fit(self) -> tuple[bool, int, int]:
        return not self.row.fault, self.recognised, _width(self.row)


def _width(row: GridRow) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)
