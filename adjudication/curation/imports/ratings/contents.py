"""What mapped workbooks say of cases, runs and ratings, each once, with the cell that says it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from adjudication.curation.imports.ratings.mapping import COLUMN_HOLDS, ColumnIs, Mapping, TabIs
from adjudication.curation.imports.ratings.owners import unowned
from adjudication.curation.imports.ratings.proposals import used_tabs
from adjudication.curation.imports.ratings.question_proposals import NO_ANSWER
from adjudication.curation.imports.ratings.workbooks import Workbook
from cases.formats.case_ids import MAX_ID
from cases.formats.grid import column_letter
from cases.formats.spreadsheet import Row, plain_id
from cases.formats.tabs import Tab
from scoring.errors import InputError
from scoring.text import normalise

_MOST_NAMED = 10


class Cell(NamedTuple):
    text: str
    # The file and the tab.
    sheet: str
    row: Row
    title: str

    @property
    def place(self) -> str:
        number = self.row.place.split()[1]
        return f"{self.sheet}, cell {column_letter(self.row.positions[self.title][0])}{number}"


class Rating(NamedTuple):
    case_id: str
    run: str
    subject: str
    question: str
    person: str
    is_ruling: bool
    note: str
    cell: Cell
    file: str


def refuse(conflicts: Sequence[str]) -> None:
    """All at once, so that the lead need not upload once for each."""
    if distinct := list(dict.fromkeys(conflicts)):
        more = [f"And {len(distinct) - _MOST_NAMED} more."] if distinct[_MOST_NAMED:] else []
        raise InputError("\n".join([*distinct[:_MOST_NAMED], *more]))


@dataclass
class Contents:
    # Each case's id, history and diagnosis. Several columns of history are joined.
    cases: dict[str, dict[str, Cell]] = field(default_factory=lambda: defaultdict(dict))
    # By run and case: the conversation and the final answer.
    said: dict[tuple[str, str], dict[str, Cell]] = field(default_factory=lambda: defaultdict(dict))
    ratings: list[Rating] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def sheet_name(book: Workbook, tab: Tab, *, is_blind: bool) -> str:
    """A tab's title may name a model."""
    if not tab.title:
        return book.name
    return f"{book.name}, tab {book.tabs.index(tab) + 1}" if is_blind else f"{book.name}, tab “{tab.title}”"


