"""The fields of a case as the text of a spreadsheet's cells, and back."""

import ast
import calendar
import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Any

from cases.formats.ddx_trace import level_named
from cases.formats.fields import as_number, is_absent, plain_number
from cases.formats.sides import parse_side
from cases.formats.spreadsheet import clean_cell
from cases.records import CaseRecord
from scoring.errors import InputError
from scoring.text import normalise

SITE_PARTS = ("side", "region", "substructure")
_UNKNOWN = frozenset({"-", "?", "na", "unknown", "not known", "not stated", "nan"})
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
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


def cell_of(case: CaseRecord, field: str) -> str:
    if field == "side":
        return case.site.side_wording or case.site.side or ""
    value = getattr(case.site if field in SITE_PARTS else case, field)
    if isinstance(value, tuple):
        line = " | ".join(entry.replace("|", r"\|") for entry in value)
        # A bar tells the reader that the entry's own commas separate nothing.
        return line if not value or _entries(line) == value else f"{line} |"
    return "" if value is None else str(plain_number(value)) if isinstance(value, float) else str(value)


def value_of(field: str, cell: str, diagnosis: str = "", day_first: bool | None = None) -> Any:
    """What a cell means. An ``InputError`` gives the cause, and leaves the place to the caller."""
    if field == "differential":
        return _entries(cell, whole=diagnosis)
    if field in ("age", "sex", "proof", "published") and (is_absent(cell) or normalise(cell) in _UNKNOWN):
        return None if field == "age" else ""
    if field == "published":
        return _date(cell, day_first)
    return _READERS.get(field, str)(cell)


def with_cells(case: CaseRecord, cells: Mapping[str, str], read: Callable[[str], Any]) -> CaseRecord:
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


def _entries(cell: str, whole: str = "") -> tuple[str, ...]:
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


def puts_day_first(dates: Iterable[str]) -> bool | None:
    """The order of a column's dates, where those with a day above 12 all agree on it."""
    pairs = [found for date in dates if (found := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}", date))]
    orders = {int(pair[1]) > 12 for pair in pairs if max(int(pair[1]), int(pair[2])) > 12}
    return orders.pop() if len(orders) == 1 else None


def _date(cell: str, day_first: bool | None) -> str:
    text = re.sub(r"[t ]\d\d?:\d\d.*", "", normalise(cell))
    text = re.sub(r"^(\d{4})[.,]0+$", r"\1", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    years = [part for part in parts if part.isdecimal() and len(part) == 4]
    numbers = [int(part) for part in parts if part.isdecimal() and len(part) <= 2]
    months = [_MONTHS[part[:3]] for part in parts if part[:3] in _MONTHS]
    if len(years) == 1 and len(parts) == 1 + len(numbers) + len(months) <= 3 and len(months) < 2:
        if len(numbers) == 2 and parts[0] != years[0]:
            if max(numbers) > 12 or numbers[0] == numbers[1]:
                numbers.sort()
            elif day_first is None:
                raise InputError(f"“{cell}” could have the day or the month first. Write it as YYYY-MM-DD.")
            elif day_first:
                numbers.reverse()
        given = [*months, *numbers]
        try:
            return datetime.date(int(years[0]), *[*given, 1, 1][:2]).isoformat()[: 4 + 3 * len(given)]
        except ValueError:
            pass
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        # Not converted, since a workbook may count its days from 1900 or from 1904.
        raise InputError(
            f"“{cell[:60]}” looks like a spreadsheet's serial number for a date. "
            "Format the column as dates, or write it as YYYY-MM-DD."
        )
    raise InputError(f"“{cell[:60]}” is not a date. Write it as YYYY-MM-DD, YYYY-MM or YYYY.")


_READERS: dict[str, Callable[[str], Any]] = {
    "age": _age,
    "sex": _one_of(_SEXES),
    "proof": _one_of(_PROOFS),
    "tags": lambda cell: tuple(dict.fromkeys(_entries(cell))),
    "difficulty": level_named,
    "rarity": level_named,
}
