"""Readers' answers in categories that mean the same in every case, and their agreement.

With each case's own text as a category, chance agreement would vanish and kappa would flatter.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adjudication.gold.questions import QuestionKind
from cases.records import BaseCase
from scoring.agreement import (
    UNDEFINED,
    Agreement,
    Coefficient,
    Item,
    RatingTable,
    percent_agreement,
    summarise,
)
from scoring.intervals import pooled_ratio
from scoring.values import OneOffered, Text, Value

CONFIRMED, CORRECTED = "confirmed", "corrected"


class Rating(NamedTuple):
    reader: str
    value: Value
    confirms: bool | None


@dataclass(frozen=True, slots=True)
class Comparison:
    """One question: its answers as they were given, and in their categories."""

    verbatim: list[Item]
    items: list[Item]


@dataclass(frozen=True)
class Measured:
    agreement: Agreement
    # Both are undefined unless readers confirm or correct. The share of answers that confirm:
    confirmed: Coefficient
    # The share of pairs with the very same answer, since different corrections agree in `percent`.
    identical: Coefficient

    @property
    def coefficients(self) -> dict[str, Coefficient]:
        names = ("percent", "alpha", "fleiss", "ac1")
        return {name: getattr(self.agreement, name) for name in names} | {
            "confirmed": self.confirmed,
            "identical": self.identical,
        }


def confirms(kind: QuestionKind, shown: BaseCase, subject: str, value: Value | None) -> bool | None:
    """None where there was nothing to confirm. An answer stores it, since a proposal can be edited."""
    if not kind.confirmed_or_corrected or value is None:
        return None
    proposal = kind.proposed(shown, subject)
    return None if proposal is None else kind.value_type.agree(value, proposal)


def categories(kind: QuestionKind) -> Sequence[Hashable] | None:
    """None if they are not the same few for every question."""
    return (CONFIRMED, CORRECTED) if kind.confirmed_or_corrected else kind.value_type.categories()


def has_own_options(kind: QuestionKind) -> bool:
    return kind.choices is not None and not kind.confirmed_or_corrected


def compare(
    kind: QuestionKind, case_id: str, subject: str, answers: Sequence[Rating], record: BaseCase | None
) -> Comparison:
    """`answers` are in the order given. `record` is needed only where the kind `has_own_options`."""
    rated = kind.value_type.agreement_items({each.reader: each.value for each in answers})
    verbatim = [Item(case_id, ratings) for ratings in rated]
    if any(each.confirms is not None for each in answers):
        return Comparison(verbatim, [Item(case_id, _confirmed_or_corrected(kind, answers))])
    if kind.confirmed_or_corrected or isinstance(kind.value_type, Text):
        # Written from nothing, so they can only be the same or not.
        return Comparison(verbatim, [Item(case_id, ratings, is_on_scale=False) for ratings in rated])
    if has_own_options(kind):
        assert record is not None
        return Comparison(verbatim, [Item(case_id, _places(kind, record, subject, answers))])
    # Evidence is named by its number in the case, which is a place already.
    return Comparison(verbatim, verbatim)


def _confirmed_or_corrected(kind: QuestionKind, answers: Sequence[Rating]) -> dict[str, Hashable]:
    """If the proposal was edited between two answers, both are held against the first reader's."""
    rated: dict[str, Hashable] = {}
    for place, answer in enumerate(answers):
        same = [each for each in answers[:place] if kind.value_type.agree(each.value, answer.value)]
        is_first_to_confirm = answer.confirms and CONFIRMED not in rated.values()
        rated[answer.reader] = (
            rated[same[0].reader] if same else CONFIRMED if is_first_to_confirm else CORRECTED
        )
    return rated


def _places(
    kind: QuestionKind, record: BaseCase, subject: str, answers: Sequence[Rating]
) -> dict[str, Hashable]:
    """An option counts by its place in the list, as a letter does. Gold may have added some to the list."""
    assert kind.choices
    assert isinstance(kind.value_type, OneOffered)
    fixed = kind.value_type.labels
    offered = sorted({*kind.choices(record, subject), *(each.value for each in answers)} - fixed.keys())
    return {each.reader: each.value if each.value in fixed else offered.index(each.value) for each in answers}


def measure(kind: QuestionKind, questions: Sequence[Comparison]) -> Measured:
    items = [item for question in questions for item in question.items]
    found = summarise(items, ordinal=kind.value_type.ordinal, categories=categories(kind))
    if not kind.confirmed_or_corrected:
        return Measured(found, UNDEFINED, UNDEFINED)
    by_case: dict[str, list[Hashable]] = defaultdict(list)
    for item in (item for item in items if item.is_on_scale):
        by_case[item.case] += item.ratings.values()
    confirmed = pooled_ratio([(own.count(CONFIRMED), len(own)) for own in by_case.values()])
    verbatim = RatingTable.of([item for question in questions for item in question.verbatim])
    return Measured(found, Coefficient.of(confirmed), percent_agreement(verbatim))
