"""What a kind of benchmark defines so that its runs can be imported, and finding them in a file or folder.

Nothing here touches the database.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Protocol

from adjudication.trajectories.points import GivenPoint, SizeOf
from adjudication.trajectories.records import RunSettings, VerdictRecord
from cases.benchmark_types import DEFAULT_KIND, BenchmarkType, benchmark_type
from cases.evidence import Picture
from cases.formats.detection import (
    FileFormat,
    Holds,
    JsonFile,
    is_sheet,
    json_files_in,
    only_sheet_in,
    open_json,
    table_holds,
)
from cases.formats.found_pictures import (
    PICTURE_FOLDERS,
    Admit,
    FoundPictures,
    ImageFolder,
    PictureSource,
    PictureSources,
    unchanged,
)
from cases.formats.grid import title_key
from cases.formats.spreadsheet import Cell
from cases.formats.whole_table import Names, WholeTable
from cases.identifiers.file_names import title_name
from cases.mapping.layouts import ANSWERS, Layout
from scoring.errors import InputError
from scoring.protocol import DEFAULT_BUDGET
from scoring.text import normalise
from scoring.wording import count_of, some_of

# The project's case records by id.
CaseRecords = Mapping[str, Any]


@dataclass(frozen=True)
class ReadTrajectory:
    # The record of its kind.
    record: Any
    verdicts: dict[str, VerdictRecord] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)
    # The import puts it into the record, since that takes the size of its picture.
    point: GivenPoint | None = None


@dataclass
class RunFile:
    """A run as it was read from a file, before anything is stored."""

    settings: RunSettings
    trajectories: dict[str, ReadTrajectory] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    # The failures that count as wrong. The others are missing.
    own_failures: set[str] = field(default_factory=set)
    extra: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # What each warning of unknown cases was made from.
    _unknown: dict[str, tuple[str, Sequence[str], str]] = field(default_factory=dict, compare=False)

    def texts(self) -> Iterator[str]:
        return (read.record.model_dump_json() for read in self.trajectories.values())

    def read_points(self, size_of: SizeOf, name: str) -> None:
        """What was repaired is kept with the trajectory, and told."""
        cases: dict[str, list[str]] = defaultdict(list)
        for key, read in self.trajectories.items():
            if read.point:
                point, repairs = read.point.read(size_of)
                extra = read.extra | ({"point_repairs": repairs} if repairs else {})
                record = read.record.model_copy(update={"point": point})
                self.trajectories[key] = ReadTrajectory(record, read.verdicts, extra)
                for repair in repairs:
                    cases[repair].append(key)
        for repair, keys in cases.items():
            self.warnings.append(f"{name}, {count_of(len(keys), 'case')} ({some_of(keys)}): {repair}")

    def warn_of_failures(self, name: str) -> None:
        if missing := [key for key in self.failures if key not in self.own_failures]:
            failed = count_of(len(missing), "case")
            self.warnings.append(
                f"{name}: {failed} failed, and will be counted as missing: {some_of(missing)}."
            )

    def warn_of_unknown(self, name: str, unknown: Sequence[str], what: str = "case") -> None:
        """A file that has nothing else is refused."""
        problem = f"{name} has {count_of(len(unknown), what)} unknown to the project: {some_of(unknown)}."
        if not (self.trajectories or self.failures):
            raise InputError(f"{problem} Import the case file that the run was made with first.")
        if unknown:
            self.warnings.append(f"{problem} {'They were' if unknown[1:] else 'It was'} left out.")
            self._unknown[self.warnings[-1]] = name, unknown, what

    def set_apart(self, drafts: Container[str]) -> None:
        """Drafts have a warning of their own, and are not also called unknown."""
        warned, self._unknown = self._unknown, {}
        self.warnings = [each for each in self.warnings if each not in warned]
        for name, unknown, what in warned.values():
            self.warn_of_unknown(name, [key for key in unknown if key not in drafts], what)


@dataclass(frozen=True)
class FoundRun:
    """Its name decides which revisions it is read against, so it is read in a second step."""

    default_name: str
    # The file, for messages.
    label: str
    # Takes the cases, and the settings of the project's run of the same name, if it has one.
    read: Callable[[CaseRecords, RunSettings | None], RunFile]
    # Amends the run after it has been compared with that one. Takes the cases, and that one's stored data.
    review: Callable[[RunFile, CaseRecords, Mapping[str, Any]], None] | None = None


@dataclass(frozen=True)
class FoundRuns:
    # They may be opened one at a time, since a dozen large files would outgrow memory.
    runs: Iterable[FoundRun]
    count: int
    warnings: Sequence[str] = ()

    def named(
        self, name_of: Callable[[FoundRun], str], stored: Mapping[str, RunSettings]
    ) -> Iterator[tuple[str, FoundRun]]:
        """Each after its name in the project. ``stored`` are the project's runs, by name."""
        return ((name_of(run), run) for run in self.runs)


def model_named_by(file_name: str) -> str:
    """For a file that names no model."""
    return PurePath(title_name(PurePath(file_name).name)).stem


