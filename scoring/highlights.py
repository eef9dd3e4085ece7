"""What supports a diagnosis: passages of the note, and units of evidence.

An item is ``{"text", "start"}`` or ``{"evidence"}``. ``start`` counts code points, and is null for a
finding that the note does not have word for word.
"""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from scoring.errors import InputError
from scoring.text import normalise
from scoring.values import NOTHING, Keys, Text, Value, ValueType

Item = dict[str, Any]
MAX_ITEMS = 100


def anchor(text: str, note: str) -> int | None:
    """Where the note has these words. A whole word is preferred to part of one, and then the same case."""
    if not text:
        return None
    whole = rf"(?<!\w){re.escape(text)}(?!\w)"
    for pattern, flags in ((whole, 0), (whole, re.I), (re.escape(text), 0), (re.escape(text), re.I)):
        if found := re.search(pattern, note, flags):
            return found.start()
    return None


def anchored(item: Item, note: str) -> Item:
    """The item with a start that is true of this note."""
    if "evidence" in item:
        return item
    text, start = item["text"], item["start"]
    is_there = start is not None and note[start : start + len(text)].casefold() == text.casefold()
    return {"text": text, "start": start if is_there else anchor(text, note)}


def overlap(first: Item, second: Item) -> bool:
    if "evidence" in first or "evidence" in second:
        return first == second
    if first["start"] is None or second["start"] is None:
        return normalise(first["text"]) == normalise(second["text"])
    return bool(first["start"] < _end(second) and second["start"] < _end(first))


def _end(item: Item) -> int:
    return int(item["start"]) + len(item["text"])


def _place(item: Item) -> tuple[int, int, str]:
    if "evidence" in item:
        return 2, 0, item["evidence"]
    return (1, 0, normalise(item["text"])) if item["start"] is None else (0, item["start"], item["text"])


def _in_order(items: Iterable[Item]) -> list[Item]:
    distinct = {_place(item): item for item in items}
    return [distinct[place] for place in sorted(distinct)]


def passages(values: Sequence[Value]) -> list[list[list[Item]]]:
    """Items that overlap, directly or by way of others, are one passage. Each lists every answer's items."""
    groups: list[list[tuple[int, Item]]] = []
    for index, items in enumerate(values):
        for item in items:
            touched = [group for group in groups if any(overlap(item, other) for _, other in group)]
            groups = [group for group in groups if all(group is not each for each in touched)]
            groups.append([*(member for group in touched for member in group), (index, item)])
    groups.sort(key=lambda group: min(_place(item) for _, item in group))
    return [
        [_in_order(item for owner, item in group if owner == index) for index in range(len(values))]
        for group in groups
    ]


def supported_by(values: Sequence[Value], at_least: int, proposal: Value) -> list[Item]:
    """The passages that so many answers have: as proposed if one has them so, or else at their finest."""
    proposed = {_place(item) for item in proposal or ()}

    def preference(items: list[Item]) -> tuple[object, ...]:
        places = list(map(_place, items))
        return not proposed.issuperset(places), -len(items), sum(len(place[2]) for place in places), places

    marked = (list(filter(None, passage)) for passage in passages(values))
    return _in_order(item for each in marked if len(each) >= at_least for item in min(each, key=preference))


class Highlights(ValueType):
    in_order = staticmethod(_in_order)

    def clean(self, value: object, keys: Keys) -> list[Item]:
        if not isinstance(value, list) or len(value) > MAX_ITEMS:
            raise InputError(f"Give a list of at most {MAX_ITEMS} highlights.")
        return _in_order(self._item(item, keys) for item in value)

    def _item(self, item: object, keys: Keys) -> Item:
        match item:
            case {"evidence": str(unit)} if unit in keys:
                return {"evidence": unit}
            case {"text": str(text), "start": None | int() as start} if start is None or start >= 0:
                Text().clean(text, keys)
                # Not the cleaned text, whose spacing may no longer be the note's.
                moved = None if start is None else int(start) + len(text) - len(text.lstrip())
                return {"text": text.strip(), "start": moved}
        raise InputError("A highlight is a passage of the note, or evidence that this case has.")

    def parse(self, text: str, keys: Keys) -> list[Item]:
        units = {normalise(key): unit for unit, key in keys.items()}
        parts = [] if normalise(text) in NOTHING else filter(str.strip, re.split(r"[;\n]", text))
        items = [
            {"evidence": units[normalise(part)]}
            if normalise(part) in units
            else {"text": part, "start": None}
            for part in parts
        ]
        return self.clean(items, keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return "; ".join(item.get("text") or keys[item["evidence"]] for item in value) or "Nothing"

    def labelled(self, value: Value, keys: Keys) -> list[Item]:
        return [{"evidence": keys[item["evidence"]]} if "evidence" in item else item for item in value]

    def identity(self, value: Value) -> Hashable:
        return tuple(sorted(map(_place, value)))

    def agree(self, first: Value, second: Value) -> bool:
        return all(map(all, passages([first, second])))

    def spelling(self, same: Sequence[Value], proposal: Value) -> Value:
        return same[0]

    def consensus(self, values: Sequence[Value], quorum: int, proposal: Value) -> Value | None:
        counts = (sum(map(bool, passage)) for passage in passages(values))
        if any(max(count, len(values) - count) < quorum for count in counts):
            return None
        return supported_by(values, quorum, proposal)

    def categories(self) -> Sequence[Hashable]:
        return ["unmarked", "marked"]

    def agreement_items(self, by_reader: Mapping[str, Value]) -> list[dict[str, Hashable]]:
        """Each passage that anyone marked is one item."""
        found = passages(list(by_reader.values())) or [[[] for _ in by_reader]]
        return [
            dict(zip(by_reader, ("marked" if own else "unmarked" for own in passage), strict=True))
            for passage in found
        ]
