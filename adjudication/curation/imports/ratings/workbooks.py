"""Raters' files, read as tabs of text without what was purged."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from adjudication.curation.imports.ratings.owners import screened
from adjudication.trajectories.conversations import CONVERSATION_TITLES
from cases.formats.grid import title_key
from cases.formats.tabs import Tab, read_tabs
from cases.formats.whole_table import Names
from scoring.errors import InputError
from scoring.text import UNSTORABLE

MOST_FILES = 100
# The usual titles of what a column holds, likeliest first.
USUAL: Names = {
    holds: titles.split(", ")
    for holds, titles in {
        "case_id": "case_id, case, case number, case no, case key, id, uid, vignette id, item, item id",
        "history": "history, case vignette, vignette, clinical vignette, clinical history, patient history, "
        "case history, presentation, clinical presentation, case description, question",
        "diagnosis": "correct diagnosis, reference diagnosis, true diagnosis, gold diagnosis, ground truth, "
        "correct answer, reference answer, reference, gold",
        "conversation": ", ".join(CONVERSATION_TITLES),
        "answer": "prediction, predicted diagnosis, model diagnosis, model answer, model output, "
        "model response, final answer, answer, response, output",
        "model": "model, model name, run, system, llm",
        "reader": "reader, rater, annotator, reviewer, grader",
        "subject": "turn, subject, evidence, figure",
        "note": "note, notes, comment, comments, remarks, reason",
    }.items()
}
HOLDS_BY_TITLE = {title_key(title): holds for holds, titles in USUAL.items() for title in titles}


@dataclass(frozen=True)
class Workbook:
    name: str
    tabs: list[Tab]


def read_workbooks(files: Iterable[tuple[str, bytes]]) -> list[Workbook]:
    """In the order of their names. A file that comes twice under one name is read once."""
    distinct = sorted(dict.fromkeys(files), key=lambda file: file[0])
    if not 0 < len(distinct) <= MOST_FILES:
        raise InputError(f"Give from 1 to {MOST_FILES} files, as xlsx or CSV.")
    books: dict[str, Workbook] = {}
    for given, data in distinct:
        name = next(each for each in _numbered(screened(UNSTORABLE.sub("", given))) if each not in books)
        tabs = [
            replace(tab, title=" ".join(tab.title.split()))
            for tab in read_tabs(data, name=name, usual=[USUAL])
        ]
        if not any(tab.table.rows for tab in tabs):
            fault = next((tab.fault for tab in tabs if tab.fault), "")
            raise InputError(fault or f"{name} has no rows under a header. Choose a rater's filled sheet.")
        books[name] = Workbook(name, tabs)
    return list(books.values())


def _numbered(name: str) -> Iterator[str]:
    """Two raters may both have called their file “ratings”."""
    yield name
    yield from (
        f"{PurePath(name).stem} ({number}){PurePath(name).suffix}" for number in range(2, MOST_FILES + 2)
    )
