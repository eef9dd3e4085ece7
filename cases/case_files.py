"""Reading a file, sheet or folder of cases with its pictures, before anything is stored."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count
from pathlib import Path, PurePosixPath

from cases.benchmark_types import DEFAULT_KIND, benchmark_type, benchmark_types
from cases.edits import with_changed_unit, with_new_unit, without_picture
from cases.evidence import Picture
from cases.formats.case_format import CaseFile, CaseFormat, CaseRows
from cases.formats.detection import Holds, JsonFile, json_files_in, open_json, table_holds
from cases.formats.fields import is_unknown
from cases.formats.found_pictures import (
    Admit,
    FoundPictures,
    ImageFolder,
    PictureSource,
    PictureSources,
    not_supplied,
    unchanged,
)
from cases.formats.whole_table import WholeTable, list_in
from cases.identifiers.file_names import neutral_name, quotable
from cases.records import BaseCase, last_number
from projects.progress import Progress, counted
from scoring.errors import InputError
from scoring.wording import count_of, some_of

_STAGE = "Checking cases and images"

_ENDING = r"\.(?:png|jpe?g|tiff?|webp|bmp|gif|hei[cf]|dcm)"
_BETWEEN_PATHS = re.compile(rf"""({_ENDING}["']?)[\s,;]+""", re.IGNORECASE)
_FILE_NAME = re.compile(rf"(?!.*://).*{_ENDING}\b", re.IGNORECASE | re.DOTALL)


def read_case_file(
    source: Path, images: Path | None, progress: Progress, admit: Admit = unchanged
) -> tuple[CaseFile, PictureSources]:
    """The cases in a JSON file or a folder, of whatever kind, and their pictures.

    A file that no format knows goes to the default kind's, which says what it lacks.
    """
    _check_folder(images)
    usual = benchmark_type(DEFAULT_KIND).case_format
    path, file = _case_file_in(source, usual) if source.is_dir() else (source, open_json(source))
    format = _format_for(file.holds) if file.holds else usual
    pictures = FoundPictures(ImageFolder(images or _image_root(path, source), format.picture_folders), admit)
    if file.holds and file.holds.is_run:
        return format.read_from_run(file, pictures), pictures.sources
    return format.read(file, pictures, partial(progress, _STAGE)), pictures.sources


def format_of_table(table: WholeTable) -> CaseFormat | None:
    """None for a team's own sheet, whose columns are mapped."""
    holds = table_holds(table, is_run=False)
    return _format_for(holds) if holds else None


def read_known_table(
    format: CaseFormat, table: WholeTable, images: Path | None, admit: Admit = unchanged
) -> tuple[CaseFile, PictureSources]:
    """Without a folder, no picture is found."""
    _check_folder(images)
    entries = list(format.entries_in(table))
    if images is None:
        return format.read_entries(entries, table.name, not_supplied), {}
    pictures = FoundPictures(ImageFolder(images, format.picture_folders), admit)
    return format.read_entries(entries, table.name, pictures), pictures.sources


def pictures_beside(sheet: Path, images: Path | None, admit: Admit) -> FoundPictures:
    _check_folder(images)
    return FoundPictures(ImageFolder(images or sheet.parent), admit)


def _format_for(holds: Holds) -> CaseFormat:
    return holds.format if isinstance(holds.format, CaseFormat) else holds.benchmark.case_format


def _check_folder(images: Path | None) -> None:
    if images is not None and not images.is_dir():
        raise InputError(f"{images} is not a folder. Give the data set's root, or its images folder.")


def _image_root(file: Path, source: Path) -> Path:
    """The file's folder, or the one above where the public data set has it: data/ beside images/."""
    folder = file.absolute().parent
    may_go_up = folder != source.absolute() if source.is_dir() else folder.name == "data"
    if may_go_up and not _has_pictures(folder) and _has_pictures(folder.parent):
        return folder.parent
    return folder


def _has_pictures(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in ("images", "image"))


def _case_file_in(folder: Path, usual: CaseFormat) -> tuple[Path, JsonFile]:
    every = [file for file in sorted(folder.rglob("*")) if file.is_file()]
    sure, likely = usual.files_among(every)
    if not sure and (other := _other_format_in(folder, every, usual)):
        return other
    likely = sure or likely
    if not likely:
        raise InputError(
            f"{folder.name} holds no case file. Put {usual.file_name} in it, beside the images folder."
        )
    if len(likely) > 1:
        names = some_of([str(file.relative_to(folder)) for file in likely])
        raise InputError(
            f"{folder.name} holds several JSON files ({names}). Keep one, or name it {usual.file_name}."
        )
    return likely[0], open_json(likely[0])


def _other_format_in(folder: Path, every: list[Path], usual: CaseFormat) -> tuple[Path, JsonFile] | None:
    """A file that Workup wrote, or else the one file of cases, or else the logs as one."""
    written = {
        each.file_name for kind in benchmark_types() for each in kind.case_formats if each is not usual
    }
    named = [file for file in every if file.name in written]
    if len(named) == 1:
        return named[0], open_json(named[0])
    if any(file.name.lower() == usual.file_name for file in every):
        return None
    found = list(json_files_in(folder))
    cases = [(path, file) for path, file in found if file.holds and not file.holds.is_run]
    if cases and all(file.holds and file.holds.format is usual for _, file in cases):
        return None
    if len(cases) > 1:
        names = some_of([file.name for _, file in cases])
        raise InputError(f"{folder.name} holds several files of cases ({names}). Import one at a time.")
    logs = [(path, file) for path, file in found if file.is_log]
    if not cases and len(logs) > 1:
        rows = [entry for _, file in logs for _, entry in file.entries]
        return folder / logs[0][0].name, JsonFile(folder.name, [(1, rows)])
    return next(iter(cases or logs), None)


@dataclass(frozen=True)
class SheetPictures:
    """The pictures that a sheet of cases names in its ``images`` column."""

    by_case: dict[str, list[Picture]] = field(default_factory=dict)

    def added_to(self, key: str, case: BaseCase, revisions: Iterable[BaseCase]) -> BaseCase:
        """Each new picture is a unit. What a curator has removed, moved or blacked out stays so."""
        if not (listed := self.by_case.get(key)):
            return case
        earlier = list(revisions)
        had = [picture for record in earlier for picture in record.all_pictures()]
        # A picture that was not found has only its name to be known by.
        seen = {mark for each in had for mark in (each.pixels, each.name, PurePosixPath(each.name).stem)}
        wanted = {picture.pixels for picture in listed if picture.pixels}
        older = [each for each in had if each.pixels not in wanted and not each.key]
        for picture in listed:
            if seen.isdisjoint(
                (mark := picture.pixels or picture.name, picture.pixels or neutral_name(mark))
            ):
                seen.add(mark)
                case = with_picture_replaced(case, picture, older) or _added(
                    case, picture, last_number([case, *earlier])
                )
        return case


def read_sheet_pictures(sheet: CaseRows, source: PictureSource, progress: Progress) -> SheetPictures:
    """Its warnings go to the sheet."""
    if not (title := sheet.columns.get("images")):
        return SheetPictures()
    table, by_case = sheet.table, {}
    for key, row in counted(list(sheet.rows.items()), "Checking cases and images", progress):
        if not is_unknown(cell := table.cell(row, title)):
            by_case[key] = _pictures_in(
                cell, f"{table.name}, {row.place}, column {table.letter(title)}", source
            )
    listed = [(key, picture) for key, pictures in by_case.items() for picture in pictures]
    missing = [f"{quotable(picture.name)} (case {key})" for key, picture in listed if not picture.sha256]
    if missing and len(missing) == len(listed):
        sheet.warnings.append(
            f"{table.name}: the images named in column {table.letter(title)} are not beside the sheet, so "
            "they are left out. Import a zip or folder that holds the sheet and its pictures. "
            "Web addresses are never fetched."
        )
        # It holds something else, then, such as links.
        if not any(map(_FILE_NAME.match, table.column(title))):
            sheet.kept.append(sheet.columns.pop("images"))
        return SheetPictures()
    if missing:
        sheet.warnings.append(
            f"{table.name}: {count_of(len(missing), 'picture')} not found: {some_of(missing)}."
        )
    return SheetPictures(by_case)


def _pictures_in(cell: str, place: str, source: PictureSource) -> list[Picture]:
    if (whole := source(cell, place)).sha256:
        return [whole]
    return [source(path, place) for path in paths_in(cell)]


def paths_in(cell: str) -> list[str]:
    # A name may hold commas and spaces, so the endings of the files tell best where it stops.
    paths = list_in(cell if cell.startswith("[") else _BETWEEN_PATHS.sub(r"\1|", cell + " "))
    return [path for each in paths if (path := each.strip("\"' "))]


def with_picture_replaced(case: BaseCase, picture: Picture, older: Sequence[Picture]) -> BaseCase | None:
    """A file takes the place of the picture of its name, which may have lacked an ending."""
    written = (picture.name, neutral_name(picture.name))
    names = (*written, *(PurePosixPath(name).stem for name in written))
    for unit in case.evidence:
        if old := next((each for each in unit.pictures if each.name in names and each in older), None):
            pictures = tuple(picture if each == old else each for each in unit.pictures)
            return with_changed_unit(without_picture(case, unit.id, old.sha256), unit.id, pictures=pictures)
    return None


def _added(case: BaseCase, picture: Picture, last: int) -> BaseCase:
    # An export puts a case's pictures in one folder.
    taken, path = {each.name.casefold() for each in case.all_pictures()}, PurePosixPath(picture.name)
    names = chain([picture.name], (f"{path.stem}-{number}{path.suffix}" for number in count(2)))
    named = picture.model_copy(update={"name": next(name for name in names if name.casefold() not in taken)})
    unit_id = f"u{last + 1}"
    return with_changed_unit(with_new_unit(case, unit_id), unit_id, pictures=(named,), region="")
