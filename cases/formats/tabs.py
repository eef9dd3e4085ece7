"""Every table of a workbook, each with the instructions above its header. A CSV file has one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from cases.formats.grid import MAX_TITLE_ROWS, GridRow, Header
from cases.formats.spreadsheet import clean_cell, each_tab
from cases.formats.whole_table import EveryColumn, Names, WholeTable, as_whole_table
from scoring.errors import InputError


@dataclass(frozen=True)
class Tab:
    title: str
    is_hidden: bool
    # The filled cells of each row above the header.
    above: list[list[str]]
    table: WholeTable
    # Why it is no table. That does no harm in a tab of notes.
    fault: str = ""


class _UnderInstructions(EveryColumn):
    def find_header(self, rows: Iterable[GridRow]) -> Header | None:
        """Instructions may be as wide as half the table, so without usual names the widest row wins."""
        filled = (row for row in rows if any(map(str.strip, row.cells)))
        return max(map(self.as_header, islice(filled, MAX_TITLE_ROWS + 1)), key=_rank, default=None)


def _rank(header: Header) -> tuple[int, int]:
    width = sum(bool(cell.strip()) for cell in header.row.cells)
    return (min(header.recognised, 3), 0 if header.recognised > 1 else width) if width > 1 else (0, 0)


def read_tabs(data: bytes, *, name: str, usual: Sequence[Names]) -> list[Tab]:
    tabs = []
    for title, is_hidden, above, rows in each_tab(data, name=name, columns=_UnderInstructions(usual)):
        lines = [cells for row in above if (cells := list(filter(None, map(clean_cell, row.cells))))]
        try:
            tabs.append(Tab(title, is_hidden, lines, as_whole_table(name, rows)))
        except InputError as error:
            tabs.append(Tab(title, is_hidden, lines, as_whole_table(name, ()), str(error)))
    return tabs
