"""Dates of publication, which may be just a year, or a year and a month."""

import calendar
import re
from dataclasses import dataclass
from datetime import date

from scoring.errors import InputError


def days_of(published: str) -> tuple[date, date] | None:
    """The first and the last day that it may mean."""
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
    if text and (len(text) > len("2024-05-31") or days_of(text) is None):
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
