"""Dates of publication, which may be just a year, or a year and a month."""

import calendar
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from scoring.errors import InputError
from scoring.text import normalise

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


def puts_day_first(dates: Iterable[str]) -> bool | None:
    """The order of a file's dates, where those with a day above 12 all agree on it."""
    pairs = [found for text in dates if (found := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}", text))]
    orders = {int(pair[1]) > 12 for pair in pairs if max(int(pair[1]), int(pair[2])) > 12}
    return orders.pop() if len(orders) == 1 else None


def read_date(written: str, day_first: bool | None = None) -> str:
    """A date, a month or a year as people write it, in ISO's form."""
    text = re.sub(r"[t ]\d\d?:\d\d.*", "", normalise(written))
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
                raise InputError(
                    f"“{written}” could have the day or the month first. Write it as YYYY-MM-DD."
                )
            elif day_first:
                numbers.reverse()
        given = [*months, *numbers]
        try:
            return date(int(years[0]), *[*given, 1, 1][:2]).isoformat()[: 4 + 3 * len(given)]
        except ValueError:
            pass
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        # Not converted, since a workbook may count its days from 1900 or from 1904.
        raise InputError(
            f"“{written[:60]}” looks like a spreadsheet's serial number for a date. "
            "Format the column as dates, or write it as YYYY-MM-DD."
        )
    raise InputError(f"“{written[:60]}” is not a date. Write it as YYYY-MM-DD, YYYY-MM or YYYY.")


def as_iso(published: str) -> str:
    """A stored date may be as it was typed. One that cannot be read is left so."""
    with suppress(InputError):
        return published and read_date(published)
    return published


def days_of(published: str) -> tuple[date, date] | None:
    """The first and the last day that it may mean."""
    return _iso_days(published) or _iso_days(as_iso(published))


def _iso_days(published: str) -> tuple[date, date] | None:
    found = re.fullmatch(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2})(?:[T ].*)?)?)?", published.strip())
    if not found:
        return None
    year, month, day = (int(part) if part else None for part in found.groups())
    try:
        first = date(year or 0, 1 if month is None else month, 1 if day is None else day)
    except ValueError:
        return None
    return first, date(first.year, month or 12, day or calendar.monthrange(first.year, month or 12)[1])


def checked_date(text: str) -> str:
    text = text.strip()
    if text and (len(text) > len("2024-05-31") or _iso_days(text) is None):
        raise InputError(f"“{text}” is not a date. Write it as 2024-05-31, 2024-05 or 2024.")
    return text


@dataclass(frozen=True)
class PublicationWindow:
    """From the start of ``start`` to the end of ``end``. Either may be empty, and is then open."""

    start: str = ""
    end: str = ""

    def __post_init__(self) -> None:
        start, end = days_of(checked_date(self.start)), days_of(checked_date(self.end))
        if start and end and start[0] > end[1]:
            raise InputError(f"The window would end ({self.end}) before it starts ({self.start}).")

    def __bool__(self) -> bool:
        return bool(self.start.strip() or self.end.strip())

    def holds(self, published: str) -> bool:
        """A case that has no date, or may lie on either side of an edge, is outside."""
        if not self:
            return True
        days, start, end = days_of(published), days_of(self.start), days_of(self.end)
        return bool(days and (not start or days[0] >= start[0]) and (not end or days[1] <= end[1]))
