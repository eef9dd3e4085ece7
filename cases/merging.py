"""Merging two people's changes to one case.

Each record becomes a document for ``scoring.merging``, in which a tuple is one value that is never spliced.

Sentences and list entries that both people add are all kept. Changing the same words, the same short field or
the order is a clash, and so is removing what the other has changed. The curator then chooses.
"""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from cases.diffs import UNIT_FIELDS, Change, in_words, side_by_side
from cases.edits import with_changed_unit
from cases.evidence import Evidence, Picture, StackRef
from cases.record_base import Document
from cases.records import BaseCase, load_case
from projects.versions import StaleError, version_of
from scoring import merging
from scoring.wording import count_of

_PROSE = {"history", "text", "caption"}


class CaseClash(NamedTuple):
    # It changes with either text, so that a choice holds only for the texts that were shown.
    id: str
    # From theirs to mine.
    change: Change

    @classmethod
    def over(cls, label: str, mine: object, theirs: object) -> "CaseClash":
        # Of a unit that they removed, only the text can come back.
        own = mine | {"images": None} if isinstance(mine, dict) else mine
        change = Change(label, _shown(theirs), _shown(own), side_by_side(_pictures(theirs), _pictures(own)))
        return cls(version_of(label, repr(mine), repr(theirs)), change)


class MergedCase(NamedTuple):
    record: BaseCase
    clashes: list[CaseClash]


class Choices(NamedTuple):
    """The ids of the clashes at which a curator has kept their own text, and the colleague's."""

    mine: Sequence[str] = ()
    theirs: Sequence[str] = ()

    def require_for(self, clashes: list[CaseClash]) -> None:
        if unsettled := [clash for clash in clashes if clash.id not in (*self.mine, *self.theirs)]:
            raise ClashError(unsettled)


class ClashError(StaleError):
    def __init__(self, clashes: list[CaseClash]) -> None:
        labels = "; ".join(clash.change.label for clash in clashes)
        super().__init__(f"Someone else has just changed this: {labels}. Look at it, and try again.")
        self.clashes = clashes


def merge(
    base: BaseCase, mine: BaseCase, theirs: BaseCase, yielded: Container[str] = (), *, splices: bool = True
) -> MergedCase:
    """Keep the changes of both. At a clash the record has mine, unless the clash's id is ``yielded``.

    Unless it ``splices``, any two changes to one text clash.
    """
    if mine in (base, theirs) or theirs == base:
        return MergedCase(mine if theirs == base else theirs, [])
    mine = _apart(base, mine, theirs)
    sides, own = (base, mine, theirs), base.merger(mine, theirs)
    documents = [_document(side, sides) for side in sides]
    own.add_to(documents)

    def label(path: merging.Path) -> str:
        match path:
            case ("evidence", str(unit), *field):
                return ", ".join(
                    [(theirs.keys | mine.keys)[unit], *(UNIT_FIELDS.get(f, f) for f in map(str, field[:1]))]
                )
            case ("extra", *_):
                return "Unread fields"
        name = str(path[0])
        titles = {**base.field_titles, "reveal_order": "Order of the workup"}
        return own.label(path) or titles.get(name) or name.replace("_", " ").capitalize()

    def is_prose(path: merging.Path) -> bool:
        return splices and (path[-1] in _PROSE or own.is_prose(path))

    found = merging.merge(*documents, is_prose=is_prose).clashes
    clashes = {each.path: CaseClash.over(label(each.path), each.mine, each.theirs) for each in found}
    merged = merging.merge(
        *documents, is_prose=is_prose, yields=lambda path: clashes[path].id in yielded
    ).value
    own.take_from(merged)
    record = _record(merged, *sides)
    return MergedCase(_with_marks(record, *sides).tidied(), list(clashes.values()))


