"""Finding the runs of a staged, explained or tool-using benchmark in a file or folder."""

from collections.abc import Callable, Iterator
from pathlib import Path

from adjudication.benchmarks.explained.formats import dual_inf
from adjudication.benchmarks.explained.formats.dual_inf import Cleaned
from adjudication.benchmarks.staged.formats import liveclin_runs
from adjudication.benchmarks.tools.formats import tool_log
from adjudication.benchmarks.workup.formats.ddx_trace_evidence import PictureSource
from adjudication.trajectories.formats.run_file import FoundRun
from cases.formats.detection import SHEET_ENDINGS, is_sheet
from cases.formats.found_pictures import Admit, FoundPictures, PictureSources, unchanged
from cases.formats.image_folder import BENCHMARK_FOLDERS, ImageFolder
from cases.formats.json_kinds import Holds, JsonFile, json_files_in, open_json
from cases.records import Picture
from scoring.benchmarks import TITLES, Benchmark
from scoring.errors import InputError

_WANTED: dict[Benchmark, str] = {
    "workup": "benchmark_full.json, or a sheet of final answers",
    "staged": "a results file of LiveClin's, with “cases” and their “mcqs”",
    "explained": "a CSV with Dual-Inf's columns",
    "tools": "a log with OpenAI chat messages under “messages” or “traj”",
}


def wrong_file(name: str, holds: Holds | None, own: Benchmark) -> InputError:
    if holds is None:
        what = f"is not a run of {TITLES[own].lower()}"
    elif holds.is_run:
        what = f"is a run of {TITLES[holds.benchmark].lower()}, and this project holds {TITLES[own].lower()}"
    else:
        what = "is a case file, and not a run"
    return InputError(f"{name} {what}. Give {_WANTED[own]}.")


def find_runs(
    source: Path, kind: Benchmark, sources: PictureSources, admit: Admit = unchanged, cleaned: Cleaned = str
) -> list[FoundRun]:
    """Reading them adds their pictures to ``sources``. ``cleaned`` gives a text as the project has it."""
    if found := list(_FINDERS[kind](source, sources, admit, cleaned)):
        return found
    raise InputError(f"{source.name} holds no run of {TITLES[kind].lower()}. Give {_WANTED[kind]}.")


def _staged(source: Path, sources: PictureSources, admit: Admit, cleaned: Cleaned) -> Iterator[FoundRun]:
    for _, file in _run_files(source, "staged"):
        yield from liveclin_runs.find_runs(file)


def _tools(source: Path, sources: PictureSources, admit: Admit, cleaned: Cleaned) -> Iterator[FoundRun]:
    for path, file in _run_files(source, "tools"):
        # From the log's own folder up to the upload's, and no further.
        above = [folder for folder in path.parents if folder.is_relative_to(source)] or [path.parent]
        finders = [
            FoundPictures(ImageFolder(folder, BENCHMARK_FOLDERS), admit, sources=sources) for folder in above
        ]
        yield from tool_log.find_runs(file, _first_found(finders))


def _explained(source: Path, sources: PictureSources, admit: Admit, cleaned: Cleaned) -> Iterator[FoundRun]:
    if not source.is_dir():
        if not is_sheet(source):
            raise wrong_file(source.name, open_json(source).holds, "explained")
        yield from dual_inf.find_runs(
            dual_inf.read_dual_inf_table(source.read_bytes(), name=source.name), cleaned
        )
        return
    for path in sorted(source.rglob("*")):
        if path.suffix.lower() in SHEET_ENDINGS and path.is_file() and not path.name.startswith((".", "~$")):
            table = dual_inf.read_dual_inf_table(path.read_bytes(), name=str(path.relative_to(source)))
            yield from dual_inf.find_runs(table, cleaned) if dual_inf.is_dual_inf(table) else ()


def _run_files(source: Path, kind: Benchmark) -> Iterator[tuple[Path, JsonFile]]:
    """A folder may hold its cases too, and other files."""
    wanted = Holds(kind, is_run=True)
    if source.is_dir():
        yield from ((path, file) for path, file in json_files_in(source) if file.holds == wanted)
    elif is_sheet(source):
        raise wrong_file(source.name, None, kind)
    elif (file := open_json(source)).holds == wanted:
        yield source, file
    else:
        raise wrong_file(source.name, file.holds, kind)


def _first_found(finders: list[FoundPictures]) -> PictureSource:
    def find(written: str, place: str) -> Picture:
        for finder in finders:
            if (picture := finder.logged(written, place)).sha256:
                break
        return picture

    return find


_FINDERS: dict[Benchmark, Callable[[Path, PictureSources, Admit, Cleaned], Iterator[FoundRun]]] = {
    "staged": _staged,
    "explained": _explained,
    "tools": _tools,
}
