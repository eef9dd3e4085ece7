"""The pictures that a sheet of cases names in its ``images`` column."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import PurePosixPath

from adjudication.benchmarks.workup.formats.ddx_trace_evidence import PictureSource
from cases.edits import with_changed_unit, with_new_unit, without_picture
from cases.formats.case_cells import list_in
from cases.formats.case_rows import CaseRows
from cases.formats.fields import is_unknown
from cases.identifiers.file_names import neutral_name, quotable
from cases.records import BaseCase, Picture, last_number
from projects.progress import Progress, counted
from scoring.wording import count_of, some_of

_ENDING = r"\.(?:png|jpe?g|tiff?|webp|bmp|gif|hei[cf]|dcm)"
_BETWEEN_PATHS = re.compile(rf"""({_ENDING}["']?)[\s,;]+""", re.IGNORECASE)
_FILE_NAME = re.compile(rf"(?!.*://).*{_ENDING}\b", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class SheetPictures:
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
                case = _replaced(case, picture, older) or _added(case, picture, last_number([case, *earlier]))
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
    # A name may hold commas and spaces, so the endings of the files tell best where it stops.
    paths = list_in(cell if cell.startswith("[") else _BETWEEN_PATHS.sub(r"\1|", cell + " "))
    return [source(path, place) for each in paths if (path := each.strip("\"' "))]


def _replaced(case: BaseCase, picture: Picture, older: Sequence[Picture]) -> BaseCase | None:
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
