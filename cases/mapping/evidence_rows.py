"""The evidence sheet, or any table with a row for each picture or folder: what its rows say."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from cases.case_files import paths_in
from cases.formats.case_ids import CaseIds
from cases.formats.fields import as_number, is_unknown
from cases.formats.spreadsheet import Row, SheetFormat, plain_id, write_sheet
from cases.formats.whole_table import Names, WholeTable, list_in
from cases.identifiers.file_names import quotable
from cases.mapping.json_tables import JsonTable
from cases.mapping.named_files import NamedFiles
from cases.mapping.titles import members, own_name, titles_in, with_joined
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of, some_of

# By field, likeliest first.
EVIDENCE_COLUMNS: Names = {
    name: titles.split(", ")
    for name, titles in {
        "id": "case_id, case, case number, case no, case key, id, uid",
        "file": "file, file name, path, file path, image, image path, image file, picture, folder, src",
        "unit": "unit, figure",
        "description": "description, series description, series, series name, protocol",
        "plane": "plane, view, orientation, projection",
        "caption": "caption, legend",
        "modality": "modality",
        "acquisition": "acquisition, sequence, phase",
        "region": "region, body part, body region, imaged region",
        "contrast": "contrast",
        "need": "need, essential",
        "order": "order, rank, step, reveal order, preferred order",
        "examination": "examination",
        "time_past": "time_past",
        "findings": "findings, key findings",
        "aliases": "aliases",
        "cost": "cost",
        "text": "text",
    }.items()
}
_IN_THE_RECORD = {"plane": "view", "order": "rank"}
_LISTS = ("file", "findings", "aliases")
_NEEDS = {
    "essential": "essential|required|yes|y|true|x|1",
    "optional": "optional|no|n|false|0",
    "unnecessary": "unnecessary|not needed",
}
_EXAMPLES = (
    ("images/ct-1.png", "", "CT head without contrast", "Axial", "", "optional", 1, ""),
    ("images/ct-2.png", "", "CT head without contrast", "Axial", "", "optional", 1, ""),
    ("dicom/t1-post", "", "MRI brain T1 with contrast", "", "A ring-enhancing mass.", "essential", 2, "MRI"),
)


@dataclass(frozen=True)
class EvidenceRow:
    place: str
    # A file or folder, from the root of `files`. Evidence that is text has none.
    path: str
    files: NamedFiles
    unit: str = ""
    description: str = ""
    # Whether the description is the author's name for a series, and not put together from other fields.
    names_a_series: bool = False
    # By their names in the record.
    stated: Mapping[str, Any] = field(default_factory=dict)


def _need(cell: str) -> str:
    for need, spellings in _NEEDS.items():
        if re.fullmatch(spellings, plain_id(normalise(cell))):
            return need
    raise InputError(f"“{cell[:60]}” is not understood. Give one of: {', '.join(_NEEDS)}.")


def _amount(cell: str) -> float:
    if (number := as_number(cell)) is None or number < 0:
        raise InputError(f"“{cell[:60]}” is not a number of 0 or more.")
    return number


def _time(cell: str) -> float | None:
    """A wording that was not understood would let a follow-up be requested."""
    if (number := as_number(cell)) is None:
        raise InputError(
            f"“{cell[:60]}” is not a number. Give days: above 0 for a prior, below 0 for a follow-up."
        )
    return number or None


_READERS: dict[str, Callable[[str], Any]] = {
    "need": _need,
    "order": _amount,
    "cost": _amount,
    "time_past": _time,
    "aliases": list_in,
    **dict.fromkeys(("plane", "modality", "region", "contrast"), lambda cell: cell.rstrip(".")),
    # A finding has commas of its own.
    "findings": lambda cell: list_in(cell) if re.search(r"^\[|[|\n;]", cell) else (cell,),
}


def fits(name: str, cell: str) -> bool:
    try:
        _READERS.get(name, str)(cell)
    except InputError:
        return False
    return True


@dataclass
class EvidenceRows:
    """By case. A row that finds no file or case is an error in a sheet, and a warning in JSON."""

    ids: Collection[str]
    by_case: dict[str, list[EvidenceRow]] = field(default_factory=dict)
    _missing: list[str] = field(default_factory=list)
    _strangers: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        missing, strangers = list(dict.fromkeys(self._missing)), list(dict.fromkeys(self._strangers))
        notes = {
            f"{count_of(len(missing), 'picture')} not found: {some_of(missing)}. "
            "Import a zip or folder that holds the pictures too.": missing,
            f"Left out the pictures of cases that the file lacks: {some_of(strangers)}.": strangers,
        }
        return [note for note, found in notes.items() if found]

    def add_table(
        self,
        given: WholeTable,
        columns: Mapping[str, str],
        files: NamedFiles,
        outer: Mapping[str, str] | None,
    ) -> None:
        """``outer`` gives the case of each row of a table that lay within the cases."""
        for name, title in (("id", "case_id"), ("file", "file")):
            if not columns.get(name):
                raise InputError(
                    f"{given.name} has no column for the {title}. Name one “{title}”, "
                    f"or choose it (--column evidence.{name}=HEADER)."
                )
        parts = titles_in(given, columns.get("description", ""), "description")
        is_strict, ids = not isinstance(given, JsonTable), CaseIds(self.ids)
        is_name = len(parts) == 1 and is_strict
        table = with_joined(given, {n: t for n, t in columns.items() if n != "description"}, _LISTS)
        for row, as_given in zip(table.rows, given.rows, strict=True):
            name = "id"
            try:
                if not (written := plain_id(row.cells.get(columns["id"], ""))):
                    raise InputError("the row has no case id. Add one, or remove the row.")
                if (key := outer[written] if outer else ids.find(written)) not in self.ids:
                    if is_strict:
                        raise InputError(f"the file of cases has no case “{quotable(written[:60])}”.")
                    self._strangers.append(quotable(written[:60]))
                    continue
                stated = {}
                for name, title in columns.items():
                    if fault := row.faults.get(title):
                        raise InputError(fault)
                    if (cell := row.cells.get(title, "")) and name != "description" and _says(name, cell):
                        read = str if name == "file" else _READERS.get(name, str)
                        stated[_IN_THE_RECORD.get(name, name)] = read(cell)
                name = "file"
                stated.pop("id", None)
                unit, cell = plain_id(stated.pop("unit", "")), stated.pop("file", "")
                if is_strict and not (cell or stated.get("text")):
                    raise InputError("the row names no file. Add one, or remove the row.")
                paths = list(self._paths(cell, key, files, is_strict)) if cell else [""] * ("text" in stated)
            except InputError as error:
                raise table.refusal(row, columns[name], str(error)) from None
            said = (each for title in parts for each in members(given, title, given.cell(as_given, title)))
            description = "\n".join(each for each in said if not is_unknown(each))
            self.by_case.setdefault(key, []).extend(
                EvidenceRow(f"{table.name}, {row.place}", path, files, unit, description, is_name, stated)
                for path in paths
            )

    def add_lists(self, table: WholeTable, chosen: str, rows: Mapping[str, Row], files: NamedFiles) -> None:
        """Each case's own lists of pictures, less those that have a row. A list's title may be a modality."""
        titles = titles_in(table, chosen, "images")
        for key, row in rows.items():
            listed = self.by_case.setdefault(key, [])
            had = {each.files.root / each.path for each in listed}
            for title in titles:
                cells = [
                    cell for cell in members(table, title, table.cell(row, title)) if not is_unknown(cell)
                ]
                try:
                    paths = [path for cell in cells for path in self._paths(cell, key, files, False)]
                except InputError as error:
                    raise table.refusal(row, title, str(error)) from None
                for path in paths:
                    if files.root / path not in had:
                        had.add(files.root / path)
                        named = own_name(table, title) if titles[1:] else ""
                        listed.append(EvidenceRow(f"{table.name}, {row.place}", path, files, "", named))

    def _paths(self, cell: str, key: str, files: NamedFiles, is_strict: bool) -> Iterator[str]:
        for written in [cell] if files.has_path(cell) else paths_in(cell):
            if path := files.find(written, key, self.ids):
                yield path
            elif is_strict:
                raise InputError(
                    f"“{quotable(written[:200])}” was not found. Paths start from this file's folder, "
                    "and web addresses are never fetched."
                )
            else:
                self._missing.append(f"{quotable(written[:200])} (case {key})")


def _says(name: str, cell: str) -> bool:
    """“None” is an answer about contrast, and may be an id or a file's name."""
    return (
        name in ("id", "file", "unit")
        or not is_unknown(cell)
        or (name, normalise(cell)) == ("contrast", "none")
    )


def evidence_template(case_id: str, format: SheetFormat) -> bytes:
    titles = ("case_id", "file", "unit", "description", "plane", "caption", "need", "order", "examination")
    return write_sheet([titles, *((case_id, *row) for row in _EXAMPLES)], format)
