"""Ids that have been through a spreadsheet, which rounds numbers, drops zeros and makes dates of 3-1."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Container

from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import some_of

_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{2,3}")
_WITH_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[, ][0-9]{3})+")
# As spreadsheets shorten them in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH = (
    r"(?:jan|janv|ene|gen|feb|févr|fev|mar|mars|mrz|mär|mrt|apr|avr|abr|may|mai|mag|mei|jun|juin|giu|jul|juil"
    r"|lug|aug|août|ago|sep|sept|set|oct|okt|ott|out|nov|dec|déc|dez|dic)\.?"
)
_DAY, _YEAR = "(?:0?[1-9]|[12][0-9]|3[01])", "[0-9]{2}(?:[0-9]{2})?"
_SHOWN_AS_DATE = re.compile(
    rf"{_DAY}(?:[-/ ]|\. ?){_MONTH}(?:[-/ ]{_YEAR})?|{_MONTH}[- ][0-9]{{2}}"
    rf"|{_DAY}([-/.]){_DAY}\1[12][0-9]{{3}}|[12][0-9]{{3}}([-/])(?:0?[1-9]|1[0-2])\2{_DAY}(?: [0-9:]+)?"
    r"|[0-9]{1,2}月[0-9]{1,2}日",
    re.IGNORECASE,
)


def unrounded(code: str) -> str:
    if _ROUNDED.fullmatch(code):
        raise InputError(
            f"“{code}” is a long number that a spreadsheet has rounded. "
            "Format the column as text, and copy it again from its source."
        )
    return code


def _unspoilt(key: str) -> str:
    # No spreadsheet writes a month in capitals, so MAR-01 is a site's code.
    if _SHOWN_AS_DATE.fullmatch(key) and not key.isupper():
        raise InputError(
            f"“{key}” is a date, as a spreadsheet makes of an id such as 3-1. Format the column as text, "
            "and copy it again from its source. If the date is the id, put a letter before it."
        )
    return unrounded(key)


def plain_code(code: str) -> str:
    """A terminology's code. 83901003.0 has been a number, but 191.0 is a code of ICD-9."""
    return re.sub(r"^([0-9]{6,})[.,]0{1,2}$", r"\1", unrounded(code))


def number_in(key: str) -> str | None:
    """The number that a spreadsheet takes an id for: 7 for 007, and 18821 for 18,821."""
    digits = re.sub("[, ]", "", key) if _WITH_THOUSANDS.fullmatch(key) else key
    return (digits.lstrip("0") or "0") if digits.isascii() and digits.isdecimal() else None


def is_same_text(one: str, other: str) -> bool:
    return bool(one) and normalise(one) == normalise(other)


class CaseIds:
    """Finds the project's cases by a file's ids. An ``InputError`` leaves the place to the caller."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = known
        self._by_number: dict[str | None, list[str]] = defaultdict(list)
        for key in known:
            if number := number_in(key):
                self._by_number[number].append(key)
        self._taken: dict[str, str] = {}
        self._doubted: dict[str, str] = {}

    def find(self, written: str) -> str:
        """The id as the project has it, or else as it is written."""
        alike = self._alike(written)
        if written in self._known:
            if alike and written == number_in(written):
                self._doubted[written] = alike[0]
            return written
        if alike[1:]:
            raise InputError(
                f"“{written}” may be case {' or '.join(alike)}, without its leading zeros. "
                "Format the column as text, and write the id in full."
            )
        if alike:
            self._taken[written] = alike[0]
        return alike[0] if alike else _unspoilt(written)

    def find_at(self, place: str, written: str) -> str:
        try:
            return self.find(written)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    def find_or_new(self, written: str, beside: Container[str], is_same: Callable[[str], bool]) -> str:
        """For a file of cases, whose 7 may also be a new case. ``beside`` are all its ids."""
        alike = self._alike(written)
        if written in self._known:
            return written
        if not alike or any(key in beside for key in alike):
            return _unspoilt(written)
        if any(map(is_same, alike)):
            return self.find(written)
        if written != number_in(written):
            return written
        raise InputError(
            f"“{written}” may be case {alike[0]}, if a spreadsheet has dropped its leading zeros, "
            f"but it has another history and diagnosis. Write {alike[0]} to replace that case, "
            "or give this one another id."
        )

    def warnings(self, name: str) -> list[str]:
        taken = [f"{written} for {key}" for written, key in self._taken.items()]
        doubted = [f"{written} and {key}" for written, key in self._doubted.items()]
        notes = {
            f"took {some_of(taken)}, since a spreadsheet drops leading zeros and adds separators": taken,
            f"the project has both {some_of(doubted)}. Check that no leading zero was lost": doubted,
        }
        return [f"{name}: {note}." for note, found in notes.items() if found]

    def _alike(self, written: str) -> list[str]:
        return [key for key in self._by_number.get(number_in(written), ()) if key != written]


MAX_ID = 300