def kept_model(model: str, file_name: str, earlier: RunSettings | None) -> str:
    """A file that names no model is called for one, and may have been renamed since its first import."""
    return earlier.model if earlier and model == model_named_by(file_name) else model


@dataclass(frozen=True)
class RunSource:
    """A file or folder to import, with what its format may need to know of the project."""

    path: Path
    benchmark: BenchmarkType
    # As they stand. None where only finding runs is wanted.
    cases: CaseRecords | None = None
    # For a file that states none.
    budget: int = DEFAULT_BUDGET
    # What a user chose of a sheet: its fields' columns, or its models' columns.
    columns: Mapping[str, str] = field(default_factory=dict)
    models: Sequence[str] = ()
    hides_models: bool = False
    # Gives a text as the project has it, since an identifier may have been purged from it.
    cleaned: Callable[[str], str] = str
    admit: Admit = unchanged
    # Reading a run adds its pictures.
    pictures: PictureSources = field(default_factory=dict)
    # Takes a sheet's titles. Reading one adds its own layout, for the project to remember.
    recall: Callable[[Sequence[str]], Layout | None] = lambda titles: None
    layouts: dict[str, Layout] = field(default_factory=dict)

    def name_of(self, file: Path) -> str:
        parts = file.relative_to(self.path).parts if self.path.is_dir() else [file.name]
        return "/".join(map(title_name, parts))

    def pictures_near(self, file: Path) -> PictureSource:
        """From the file's own folder up to the upload's, and no further."""
        above = [folder for folder in file.parents if folder.is_relative_to(self.path)] or [file.parent]
        folders = (ImageFolder(folder, PICTURE_FOLDERS) for folder in above)
        finders = [FoundPictures(folder, self.admit, sources=self.pictures) for folder in folders]

        def find(written: str, place: str) -> Picture:
            for finder in finders:
                if (picture := finder.logged(written, place)).sha256:
                    break
            return picture

        return find

    def wrong_file(self, name: str, holds: Holds | None) -> InputError:
        own = self.benchmark.title.lower()
        if holds and self.cases is not None and not self.cases:
            return InputError(
                f"{name}: the project has no cases yet. Import the cases that the run was made with."
            )
        if holds is None:
            what = f"is not a run of {own}"
        elif holds.is_run:
            what = f"is a run of {holds.benchmark.title.lower()}, and this project holds {own}"
        else:
            what = "is a case file, and not a run"
        return InputError(f"{name} {what}. Give {_wanted(self.benchmark)}.")


@dataclass(frozen=True)
class ExportedTrajectory:
    case_id: str
    # The revision that the player saw, and its record.
    revision: int
    case: Any
    record: Any
    # Prompts, raw replies and an imported judge's verdicts, under the file's own names.
    extra: dict[str, Any]


class RunWriter(Protocol):
    def __call__(
        self,
        settings: RunSettings,
        results: Sequence[ExportedTrajectory],
        failures: Mapping[str, str],
        extra: dict[str, Any],
        own_failures: Collection[str] = (),
    ) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class RunFormat(FileFormat):
    """A format gives ``runs_in`` if it is any JSON file that has its signs, and else overrides ``find``."""

    # What the refusal of a wrong file asks for, where that is not ``help``.
    wanted: str = ""
    # The settings that its runs can have.
    settings: Sequence[str] = (RunSettings.model_fields["setting"].default,)
    runs_in: Callable[[JsonFile, PictureSource], Iterable[FoundRun]] = lambda file, pictures: ()
    # For a format that a run can be exported in.
    file_name: str = ""
    write: RunWriter | None = None

    def find(self, source: RunSource) -> FoundRuns:
        """None at all in a file of another format. A folder may hold its cases too, and other files."""
        path = source.path
        files = json_files_in(path) if path.is_dir() else [] if is_sheet(path) else [(path, open_json(path))]
        own = ((path, file) for path, file in files if file.holds and file.holds.format is self)
        runs = [run for path, file in own for run in self.runs_in(file, source.pictures_near(path))]
        return FoundRuns(runs, len(runs))


@dataclass
class AnswerColumns:
    """``fields`` has a model and an answer for a long sheet. A wide one has ``models`` instead."""

    fields: dict[str, str]
    models: list[str] = field(default_factory=list)
    # Why each other column of a wide sheet is no model's.
    left_out: dict[str, str] = field(default_factory=dict)
    # What someone chose, now or for an earlier sheet, and the warning that says so.
    layout: Layout | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False, kw_only=True)
