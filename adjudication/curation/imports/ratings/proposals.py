"""A first mapping of raters' workbooks, for whatever is neither chosen nor remembered."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from statistics import median

from adjudication.curation.imports.ratings.mapping import ColumnIs, FileIs, Mapping, TabIs, remembered
from adjudication.curation.imports.ratings.owners import (
    RULES,
    is_same_label,
    label_in,
    lasting,
    squeezed,
    without_version,
)
from adjudication.curation.imports.ratings.question_proposals import (
    answers_among,
    proposed_question,
    split_title,
)
from adjudication.curation.imports.ratings.workbooks import HOLDS_BY_TITLE, USUAL, Workbook
from adjudication.review.blinding.masking import MASKED, name_mask
from adjudication.review.project_kinds import kinds_of
from adjudication.trajectories.conversations import split_conversation
from adjudication.trajectories.runs import published_runs
from cases.formats.fields import as_number
from cases.formats.grid import title_key
from cases.formats.tabs import Tab
from cases.formats.whole_table import is_untitled
from cases.revisions import published_cases
from projects.models import Project
from scoring.text import normalise

_RATER = re.compile(
    r"(?<![a-z])(?:rater|reader|reviewer|annotator|grader)[ _-]?(?:\d+|[a-z])\b", re.IGNORECASE
)
_ABOUT_THE_STUDY = re.compile(
    r"notes?|comments?|read ?me|instructions?|guide(?:lines)?|summary|totals?"
    r"|legend|key|code ?book|examples?",
    re.IGNORECASE,
)
_REMARKS = re.compile(
    r"(?:(?:any|other|additional|further|general|optional|free text|(?:rater|reader)(?:['’]?s)?)[ _])*"
    r"(?:comment|note|remark)s?\W*(?:(?:optional|if any|free text)\W*)?",
    re.IGNORECASE,
)
_UNNAMED_TAB = re.compile(
    r"((sheet|tabelle|feuil|hoja|foglio|blad|planilha) ?\d*|data|ratings|answers)?", re.IGNORECASE
)
_GRADE = re.compile("(diagnosis|dx)?(grade|score)(03)?")
# The reference, or the model's.
_EITHER = ("diagnosis", "finaldiagnosis", "dx", "finaldx")
_ONE_A_TAB = ("case_id", "diagnosis", "conversation", "answer", "model", "reader", "subject", "note")
_LONGEST_ANSWER = 200


def complete_mapping(project: Project, books: Sequence[Workbook], chosen: Mapping) -> Mapping:
    """For just the files, tabs and filled columns of these workbooks, and their new questions."""
    known = remembered(project)
    known.files = lasting(known.files)
    return _Proposer(project, books, chosen.over(known)).mapping()


def used_tabs(books: Sequence[Workbook], tabs: dict[str, TabIs]) -> list[tuple[Workbook, Tab]]:
    every = ((book, tab) for book in books for tab in book.tabs)
    return [(book, tab) for book, tab in every if not tab.title or tabs[tab.title].holds != "ignore"]


def _has_id(tab: Tab) -> bool:
    return any(HOLDS_BY_TITLE.get(title_key(title)) == "case_id" for title in tab.table.titles)


class _Proposer:
    def __init__(self, project: Project, books: Sequence[Workbook], known: Mapping) -> None:
        self.project, self.books, self.known = project, books, known
        self.kinds = {kind.name: kind for kind in kinds_of(project).values() if not kind.is_removed}
        self.runs = list(published_runs(project).values_list("name", flat=True))
        self.mask = name_mask(project)
        members = list(project.members.values_list("name", flat=True))
        self.people = set(map(normalise, members))
        # The first spelling of each name.
        self.readers = {squeezed(name): name for name in reversed(members)}
        self.run_names = {squeezed(name): name for name in reversed(self.runs)}
        self.cells: dict[str, list[str]] = defaultdict(list)

    def mapping(self) -> Mapping:
        known, tabs = self.known, dict[str, TabIs]()
        for book in self.books:
            for tab in (tab for tab in book.tabs if tab.title):
                if tab.title not in tabs or tabs[tab.title].holds == "ignore":
                    tabs[tab.title] = known.tabs.get(tab.title) or self._tab(book, tab)
        self.tabs = [tab for _, tab in used_tabs(self.books, tabs)]
        for tab in self.tabs:
            for title in tab.table.titles:
                # A column that nobody has filled yet must not be remembered as one to ignore.
                filled = [row.cells[title] for row in tab.table.rows if row.cells.get(title)]
                if filled or HOLDS_BY_TITLE.get(title_key(title)) == "case_id":
                    self.cells[title] += filled
        columns = {title: known.columns.get(title) or self._column(title) for title in self.cells}
        self._one_of_each(columns)
        files = {book.name: known.files.get(book.name) or self._file(book) for book in self.books}
        mapping = Mapping(files=files, tabs=tabs, columns=columns)
        self._add_questions(mapping)
        return mapping

    def _model_in(self, text: str) -> tuple[str, str]:
        """The run that a title or a file's name holds, and its other words."""
        head, found, tail = self.mask(text).partition(MASKED)
        if not found or MASKED in tail:
            return "", text
        return self._run(text[len(head) : len(text) - len(tail)]), f"{head} {tail}".strip(" _-:()")

    def _run(self, name: str) -> str:
        return name if name in self.runs else self.run_names.setdefault(squeezed(name), name)

    def _words_of(self, file_name: str) -> str:
        """The same for each version of a rater's file, and for their file on each run."""
        return without_version(self._model_in(PurePath(file_name).stem)[1])

    def _file(self, book: Workbook) -> FileIs:
        words, only = self._words_of(book.name), self.runs[0] if len(self.runs) == 1 else ""
        run = self._model_in(PurePath(book.name).stem)[0] or only
        for name, file in lasting(self.known.files).items():
            if file.reader and words and squeezed(self._words_of(name)) == squeezed(words):
                return file.model_copy(update={"run": run})
        return FileIs(reader=self._reader(words)[:150], adjudicator=bool(RULES.search(words)), run=run)

    def _reader(self, words: str) -> str:
        if not (label := label_in(words)) or squeezed(words) in self.readers:
            return self.readers.get(squeezed(words), "")
        if label != words:
            # “Site B rater 1” may or may not be the rater 1 of another file.
            others = (self._words_of(book.name) for book in self.books)
            labels = [label_in(each) for each in others if squeezed(each) != squeezed(words)]
            if any(is_same_label(label, each) for each in (*self.people, *labels)):
                return ""
        return self.readers.setdefault(squeezed(label), label)

    def _tab(self, book: Workbook, tab: Tab) -> TabIs:
        title = tab.title
        if (
            tab.is_hidden
            or (_ABOUT_THE_STUDY.fullmatch(title) and len(book.tabs) > 1)
            or not (tab.table.rows or tab.fault)
            or (not _has_id(tab) and any(map(_has_id, book.tabs)) and not tab.fault)
        ):
            return TabIs(holds="ignore")
        if RULES.search(title):
            return TabIs(holds="adjudicator", name=title)
        if _RATER.fullmatch(title) or normalise(title) in self.people:
            return TabIs(holds="reader", name=title)
        return (
            TabIs(holds="rows")
            if _UNNAMED_TAB.fullmatch(title)
            else TabIs(holds="run", name=self._run(title))
        )

    def _column(self, title: str) -> ColumnIs:
        person = _RATER.search(title) or re.search(rf"(?:{RULES.pattern})[a-z]*", title, re.IGNORECASE)
        reader = person[0] if person else ""
        run, rest = self._model_in(title.replace(reader, "").strip(" _-:()"))
        whose = {"run": run, "reader": reader, "adjudicator": bool(RULES.search(reader))}
        answers, key = answers_among(self.cells[title]), title_key(rest)
        is_rating = all(as_number(each) is not None or normalise(each) in ("yes", "no") for each in answers)
        holds = "note" if _REMARKS.fullmatch(rest) else HOLDS_BY_TITLE.get(key)
        if is_untitled(title):
            return ColumnIs(holds="ignore")
        if holds and not (is_rating and holds in ("answer", "diagnosis", "history")):
            return ColumnIs.model_validate({"holds": holds} | whose)
        if (key in _EITHER or (run and not key)) and not is_rating and not reader:
            return ColumnIs(holds="answer" if run or self._is_the_models(title) else "diagnosis", run=run)
        if answers and median(map(len, answers)) > _LONGEST_ANSWER:
            is_talk = len({each.speaker for each in split_conversation(answers[0])} - {""}) > 1
            return ColumnIs(holds="conversation" if is_talk else "ignore", run=run)
        return ColumnIs.model_validate(
            {"holds": "question", "question": self._question(rest, answers)} | whose
        )

    def _is_the_models(self, title: str) -> bool:
        """Whether a column called “diagnosis” is not the reference."""
        beside = {HOLDS_BY_TITLE.get(title_key(each)) for each in self.cells}
        if "diagnosis" in beside or "answer" in beside:
            return "answer" not in beside
        cases = published_cases(self.project).select_related("current")
        given = {case.key: normalise(case.revision.record.headline) for case in cases}
        for tab in (tab for tab in self.tabs if title in tab.table.titles):
            ids = [each for each in tab.table.titles if HOLDS_BY_TITLE.get(title_key(each)) == "case_id"]
            for row in tab.table.rows if ids else ():
                text = normalise(row.cells.get(title, ""))
                if text and given.setdefault(row.cells.get(ids[0], ""), text) != text:
                    return True
        return False

    def _question(self, title: str, answers: Sequence[str]) -> str:
        name, words = split_title(title or "rating")
        for kind in self.kinds.values():
            if title_key(name) == title_key(kind.name):
                return kind.name
        for kind in self.kinds.values():
            if kind.own and title_key(kind.prompt) in (title_key(title), title_key(words)):
                return kind.name
        grades = [kind.name for kind in self.kinds.values() if kind.widget == "grade"]
        is_grade = _GRADE.fullmatch(title_key(title) or "grade") and set(map(as_number, answers)) <= {
            0,
            1,
            2,
            3,
        }
        return grades[0] if grades and is_grade else name

    def _one_of_each(self, columns: dict[str, ColumnIs]) -> None:
        """Of a running “id” beside “case_id”, the likelier is meant."""
        likeliest = {title_key(title): at for titles in USUAL.values() for at, title in enumerate(titles)}
        for tab in self.tabs:
            taken = set()
            own = [title for title in tab.table.titles if title in columns]
            for title in sorted(
                own, key=lambda t: (t not in self.known.columns, likeliest.get(title_key(t), 99))
            ):
                column = columns[title]
                place = (column.holds, column.run, column.reader)
                if column.holds in _ONE_A_TAB and place in taken and title not in self.known.columns:
                    columns[title] = ColumnIs(holds="ignore")
                taken.add(place)

    def _add_questions(self, mapping: Mapping) -> None:
        titles = defaultdict(list)
        for title, column in mapping.columns.items():
            if column.holds == "question":
                name = column.question or split_title(title)[0]
                column.question = next((each for each in self.kinds if each.lower() == name.lower()), name)
                if column.question not in self.kinds:
                    titles[name].append(title)
        has_runs = (
            any(each.holds == "run" for each in mapping.tabs.values())
            or any(each.run for each in mapping.files.values())
            or any(
                each.run or each.holds in ("model", "answer", "conversation")
                for each in mapping.columns.values()
            )
        )
        has_subject = any(each.holds == "subject" for each in mapping.columns.values())
        about = (
            ("turn" if has_subject else "trajectory") if has_runs else "evidence" if has_subject else "case"
        )
        every_tab = [tab for book in self.books for tab in book.tabs]
        for name, own in titles.items():
            cells = [cell for title in own for cell in self.cells[title]]
            proposed = {"about": about} | proposed_question(name, own, cells, every_tab)
            chosen = self.known.questions.get(name, {})
            if chosen.get("type", proposed["type"]) != proposed["type"]:
                proposed.pop("options", None)
            mapping.questions[name] = proposed | chosen
