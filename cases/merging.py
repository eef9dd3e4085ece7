"""Merging two people's changes to one case."""

from typing import Any

from cases.edits import tidied, unused_unit_id
from cases.records import CaseRecord

_ABSENT = object()


def merge(base: CaseRecord, mine: CaseRecord, theirs: CaseRecord) -> CaseRecord:
    """Keep the changes of both, field by field. Where both changed a field, mine stands."""
    documents = [record.model_dump() for record in (base, _apart(base, mine, theirs), theirs)]
    for document in documents:
        document["evidence"] = {unit["id"]: unit for unit in document["evidence"]}
    merged = _merged(*documents)
    return tidied(CaseRecord.model_validate(merged | {"evidence": list(merged["evidence"].values())}))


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
    """Two units that were added apart can have got the same id."""
    for clash in (mine.keys.keys() & theirs.keys.keys()) - base.keys.keys():
        fresh = unused_unit_id([base, mine, theirs])
        units = tuple(
            unit.model_copy(update={"id": fresh}) if unit.id == clash else unit for unit in mine.evidence
        )
        mine = mine.model_copy(update={"evidence": units})
    return mine
