"""Marking where readers' answers differ, for the adjudicator."""

from collections.abc import Sequence
from typing import NamedTuple

from adjudication.gold.questions import QuestionKind
from adjudication.review.panes import unit_titles
from cases.records import BaseCase
from scoring.highlights import Highlights, passages
from scoring.reveal_order import ranks, relations
from scoring.text import normalise
from scoring.values import Groups, Lines, Order, Text, Value


class Part(NamedTuple):
    text: str
    differs: bool


def marked_lines(
    kind: QuestionKind, value: Value, everyone: Sequence[Value], case: BaseCase, subject: str = ""
) -> list[list[Part]]:
    """The value in lines of parts. Each tier or group is a line, and a text is split into words."""
    value_type = kind.value_type
    titles = unit_titles(case.evidence)
    if isinstance(value_type, Order) and value:
        moved = _moved_units(everyone)
        return [[Part(titles[unit], unit in moved) for unit in tier] for tier in value]
    if isinstance(value_type, Groups) and value:
        return [
            [Part(titles[unit], any(group not in other for other in everyone)) for unit in group]
            for group in value
        ]
    if isinstance(value_type, Text | Lines) and value:
        others = [normalise(value_type.describe(other, titles)).split() for other in everyone]
        words = value_type.describe(value, titles).split()
        return [[Part(word, any(normalise(word) not in other for other in others)) for word in words]]
    if isinstance(value_type, Highlights) and value:
        shared = [item for passage in passages(everyone) if all(passage) for own in passage for item in own]
        return [[Part(value_type.describe([item], titles), item not in shared)] for item in value]
    differs = len({value_type.identity(other) for other in everyone}) > 1
    return [[Part(kind.described(case, subject, value, titles), differs)]]


def _moved_units(orders: Sequence[Value]) -> set[str]:
    ranked = [set(ranks(order)) for order in orders]
    given = [relations(order) for order in orders]
    pairs = {
        pair for one in given for pair in one if len({other[pair] for other in given if pair in other}) > 1
    }
    return {unit for pair in pairs for unit in pair} | (set.union(*ranked) - set.intersection(*ranked))
