"""Which parts of a case are as a curator last set them, so that an import undoes none of them unawares."""

from collections.abc import Sequence
from typing import Any

from cases.edits import with_changed_unit
from cases.models import Revision
from cases.records import BaseCase

REPLACES = "replaces a curator's changes"
# A unit's id, or "" for the case itself, and a field.
Place = tuple[str, str]
_MARKS = ("proposed", "originals")


def _values(case: BaseCase) -> dict[Place, Any]:
    values = {("", name): value for name, value in case if name not in ("evidence", *_MARKS)}
    values["", "evidence"] = [unit.id for unit in case.evidence]
    return values | {
        (unit.id, name): value for unit in case.evidence for name, value in unit if name not in _MARKS
    }


def _undone(record: BaseCase, earlier: Sequence[Revision]) -> dict[Place, bool]:
    """A curator's values that the record changes, and whether it only goes back to what was imported."""
    if all(revision.imported_in_id for revision in earlier):
        return {}
    new, states = _values(record), [_values(revision.record) for revision in earlier]
    found = {}
    for place, now in states[0].items():
        if new.get(place) == now or (
            place[1] == "evidence" and new[place][: len(now)] == now and _is_new(new, states)
        ):
            continue
        setters = [
            (revision, state.get(place))
            for revision, state, before in zip(earlier, states, [*states[1:], None], strict=True)
            if before is None or state.get(place) != before.get(place)
        ]
        if not setters[0][0].imported_in_id:
            imported = [value for revision, value in setters if revision.imported_in_id][:1]
            # A draft's diagnosis may have been shortened from the source's, which it keeps.
            original = earlier[0].record.originals.get(place[1]) if not place[0] else None
            found[place] = new.get(place) in (*imported, *filter(None, [original]))
    return found


def _is_new(new: dict[Place, Any], states: list[dict[Place, Any]]) -> bool:
    """Whether the units that it adds were never there, so that no curator has removed them."""
    added = new["", "evidence"][len(states[0]["", "evidence"]) :]
    return not any((unit, "id") in state for unit in added for state in states)


def keeping_corrections(record: BaseCase, earlier: Sequence[Revision]) -> BaseCase:
    """For a sheet: a cell that is as it was at its import leaves a curator's correction of it alone."""
    kept = [place for place, is_as_before in _undone(record, earlier).items() if is_as_before]
    now = _values(earlier[0].record) if kept else {}
    for unit, name in kept:
        if unit:
            record = with_changed_unit(record, unit, **{name: now[unit, name]})
        elif name != "evidence":
            record = record.model_copy(update={name: now[unit, name]})
    return record


def overwriting(key: str, record: BaseCase, earlier: Sequence[Revision]) -> list[str]:
    """The warning, if the record replaces any correction."""
    if not _undone(record, earlier):
        return []
    return [f"{overwritten(key)}, which stay in revision {earlier[0].number}."]


def overwritten(key: str) -> str:
    return f"Case {key} {REPLACES}"