def _with_marks(record: BaseCase, base: BaseCase, mine: BaseCase, theirs: BaseCase) -> BaseCase:
    """A value is still proposed if a side has it marked, and neither side has confirmed it."""
    if not (mine.proposed or theirs.proposed):
        return record
    now, was = record.values_by_place(), base.values_by_place()
    marks, confirmed = {}, set()
    for side in (mine, theirs):
        values = side.values_by_place()
        for place in (place for place in values if values[place] == now.get(place)):
            if place in side.proposed:
                marks[place] = side.proposed[place]
            elif place in base.proposed or values[place] != was.get(place):
                confirmed.add(place)
    return record.model_copy(update={"proposed": marks}).unmarked(*confirmed)


def _document(case: BaseCase, sides: tuple[BaseCase, ...]) -> Document:
    document = case.model_dump(mode="json", by_alias=False, exclude={"proposed"})
    document["evidence"] = {unit["id"]: unit for unit in document["evidence"]}
    for unit in case.evidence:
        held = document["evidence"][unit.id]
        held["images"] = _Images(unit.pictures, unit.stack, unit.unconfirmed)
        for name in (*_Images._fields, "rank"):
            del held[name]
    # Half of each side's order would be nobody's.
    shared = (unit for unit in sides[0].evidence if all(unit.id in side.keys for side in sides))
    ranks = {unit.id: unit.rank for unit in case.evidence}
    document["reveal_order"] = tuple(_Tier(unit.id, unit.key, ranks[unit.id]) for unit in shared)
    return document


class _Images(NamedTuple):
    pictures: tuple[Picture, ...]
    stack: StackRef | None
    unconfirmed: str


class _Tier(NamedTuple):
    unit: str
    key: str
    rank: float | None


def _record(document: Document, base: BaseCase, mine: BaseCase, theirs: BaseCase) -> BaseCase:
    ranks = {unit.id: unit.rank for unit in (*theirs.evidence, *mine.evidence)}
    ranks |= {tier.unit: tier.rank for tier in document.pop("reveal_order")}
    for id_, unit in document["evidence"].items():
        images = dict(zip(_Images._fields, unit.pop("images"), strict=True))
        # They may have removed it for an identifier in its images, so only its text can come back.
        unit |= {"rank": ranks[id_]} | ({} if id_ in base.keys and id_ not in theirs.keys else images)
    return load_case(document | {"evidence": list(document["evidence"].values())})


def _shown(value: object) -> str:
    match value:
        case _Tier():
            return f"{value.key}: {in_words(value.rank) or 'no step'}"
        case _Images(pictures, stack):
            frames = f", from a stack of {count_of(stack.frames, 'frame')}" if stack else ""
            return count_of(len(pictures), "picture") + frames if pictures or stack else ""
        case dict():
            value = [each for name, each in value.items() if name not in ("id", "need", "proposed", "origin")]
    if isinstance(value, list | tuple):
        return "\n".join(filter(None, map(_shown, value)))
    return in_words(value)


def _pictures(value: object) -> tuple[Picture, ...]:
    images = value.get("images") if isinstance(value, dict) else value
    return images.pictures if isinstance(images, _Images) else ()


def _last_unit_number(records: Iterable[BaseCase]) -> int:
    return max((int(unit.id[1:]) for record in records for unit in record.evidence), default=0)


def _apart(base: BaseCase, mine: BaseCase, theirs: BaseCase) -> BaseCase:
    """Two units that were added apart can have got the same id, and the same figure number."""

    def added() -> list[Evidence]:
        return [unit for unit in mine.evidence if unit.id not in base.keys and unit not in theirs.evidence]

    for clash in [unit.id for unit in added() if unit.id in theirs.keys]:
        fresh = f"u{_last_unit_number([base, mine, theirs]) + 1}"
        new_id = {id_: id_ for id_ in mine.keys} | {clash: fresh}
        mine = with_changed_unit(mine.with_references(new_id).with_marks_on(new_id), clash, id=fresh)
    their_new = {key for unit_id, key in theirs.keys.items() if unit_id not in base.keys}
    taken = {*mine.keys.values(), *theirs.keys.values()}
    free = (key for number in count(len(taken) + 1) if (key := f"Figure {number}") not in taken)
    for unit in added():
        if unit.key in their_new and re.fullmatch(r"Figure \d+", unit.key):
            mine = with_changed_unit(mine, unit.id, key=next(free))
    return mine
