"""Boxes round lesions as the value of an answer: when two readers' agree, and what gold they make."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Any

from scoring.errors import InputError
from scoring.text import normalise
from scoring.values import DEFAULT_OVERLAP, Keys, Value, ValueType

# In a picture's pixels, from its top left corner. One on a stack may also have the slices that it spans.
Box = Mapping[str, Any]
NOT_VISIBLE, DIFFUSE = "none", "diffuse"
WORDS = {NOT_VISIBLE: "Not visible here", DIFFUSE: "Diffuse"}
MOST_BOXES = 50
SIDES_OF_BOX = ("x", "y", "width", "height")
SLICES = ("first_slice", "last_slice")

_LARGEST = 1_000_000
_WORDS_IN_SHEETS = {"not visible": NOT_VISIBLE, "not visible here": NOT_VISIBLE} | {w: w for w in WORDS}
_NUMBER = re.compile(r"-?\d{1,7}(\.\d+)?")
_BETWEEN_BOXES = re.compile(r"[;|\n]|[)\]]\s*,?\s*[(\[]")
# What a spreadsheet makes of 100,100,60,60: 1001006060, 1.001E+09, or regrouped as 1,001,006,060.
_ONE_NUMBER = re.compile(r"\d{5,}(\.0+)?|\d([.,]\d+)?E\+\d+|(?=.*[,. ]0)[1-9]\d{0,2}([,. ]\d{3}){2,}", re.I)
_HOW = "Write each box as x,y,width,height, with “;” between boxes, or write “none” or “diffuse”."


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    across, down = (
        max(0, min(first[at] + first[size], second[at] + second[size]) - max(first[at], second[at]))
        for at, size in (("x", "width"), ("y", "height"))
    )
    shared = across * down
    return float(shared / (first["width"] * first["height"] + second["width"] * second["height"] - shared))


def contains(box: Box, x: float, y: float) -> bool:
    return bool(box["x"] <= x <= box["x"] + box["width"] and box["y"] <= y <= box["y"] + box["height"])


def pairing(first: Sequence[Box], second: Sequence[Box], least: float) -> dict[int, int]:
    """As many pairs as can be made of boxes that overlap this much, the closest first. By their places."""
    closest = sorted(
        (-share, mine, theirs)
        for mine, box in enumerate(first)
        for theirs, other in enumerate(second)
        # Rounded, so that exactly the threshold counts.
        if (share := round(overlap(box, other), 9)) >= least
    )
    holders: dict[int, int] = {}
    for _, mine, theirs in closest:
        if theirs not in holders and mine not in holders.values():
            holders[theirs] = mine

    def find_partner(mine: int, tried: set[int]) -> bool:
        """It takes another box's partner if that box can find a new one."""
        for theirs in (theirs for _, each, theirs in closest if each == mine and theirs not in tried):
            tried.add(theirs)
            if theirs not in holders or find_partner(holders[theirs], tried):
                holders[theirs] = mine
                return True
        return False

    for mine in sorted(set(range(len(first))) - set(holders.values())):
        find_partner(mine, set())
    return {mine: theirs for theirs, mine in holders.items()}


