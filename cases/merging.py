"""Merging two people's changes to one case."""

import re
from itertools import count
from typing import Any

from cases.benchmarks.loading import load_case
from cases.diffs import differences
from cases.edits import last_unit_number, tidied, with_changed_unit
from cases.merging_parts import with_parts_merged
from cases.records import CaseRecord

_ABSENT = object()


def merge(base: CaseRecord, mine: CaseRecord, theirs: CaseRecord) -> CaseRecord:
    """Keep the changes of both, field by field.

    Where both changed a field, mine stands. A unit that either removed stays removed, since that
    may have been for an identifier. The order is one value: half of each would be nobody's.
    """
    mine = _apart(base, mine, theirs)
    documents = [record.model_dump() for record in (base, mine, theirs)]
    removed = base.keys.keys() - (mine.keys.keys() & theirs.keys.keys())
    for document in documents:
        document["evidence"] = {
            unit["id"]: unit for unit in document["evidence"] if unit["id"] not in removed
        }
    merged = _merged(*documents)
    order = _ranks(mine if _ranks(mine).items() - _ranks(base).items() else theirs)
    units = [unit | {"rank": order.get(id_, unit["rank"])} for id_, unit in merged["evidence"].items()]
    return tidied(with_parts_merged(load_case(merged | {"evidence": units}), base, mine, theirs))


def clashes(base: CaseRecord, mine: CaseRecord, theirs: CaseRecord) -> list[str]:
    """What merging would cost either side, in words."""
    their_changes = {change.subject for change in differences(base, theirs)} - {"Evidence"}
    overridden = differences(theirs, merge(base, mine, theirs))
    lost = (unit for unit in mine.evidence if unit.id in base.keys and unit.id not in theirs.keys)
    changed = (unit for unit in theirs.evidence if unit.id in base.keys and unit.id not in mine.keys)
    return [
        *(
            f"{change.label}: yours replaces theirs"
            for change in overridden
            if change.subject in their_changes
        ),
        *(
            f"{unit.key}: removed by them, with your changes to it"
            for unit in lost
            if unit not in base.evidence
        ),
        *(
            f"{unit.key}: removed by you, with their changes to it"
            for unit in changed
            if unit not in base.evidence
        ),
        *(f"{label}: removed by them, with your changes to it" for label in _lost_parts(base, mine, theirs)),
    ]


def _lost_parts(base: CaseRecord, mine: CaseRecord, theirs: CaseRecord) -> list[str]:
    """What I wrote in a stage or a diagnosis that they removed."""
    before = base.own_parts()
    if not (gone := before.keys() - theirs.own_parts().keys()):
        return []
    kept = {part.text for part in merge(base, mine, theirs).own_parts().values()}
    return [
        part.label
        for id_, part in mine.own_parts().items()
        if id_ in gone and part.is_written and part.text not in (before[id_].text, *kept)
    ]


def _ranks(case: CaseRecord) -> dict[str, float | None]:
    return {unit.id: unit.rank for unit in case.evidence}


def _merged(base: Any, mine: Any, theirs: Any) -> Any:
    if mine == base:
        return theirs
    if not all(isinstance(each, dict) for each in (base, mine, theirs)):
        return mine
    values = {
        name: _merged(*(each.get(name, _ABSENT) for each in (base, mine, theirs))) for name in theirs | mine
    }
    return {name: value for name, value in values.items() if value is not _ABSENT}


def _apart(base: CaseRecord, mine: CaseRecord, theirs: CaseRecord) -> CaseRecord:
    """Two units that were added apart can have got the same id, and the same figure number."""
    for clash in sorted((mine.keys.keys() & theirs.keys.keys()) - base.keys.keys()):
        fresh = f"u{last_unit_number([base, mine, theirs]) + 1}"
        units = tuple(
            unit.model_copy(update={"id": fresh}) if unit.id == clash else unit for unit in mine.evidence
        )
        new_id = {id_: id_ for id_ in mine.keys} | {clash: fresh}
        mine = mine.with_references(new_id).model_copy(update={"evidence": units})
    their_new = {key for unit_id, key in theirs.keys.items() if unit_id not in base.keys}
    taken = {*mine.keys.values(), *theirs.keys.values()}
    free = (key for number in count(len(taken) + 1) if (key := f"Figure {number}") not in taken)
    for unit_id, key in mine.keys.items():
        if unit_id not in base.keys and key in their_new and re.fullmatch(r"Figure \d+", key):
            mine = with_changed_unit(mine, unit_id, key=next(free))
    return mine
