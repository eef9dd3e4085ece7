"""Carrying the ids of evidence and other parts over from a case's earlier revisions to an imported one."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from cases.evidence import Evidence
from cases.records import BaseCase


def _pixels(unit: Evidence) -> object:
    return sorted(picture.pixels for picture in unit.images) or None


# From the surest sign to the weakest. Keys come late, because figure numbers shift.
_SIGNS: tuple[Callable[[Evidence], object], ...] = (
    lambda unit: (unit.key, unit.description(), _pixels(unit)),
    lambda unit: (unit.description(), _pixels(unit)),
    lambda unit: (unit.key, _pixels(unit)) if unit.images else None,
    _pixels,
    lambda unit: (unit.key, unit.description()),
    lambda unit: unit.description(),
    lambda unit: (unit.key, unit.modality),
)


class _HasId(Protocol):
    @property
    def id(self) -> str: ...


_Part = TypeVar("_Part", bound=_HasId)


def keep_evidence_ids(record: BaseCase, earlier: Sequence[BaseCase]) -> BaseCase:
    """Give each unit and other part the id that it had before, or one that the case has never used.

    ``earlier`` is newest first. Looking beyond the latest lets a unit that was removed and then
    restored bring its answers back with it.
    """
    known = [unit for revision in earlier for unit in revision.evidence]
    new_id = matched_ids(record.evidence, known, _SIGNS, "u")
    evidence = tuple(unit.model_copy(update={"id": new_id[unit.id]}) for unit in record.evidence)
    record = record.model_copy(update={"evidence": evidence}).with_marks_on(new_id)
    return record.with_references(new_id).with_ids_from(earlier)


def matched_ids(
    parts: Sequence[_Part], known: Sequence[_Part], signs: Sequence[Callable[[_Part], object]], letter: str
) -> dict[str, str]:
    """By each part's id as read: that of the known part with the same sign, or else a fresh one."""
    new_id: dict[str, str] = {}
    for sign in signs:
        for part in parts:
            if part.id in new_id or (mark := sign(part)) is None:
                continue
            taken = set(new_id.values())
            if same := next((old for old in known if old.id not in taken and sign(old) == mark), None):
                new_id[part.id] = same.id

    last = max((int(old.id[1:]) for old in known if old.id[1:].isdecimal()), default=0)
    fresh = [part.id for part in parts if part.id not in new_id]
    return new_id | {id_: f"{letter}{number}" for number, id_ in enumerate(fresh, last + 1)}


def keep_stacks(record: BaseCase, current: BaseCase) -> BaseCase:
    """A case file has key images but no stacks. A unit that still shows them keeps the stack behind them."""
    before = {unit.id: unit for unit in current.evidence}
    units = tuple(
        _as_before(unit, before[unit.id]) if unit.id in before else unit for unit in record.evidence
    )
    return record.model_copy(update={"evidence": units})


def _as_before(unit: Evidence, old: Evidence) -> Evidence:
    keys = {picture.pixels: {"key": picture.key, "reformat": picture.reformat} for picture in old.images}
    if not (keys.keys() & {picture.pixels for picture in unit.images} or not (keys or unit.pictures)):
        return unit
    pictures = tuple(
        picture.model_copy(update=keys.get(picture.pixels, {"key": None, "reformat": None}))
        for picture in unit.pictures
    )
    kept = {name: getattr(old, name) for name in ("stack", "unconfirmed", "origin")}
    proposed = old.proposed and unit.description() == old.description()
    return unit.model_copy(update={**kept, "pictures": pictures, "proposed": proposed})
