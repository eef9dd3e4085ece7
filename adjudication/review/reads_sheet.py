"""The spreadsheet of answers and rulings that a team already holds."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind, Subject, picture_subject
from cases.formats.case_ids import CaseIds
from cases.formats.grid import Columns
from cases.formats.spreadsheet import each_row, plain_id
from cases.records import BaseCase
from scoring.boxes import is_written_box
from scoring.errors import InputError
from scoring.text import normalise, normalise_parts
from scoring.values import Value, unit_named
from scoring.wording import count_of

_ALIASES = {"case": "case_id", "rater": "reader", "kind": "question", "answer": "value", "notes": "note"}
_YES, _NO = ("yes", "y", "true", "1", "1.0", "x"), ("", "no", "n", "false", "0", "0.0")
_CANNOT_JUDGE = re.compile(r"(cannot|can not|can['’]t)[ _-]judge")
_CONFIRMS = ("confirm", "confirmed", "yes", "y", "true", "agree", "agreed", "ok")
# Verdicts on a proposal that would otherwise be stored as a diagnosis or a site.
_NOT_A_CORRECTION = ("no", "n", "false", "correct", "corrected", "incorrect", "wrong", "disagree")
_WITH_REMARK = re.compile(r"(\w+(?:[.,]0+)?)\s*[-:,;(\s]\s*([^\d\s].*?)\)?")
_NEVER_EMPTY = ("choice", "usable", "grade", "board", "highlights", "boxes", "multiple", "number")
_REASONS = {"leak": "leak", "images": "image", "rubric": "rubric|differential", "other": r"\bother\b"}


class SheetRow(NamedTuple):
    place: str
    case_id: str
    person: str
    kind: QuestionKind
    subject: str
    value: str
    is_ruling: bool
    note: str
    # By the sheet's own account, its reader had not seen the proposal.
    proposal_hidden: bool = False

    def error(self, column: str, problem: object) -> InputError:
        return InputError(f"{self.place}, column “{column}”: {problem}")


class CellRow(SheetRow):
    """It was one cell of a rater's own sheet, which has none of those columns."""

    __slots__ = ()

    def error(self, column: str, problem: object) -> InputError:
        return InputError(f"{self.place}: {problem}")


def read_sheet(data: bytes, name: str, kinds: Mapping[str, QuestionKind]) -> list[SheetRow]:
    required, optional = (
        ("case_id", "reader", "question", "value"),
        ("subject", "ruling", "note", "proposal_hidden"),
    )
    rows = []
    # Few cells of these columns differ.
    # Reversed, so that a question in force comes before a removed one of like name.
    folded = {_folded(name): kind for name, kind in reversed(list(kinds.items()))}
    kind_of = cache(lambda cell: kinds.get(cell) or folded.get(_folded(cell)))
    id_of, person_of = cache(plain_id), cache(lambda cell: " ".join(plain_id(cell).split()))
    for row in each_row(data, name=name, columns=Columns(required, optional, _ALIASES)):
        place, cells = f"{name}, {row.place}", row.cells
        for column in ("case_id", "reader", "question"):
            if not cells[column]:
                raise InputError(f"{place}, column “{column}”: the cell is empty. Fill it in on every row.")
        kind = kind_of(cells["question"])
        if kind is None:
            raise InputError(
                f"{place}, column “question”: “{cells['question']}” is not one of the questions, "
                f"since this kind of benchmark asks only: {', '.join(kinds)}."
            )
        ruling = normalise(cells["ruling"]) in _YES
        if not ruling and normalise(cells["ruling"]) not in _NO:
            raise InputError(
                f"{place}, column “ruling”: write “yes” on an adjudicator's row, or leave it empty."
            )
        person = person_of(cells["reader"])
        if len(person) > 150:
            raise InputError(f"{place}, column “reader”: the name is longer than 150 characters.")
        if ruling and not kind.makes_gold:
            raise InputError(f"{place}, column “ruling”: nobody rules on {kind.name}. Leave the cell empty.")
        if kind.about == "picture" and is_written_box(cells["note"]):
            raise InputError(
                f"{place}, column “note”: “{cells['note']}” is a box, so the “;” between two boxes was taken "
                "for the end of the cell. Put quotation marks around the value."
            )
        rows.append(
            SheetRow(
                place,
                id_of(cells["case_id"]),
                person,
                kind,
                cells["subject"],
                cells["value"],
                ruling,
                cells["note"],
                _is_unaided(cells, place) and kind.may_hide_proposal and not ruling,
            )
        )
    if not rows:
        raise InputError(f"{name} has a header but no rows. Add one row for each answer.")
    return rows


def _folded(name: str) -> str:
    return re.sub(r"[ -]", "_", normalise(name))


def _is_unaided(cells: Mapping[str, str], place: str) -> bool:
    if (said := normalise(cells["proposal_hidden"])) not in (*_YES, *_NO):
        raise InputError(f"{place}, column “proposal_hidden”: write “yes”, or leave it empty.")
    return said in _YES


def with_known_ids(rows: list[SheetRow], ids: CaseIds) -> list[SheetRow]:
    known: dict[str, str] = {}
    for row in rows:
        if row.case_id not in known:
            known[row.case_id] = ids.find_at(f"{row.place}, column “case_id”", row.case_id)
    return [
        row if known[row.case_id] == row.case_id else row._replace(case_id=known[row.case_id]) for row in rows
    ]


