"""Guessing which of a teaching file's fields are which of a workup's, from their names and values."""

import re
from collections.abc import Sequence
from statistics import median

from adjudication.benchmarks.workup.formats.case_sheet import CASE_COLUMNS, names_a_model, value_of
from cases.formats.case_format import Guesses
from cases.formats.whole_table import WholeTable
from cases.identifiers.field_titles import Holds, held_under
from cases.imaging.descriptions import describe
from cases.mapping.guesses import by_usual_names
from cases.mapping.titles import AND, own_name, samples, words_of
from scoring.errors import InputError
from scoring.text import normalise

# The first that is found in a title's words applies. "exam" follows the history, and "" is no field.
_WORDS = {
    "": r"(referr\w+|suspected|provisional|working|initial|admi\w+|previous|prior) (diagnos\w+|dx)|date",
    "proved_by": r"(diagnos\w+|dx) (by|method|basis)|(method|basis) of diagnos\w+|confirm\w*|prove[dn]|proof"
    r"|verif\w+|(reference|gold) standard",
    "differential": r"differential\w*|ddx|diff dx",
    "diagnosis_code": r"icd\w*|(diagnos\w+|dx) code",
    "discussion": r"discussion|teaching|pearls?|explanation|treatment|therapy|follow ?up|outcome|management"
    r"|learning|diskussion|course",
    "exam": r"(physical|clinical|neuro\w*|exam\w*) (exam\w*|findings)|^(exam|examination|physical|vitals)$",
    "findings": r"findings?|impression|report|befund|hallazgos",
    "history": r"history|hx|hpi|pmh|presentation|presenting|complaints?|vignette|anamnes\w+|indication"
    r"|symptoms|stem|historia|clinical (info\w*|data|details|notes?|summary|context)",
    "diagnosis": r"diagnos(is|es|e|tico)|dx|answer|truth|disease|condition",
    "title": r"title|titel",
    "age": r"age",
    "sex": r"sex|gender",
}
_PATTERNS = {field: re.compile(rf"\b(?:{words})\b") for field, words in _WORDS.items()}
_SEVERAL = ("discussion", "findings", "proved_by")
_NEEDED = ("id", "history", "diagnosis")
# A teaching file's “description” is as often its findings.
_VAGUE = ("description", "case description")
_AFTERWARDS = re.compile(r"\b(answers?|solution|discussion|outcome|follow ?up|topic|edit|revision)\b")
_A_PATIENT = re.compile(r"\d[ -]*(years?|yrs?|months?|y/?o)\b|\bpresent(s|ed|ing)\b", re.IGNORECASE)


def guess_columns(table: WholeTable) -> Guesses:
    """All but the id and the pictures."""
    titles = [title for title in table.titles if _may_be_a_field(title)]
    by_words: dict[str, list[str]] = {field: [] for field in _WORDS}
    for title in titles:
        by_words[_field_of(table, title)].append(title)
    found: dict[str, list[str]] = {}
    doubtful = []

    def free(some: Sequence[str]) -> list[str]:
        return [
            title for title in some if title in titles and not any(title in each for each in found.values())
        ]

    for field, usual in CASE_COLUMNS.items():
        if field in ("id", "images"):
            continue
        names = [name for name in usual if not (by_words["history"] and name in _VAGUE)]
        named, alike = free(by_usual_names(table, names)), free(by_words.get(field, ()))
        # “referral.diagnosis” and “imaging.findings.description” have usual names too.
        named = [title for title in named if _path_allows(field, title)]
        if fitting := [title for title in named or alike if _fits(field, samples(table, title))]:
            found[field] = fitting[:1]
            is_tie = not named or own_name(table, fitting[0]) in [own_name(table, t) for t in fitting[1:]]
            if field in _NEEDED and (
                (fitting[1:] and is_tie) or own_name(table, fitting[0]).lower() in _VAGUE
            ):
                doubtful.append(field)
    # Several parts of a history are no rivals.
    if "history" in found and by_words["history"][1:] and not by_usual_names(table, _VAGUE):
        doubtful = [field for field in doubtful if field != "history"]
    for field in _SEVERAL:
        # The first goes without a heading.
        found[field] = free(list(dict.fromkeys([*by_usual_names(table, [field]), *by_words[field]])))
    likeness = sum(field in found for field in _NEEDED)
    if "history" not in found:
        told = [title for title in free(titles) if _share(_A_PATIENT, samples(table, title)) >= 0.5]
        found["history"], doubtful = told[:1], doubtful + ["history"] * bool(told)
    for title in free([*by_words["history"], *by_words["exam"]]) if found["history"] else ():
        if _path_allows("history", title) and _adds_to_history(table, title, found["history"]):
            found["history"].append(title)
    if "diagnosis" not in found and "title" in found:
        found["diagnosis"], doubtful = found.pop("title"), [*doubtful, "diagnosis"]
    columns = {field: AND.join(each) for field, each in found.items() if each}
    return Guesses(columns, doubtful, likeness)


def _may_be_a_field(title: str) -> bool:
    is_private = held_under(words_of(title)) in (Holds.IDENTITY, Holds.CONTACT, Holds.PATIENTS_DATE)
    return not (is_private or names_a_model(words_of(title)))


def _field_of(table: WholeTable, title: str) -> str:
    """By its own name, or else with its path, as in “diagnosis.method”."""
    own, whole = words_of(own_name(table, title)), words_of(title)
    if re.fullmatch(r"(\w+ )?(prove[dn]|confirmed|verified) (diagnosis|dx)", own):
        return "diagnosis"
    for field, pattern in _PATTERNS.items():
        if pattern.search(own) or (field not in ("diagnosis", "title") and pattern.search(whole)):
            return field
    return "diagnosis" if re.search(r"\b(diagnosis|dx) (final|primary|main)$", whole) else ""


def _path_allows(field: str, title: str) -> bool:
    words = words_of(title)
    if field == "history":
        return not (
            _AFTERWARDS.search(words) or _PATTERNS["findings"].search(words.removesuffix(" findings"))
        )
    return field != "diagnosis" or not any(_PATTERNS[other].search(words) for other in ("", "differential"))


def _fits(field: str, cells: Sequence[str]) -> bool:
    if (
        field == "diagnosis"
        and cells
        and all(re.fullmatch(r"(?i)[\d.]+|\w|true|false|yes|no", c) for c in cells)
    ):
        return False
    try:
        for cell in cells:
            value_of(field, cell, day_first=None if field != "published" else _day_first(cell))
    except InputError:
        return False
    return True


def _day_first(cell: str) -> bool:
    """Either order shows a date to be one. Which it is, the whole column decides later."""
    return not re.match(r"\d\d?\D(1[3-9]|[23]\d)\D", cell)


def _share(pattern: re.Pattern[str], cells: Sequence[str]) -> float:
    return sum(bool(pattern.search(cell)) for cell in cells) / len(cells) if cells else 0


def _adds_to_history(table: WholeTable, title: str, taken: Sequence[str]) -> bool:
    """Not another version of it, a flag, or the name of a scan, which “exam” means to a radiologist."""
    cells = samples(table, title)
    if not cells or max(map(len, cells)) < 6 or all(not re.search(r"[^\W\d_]{2}", cell) for cell in cells):
        return False
    if median(map(len, cells)) < 60 and sum(bool(describe(cell).modality) for cell in cells[:20]) * 2 > len(
        cells[:20]
    ):
        return False
    told = normalise(" ".join(cell for other in taken for cell in samples(table, other)))
    return sum(normalise(cell)[:30] in told for cell in cells) * 2 < len(cells)
