"""Making the cases and runs that the raters saw, or checking that the project's are the same."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from adjudication.curation.imports.ratings.contents import Cell, Contents, refuse, says_the_same
from adjudication.review.eligibility import avoids_references
from adjudication.trajectories.conversations import without_label
from adjudication.trajectories.formats import AnswerColumns, ReadTrajectory, RunFile
from adjudication.trajectories.import_plans import sift
from adjudication.trajectories.importing import add_to_runs
from adjudication.trajectories.records import EpisodeTrajectory
from adjudication.trajectories.runs import published_runs, published_trajectories
from cases.formats.found_pictures import FoundPictures, ImageFolder
from cases.formats.spreadsheet import Row
from cases.formats.whole_table import WholeTable
from cases.histories import Histories
from cases.identifiers.field_titles import Holds, held_under
from cases.import_storing import carry_out
from cases.importing import plan_sheet
from cases.mapping.named_files import NamedFiles
from cases.mapping.own_files import FoundTable, OwnFiles
from cases.mapping.reading import map_files
from cases.pictures import PictureAdmission
from cases.revisions import benchmark_of, published_cases
from projects import audit
from projects.models import Member, Project
from scoring.text import normalise


def _as_table(rows: Iterable[Mapping[str, Cell]], titles: list[str]) -> WholeTable:
    """For a kind's own reader of sheets, whose refusals then name the raters' cells."""
    made = []
    for cells in rows:
        own = next(cells[title] for title in reversed(titles) if title in cells)
        at = {title: cells.get(title, own) for title in titles}
        texts = {title: cells[title].text if title in cells else "" for title in titles}
        positions = {title: cell.row.positions[cell.title] for title, cell in at.items()}
        made.append(Row(f"{own.sheet}, row {own.row.place.split()[1]}", texts, positions))
    return WholeTable("The workbooks", titles, made, frozenset())


def make_cases(project: Project, contents: Contents, by: Member | None) -> int:
    """An existing case is never changed. Its text must be that of one of its revisions."""
    history, sheet = Histories(project), benchmark_of(project).case_sheet
    new, conflicts = [], []
    for key, cells in contents.cases.items():
        if records := [revision.record for revision in history[key]]:
            told, named = cells.get("history"), cells.get("diagnosis")
            # A sheet may show the history with more after it, such as the question.
            if told and not any(
                each.lead_in and normalise(told.text).startswith(normalise(each.lead_in)) for each in records
            ):
                conflicts.append(_differs(told, f"history of case {key}"))
            if named and sheet and not any(says_the_same(named.text, each.headline) for each in records):
                conflicts.append(_differs(named, f"diagnosis of case {key}"))
        elif sheet and cells.keys() >= {"history", "diagnosis"}:
            new.append(cells)
        else:
            remedy = ", or give its history and correct diagnosis" if sheet else ""
            conflicts.append(
                f"{cells['id'].place}: the project has no case “{key}”. Import it first{remedy}."
            )
    refuse(conflicts)
    if sheet and new:
        # The id keeps its own title, which may show it to be a patient's number.
        title = next(
            (each["id"].title for each in new if held_under(each["id"].title) is Holds.IDENTITY), "id"
        )
        table = _as_table(({**each, title: each["id"]} for each in new), [title, "history", "diagnosis"])
        with TemporaryDirectory() as empty:
            pictures = FoundPictures(ImageFolder(Path(empty)), PictureAdmission(project))
            own = OwnFiles(
                sheet, FoundTable(table, Path(empty), NamedFiles(Path(empty), Path(empty))), is_plain=True
            )
            # Workbooks have a mapping of their own to remember.
            plan = replace(
                plan_sheet(project.slug, own, map_files(own, None, {"id": title}), pictures), layouts={}
            )
        carry_out(project.slug, replace(plan, purges=audit.purge_count(project)), by=by)
        contents.warnings += plan.warnings
    return len(new)


def _differs(cell: Cell, what: str) -> str:
    return f"{cell.place}: the {what} differs from the project's. Correct the cell, or ignore the column."


def make_runs(project: Project, contents: Contents, by: Member | None) -> int:
    """Returns how many trajectories are new. A run of final answers gains the cases that it lacks."""
    sheet = benchmark_of(project).answer_sheet
    if not (sheet and contents.said):
        return 0
    cases = {case.key: case.revision.record for case in published_cases(project).select_related("current")}
    by_run: dict[str, dict[str, dict[str, Cell]]] = defaultdict(dict)
    for (name, key), cells in contents.said.items():
        by_run[name][key] = cells
    stored = {run.name: run for run in published_runs(project)}
    files, conflicts = dict[str, RunFile](), list[str]()
    # The first run to have each conversation, among the project's and then the workbooks'.
    whose: dict[tuple[str, ...], str] = {}
    if any("conversation" in cells for (name, _), cells in contents.said.items() if name not in stored):
        played = published_trajectories(project).filter(case__key__in=contents.cases)
        for each in played.select_related("case", "run").defer("extra", "run__extra"):
            whose.setdefault((each.case.key, *_words(each.record).values()), each.run.name)
    for name, said in by_run.items():
        titles = ["id", "answer", "conversation"]
        rows = ({"id": contents.cases[key]["id"]} | cells for key, cells in said.items())
        fields = {"id": "id", "diagnosis": "answer", "conversation": "conversation"}
        read, warnings = sheet.read(_as_table(rows, titles), AnswerColumns(fields), cases)
        file, run = read[""], stored.get(name)
        file.settings = file.settings.model_copy(update={"model": name})
        sift(file, "The workbooks")
        if not run and (twin := _twin_of(name, file, whose)):
            other = "another run" if by and avoids_references(by) else f"“{twin}”"
            sheet_name = next(iter(next(iter(said.values())).values())).sheet
            conflicts.append(f"{sheet_name} has the same conversations as {other}. Give it that run's name.")
        had = (
            {each.case.key: each.record for each in run.trajectories.select_related("case").defer("extra")}
            if run
            else {}
        )
        for key in [key for key in file.trajectories if key in had]:
            conflicts += _compared(file.trajectories.pop(key), had[key], said[key], key)
        if run and file.trajectories and not run.settings.is_final_answer:
            key = next(iter(file.trajectories))
            conflicts.append(f"{next(iter(said[key].values())).place}: run {run.number} has no case {key}.")
        if file.trajectories:
            files[name] = file
            contents.warnings += [*warnings, *file.warnings]
    refuse(conflicts)
    count = sum(len(file.trajectories) for file in files.values())
    add_to_runs(project, files, by=by)
    return count


def _twin_of(name: str, file: RunFile, whose: dict[tuple[str, ...], str]) -> str:
    """The run that a rater's tab shows under another title. Answers alone may be the same by chance."""
    words = {key: _words(read.record) for key, read in file.trajectories.items()}
    firsts = [
        whose.setdefault((key, *each.values()), name) for key, each in words.items() if each["conversation"]
    ]
    others = set(firsts) - {name}
    known = {each[0] for each, run in whose.items() if run in others}
    is_twin = len(others) == 1 and len(firsts) - firsts.count(name) == len(known & words.keys())
    return others.pop() if is_twin else ""


def _words(record: EpisodeTrajectory) -> dict[str, str]:
    """Speakers aside, since a log calls the doctor “assistant”."""
    return {
        "answer": normalise(without_label(next(iter(record.final.diagnoses), ""))),
        "conversation": normalise(" ".join(said.text for said in record.conversation)),
    }


def _compared(read: ReadTrajectory, had: EpisodeTrajectory, cells: Mapping[str, Cell], key: str) -> list[str]:
    now, before = _words(read.record), _words(had)
    return [
        _differs(cell, f"model's {holds} in case {key}")
        for holds, cell in cells.items()
        if now[holds] != before[holds]
    ]