class Subjects:
    """Finds a case's subjects by what rows call them."""

    def __init__(self, case: CaseGold, run_names: dict[int, str]) -> None:
        self._case, self._run_names = case, run_names
        self._places: dict[str, list[Subject]] = defaultdict(list)
        for label in case.labels.values():
            self._places[label.kind.name] += label.subjects
        self._ids_by_name: dict[str, dict[str, set[str]]] = {}

    def named_in(self, row: SheetRow) -> str:
        """The id of the subject that the row names."""
        if row.kind.free_subject:
            if not (subject := row.kind.free_subject(row.subject)):
                raise row.error("subject", "the cell is empty. Give the text that was graded.")
            return subject
        places = self._places[row.kind.name]
        if row.kind.about in ("evidence", "picture"):
            named = picture_named if row.kind.about == "picture" else _unit_named
            try:
                return named(row.subject, self._case.reference)
            except InputError as error:
                raise row.error("subject", error) from None
        if row.kind.phase == "case" and (not places or places[0].name):
            return _part_named(row, places)
        if row.kind.phase == "case":
            if row.subject:
                raise row.error(
                    "subject", f"{row.kind.name} has no subject. Leave it empty, and answer under “value”."
                )
            return ""
        found = self._by_name(row.kind).get(normalise_parts(row.subject), set())
        if len(found) != 1:
            raise row.error(
                "subject", f"“{row.subject}” names no one subject in this case. Write “RUN | TURN”."
            )
        return min(found)

    def _by_name(self, kind: QuestionKind) -> dict[str, set[str]]:
        if kind.name not in self._ids_by_name:
            ids: dict[str, set[str]] = defaultdict(set)
            for place in self._places[kind.name]:
                for name in _names(kind, place, self._run_names):
                    ids[name].add(place.id)
            self._ids_by_name[kind.name] = ids
        return self._ids_by_name[kind.name]


def _unit_named(name: str, case: BaseCase) -> str:
    return unit_named(plain_id(name), case.keys)


def picture_named(name: str, case: BaseCase) -> str:
    """As in “Figure 3”, or “Figure 3 #2” for its second picture."""
    numbered = None if name.strip() in case.keys.values() else re.fullmatch(r"(.+?)\s*#\s*(\d{1,4})\s*", name)
    unit_id, number = (
        _unit_named(numbered[1] if numbered else name, case),
        int(numbered[2] if numbered else 1),
    )
    unit = next(unit for unit in case.evidence if unit.id == unit_id)
    if not 1 <= number <= len(unit.images):
        raise InputError(
            f"“{name.strip()}” is no picture. {unit.key} has {count_of(len(unit.images), 'picture')}."
        )
    return picture_subject(unit, unit.images[number - 1])


def _part_named(row: SheetRow, places: list[Subject]) -> str:
    """By its name or its number, as in Q2 or 2. A case that has just one part needs no name for it."""
    named = normalise(plain_id(row.subject))
    for place in places:
        if named in (normalise(place.name or ""), str(place.turn)) or (not named and len(places) == 1):
            return place.id
    listed = "; ".join(place.name or "" for place in places) or "nothing"
    raise row.error("subject", f"“{row.subject}” is not in this case. It asks {row.kind.name} of: {listed}.")


def _names(kind: QuestionKind, subject: Subject, run_names: dict[int, str]) -> set[str]:
    run = run_names[subject.trajectory.run] if subject.trajectory else ""
    names = {
        subject.name or "",
        subject.text,
        f"{run} | {subject.turn}",
        run if kind.about == "trajectory" else "",
    }
    return {normalise_parts(name) for name in names if name}


def value_of(row: SheetRow, case: CaseGold, subject: str = "") -> tuple[Value | None, list[str]]:
    """The row's value, which is None for "cannot judge", and its flags, as in ``no: leak``."""
    text, kind = row.value, row.kind
    is_offered = kind.own and normalise(text) in map(normalise, kind.own.options)
    if not is_offered and _CANNOT_JUDGE.fullmatch(normalise(text)):
        if row.is_ruling:
            raise row.error("value", "a ruling must give a value. Remove the row if there is none.")
        return None, []
    text, flags = _without_flags(text, kind)
    proposal = kind.proposed(case.data.record, subject)
    if normalise(text) in _CONFIRMS and (kind.widget == "confirm" or kind.proposals or kind.is_wording):
        if row.proposal_hidden:
            raise row.error("value", "a reader who did not see the proposal cannot confirm it. Write it out.")
        if proposal is None:
            raise row.error("value", "the case proposes nothing to confirm. Write the value out.")
        if kind.proposals or kind.is_wording:
            return proposal, flags
        text = proposal
    elif normalise(text) in _NOT_A_CORRECTION and kind.widget in ("confirm", "entries"):
        raise row.error("value", "write the corrected text itself, or “confirmed”.")
    elif kind.widget in ("sites", "groups") and normalise(text) in ("no", "n", "false"):
        text = "none"
    elif kind.choices and normalise(text) in ("none", "no"):
        text = next((each for each in kind.option_keys if each.startswith("no_")), text)
    elif kind.widget == "sites" and normalise(text) in _CONFIRMS:
        raise row.error("value", "write the sites themselves, with “;” between them, or “none”.")
    try:
        if not text and kind.widget in _NEVER_EMPTY:
            raise InputError("the cell is empty. Give a value, write “cannot judge”, or remove the row.")
        return kind.fitted(case.reference, subject, kind.value_type.parse(text, case.reference.keys)), flags
    except InputError as error:
        raise row.error("value", error) from None


def _without_flags(text: str, kind: QuestionKind) -> tuple[str, list[str]]:
    parts = _WITH_REMARK.fullmatch(normalise(text))
    if parts is None:
        return text, []
    value, remark = parts[1], parts[2].strip("-( ")
    if kind.widget == "usable" and value == "no":
        return value, [flag for flag, words in _REASONS.items() if re.search(words, remark)] or ["other"]
    # Only the bare word, since "not harmful" holds it too.
    return (value, [remark]) if kind.widget == "grade" and remark in kind.flags else (text, [])
