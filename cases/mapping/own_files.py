"""Finding the table of cases, and that of their pictures, among files that no known format claims."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cases.benchmark_types import BenchmarkType
from cases.formats.case_format import CaseFormat, CaseSheet, case_sheet_for
from cases.formats.detection import (
    JsonFile,
    Sign,
    data_files_in,
    is_sheet,
    only_sheet_in,
    open_json,
    table_holds,
)
from cases.formats.found_pictures import FoundPictures, ImageFolder
from cases.formats.grid import title_key
from cases.formats.whole_table import WholeTable, read_whole_table
from cases.mapping.evidence_rows import EVIDENCE_COLUMNS
from cases.mapping.guesses import by_usual_names, id_columns, picture_columns
from cases.mapping.json_tables import JsonTable, as_table, nested_table, tables_in
from cases.mapping.named_files import NamedFiles
from cases.mapping.single_cases import entries_of, ids_from_contents, ids_from_names, with_ids
from scoring.errors import InputError
from scoring.wording import some_of

# More are a collection of something else.
_MOST_FILES = 6


@dataclass(frozen=True)
class FoundTable:
    table: WholeTable
    path: Path
    # Where the pictures that it names are looked for.
    files: NamedFiles


@dataclass(frozen=True)
class OwnFiles:
    format: CaseSheet
    cases: FoundTable
    evidence: FoundTable | None = None
    # A sheet whose columns are known by their usual names alone, unless someone checks the guesses.
    is_plain: bool = False
    warnings: Sequence[str] = ()
    # Whether the cases had no ids, and have each got one from what they hold.
    has_made_ids: bool = False


@dataclass(frozen=True)
class Given:
    """A file or folder to import. With ``listed``, the names in a zip, only its data files need be there."""

    source: Path
    images: Path | None = None
    evidence: Path | None = None
    listed: Sequence[str] | None = None

    def files_near(self, path: Path, *, is_evidence: bool = False) -> NamedFiles:
        if self.images and not is_evidence:
            return NamedFiles(self.images, self.images)
        root = self.source if self.source.is_dir() else self.source.parent
        is_inside = path.parent.resolve().is_relative_to(root.resolve())
        return NamedFiles(root if is_inside else path.parent, path.parent, self.listed)

    def evidence_sheet(self) -> FoundTable | None:
        """The one that was named, or else the one that is called so."""
        inside = data_files_in(self.source) if self.source.is_dir() else []
        called = [
            path
            for path in inside
            if title_key(path.stem) in ("evidence", "evidencesheet") and is_sheet(path)
        ]
        if not (path := self.evidence or (called[0] if len(called) == 1 < len(inside) else None)):
            return None
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give the evidence sheet, as CSV, xlsx or JSON.")
        if is_sheet(path):
            table = read_whole_table(
                path.read_bytes(), name=path.name, usual=[EVIDENCE_COLUMNS], harmless=EVIDENCE_COLUMNS
            )
        elif not (tables := tables_in(open_json(path))):
            raise InputError(
                f"{path.name} holds no list of pictures. Give an entry for each, with its case's id."
            )
        else:
            table = max(tables, key=lambda each: len(each.rows))
        return FoundTable(table, path, self.files_near(path, is_evidence=True))


def find_own_files(given: Given, benchmark: BenchmarkType, evidence: FoundTable | None) -> OwnFiles | None:
    """None where a known format claims them, or where nothing in them looks like cases."""
    source, format = given.source, case_sheet_for(benchmark)
    paths = data_files_in(source) if source.is_dir() else [source]
    paths = [path for path in paths if not (evidence and path.samefile(evidence.path))]
    if len(paths) == 1 and (sheet := only_sheet_in(paths[0] if evidence else source)):
        table = format.read_table(sheet.read_bytes(), sheet.name)
        if table_holds(table, is_run=False):
            return None
        return OwnFiles(format, FoundTable(table, sheet, given.files_near(sheet)), evidence, is_plain=True)
    if not benchmark.case_sheet or benchmark.case_format.files_among(paths)[0]:
        return None
    if single := _one_file_each(given, paths, format):
        return _with_ids(format, single, [], evidence, ids_from_names(paths))
    if len(paths) > _MOST_FILES:
        return None
    try:
        opened = {path: open_json(path) for path in paths if not is_sheet(path)}
    except InputError:
        # The reader of known formats knows which of a folder's files matter, and says what is wrong.
        return None
    if any(map(_is_claimed, opened.values())):
        return None
    found = [
        FoundTable(table, path, given.files_near(path))
        for path in paths
        for table in _tables(path, opened.get(path), format)
    ]
    likeness = [format.guess(each.table).likeness for each in found]
    # What a format knows in part, or what has hardly a field, is better refused in that format's words.
    least = 2 if any(file.holds for file in opened.values()) else 0
    likely = [each for each, score in zip(found, likeness, strict=True) if least <= score == max(likeness)]
    if not likely or any(table_holds(each.table, is_run=False) for each in found):
        return None
    others = [each for each in likely if not picture_columns(each.table, each.files)]
    if likely[1:] and (others[1:] or (not others and max(likeness) > 1)):
        names = some_of([each.table.name for each in likely])
        raise InputError(f"{source.name} holds several lists of cases ({names}). Import one at a time.")
    cases = others[0] if others else min(likely, key=lambda each: len(each.table.rows))
    return _with_ids(format, cases, [each for each in found if each is not cases], evidence)


def _one_file_each(given: Given, paths: list[Path], format: CaseSheet) -> FoundTable | None:
    cases: list[tuple[Path, dict[str, Any]]] = []
    for path in paths if paths[1:] else ():
        try:
            file = None if is_sheet(path) else open_json(path)
        except InputError:
            if cases[1:]:
                raise
            return None
        if not file or not isinstance(file.whole, dict) or _is_claimed(file):
            return None
        tables = list(_tables(path, file, format))
        if len(tables) != 1 or not isinstance(tables[0], JsonTable) or tables[0].entries != [file.whole]:
            return None
        cases.append((path, file.whole))
    if not cases:
        return None
    top, entries = entries_of(cases)
    # No such file is read. Paths start beside it.
    path = top / "cases.json"
    return FoundTable(as_table("The folder", entries), path, given.files_near(path))


def _with_ids(
    format: CaseSheet,
    cases: FoundTable,
    others: list[FoundTable],
    evidence: FoundTable | None,
    names: list[str] | None = None,
) -> OwnFiles:
    """A list of pictures is joined by id, so made-up ids are of no use with one."""
    table = cases.table
    named = by_usual_names(table, format.columns["id"])
    has_ids = id_columns(table, format.columns) or any(not all(table.column(title)) for title in named)
    if not isinstance(table, JsonTable) or has_ids or (not names and (evidence or others)):
        return _with_evidence(format, cases, others, evidence)
    entries = [(row.place, entry) for row, entry in zip(table.rows, table.entries, strict=True)]
    table = as_table(table.name, with_ids(entries, names or ids_from_contents(entries)))
    own = _with_evidence(format, replace(cases, table=table), others, evidence)
    return replace(own, has_made_ids=not names)


def _with_evidence(
    format: CaseSheet, cases: FoundTable, others: list[FoundTable], evidence: FoundTable | None
) -> OwnFiles:
    def is_of_pictures(each: FoundTable) -> bool:
        return bool(picture_columns(each.table, each.files)) or "file" in map(title_key, each.table.titles)

    evidence = evidence or max(
        filter(is_of_pictures, others), key=lambda each: len(each.table.rows), default=None
    )
    if not evidence and isinstance(outer := cases.table, JsonTable):
        nested, paths = nested_table(outer, lambda table: is_of_pictures(replace(cases, table=table)))
        if nested:
            titles = [title for title in outer.titles if not title.startswith(tuple(f"{p}." for p in paths))]
            cases, evidence = (
                replace(cases, table=replace(outer, titles=titles)),
                replace(cases, table=nested),
            )
    used = (cases.path, evidence and evidence.path)
    unread = list(dict.fromkeys(each.table.name for each in others if each.path not in used))
    warnings = [f"Left out {some_of(unread)}: neither cases nor a list of their pictures."] if unread else []
    return OwnFiles(format, cases, evidence, warnings=warnings)


def _tables(path: Path, file: JsonFile | None, format: CaseSheet) -> Iterator[WholeTable]:
    if file is None:
        yield format.read_table(path.read_bytes(), path.name)
        return
    tables = tables_in(file)
    if isinstance(file.whole, dict) and not any(format.guess(each).likeness > 1 for each in tables):
        whole = as_table(file.name, [("entry 1", file.whole)])
        # A file of one case.
        if format.guess(whole).likeness > 1:
            tables = [whole]
    yield from tables


def _is_claimed(file: JsonFile) -> bool:
    """One field such as “clinical_history” claims a file only if its format can read it."""
    if not (holds := file.holds):
        return False
    signs = (holds.format.sign_in(entry) for _, entry in file.entries if isinstance(entry, dict))
    if holds.is_run or max(signs) > Sign.POSSIBLE or not isinstance(holds.format, CaseFormat):
        return True
    first = whole[:1] if isinstance(whole := file.whole, list) else whole
    with suppress(InputError), TemporaryDirectory() as empty:
        nothing = FoundPictures(ImageFolder(Path(empty)))
        return bool(holds.format.read(JsonFile(file.name, [(1, first)]), nothing, lambda done, total: None))
    return False
