"""Reading a case file with its pictures, before anything is stored."""

from functools import partial
from pathlib import Path

from adjudication.benchmarks.explained.formats.open_xddx import entries_of
from adjudication.benchmarks.workup.formats.ddx_trace_cases import CaseFile, read_cases
from cases.formats.benchmark_cases import read_benchmark_cases, read_logged_cases
from cases.formats.benchmark_formats import FORMATS
from cases.formats.found_pictures import Admit, FoundPictures, PictureSources, portable_name, unchanged
from cases.formats.image_folder import BENCHMARK_FOLDERS, ImageFolder
from cases.formats.json_kinds import TOOL_LOG, JsonFile, json_files_in, open_json
from cases.formats.whole_table import WholeTable
from cases.records import Picture
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import some_of

_STAGE = "Checking cases and images"


def read_case_file(
    source: Path, images: Path | None, progress: Progress, admit: Admit = unchanged
) -> tuple[CaseFile, PictureSources]:
    """The cases in a file or folder, of whatever kind, and their pictures."""
    _check_folder(images)
    path, file = _case_file_in(source) if source.is_dir() else (source, open_json(source))
    root, steps = images or _image_root(path, source), partial(progress, _STAGE)
    if not file.holds or file.holds.benchmark == "workup":
        pictures = FoundPictures(ImageFolder(root), admit)
        return read_cases(file.whole, name=file.name, pictures=pictures, progress=steps), pictures.sources

    pictures, kind = FoundPictures(ImageFolder(root, BENCHMARK_FOLDERS), admit), file.holds.benchmark
    if file.holds == TOOL_LOG:
        cases = read_logged_cases(file.entries, name=file.name, pictures=pictures.logged)
    elif file.holds.is_run:
        raise InputError(f"{file.name} is a run, not a case file. Import it as a run.")
    else:
        cases = read_benchmark_cases(file.entries, kind, name=file.name, pictures=pictures, progress=steps)
    return cases, pictures.sources


def read_explained_sheet(
    table: WholeTable, images: Path | None, admit: Admit = unchanged
) -> tuple[CaseFile, PictureSources]:
    """Without a folder, no picture is found."""
    _check_folder(images)
    entries = list(entries_of(table))
    if images is None:
        return read_benchmark_cases(entries, "explained", name=table.name, pictures=_not_supplied), {}
    pictures = FoundPictures(ImageFolder(images, BENCHMARK_FOLDERS), admit)
    return read_benchmark_cases(entries, "explained", name=table.name, pictures=pictures), pictures.sources


def pictures_beside(sheet: Path, images: Path | None, admit: Admit) -> FoundPictures:
    _check_folder(images)
    return FoundPictures(ImageFolder(images or sheet.parent), admit)


def _not_supplied(written: str, place: str) -> Picture:
    return Picture(name=portable_name(written))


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


def _case_file_in(folder: Path) -> tuple[Path, JsonFile]:
    every = [file for file in sorted(folder.rglob("*")) if file.is_file()]
    files = [
        file
        for file in every
        if file.suffix.lower() == ".json" and not file.name.startswith((".", "benchmark_"))
    ]
    likely = [file for file in files if file.name.lower() == "cases.json"] or files
    mentioning = [file for file in likely if _mentions_cases(file)]
    if not mentioning and (other := _other_benchmark_in(folder, every)):
        return other
    likely = mentioning or likely
    if not likely:
        raise InputError(f"{folder.name} holds no case file. Put cases.json in it, beside the images folder.")
    if len(likely) > 1:
        names = some_of([str(file.relative_to(folder)) for file in likely])
        raise InputError(
            f"{folder.name} holds several JSON files ({names}). Keep one, or name it cases.json."
        )
    return likely[0], open_json(likely[0])


def _mentions_cases(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"imaging_examinations" in stream.read(2**20).replace(b"\0", b"")


def _other_benchmark_in(folder: Path, every: list[Path]) -> tuple[Path, JsonFile] | None:
    """A file that Workup wrote, or else the one file of cases, or else the logs as one."""
    named = [file for file in every if file.name in {each.file_name for each in FORMATS.values()}]
    if len(named) == 1:
        return named[0], open_json(named[0])
    if any(file.name.lower() == "cases.json" for file in every):
        return None
    found = list(json_files_in(folder))
    cases = [(path, file) for path, file in found if file.holds and not file.holds.is_run]
    if all(file.holds and file.holds.benchmark == "workup" for _, file in cases) and cases:
        return None
    if len(cases) > 1:
        names = some_of([file.name for _, file in cases])
        raise InputError(f"{folder.name} holds several files of cases ({names}). Import one at a time.")
    logs = [(path, file) for path, file in found if file.holds == TOOL_LOG]
    if not cases and len(logs) > 1:
        rows = [entry for _, file in logs for _, entry in file.entries]
        return folder / logs[0][0].name, JsonFile(folder.name, [(1, rows)])
    return next(iter(cases or logs), None)