class AnswerSheet(RunFormat):
    """A team's own spreadsheet of models' final answers, whose columns are mapped."""

    columns: Names
    # Takes a file's bytes and its name.
    read_table: Callable[[bytes, str], WholeTable]
    # Takes the table, the cases, and the fields' and models' columns that a user chose.
    match: Callable[[WholeTable, CaseRecords, Mapping[str, str], Sequence[str]], AnswerColumns]
    # Gives a run for each model, and the warnings. A sheet that names no model has the one model "".
    read: Callable[[WholeTable, AnswerColumns, CaseRecords], tuple[dict[str, RunFile], list[str]]]
    # For the sheet to start from: its titles, and rows without the case's id.
    example: Sequence[Sequence[Cell]]

    def mapped(
        self,
        table: WholeTable,
        cases: CaseRecords,
        chosen: Mapping[str, str],
        models: Sequence[str],
        earlier: Layout | None,
    ) -> AnswerColumns:
        """`match`, with last time's choices where there are no new ones. A new model's column is taken."""
        last = earlier.columns if earlier else {}
        kept = {
            name: title
            for name, title in last.items()
            if name in self.columns and name not in chosen and not (title and title in chosen.values())
        }
        found = self.match(table, cases, kept | dict(chosen), models)
        if earlier and earlier.picked and not models and not any(t for n, t in chosen.items() if n != "id"):
            picked = set(map(title_key, earlier.picked))
            new = [title for title in found.models if not earlier.has(title)]
            models = [title for title in table.titles if title_key(title) in picked or title in new]
            is_recalled = bool(models) and models != found.models
            found = self.match(table, cases, kept | dict(chosen), models) if is_recalled else found
        else:
            is_recalled = False
        if kept or is_recalled:
            found.warnings.append("read with the columns that were chosen last time")
        if kept or chosen or models:
            found.layout = Layout(list(table.titles), kept | dict(chosen), found.models if models else ())
        return found

    def find(self, source: RunSource) -> FoundRuns:
        if not (sheet := only_sheet_in(source.path)):
            return FoundRuns((), 0)
        table = replace(self.read_table(sheet.read_bytes(), sheet.name), hides_models=source.hides_models)
        if holds := table_holds(table, is_run=True):
            if holds.benchmark is source.benchmark:
                return FoundRuns((), 0)
            raise source.wrong_file(sheet.name, holds)
        cases = source.cases or {}
        columns = self.mapped(table, cases, source.columns, source.models, source.recall(table.titles))
        files, warnings = self.read(table, columns, cases)
        source.layouts.update({ANSWERS: columns.layout} if columns.layout else {})
        runs = [
            FoundRun(
                model or model_named_by(sheet.name),
                f"A model in {sheet.name}",
                partial(_respelled, file, source),
            )
            for model, file in files.items()
        ]
        return _SheetRuns(runs, len(runs), warnings, self.settings)


@dataclass(frozen=True)
class _SheetRuns(FoundRuns):
    settings: Sequence[str] = ()

    def named(
        self, name_of: Callable[[FoundRun], str], stored: Mapping[str, RunSettings]
    ) -> Iterator[tuple[str, FoundRun]]:
        """A model that a later sheet spells another way is still the stored run."""
        names = [name_of(run) for run in self.runs]
        unclaimed = {
            _model_key(name): name
            for name, settings in stored.items()
            if settings.setting in self.settings and name not in names
        }
        for name, run in zip(names, self.runs, strict=True):
            yield name if name in stored else unclaimed.pop(_model_key(name), name), run


def _respelled(file: RunFile, source: RunSource, cases: CaseRecords, earlier: RunSettings | None) -> RunFile:
    if earlier and _model_key(earlier.model) == _model_key(source.cleaned(file.settings.model)):
        return replace(file, settings=file.settings.model_copy(update={"model": earlier.model}))
    return file


def _model_key(name: str) -> str:
    """Other punctuation stays, since it tells 4.1 from 41, and R+ from R."""
    return re.sub(r"[\s_-]+", " ", normalise(name)).rstrip(" .,;:") or name


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest spelling of its model, or the first of equally common ones."""
    usual: dict[str, str] = {}
    return {name: usual.setdefault(_model_key(name), name) for name, _ in Counter(names).most_common()}


def answer_sheet_for(benchmark: BenchmarkType) -> AnswerSheet:
    """Where a kind has none, that of the default kind, as with ``case_sheet_for``."""
    default = benchmark_type(DEFAULT_KIND)
    return benchmark.answer_sheet or default.require("A sheet of answers", lambda each: each.answer_sheet)


def find_runs(source: RunSource) -> FoundRuns:
    """By the first of the kind's formats that finds any. A refusal says what the file holds instead."""
    own, path = source.benchmark, source.path
    own.require("Importing runs", lambda each: each.all_run_formats)
    if own.answer_sheet and (found := own.answer_sheet.find(source)).count:
        return found
    if source.columns or source.models:
        what = "a spreadsheet" if own.answer_sheet else "a spreadsheet of final answers"
        raise InputError(f"{path.name} is not {what}, so it has no columns to choose.")
    for format in own.run_formats:
        if (found := format.find(source)).count:
            return found
    if not path.is_dir():
        holds = None if is_sheet(path) else open_json(path).holds
        if not (holds and holds.is_run and holds.benchmark is own):
            raise source.wrong_file(path.name, holds)
    raise InputError(f"{path.name} holds no run of {own.title.lower()}. Give {_wanted(own)}.")


def _wanted(benchmark: BenchmarkType) -> str:
    return ", or ".join(each.wanted or each.described for each in benchmark.all_run_formats)
