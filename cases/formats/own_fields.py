"""What Workup knows and another benchmark's format has no field for. It goes under the key ``workup``."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import ValidationError

from adjudication.benchmarks.workup.formats.ddx_trace_evidence import PictureSource
from cases.formats.fields import Fields
from cases.records import BaseCase, Evidence, Picture, Record
from scoring.errors import InputError
from scoring.text import normalise

OURS = "workup"
# Gives the relative path under which a picture is written.
PathOf = Callable[[Picture], str]
_Record = TypeVar("_Record", bound=Record)
# Each format writes these in its own way, or they mean nothing outside the project that holds them.
_STRUCTURE = frozenset(
    {"kind", "version", "id", "extra", "evidence", "stages", "explanations", "figures", "alternatives"}
    | {"pictures", "stack", "unconfirmed", "proposed", "origin", "step_extra"}
)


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
            raise entry.error("key", f"“{key}” is used twice. Give each unit its own key.")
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
