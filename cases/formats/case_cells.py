"""The fields of a case as the text of a spreadsheet's cells, and back."""

import ast
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from adjudication.benchmarks.workup.formats.ddx_trace_cases import level_named
from cases.formats.case_ids import plain_code
from cases.formats.fields import as_number, is_unknown, plain_number
from cases.formats.sides import parse_side
from cases.formats.spreadsheet import clean_cell
from cases.records import BaseCase
from scoring.dates import read_date
from scoring.errors import InputError
from scoring.text import normalise

SITE_PARTS = ("side", "region", "substructure")
_SEXES = {
    "female": "f|w|female|woman|girl",
    "male": "m|male|man|boy",
    "other": "other|x|d|intersex|non-?binary",
}
_PROOFS = {
    "histology": r"histo\w*|patholog\w*|biopsy|cytology|autopsy",
    "surgery": r"surg\w*|operati\w*",
    "laboratory": r"labs?|laboratory( tests?)?|genetics?|serology|culture",
    "follow_up": r"(clinical )?follow[-_ ]?up",
    "imaging": r"imaging( alone| only)?|radiolog\w*",
}
_PER_YEAR = {"y": 1, "m": 12, "w": 365.25 / 7, "d": 365.25}
_AGE = re.compile(
    r"([\d.,]+(?:e[-+]\d+)?)[ -]*(y|yo|y/o|yrs?|years?|mos?|months?|wks?|weeks?|d|days?)?([ -]old)?\.?"
)


def cell_of(case: BaseCase, field: str) -> str:
    if field == "side":
        return case.site.side_wording or case.site.side or ""
    value = getattr(case.site if field in SITE_PARTS else case, field)
    if isinstance(value, tuple):
        line = " | ".join(entry.replace("|", r"\|") for entry in value)
        # A bar tells the reader that the entry's own commas separate nothing.
        return line if not value or list_in(line) == value else f"{line} |"
    return "" if value is None else str(plain_number(value)) if isinstance(value, float) else str(value)


def value_of(field: str, cell: str, diagnosis: str = "", day_first: bool | None = None) -> Any:
    """What a cell means. An ``InputError`` gives the cause, and leaves the place to the caller."""
    if field == "differential":
        return list_in(cell, whole=diagnosis)
    if field in ("age", "sex", "proof", "published") and is_unknown(cell):
        return None if field == "age" else ""
    if field == "published":
        return read_date(cell, day_first)
    return _READERS.get(field, str)(cell)


def with_cells(case: BaseCase, cells: Mapping[str, str], read: Callable[[str], Any]) -> BaseCase:
    """The case with these fields changed. A cell that says what the case says leaves it exactly as it is."""
    changes = {
        field: read(field) for field, cell in cells.items() if cell != clean_cell(cell_of(case, field))
    }
    site = {part: changes.pop(part) for part in SITE_PARTS if part in changes}
    if "side" in site:
        site |= {"side": parse_side(site["side"]), "side_wording": site["side"]}
    if changes.get("differential", case.differential) != case.differential:
        changes["option_letters"] = ()
    return case.model_copy(update=changes | {"site": case.site.model_copy(update=site)})


def list_in(cell: str, whole: str = "") -> tuple[str, ...]:
    """Split a list at the strongest separator that it uses. ``whole`` is an entry with commas of its own."""
    if re.fullmatch(r"""\[\s*(['"].*)?\]""", cell, re.DOTALL):
        try:
            listed = ast.literal_eval(cell)
            if isinstance(listed, list) and all(isinstance(entry, str) for entry in listed):
                return tuple(filter(None, map(clean_cell, listed)))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
    parts = re.split(r"(?<!\\)\|", cell)
    if len(parts) == 1:
        kept = r"\([^()]*\)" + (rf"|(?<!\w){re.escape(whole)}(?!\w)" if re.search("[,;]", whole) else "")
        masked = re.sub(kept, lambda found: "x" * len(found[0]), cell, flags=re.IGNORECASE)
        separator = next((each for each in "\n;" if each in masked), ",")
        cuts = [-1, *(index for index, each in enumerate(masked) if each == separator), len(cell)]
        parts = [cell[start + 1 : end].strip(" ,;") for start, end in pairwise(cuts)]
    return tuple(entry for part in parts if (entry := part.strip().replace(r"\|", "|")))


def _age(cell: str) -> float:
    found = _AGE.fullmatch(normalise(cell))
    number = as_number(found[1]) if found else None
    if found and number is not None:
        years = round(number / _PER_YEAR[found[2][0]], 3) if found[2] else number
        if years <= 130:
            return years
    raise InputError(f"“{cell[:60]}” is not an age. Give years from 0 to 130, or such as “6 months”.")


def _one_of(words: Mapping[str, str]) -> Callable[[str], str]:
    def read(cell: str) -> str:
        for word, spellings in words.items():
            if re.fullmatch(spellings, normalise(cell).rstrip(".")):
                return word
        raise InputError(f"“{cell[:60]}” is not understood. Give one of: {', '.join(words)}.")

    return read


_READERS: dict[str, Callable[[str], Any]] = {
    "age": _age,
    "sex": _one_of(_SEXES),
    "proof": _one_of(_PROOFS),
    "tags": lambda cell: tuple(dict.fromkeys(list_in(cell))),
    "diagnosis_code": plain_code,
    "difficulty": level_named,
    "rarity": level_named,
}
