"""Reading every column of a table whose titles are not known beforehand, and mapping them to fields."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from cases.formats.case_ids import MAX_ID
from cases.formats.grid import MAX_TITLE_ROWS, Columns, GridRow, Header, column_letter, title_key
from cases.formats.spreadsheet import Row, clean_cell, plain_id, read_rows
from projects.formula_escapes import unescape_formulas
from scoring.errors import InputError
from scoring.wording import some_of

# The usual titles of each field's column, likeliest first.
Names = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class WholeTable:
    name: str
    titles: list[str]
    rows: list[Row]
    # The keys of the titles that surely name no model. Someone who reads blind sees no others.
    harmless: frozenset[str]
    hides_models: bool = False

    def label(self, title: str) -> str:
        """A column, as a message or a page may name it."""
        is_hidden = self.hides_models and title_key(title) not in self.harmless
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


def read_whole_table(
    data: bytes, *, name: str, usual: Sequence[Names], harmless: Names | None = None
) -> WholeTable:
    """The ``usual`` names only help to tell the header from a title above it."""
    if not (rows := read_rows(data, name=name, columns=EveryColumn(usual))):
        raise InputError(f"{name} has no rows under a header. Choose a file with a header row and its rows.")
    return as_whole_table(name, rows, harmless)


def as_whole_table(name: str, read: Iterable[Row], harmless: Names | None = None) -> WholeTable:
    rows = [
        replace(row, cells={title: unescape_formulas(cell) for title, cell in row.cells.items()})
        for row in read
    ]
    titles = list(dict.fromkeys(title for row in rows for title in row.cells))
    used = [title for title in titles if not is_untitled(title) or any(row.cells.get(title) for row in rows)]
    shown = (title for titles in (harmless or {}).values() for title in titles)
    return WholeTable(name, used, rows, frozenset(map(title_key, ("model", *shown))))


def is_untitled(title: str) -> bool:
    return title.startswith(("Untitled column ", "Unnamed: "))


class EveryColumn(Columns):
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


def match_columns(
    titles: Sequence[str], names: Names, chosen: Mapping[str, str], file: str
) -> dict[str, str]:
    """The title of each field's column. ``chosen`` overrides the usual names, and "" there means none."""
    by_key = {title_key(title): title for title in reversed(titles)}
    matched: dict[str, str] = {}
    for field, wanted in chosen.items():
        if field not in names:
            raise InputError(f"“{field}” is not a field. Choose one of: {', '.join(names)}.")
        if not wanted:
            continue
        title = wanted if wanted in titles else by_key.get(title_key(wanted))
        if title is None:
            raise InputError(f"{file} has no column “{wanted}” for {field}. It has {some_of(titles, 20)}.")
        if title in matched.values():
            raise InputError(f"{file}: the column “{title}” is chosen for two fields. Choose it for one.")
        matched[field] = title
    for field in (field for field in names if field not in chosen):
        usual = (by_key.get(title_key(name)) for name in names[field])
        if title := next((title for title in usual if title and title not in matched.values()), None):
            matched[field] = title
    return {field: matched[field] for field in names if field in matched}


def column_choices(pairs: Sequence[str]) -> dict[str, str]:
    """Read corrections of the form FIELD=HEADER."""
    chosen = {}
    for pair in pairs:
        field, equals, title = pair.partition("=")
        if not equals:
            raise InputError(f"“{pair}” does not name a column. Write FIELD=HEADER, as in history=Vignette.")
        field = field.strip().lower()
        chosen["id" if field == "case_id" else field] = title.strip()
    return chosen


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


def list_in(cell: str, whole: str = "") -> tuple[str, ...]:
    """Split a list at the strongest separator that it uses. ``whole`` is an entry with commas of its own."""
    if re.fullmatch(r"""\[\s*(['"].*)?\]""", cell, re.DOTALL):
        try:
            listed = ast.literal_eval(cell)
            if isinstance(listed, list) and all(isinstance(entry, str) for entry in listed):
                return tuple(filter(None, map(clean_cell, listed)))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
    parts = re.split(r"(?<!\\)\|", cell)
    if len(parts) == 1:
        kept = r"\([^()]*\)" + (rf"|(?<!\w){re.escape(whole)}(?!\w)" if re.search("[,;]", whole) else "")
        masked = re.sub(kept, lambda found: "x" * len(found[0]), cell, flags=re.IGNORECASE)
        separator = next((each for each in "\n;" if each in masked), ",")
        cuts = [-1, *(index for index, each in enumerate(masked) if each == separator), len(cell)]
        parts = [cell[start + 1 : end].strip(" ,;") for start, end in pairwise(cuts)]
    return tuple(entry for part in parts if (entry := part.strip().replace(r"\|", "|")))
