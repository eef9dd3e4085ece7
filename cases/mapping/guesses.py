"""Guessing which columns are a case's id and its pictures, and what a table of pictures says of each."""

import re
from collections.abc import Sequence
from dataclasses import astuple
from statistics import median

from cases.case_files import paths_in
from cases.formats.grid import title_key
from cases.formats.spreadsheet import plain_id
from cases.formats.whole_table import Names, WholeTable
from cases.identifiers.field_titles import Holds, held_under
from cases.imaging.descriptions import describe
from cases.mapping.evidence_rows import EVIDENCE_COLUMNS, fits
from cases.mapping.json_tables import KEY, OUTER
from cases.mapping.named_files import IMAGE_ENDING, NamedFiles
from cases.mapping.titles import AND, own_name, samples, words_of

_ID = re.compile(r"\b(\w?id|uu?id|key|identifier|number|no|nr|ref|slug|caseid)\b|^case$")
_NOT_THE_CASES = re.compile(r"\b(image|picture|figure|series|author|user|icd|acr|topic|category)")
_PICTURES = re.compile(r"\b(images?|imgs?|pictures?|pics?|figures?|files?|file ?names?|paths?|folder)\b")
_CAPTION = re.compile(r"\b(caption|legend)s?\b")
_LONGEST_DESCRIPTION = 60
_OF_THE_PATIENT = (Holds.IDENTITY, Holds.PATIENTS_CODE)


def by_usual_names(table: WholeTable, usual: Sequence[str]) -> list[str]:
    """Likeliest first, and of equals the least nested."""
    keys = [title_key(name) for name in usual]

    def rank(title: str) -> tuple[int, int]:
        forms = (title_key(title), title_key(own_name(table, title)))
        return min((keys.index(form) for form in forms if form in keys), default=-1), title.count(".")

    return sorted((title for title in table.titles if rank(title)[0] >= 0), key=rank)


def id_columns(table: WholeTable, usual: Names) -> list[str]:
    """Likeliest first. A patient's number is never guessed, since ids are in every release."""

    def is_possible(title: str) -> bool:
        cells, words = table.column(title), words_of(title)
        return (
            all(cells)
            and title not in getattr(table, "lists", ())
            and held_under(words) not in _OF_THE_PATIENT
            and not _NOT_THE_CASES.search(words)
        )

    alike = [title for title in table.titles if _ID.search(words_of(own_name(table, title)))]
    unique = [title for title in alike if len(set(table.column(title))) == len(table.rows)]
    # Keys may be those of a split, such as “train”.
    named = [title for title in by_usual_names(table, usual["id"]) if title != KEY] + [KEY] * (KEY in unique)
    # A file's repeated id is an error to report, and no reason to take another column.
    return list(filter(is_possible, dict.fromkeys((*named, *unique))))


def picture_columns(table: WholeTable, files: NamedFiles, but: str = "") -> list[str]:
    """Those that name pictures, by their endings or by the files that are there. The fullest comes first."""

    def count(title: str) -> int:
        cells = [cell for cell in samples(table, title) if "://" not in cell and len(cell) < 2000]
        names = [name for cell in cells for name in ([cell] if files.has(cell) else paths_in(cell))]
        # Folders are named for cases and for modalities, and pictures by numbers, so those prove nothing.
        is_titled = _PICTURES.search(words_of(own_name(table, title)))
        found = sum(
            bool(IMAGE_ENDING.search(name) or (files.has(name) if is_titled else files.has_picture(name)))
            for name in names
        )
        return found if found * 4 >= len(names) else 0

    counts = {title: count(title) for title in table.titles if title not in (but, OUTER)}
    return sorted((title for title in counts if counts[title]), key=lambda title: -counts[title])


def evidence_columns(table: WholeTable, ids: Sequence[str], files: NamedFiles) -> dict[str, str]:
    """``ids`` are those of the cases."""
    known = set(map(plain_id, ids))
    shared = {title: sum(plain_id(cell) in known for cell in table.column(title)) for title in table.titles}
    named = by_usual_names(table, EVIDENCE_COLUMNS["id"])
    # “id” may be the picture's own, beside a “case” that has more in common with the cases.
    of_cases = [title for title in table.titles if "case" in words_of(title).split() and shared[title]]
    best = max([*of_cases, *named, *table.titles], key=lambda title: shared[title])
    found = {"id": OUTER if OUTER in table.titles else best if shared[best] else next(iter(named), "")}
    pictures = picture_columns(table, files, found["id"])
    named = [title for title in by_usual_names(table, EVIDENCE_COLUMNS["file"]) if title != found["id"]]
    found["file"] = next(iter([title for title in named if title in pictures] or pictures or named), "")

    def free(titles: Sequence[str]) -> list[str]:
        return [title for title in titles if title not in found.values() and title not in pictures]

    is_as_documented = all(
        title_key(found[field]) == title_key(name) for field, name in (("id", "case_id"), ("file", "file"))
    )
    for field, usual in EVIDENCE_COLUMNS.items():
        for title in free(by_usual_names(table, usual)) if field not in found else ():
            is_own = is_as_documented and title_key(title) == title_key(usual[0])
            if is_own or _suits(field, samples(table, title)):
                found.setdefault(field, title)
    if captions := free([title for title in table.titles if _CAPTION.search(words_of(title))]):
        found.setdefault("caption", captions[0])
    if "description" not in found:
        said = {title: _says(samples(table, title)) for title in free(table.titles)}
        telling = sorted((title for title in said if said[title] >= 0.5), key=lambda title: -said[title])
        found["description"] = AND.join(telling)
    prose = free(by_usual_names(table, ("description", "text", "comment", "note", "title")))
    found.setdefault("caption", next(iter(prose), ""))
    return {field: title for field, title in found.items() if title}


def _suits(field: str, cells: Sequence[str]) -> bool:
    if field == "modality":
        # “MR - T1 with gadolinium” is a description.
        return _says(cells) <= 1 and all(len(cell.split()) <= 2 for cell in cells)
    if field == "description":
        return not cells or median(map(len, cells)) <= _LONGEST_DESCRIPTION
    return field != "text" and all(fits(field, cell) for cell in cells)


def _says(cells: Sequence[str]) -> float:
    """How many facts of a series a short cell states, on average."""
    if not cells or median(map(len, cells)) > _LONGEST_DESCRIPTION:
        return 0
    facts = {cell: sum(map(bool, astuple(describe(cell)))) for cell in set(cells)}
    return sum(facts[cell] for cell in cells) / len(cells)
