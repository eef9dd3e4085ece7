"""The date of publication in JSON, under Workup's own name or a usual one."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from cases.formats.fields import Fields, is_unknown
from cases.formats.spreadsheet import plain_id
from cases.formats.table_header import title_key
from scoring.dates import days_of, puts_day_first, read_date
from scoring.errors import InputError

# From the most exact to the least.
_NAMES = (
    *("published", "publicationdate", "datepublished", "publishdate", "publisheddate", "pubdate"),
    *("date", "publicationyear", "pubyear", "year"),
)
_YEAR_FIRST = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2})(?:[T ].*)?)?)?")


class FileDates:
    """Reads the dates of a file's cases as those of a sheet's column are read."""

    def __init__(self, entries: Iterable[object]) -> None:
        cases = [entry for entry in entries if isinstance(entry, dict)]
        ours = [own for case in cases if isinstance(own := case.get("workup"), dict)]
        self._our_order = puts_day_first(str(own.get("published")).strip() for own in ours)
        self._their_order = puts_day_first(text for case in cases for text in _stated(case))

    def put_in_order(self, case: Fields) -> None:
        """Rewrites ``workup.published`` in ISO's form, or refuses it."""
        if isinstance(ours := case.peek("workup"), dict) and "published" in ours:
            fields = Fields(ours, f"{case.place}, “workup”")
            written = fields.text("published")
            try:
                date = "" if is_unknown(written) else read_date(written, self._our_order)
            except InputError as error:
                raise fields.error("published", str(error)) from None
            case.put("workup", ours | {"published": date})

    def in_other_form(self, fields: Mapping[str, object], place: str, warnings: list[str]) -> str:
        """The source's date, if ``published_in`` cannot read it. One that is ambiguous gets a warning."""
        stated = [] if published_in(fields) else _stated(fields)
        for text in stated:
            with suppress(InputError):
                return read_date(text, self._their_order)
        if stated:
            warnings.append(
                f"{place}: the date “{stated[0][:40]}” was not read. Write it as 2024-05-31, 2024-05 or 2024."
            )
        return ""


def published_in(fields: Mapping[str, object]) -> str:
    """Only year first. Releases repeat any other date under ``workup``, so their files rest on this."""
    return next(filter(None, map(_as_date, _stated(fields))), "")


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
