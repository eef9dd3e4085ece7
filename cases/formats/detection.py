"""Telling what a file holds: a sheet or JSON, cases or a run, and in which registered format."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

from cases.benchmark_types import BenchmarkType, benchmark_types
from cases.formats.json_file import load_documents, log_objects
from cases.formats.whole_table import WholeTable
from scoring.errors import InputError

_SHEET_ENDINGS = (".csv", ".tsv", ".xlsx")
_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(rb"""(```\w*\s*)?(\{\s*["}]|\[\s*[{\]])""")
# A log may open with lines of plain text.
_LOGGED_OBJECT = re.compile(rb'[\r\n]\{\s*"\w+":|\{"(question|task)_id":')
_WRAPPERS = ("cases", "questions", "conversations", "results", "data")


class Sign(IntEnum):
    """How well an entry's fields show a format. The best wins, and of equals the first registered."""

    NONE = 0
    # A field that any file may have, such as "question".
    FAINT = 1
    # One that a run may copy from its case.
    POSSIBLE = 2
    # One that other programs write too, such as "messages".
    LIKELY = 3
    SURE = 4


def having(*names: str) -> Callable[[Mapping[str, Any]], Sign]:
    """For a format that any one of these fields gives away."""
    return lambda entry: Sign.SURE if any(name in entry for name in names) else Sign.NONE


@dataclass(frozen=True, eq=False, kw_only=True)
class FileFormat:
    """What formats of cases and of runs share: their names, and how they know their own files."""

    title: str
    # What the import page says that it takes, as part of a sentence.
    help: str = ""
    # Asked of each line or member of a JSON file.
    sign_in: Callable[[Mapping[str, Any]], Sign] = lambda entry: Sign.NONE
    recognises_table: Callable[[WholeTable], bool] = lambda table: False
    # A log may have plain text between its objects, and rows that look like its kind's cases.
    is_log: bool = False

    @property
    def described(self) -> str:
        return self.help or f"a file in {self.title}'s format"


class Holds(NamedTuple):
    benchmark: BenchmarkType
    format: FileFormat
    is_run: bool


def registered_formats() -> list[Holds]:
    return [
        Holds(benchmark, format, is_run)
        for benchmark in benchmark_types()
        for formats, is_run in ((benchmark.case_formats, False), (benchmark.run_formats, True))
        for format in formats
    ]


def entry_holds(entry: object, among: list[Holds] | None = None) -> Holds | None:
    best, found = Sign.NONE, None
    if isinstance(entry, dict):
        for holds in among or registered_formats():
            if (sign := holds.format.sign_in(entry)) > best:
                best, found = sign, holds
    return found


def table_holds(table: WholeTable, *, is_run: bool) -> Holds | None:
    """None for a sheet whose titles are its author's own, so that its columns have to be mapped."""
    wanted = (each for each in registered_formats() if each.is_run == is_run)
    return next((each for each in wanted if each.format.recognises_table(table)), None)


@dataclass(frozen=True)
class JsonFile:
    name: str
    # Each after the number of its line.
    documents: list[tuple[int, Any]]

    @property
    def whole(self) -> Any:
        """The one document, or a list of those that follow one another."""
        return self.documents[0][1] if len(self.documents) == 1 else [each for _, each in self.documents]

    @cached_property
    def entries(self) -> list[tuple[str, Any]]:
        """The lines, or the members of its one list, each after the place that names it."""
        listed = self.whole if len(self.documents) == 1 else None
        if isinstance(listed, dict) and not entry_holds(listed):
            listed = next((listed[name] for name in _WRAPPERS if isinstance(listed.get(name), list)), None)
        if isinstance(listed, list):
            return [(f"{self.name}, entry {number}", entry) for number, entry in enumerate(listed, 1)]
        return [(f"{self.name}, line {line}", document) for line, document in self.documents]

    @cached_property
    def holds(self) -> Holds | None:
        """The first entry that is recognised decides, unless a later one is a row of that kind's log."""
        formats = registered_formats()
        found = [holds for _, entry in self.entries if (holds := entry_holds(entry, formats))]
        logs = (each for each in found if each.format.is_log and each.benchmark is found[0].benchmark)
        return next(logs, found[0]) if found else None

    @property
    def is_log(self) -> bool:
        return self.holds is not None and self.holds.format.is_log


def open_json(path: Path, name: str = "") -> JsonFile:
    name = name or path.name
    try:
        return JsonFile(name, load_documents(path, name))
    except InputError:
        found: list[tuple[int, Any]] = []
        try:
            for each in log_objects(path, name):
                found.append(each)
        except InputError:
            # What came before the fault tells which of the two messages is right.
            if JsonFile(name, found).is_log:
                raise
        if (log := JsonFile(name, found)).is_log:
            return log
        raise


def json_files_in(folder: Path) -> Iterator[tuple[Path, JsonFile]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in _JSON_ENDINGS and path.is_file() and not path.name.startswith("."):
            yield path, open_json(path, str(path.relative_to(folder)))


def sheets_in(folder: Path) -> list[Path]:
    return [file for file in _visible_files(folder) if file.suffix.lower() in _SHEET_ENDINGS]


def is_data_file(name: str) -> bool:
    return name.lower().endswith(_SHEET_ENDINGS + _JSON_ENDINGS)


def data_files_in(folder: Path) -> list[Path]:
    return [file for file in _visible_files(folder) if is_data_file(file.name)]


def only_sheet_in(source: Path) -> Path | None:
    """The source itself, or the one spreadsheet in a folder that has no JSON."""
    if not source.is_dir():
        return source if is_sheet(source) else None
    files = data_files_in(source)
    return files[0] if len(files) == 1 and files[0].suffix.lower() in _SHEET_ENDINGS else None


def _visible_files(folder: Path) -> list[Path]:
    return sorted(
        file for file in folder.rglob("*") if file.is_file() and not file.name.startswith((".", "~$"))
    )


def is_sheet(path: Path) -> bool:
    """The name decides only where the content does not, so that a damaged file gets the right message."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return holds_sheet(stream, path.name)


def holds_sheet(stream: IO[bytes], name: str) -> bool:
    ending, start = Path(name).suffix.lower(), stream.read(2**16)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        try:
            with zipfile.ZipFile(stream) as archive:
                return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            return ending == ".xlsx"
    # Without the zeros of the wide encodings, and any byte-order mark.
    start = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if _JSON_START.match(start) or (ending not in _SHEET_ENDINGS and _LOGGED_OBJECT.search(start)):
        return False
    if ending in (*_JSON_ENDINGS, ".zip"):
        return re.match(rb'"?\w[\w ]*"?[,;\t][^\r\n{]*[\r\n]', start) is not None
    return True