@dataclass(frozen=True)
class Boxes(ValueType):
    """A list of boxes, or one of `WORDS`."""

    least_overlap: float = DEFAULT_OVERLAP

    def requiring(self, least_overlap: float) -> "Boxes":
        return replace(self, least_overlap=least_overlap)

    def clean(self, value: object, keys: Keys) -> Value:
        if isinstance(value, str) and value in WORDS:
            return value
        if not isinstance(value, list) or not 0 < len(value) <= MOST_BOXES:
            raise InputError(f"Give from 1 to {MOST_BOXES} boxes, or say “none” or “diffuse”.")
        distinct = {_numbers(box): box for box in map(_clean_box, value)}
        return [distinct[numbers] for numbers in sorted(distinct)]

    def parse(self, text: str, keys: Keys) -> Value:
        if word := _WORDS_IN_SHEETS.get(normalise(text)):
            return word
        if _ONE_NUMBER.fullmatch(text.strip()):
            raise InputError(
                f"“{text[:60]}” is one number, as a spreadsheet makes of a box by dropping its commas. "
                "Format the column as text and type the box again, or put a space after each comma."
            )
        if not (boxes := _written_boxes(text)):
            raise InputError(f"“{text[:60]}” is no box. {_HOW}")
        if any(max(box[:4]) <= 1 and 0 < min(box[2:4]) < 1 for box in boxes):
            raise InputError(f"“{text[:60]}” gives shares of the picture's size. Give pixels.")
        names = (*SIDES_OF_BOX, *SLICES)
        return self.clean([dict(zip(names, each, strict=False)) for each in boxes], keys)

    def describe(self, value: Value, keys: Keys) -> str:
        if isinstance(value, str):
            return WORDS[value]
        return "; ".join(",".join(map(str, _numbers(box))) for box in value)

    def identity(self, value: Value) -> Hashable:
        return _in_order(value)

    def agree(self, first: Value, second: Value) -> bool:
        return self.overlaps(first, second) is not None

    def overlaps(self, first: Value, second: Value) -> list[float] | None:
        """That of each pair of boxes, or None if the two answers disagree."""
        if isinstance(first, str) or isinstance(second, str):
            return [] if first == second else None
        first, second = sorted((first, second), key=_in_order)
        pairs = pairing(first, second, self.least_overlap)
        if not len(first) == len(second) == len(pairs):
            return None
        return [overlap(first[mine], second[theirs]) for mine, theirs in sorted(pairs.items())]

    def spelling(self, same: Sequence[Value], proposal: Value) -> Value:
        return same[0]

    def consensus(self, values: Sequence[Value], quorum: int, proposal: Value) -> Value | None:
        """The mean of the most readers of whom every two agree, and among such groups of the closest."""
        values = sorted(values, key=_in_order)
        places = range(len(values))
        shares = {(a, b): self.overlaps(values[a], values[b]) for a, b in combinations(places, 2)}

        def closeness(group: Sequence[int]) -> float:
            found = [share for pair in combinations(group, 2) for share in shares[pair] or ()]
            return fmean(found) if found else 1

        for size in range(len(values), quorum - 1, -1):
            groups = combinations(places, size)
            if agreeing := [
                g for g in groups if all(shares[pair] is not None for pair in combinations(g, 2))
            ]:
                return self._mean([values[place] for place in max(agreeing, key=closeness)])
        return None

    def _mean(self, values: Sequence[Value]) -> Value:
        first = values[0]
        if isinstance(first, str):
            return first
        partners = [(each, pairing(first, each, self.least_overlap)) for each in values[1:]]
        groups = ([box, *(each[pairs[at]] for each, pairs in partners)] for at, box in enumerate(first))
        return self.clean([_mean_box(group) for group in groups], {})

    def agreement_items(self, by_reader: Mapping[str, Value]) -> list[dict[str, Hashable]]:
        """One for each two readers, since both may agree with a third and not with each other."""
        return [
            {one: True, other: self.agree(by_reader[one], by_reader[other])}
            for one, other in combinations(sorted(by_reader), 2)
        ]


def overlaps_between(values: Sequence[Value]) -> list[float]:
    """For each two readers who drew, agreeing or not: that of each pair of boxes, and 0 for one left over."""
    shares: list[float] = []
    drawn = sorted((value for value in values if not isinstance(value, str)), key=_in_order)
    for first, second in combinations(drawn, 2):
        shares += [overlap(first[mine], second[theirs]) for mine, theirs in pairing(first, second, 0).items()]
        shares += [0.0] * abs(len(first) - len(second))
    return sorted(shares)


def is_written_box(text: str) -> bool:
    return bool(_written_boxes(text))


def _written_boxes(text: str) -> list[list[float]]:
    """Empty unless the whole text is boxes."""
    written = [re.split(r"[\s,]+", each.strip(" \t\r()[]")) for each in _BETWEEN_BOXES.split(text)]
    boxes = [numbers for numbers in written if numbers != [""]]
    if not all(len(each) in (4, 6) and all(map(_NUMBER.fullmatch, each)) for each in boxes):
        return []
    return [list(map(float, each)) for each in boxes]


def _numbers(box: Box) -> tuple[float, ...]:
    return tuple(box[name] for name in (*SIDES_OF_BOX, *SLICES) if name in box)


def _in_order(value: Value) -> tuple[Any, ...]:
    """A key by which neither the order of readers nor that of their boxes can matter."""
    return (value,) if isinstance(value, str) else ("", *sorted(map(_numbers, value)))


def _clean_box(given: object) -> dict[str, Any]:
    if not isinstance(given, dict) or given.keys() not in ({*SIDES_OF_BOX}, {*SIDES_OF_BOX, *SLICES}):
        raise InputError("A box has x, y, width and height, and may have first_slice and last_slice.")
    if not all(type(each) in (int, float) and 0 <= each <= _LARGEST for each in given.values()):
        raise InputError("A box's numbers are pixels from the picture's top left corner, and never negative.")
    box = {name: _plain(given[name]) for name in (*SIDES_OF_BOX, *SLICES) if name in given}
    if not (box["width"] and box["height"]):
        raise InputError("A box needs a width and a height.")
    first, last = (box.get(name, 1) for name in SLICES)
    if not (type(first) is type(last) is int and 1 <= first <= last):
        raise InputError("Slices are whole numbers from 1, and the first must not come after the last.")
    return box


def _plain(number: float) -> float:
    rounded = round(float(number), 2)
    return int(rounded) if rounded.is_integer() else rounded


def _mean_box(boxes: Sequence[Box]) -> dict[str, float]:
    """It has slices only if every reader gave them, so that gold holds nothing that one said alone."""
    mean = {name: fmean(box[name] for box in boxes) for name in SIDES_OF_BOX}
    if all(SLICES[0] in box for box in boxes):
        first, last = ([box[name] for box in boxes] for name in SLICES)
        mean |= dict(zip(SLICES, (math.floor(fmean(first)), math.ceil(fmean(last))), strict=True))
    return mean
