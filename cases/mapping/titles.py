"""Columns by their titles, and several of them as one: “History + Exam”."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from cases.formats.fields import is_unknown
from cases.formats.grid import title_key
from cases.formats.spreadsheet import Row
from cases.formats.whole_table import WholeTable, list_in
from cases.mapping.json_tables import JsonTable
from scoring.errors import InputError
from scoring.wording import some_of

AND = " + "
# Enough rows to judge a column by.
_SAMPLE = 200
_PLAIN_ENDS = ("text", "name", "value", "label", "content")


def words_of(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).casefold()))


def own_name(table: WholeTable, title: str) -> str:
    """A nested field's name without its path. “diagnosis.text” is called diagnosis."""
    if not isinstance(table, JsonTable):
        return title
    *path, last = title.split(".")
    return path[-1] if path and last.casefold() in _PLAIN_ENDS else last or title


def members(table: WholeTable, title: str, cell: str) -> list[str]:
    """Of a JSON list. Any other cell is its own one member."""
    is_list = isinstance(table, JsonTable) and title in table.lists
    return [] if not cell else json.loads(cell) if is_list else [cell]


def samples(table: WholeTable, title: str) -> list[str]:
    cells = filter(None, (row.cells.get(title) for row in table.rows[:_SAMPLE]))
    return [each for cell in cells for each in members(table, title, cell) if not is_unknown(each)]


def titles_in(table: WholeTable, chosen: str, field: str) -> list[str]:
    """The columns that a choice names. A nested field needs its path only if another has its name."""

    def named(wanted: str) -> list[str]:
        key = title_key(wanted)
        found = [wanted] if wanted in table.titles else [t for t in table.titles if title_key(t) == key][:1]
        found = found or [title for title in table.titles if title_key(own_name(table, title)) == key]
        return found if len(found) == 1 else []

    if not chosen or chosen in table.titles:
        return [chosen] if chosen else []
    parts = {part: named(part.strip()) for part in chosen.split(AND)}
    if missing := [part for part, found in parts.items() if not found]:
        if whole := named(chosen):
            return whole
        has = some_of([table.label(title) for title in table.titles], 20)
        raise InputError(f"{table.name} has no column “{missing[0]}” for {field}. It has {has}.")
    return list(dict.fromkeys(title for (title,) in parts.values()))


def with_joined(table: WholeTable, columns: Mapping[str, str], lists: Collection[str]) -> WholeTable:
    """With one column, under the title that ``columns`` gives, for each field. ``lists`` are fields."""
    parts = {field: titles_in(table, chosen, field) for field, chosen in columns.items() if chosen}
    if not isinstance(table, JsonTable):
        parts = {field: titles for field, titles in parts.items() if titles[1:]}
    if not parts:
        return table

    def joined(row: Row, field: str) -> str:
        cells = {title: members(table, title, table.cell(row, title)) for title in parts[field]}
        if field != "id" and (field in lists or len(cells) > 1):
            cells = {title: [m for m in each if not is_unknown(m)] for title, each in cells.items()}
        cells = {title: each for title, each in cells.items() if each}
        if field in lists and (len(cells) > 1 or cells.keys() & getattr(table, "lists", ())):
            return json.dumps([*_entries(table, cells)], ensure_ascii=False)
        if field == "id":
            return "-".join(each for listed in cells.values() for each in listed)
        # “Comatose” needs its heading.
        return "\n\n".join(
            ("" if title == parts[field][0] else f"{words_of(own_name(table, title)).capitalize()}: ")
            + "\n".join(each)
            for title, each in cells.items()
        )

    def changed(row: Row) -> Row:
        return replace(
            row,
            cells=row.cells | {columns[field]: joined(row, field) for field in parts},
            positions={**row.positions, **{columns[f]: row.positions[ts[0]] for f, ts in parts.items()}},
        )

    gone = {title for titles in parts.values() for title in titles}
    titles = [*(title for title in table.titles if title not in gone), *(columns[field] for field in parts)]
    return replace(table, titles=titles, rows=list(map(changed, table.rows)))


def _entries(table: WholeTable, cells: Mapping[str, list[str]]) -> Iterable[str]:
    for title, each in cells.items():
        yield from each if title in getattr(table, "lists", ()) else list_in(each[0])
