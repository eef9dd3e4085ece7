"""What Workup adds to a case in another benchmark's format: its own fields, and the date of publication."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from cases.evidence import Evidence, Picture
from cases.formats.fields import Fields, is_unknown
from cases.formats.found_pictures import PathOf, PictureSource
from cases.formats.grid import title_key
from cases.formats.spreadsheet import plain_id
from cases.record_base import Record
from cases.records import BaseCase, ModelDraft, Proposer
from scoring.dates import days_of, puts_day_first, read_date
from scoring.errors import InputError
from scoring.text import normalise

# The key under which an entry has what its format has no field for.
OURS = "workup"
_Record = TypeVar("_Record", bound=Record)
_Case = TypeVar("_Case", bound=BaseCase)
_MARKS: dict[str, tuple[TypeAdapter[Any], str]] = {
    "proposed": (TypeAdapter(dict[str, Proposer]), '{"side": "rules", "Figure 2.modality": "model"}'),
    "drafted_by": (TypeAdapter(ModelDraft), '{"model": "its name", "date": "2024-05-31"}'),
}
# Each format writes these in its own way, or they mean nothing outside the project that holds them.
_STRUCTURE = frozenset(
    {"kind", "version", "id", "extra", "evidence", "stages", "explanations", "figures", "alternatives"}
    | {"pictures", "stack", "unconfirmed", "proposed", "origin", "step_extra"}
)

# From the most exact to the least.
_DATE_FIELDS = (
    *("published", "publicationdate", "datepublished", "publishdate", "publisheddate", "pubdate"),
    *("date", "publicationyear", "pubyear", "year"),
)
_YEAR_FIRST = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2})(?:[T ].*)?)?)?")


def own_fields(record: Record, given: Mapping[str, object]) -> dict[str, Any]:
    """The fields that a reader would not get right from the format's own, which give it ``given``."""
    names = {
        name
        for name, field in type(record).model_fields.items()
        if name not in _STRUCTURE and getattr(record, name) != given.get(name, field.default)
    }
    return record.model_dump(mode="json", include=names | {*(record.model_extra or ())} - _STRUCTURE)


def with_own_fields(record: _Record, ours: Fields) -> _Record:
    """Takes all that is left in ``ours``, so read the rest of it first."""
    model, stated = type(record), ours.rest()
    for name in stated:
        ours.take(name)
        if name in _STRUCTURE or not model.accepts(name):
            raise ours.error(name, "Workup has no such field here. Correct its name, or remove it.")
    if not stated:
        return record
    try:
        return model.model_validate_json(json.dumps(record.model_dump(mode="json") | stated), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise ours.error(str(first["loc"][0]) if first["loc"] else OURS, f"{first['msg']}.") from None


def written_marks(case: BaseCase) -> dict[str, Any]:
    """What is still proposed, and which model drafted it. A file names evidence by key, and not by id."""
    return case.with_marks_on(case.keys).model_dump(mode="json", include={"proposed", "drafted_by"})


def with_marks(case: _Case, ours: Fields) -> _Case:
    read: dict[str, Any] = {}
    for name, (reader, example) in _MARKS.items():
        try:
            if (value := ours.take(name)) is not None:
                read[name] = reader.validate_python(value)
        except ValidationError:
            raise ours.error(name, f"write it as in {example}.") from None
    if not read:
        return case
    case = case.model_copy(update=read).with_marks_on({key: id_ for id_, key in case.keys.items()})
    return case.unmarked(*case.proposed.keys() - case.values_by_place().keys())


def with_ours(entry: dict[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    return entry | {OURS: dict(ours)} if ours else entry


def written_path(picture: Picture, path_of: PathOf) -> str:
    """A picture that was never supplied is not written, and keeps its bare name."""
    return path_of(picture) if picture.sha256 else picture.name


def write_units(units: Sequence[Evidence], path_of: PathOf) -> list[dict[str, Any]]:
    """For a format that cannot describe evidence."""
    return [
        own_fields(unit, {})
        | ({"images": [written_path(each, path_of) for each in unit.pictures]} if unit.pictures else {})
        | ({"extra": unit.extra} if unit.extra else {})
        for unit in units
    ]


def read_units(ours: Fields, pictures: PictureSource) -> list[Evidence]:
    units: list[Evidence] = []
    for number, entry in enumerate(ours.children("evidence"), 1):
        key = entry.text("key") or f"Figure {number}"
        if any(normalise(key) == normalise(other.key) for other in units):
            raise entry.error("key", f"“{key}” is used twice. Give each series, image or result its own key.")
        found = [pictures(path, entry.place) for path in entry.texts("images")]
        extra = entry.detached("extra").rest()
        units.append(with_own_fields(Evidence(id=f"u{number}", key=key, pictures=found, extra=extra), entry))
    return units


def unit_ids(keys: Collection[str], units: Sequence[Evidence], place: str) -> list[str]:
    ids = {unit.key: unit.id for unit in units}
    for key in keys:
        if key not in ids:
            raise InputError(f"{place}: the case has no evidence “{key}”. Correct the key, or remove it.")
    return [ids[key] for key in dict.fromkeys(keys)]


def missing_pictures(case: BaseCase, place: str) -> list[str]:
    """A warning, if some are missing."""
    keys = [
        unit.key
        for unit in case.evidence
        if len(unit.images) < len(unit.pictures) or not (unit.images or unit.text)
    ]
    return [f"{place}: no image was found for {', '.join(keys)}. Web addresses are never fetched."] * bool(
        keys
    )


class FileDates:
    """Reads the dates of a file's cases as those of a sheet's column are read."""

    def __init__(self, entries: Iterable[object]) -> None:
        cases = [entry for entry in entries if isinstance(entry, dict)]
        ours = [own for case in cases if isinstance(own := case.get(OURS), dict)]
        self._our_order = puts_day_first(str(own.get("published")).strip() for own in ours)
        self._their_order = puts_day_first(text for case in cases for text in _stated(case))

    def put_in_order(self, case: Fields) -> None:
        """Rewrites ``workup.published`` in ISO's form, or refuses it."""
        if isinstance(ours := case.peek(OURS), dict) and "published" in ours:
            fields = Fields(ours, f"{case.place}, “{OURS}”")
            written = fields.text("published")
            try:
                date = "" if is_unknown(written) else read_date(written, self._our_order)
            except InputError as error:
                raise fields.error("published", str(error)) from None
            case.put(OURS, ours | {"published": date})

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
    return [texts[name] for name in _DATE_FIELDS if texts.get(name)]


def _as_date(text: str) -> str:
    found = _YEAR_FIRST.fullmatch(plain_id(text))
    date = "-".join(part.zfill(2) for part in found.groups() if part) if found else ""
    return date if days_of(date) else ""
