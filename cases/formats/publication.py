"""The date of publication, where a case's source gives one under a usual name."""

import re
from collections.abc import Mapping

from cases.formats.spreadsheet import plain_id
from cases.formats.table_header import title_key
from scoring.dates import days_of

# From the most exact to the least.
_NAMES = (
    *("published", "publicationdate", "datepublished", "publishdate", "publisheddate", "pubdate"),
    *("date", "publicationyear", "pubyear", "year"),
)
_YEAR_FIRST = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2})(?:[T ].*)?)?)?")


def published_in(fields: Mapping[str, object]) -> str:
    return next(filter(None, map(_as_date, _stated(fields))), "")


def unread_date(fields: Mapping[str, object], place: str) -> list[str]:
    """A warning, if the source gives a date in no form that can be read without guessing."""
    stated = _stated(fields)
    if not stated or published_in(fields):
        return []
    return [f"{place}: the date “{stated[0][:40]}” was not read. Write it as 2024-05-31, 2024-05 or 2024."]


def _stated(fields: Mapping[str, object]) -> list[str]:
    texts = {
        title_key(name): str(value).strip()
        for name, value in fields.items()
        if isinstance(value, str | int | float)
    }
    return [texts[name] for name in _NAMES if texts.get(name)]


def _as_date(text: str) -> str:
    found = _YEAR_FIRST.fullmatch(plain_id(text))
    date = "-".join(part.zfill(2) for part in found.groups() if part) if found else ""
    return date if days_of(date) else ""
