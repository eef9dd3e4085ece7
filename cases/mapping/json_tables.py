"""Any JSON as tables: a row for each entry, and a column for each field, nested ones included."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cases.formats.detection import JsonFile
from cases.formats.fields import plain_number
from cases.formats.spreadsheet import Row, clean_cell
from cases.formats.whole_table import WholeTable
from scoring.errors import InputError

# The column of the keys under which entries stand, and that of a nested entry's row in the outer table.
KEY, OUTER = "(key)", "(case)"
MAX_FIELDS = 1000
_DEEPEST_LIST = 3

# Each after its place.
Entries = list[tuple[str, dict[str, Any]]]


@dataclass(frozen=True)
class JsonTable(WholeTable):
    # The columns whose cells are JSON lists.
    lists: frozenset[str] = frozenset()
    entries: Sequence[dict[str, Any]] = ()

    def refusal(self, row: Row, title: str, cause: str) -> InputError:
        return InputError(f"{self.name}, {row.place}, “{self.label(title)}”: {cause}")


def tables_in(file: JsonFile) -> list[JsonTable]:
    if len(file.documents) > 1:
        return [as_table(file.name, [(f"line {line}", entry) for line, entry in file.documents])]
    tables = (as_table(file.name, entries) for entries in _lists_in(file.whole, "", 0))
    return [table for table in tables if table.titles]


def _lists_in(value: Any, path: str, depth: int) -> Iterator[Entries]:
    if isinstance(value, list):
        if value and isinstance(value[0], dict):
            of = f" of “{path}”" if path else ""
            yield [(f"entry {number}{of}", entry) for number, entry in enumerate(value, 1)]
    elif isinstance(value, dict) and depth < _DEEPEST_LIST:
        inner = [each for name, part in value.items() for each in _lists_in(part, name, depth + 1)]
        keyed = _keyed(value)
        # One key is sooner a wrapper than an id.
        yield from [keyed] if keyed and (len(value) > 1 or not inner) else inner


def _keyed(value: dict[str, Any]) -> Entries:
    """Entries under ids, one or a list under each. They are alike, as other fields are not."""
    if not all(isinstance(part, dict | list) for part in value.values()):
        return []
    members = [(key, each) for key, part in value.items() for each in _as_list(part)]
    entries = [{KEY: key} | (each if isinstance(each, dict) else {"value": each}) for key, each in members]
    first = entries[0].keys() - {KEY} if entries else set()
    if not all(len(first & entry.keys()) * 2 >= min(len(first), len(entry) - 1) for entry in entries):
        return []
    if len(value) <= _DEEPEST_LIST and len(entries) > len(value) and _differ(value.values()):
        return []
    return [(f"entry {number}", entry) for number, entry in enumerate(entries, 1)]


def _differ(parts: Iterable[Any]) -> bool:
    """As a list of cases and a list of their pictures do, which share an id and little else."""
    names = [{name for each in _as_list(part) if isinstance(each, dict) for name in each} for part in parts]
    return len(set.intersection(*names)) * 2 < len(set.union(*names))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _leaves(value: Any, path: str = "", in_list: bool = False) -> Iterator[tuple[str, str, bool]]:
    if isinstance(value, dict):
        for name, part in value.items():
            name = " ".join(clean_cell(name).split()) or "(no name)"
            yield from _leaves(part, f"{path}.{name}" if path else name, in_list)
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(each, path, True)
    elif value is not None:
        yield path, clean_cell(str(plain_number(value) if isinstance(value, float) else value)), in_list


def as_table(name: str, entries: Entries) -> JsonTable:
    positions: dict[str, list[int]] = {}
    lists, found = set(), []
    for place, entry in entries:
        if not isinstance(entry, dict):
            raise InputError(f"{name}, {place} is not an object with fields, as the others are. Remove it.")
        texts: dict[str, list[str]] = defaultdict(list)
        for title, text, in_list in _leaves(entry):
            positions.setdefault(title, [len(positions)])
            texts[title] += [text] if text else []
            lists.update([title] * in_list)
        if len(positions) > MAX_FIELDS:
            raise InputError(
                f"{name} has over {MAX_FIELDS:,} different fields. Export just those of the cases."
            )
        found.append((place, texts))

    def cell(title: str, texts: list[str]) -> str:
        return json.dumps(texts, ensure_ascii=False) if title in lists and texts else "\n".join(texts)

    rows = [
        Row(place, {title: cell(title, each) for title, each in texts.items()}, positions)
        for place, texts in found
    ]
    given = [entry for _, entry in entries]
    return JsonTable(name, list(positions), rows, frozenset(), lists=frozenset(lists), entries=given)


def nested_table(
    outer: JsonTable, is_wanted: Callable[[WholeTable], bool]
) -> tuple[JsonTable | None, set[str]]:
    """The wanted lists within entries, such as each case's pictures, as one table, and their paths."""
    by_path: dict[str, Entries] = defaultdict(list)
    for number, (row, entry) in enumerate(zip(outer.rows, outer.entries, strict=True)):
        for path, members in _object_lists(entry):
            by_path[path] += [
                (f"{row.place}, number {count} of “{path}”", {OUTER: number, KEY: path} | each)
                for count, member in enumerate(members, 1)
                for each in _innermost(member)
            ]
    paths = [path for path, entries in by_path.items() if is_wanted(as_table(outer.name, entries))]
    entries = [each for path in paths for each in by_path[path]]
    return as_table(outer.name, entries) if entries else None, set(paths)


def _object_lists(entry: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for name, part in entry.items():
        if isinstance(part, dict):
            yield from _object_lists(part, f"{path}{name}.")
        elif isinstance(part, list) and part and all(isinstance(each, dict) for each in part):
            yield f"{path}{name}", part


def _innermost(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A study's pictures each take the study's own fields."""
    lists = {path: members for path, members in _object_lists(entry) if path in entry}
    own = {name: part for name, part in entry.items() if name not in lists}
    if not lists:
        yield own
    for path, members in lists.items():
        yield from (own | {path: each} for member in members for each in _innermost(member))
