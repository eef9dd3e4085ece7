"""What a kind of benchmark defines so that its cases can be imported and exported."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cases.benchmark_types import DEFAULT_KIND, BenchmarkType, benchmark_type
from cases.formats.case_ids import MAX_ID
from cases.formats.detection import FileFormat, JsonFile
from cases.formats.fields import Fields, id_in
from cases.formats.found_pictures import (
    PICTURE_FOLDERS,
    CasePictures,
    FoundPictures,
    PathOf,
    PictureSource,
    image_path,
)
from cases.formats.json_file import as_json, json_line
from cases.formats.own_fields import FileDates, missing_pictures
from cases.formats.spreadsheet import Cell, Row, SheetFormat
from cases.formats.whole_table import Names, WholeTable
from cases.records import BaseCase
from scoring.errors import InputError

# Each record after its id.
Cases = Sequence[tuple[str, Any]]
# Called with the cases read and the cases in all.
Steps = Callable[[int, int], None]


@dataclass
class CaseFile:
    cases: dict[str, BaseCase] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # A log knows less of its cases than a project that has them, so it changes none.
    only_adds: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class CaseFormat(FileFormat):
    """A file with a JSON object for each case, which says all there is to say of that case."""

    # In an export or a release. One that ends in .json is a list, and any other is JSON Lines.
    file_name: str
    # Where an entry may have its id. An export writes the first.
    id_fields: tuple[str, ...] = ("case_id", "id")
    # Takes an entry, a source of pictures, and a list to which it adds its warnings.
    read_case: Callable[[Fields, PictureSource, list[str]], BaseCase]
    # Takes the case's id, its record and where pictures are written. The entry imports again as that record.
    entry_of: Callable[[str, Any, PathOf], dict[str, Any]]
    # For a table that it recognises: each row as the entry that it stands for, after its place.
    entries_in: Callable[[WholeTable], Iterable[tuple[str, Any]]] = lambda table: ()
    picture_folders: tuple[str, ...] = PICTURE_FOLDERS

    def read(self, file: JsonFile, pictures: FoundPictures, steps: Steps) -> CaseFile:
        return self.read_entries(file.entries, file.name, pictures, steps)

    def read_from_run(self, file: JsonFile, pictures: FoundPictures) -> CaseFile:
        """For a kind whose runs repeat their cases."""
        raise InputError(f"{file.name} is a run, not a case file. Import it as a run.")

    def read_entries(
        self,
        entries: Sequence[tuple[str, Any]],
        name: str,
        pictures: PictureSource,
        steps: Steps = lambda done, total: None,
    ) -> CaseFile:
        result, dates = CaseFile(), FileDates(entry for _, entry in entries)
        for done, (place, entry) in enumerate(entries, 1):
            fields = Fields(entry, place)
            case_id = self.take_id(fields)
            if case_id in result.cases:
                raise InputError(f"{place}: the id “{case_id}” is used twice. Give each case its own.")
            fields.place = f"{name}, case {case_id}"
            dates.put_in_order(fields)
            result.cases[case_id] = self.read_entry(fields, pictures, dates, result.warnings)
            steps(done, len(entries))
        return result

    def take_id(self, fields: Fields) -> str:
        """It is left among the rest unless an export would write it just so."""
        first, case_id = self.id_fields[0], id_in(fields.rest(), self.id_fields)
        if not case_id or len(case_id) > MAX_ID:
            raise fields.error(first, f"give the case an id, of at most {MAX_ID} characters.")
        if fields.peek(first) == case_id != id_in(fields.rest(), self.id_fields[1:]):
            fields.take(first)
        return case_id

    def read_entry(
        self, fields: Fields, pictures: PictureSource, dates: FileDates, warnings: list[str]
    ) -> BaseCase:
        case = self.read_case(fields, CasePictures(pictures).get, warnings)
        warnings += missing_pictures(case, fields.place)
        if not case.published and (date := dates.in_other_form(case.extra, fields.place, warnings)):
            return case.model_copy(update={"published": date})
        return case

    def files_among(self, files: Sequence[Path]) -> tuple[list[Path], list[Path]]:
        """Of a folder's files, without parsing them: those that surely are its own, and those that may be."""
        return [], [file for file in files if file.name == self.file_name]

    def with_copies_in_step(self, before: BaseCase, case: BaseCase) -> BaseCase:
        """For a format that repeats parts of a case in fields that are kept unread, after an edit."""
        return case

    def write_case(self, case_id: str, case: BaseCase) -> dict[str, Any]:
        return self.entry_of(case_id, case, partial(image_path, case_id))

    def export(self, cases: Cases) -> dict[str, bytes]:
        """The files by name. They name pictures by ``image_path``, and do not hold them."""
        entries = [self.write_case(key, case) for key, case in cases]
        is_list = self.file_name.endswith(".json")
        return {self.file_name: as_json(entries) if is_list else b"".join(map(json_line, entries))}


@dataclass
class CaseRows(ABC):
    """A sheet's rows by case id."""

    table: WholeTable
    # The title of each field's column. "id" and "images" are the importer's own.
    columns: dict[str, str]
    rows: dict[str, Row] = field(default_factory=dict)
    # The titles of the columns that are kept with each case, unread.
    kept: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @abstractmethod
    def record(self, key: str, over: Any) -> BaseCase:
        """``over`` with just the fields changed that the sheet has columns for. It is None for a new case."""


@dataclass(frozen=True)
class Guesses:
    # By field. Several columns have " + " between them.
    columns: dict[str, str]
    # The fields for which it may well be another column.
    doubtful: Sequence[str] = ()
    # How many of the fields that every case needs were found by name, besides the id.
    likeness: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class CaseSheet(FileFormat):
    """A team's own spreadsheet with a row for each case, whose columns are mapped to fields."""

    columns: Names
    # Takes a file's bytes and its name.
    read_table: Callable[[bytes, str], WholeTable]
    # Takes the table, the columns that a user chose, and the project's records by id.
    read_rows: Callable[[WholeTable, Mapping[str, str], Mapping[str, Any]], CaseRows]
    write: Callable[[Mapping[str, Any], SheetFormat], bytes]
    # From names and values, where titles are not the usual ones. The id and pictures are the core's.
    guess: Callable[[WholeTable], Guesses] = lambda table: Guesses({})
    # The fields that are lists, and those that several columns may well feed.
    lists: Sequence[str] = ("tags", "images")
    joined: Sequence[str] = ()
    # What the preview calls a field, where its name does not say enough.
    titles: Mapping[str, str] = field(default_factory=dict)
    # For the sheets to start from: a case, and rows of reads without the case's id.
    example: BaseCase
    example_reads: Sequence[Sequence[Cell]] = ()


def case_sheet_for(benchmark: BenchmarkType) -> CaseSheet:
    """Where a kind has none, a sheet is taken for the default kind's, so that a refusal can say so."""
    default = benchmark_type(DEFAULT_KIND)
    return benchmark.case_sheet or default.require("A sheet of cases", lambda each: each.case_sheet)
