"""Identifiers in a pasted table, where the label stands above its value and not before it."""

import re
from collections.abc import Iterator

from cases.checks.field_titles import Holds, held_under
from cases.checks.findings import Span
from cases.checks.name_words import is_ordinary
from cases.checks.patient_names import is_just_a_name

_ROW = re.compile(r"^[^\n\t|]*+[\t|].*", re.MULTILINE)
_CELL = re.compile(r" *([^\t|]*)[\t|]?")
_OF_A_PERSON = (Holds.IDENTITY, Holds.PATIENTS_CODE, Holds.PATIENTS_DATE, Holds.PERHAPS_A_NAME)
_DEMOGRAPHIC = re.compile(r"(?:age|sex|gender)\b", re.IGNORECASE)


def cell_spans(text: str) -> Iterator[tuple[Holds, Span]]:
    """Each cell that its column's title shows to be a patient's, with what that title says of it."""
    if "\n" not in text or not ("\t" in text or "|" in text):
        return
    columns: list[Holds] = []
    last_end = 0
    for row in _ROW.finditer(text):
        cells = [(row.start() + cell.start(1), cell[1].rstrip()) for cell in _CELL.finditer(row[0])]
        if row.start() > last_end + 1 or not columns:
            columns = _columns([cell for _, cell in cells])
        else:
            for holds, (start, cell) in zip(columns, cells, strict=False):
                if _identifies(cell, holds):
                    yield holds, (start, start + len(cell))
        last_end = row.end()


def _columns(titles: list[str]) -> list[Holds]:
    """Empty unless it heads a table of people. A table of results may have a column "Name" too."""
    if any(re.search(r"\d", title) for title in titles):
        return []
    columns = [held_under(title) for title in titles]
    has_age = any(map(_DEMOGRAPHIC.match, titles))
    # "First" and "Last" head results too.
    telling = [title for title in titles if has_age or title.lower() not in ("first", "last")]
    personal = sum(held_under(title) in _OF_A_PERSON for title in telling) + has_age
    is_wide = sum(map(bool, titles)) > 2
    return columns if personal > 1 or (is_wide and Holds.IDENTITY in columns) else []


def _identifies(cell: str, holds: Holds) -> bool:
    if holds not in _OF_A_PERSON:
        return False
    digits = sum(map(str.isdigit, cell))
    if holds is Holds.PATIENTS_DATE:
        return digits > 3 and not (digits == 4 and re.search(r"\d{4}", cell))
    if holds is Holds.IDENTITY and cell.isalpha() and not is_ordinary(cell):
        return len(cell) > 2
    return digits > 3 or is_just_a_name(cell, is_expected=True)