class Gatherer:
    """``case_id`` and ``run_name`` give a name as the project has it, and ``cleaned`` a text."""

    def __init__(
        self,
        mapping: Mapping,
        *,
        case_id: Callable[[str, str], str],
        run_name: Callable[[str], str],
        cleaned: Callable[[str], str],
        is_blind: bool,
    ) -> None:
        self.mapping, self.is_blind = mapping, is_blind
        self.case_id, self.run_name, self.cleaned = case_id, run_name, cleaned
        self.contents, self.conflicts = Contents(), list[str]()

    def gather(self, books: Sequence[Workbook]) -> Contents:
        used = used_tabs(books, self.mapping.tabs)
        for book, tab in used:
            if tab.fault:
                raise InputError(tab.fault)
            self._add_tab(book, tab)
        refuse(self.conflicts)
        if not self.contents.ratings:
            raise InputError("No column holds answers to a question. Say which columns do.")
        ignored = {"tabs": [title for title, tab in self.mapping.tabs.items() if tab.holds == "ignore"]}
        ignored["columns"] = [title for title, each in self.mapping.columns.items() if each.holds == "ignore"]
        for what, titles in ignored.items():
            if titles:
                listed = len(titles) if self.is_blind else ", ".join(f"“{title}”" for title in titles)
                self.contents.warnings.append(f"Ignored {what}: {listed}.")
        return self.contents

    def _add_tab(self, book: Workbook, tab: Tab) -> None:
        sheet, file = sheet_name(book, tab, is_blind=self.is_blind), self.mapping.files[book.name]
        own = self.mapping.tabs.get(tab.title, TabIs(holds="rows"))
        columns = {title: each for title in tab.table.titles if (each := self.mapping.columns.get(title))}
        columns = {title: each for title, each in columns.items() if each.holds != "ignore"}
        if not tab.table.rows or not self._has_its_columns(sheet, tab, columns):
            return
        is_a_persons = own.holds in ("reader", "adjudicator")
        person = own.name if is_a_persons else file.reader
        rules = own.holds == "adjudicator" if is_a_persons else file.adjudicator
        for row in tab.table.rows:
            cells = [
                (each, Cell(row.cells.get(title, ""), sheet, row, title))
                for title, each in columns.items()
                if title in row.positions
            ]
            self.conflicts += (
                f"{cell.place}: {row.faults[cell.title]}" for _, cell in cells if cell.title in row.faults
            )
            if any(cell.text for _, cell in cells):
                self._add_row(cells, own.name if own.holds == "run" else file.run, person, book, rules=rules)

    def _has_its_columns(self, sheet: str, tab: Tab, columns: dict[str, ColumnIs]) -> bool:
        taken: dict[str, str] = {}
        before = len(self.conflicts)
        for title, column in columns.items():
            if (
                first := taken.setdefault(column.model_dump_json(), title)
            ) != title and column.holds != "history":
                letters = f"{tab.table.letter(first)} and {tab.table.letter(title)}"
                what = column.question or COLUMN_HOLDS[column.holds].lower()
                self.conflicts.append(f"{sheet}: columns {letters} both hold “{what}”. Change one of them.")
        if all(column.holds != "case_id" for column in columns.values()):
            self.conflicts.append(f"{sheet} has no column of case ids. Choose one, or ignore the tab.")
        return len(self.conflicts) == before

    def _add_row(
        self, cells: list[tuple[ColumnIs, Cell]], run: str, person: str, book: Workbook, *, rules: bool
    ) -> None:
        single = {column.holds: cell for column, cell in cells}
        texts = defaultdict(str, {holds: " ".join(cell.text.split()) for holds, cell in single.items()})
        at, written = single["case_id"], plain_id(single["case_id"].text)
        if not 0 < len(written) <= MAX_ID:
            self.conflicts.append(f"{at.place}: the row needs a case id, of at most {MAX_ID} characters.")
            return
        if empty := [single[holds] for holds in ("model", "reader") if holds in single and not texts[holds]]:
            self.conflicts.append(f"{empty[0].place}: the cell is empty. Fill it in on every row.")
            return
        key = self.case_id(at.place, written)
        self.contents.cases[key].setdefault("id", at._replace(text=key))
        cells = [(column, cell._replace(text=self.cleaned(cell.text))) for column, cell in cells]
        if history := [cell for column, cell in cells if column.holds == "history" and cell.text]:
            joined = history[0]._replace(text="\n\n".join(cell.text for cell in history))
            self._keep(self.contents.cases[key], "history", joined, key)
        for column, cell in cells:
            its_run = self.run_name(column.run or texts["model"] or run)
            if column.holds == "diagnosis" and cell.text:
                self._keep(self.contents.cases[key], "diagnosis", cell, key)
            elif column.holds in ("conversation", "answer") and cell.text:
                if not its_run:
                    self.conflicts.append(f"{cell.sheet} has a model's words. Say which run they are of.")
                self._keep(self.contents.said[its_run, key], column.holds, cell, key)
            elif column.holds == "question" and cell.text:
                who = column.reader or plain_id(texts["reader"]) or person
                is_ruling = column.adjudicator if column.reader else rules
                notes = [
                    c.text
                    for each, c in cells
                    if each.holds == "note"
                    and each.run in ("", column.run)
                    and each.reader in ("", column.reader)
                ]
                rating = Rating(
                    key,
                    its_run,
                    texts["subject"],
                    column.question,
                    who,
                    is_ruling,
                    " ".join(notes).strip(),
                    cell,
                    book.name,
                )
                self._add_rating(rating)

    def _add_rating(self, rating: Rating) -> None:
        if not (rating.person or self.mapping.files[rating.file].reader):
            self.conflicts.append(unowned(rating.file))
        elif not 0 < len(rating.person) <= 150:
            self.conflicts.append(f"{rating.cell.sheet}: say whose it is, in at most 150 characters.")
        # A tie-breaker puts a dash where there was no tie.
        elif not (rating.is_ruling and NO_ANSWER.fullmatch(normalise(rating.cell.text))):
            self.contents.ratings.append(rating)

    def _keep(self, known: dict[str, Cell], holds: str, cell: Cell, key: str) -> None:
        first = known.setdefault(holds, cell)
        if first.text != cell.text and not says_the_same(first.text, cell.text):
            self.conflicts.append(
                f"{cell.place}: the {holds} of case {key} differs from that in {first.place}. "
                "Make them the same, or ignore the column."
            )


def says_the_same(one: str, other: str) -> bool:
    return normalise(one) == normalise(other)
