"""How well readers agree with each other and with themselves, the same for commands, the API and releases.

Answers are put in categories that mean the same in every case. With each case's own text as a category,
chance agreement would vanish and kappa would flatter.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from math import fsum
from operator import attrgetter
from typing import Any, NamedTuple

from adjudication.gold.case_data import AnswerData
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.own_kinds import Kinds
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
    summarise_by_degrees,
)
from scoring.boxes import Boxes, overlaps_between
from scoring.intervals import pooled_ratio
from scoring.protocol import ProtocolSettings
from scoring.values import OneOffered, Text, Value

CONFIRMED, CORRECTED = "confirmed", "corrected"


class Rating(NamedTuple):
    reader: str
    value: Value
    confirms: bool | None
    proposal_hidden: bool = False


@dataclass(frozen=True, slots=True)
class Comparison:
    """One question: its answers as they were given, and in their categories."""

    verbatim: list[Item]
    items: list[Item]
    # Of the readers' boxes.
    overlaps: Sequence[float] = ()

    def document(self) -> list[Any]:
        """Its items come once, where they are the answers as they were given."""
        lists = (self.verbatim,) if self.items is self.verbatim else (self.verbatim, self.items)
        rows = ([[item.case, item.ratings, item.is_on_scale] for item in items] for items in lists)
        return [self.overlaps, *rows]

    @classmethod
    def from_document(cls, document: list[Any]) -> "Comparison":
        lists = [
            [Item(case, _hashable_ratings(ratings), is_on_scale) for case, ratings, is_on_scale in items]
            for items in document[1:]
        ]
        return cls(lists[0], lists[-1], document[0])


def _hashable_ratings(ratings: dict[str, Any]) -> dict[str, Hashable]:
    return {reader: _as_tuples(rating) for reader, rating in ratings.items()}


def _as_tuples(value: Any) -> Hashable:
    """JSON has turned each tuple into a list."""
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class Measured:
    agreement: Agreement
    # Both are undefined unless readers confirm or correct. The share of answers that confirm:
    confirmed: Coefficient
    # The share of pairs with the very same answer, since different corrections agree in `percent`.
    identical: Coefficient
    # Only where readers draw boxes: their intersection over union.
    mean_overlap: Coefficient | None = None

    @property
    def coefficients(self) -> dict[str, Coefficient]:
        names = ("percent", "alpha", "fleiss", "ac1")
        return {name: getattr(self.agreement, name) for name in names} | {
            "confirmed": self.confirmed,
            "identical": self.identical,
            **({"mean_overlap": self.mean_overlap} if self.mean_overlap else {}),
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


def are_alike(kind: QuestionKind, one: Hashable, another: Hashable) -> bool:
    """Of two ratings in an item."""
    return kind.value_type.agree(one, another) if kind.value_type.level else one == another


def has_own_options(kind: QuestionKind) -> bool:
    return kind.choices is not None and not kind.confirmed_or_corrected


def compare(
    kind: QuestionKind,
    case_id: str,
    subject: str,
    answers: Sequence[Rating],
    record: BaseCase | None,
    protocol: ProtocolSettings,
) -> Comparison:
    """`answers` are in the order given. `record` is needed only where the kind `has_own_options`."""
    value_type = kind.value_type.requiring(protocol.lesion_overlap)
    rated = value_type.agreement_items({each.reader: each.value for each in answers})
    if isinstance(value_type, Boxes):
        # Nobody can say how often boxes would agree by chance.
        items = [Item(case_id, ratings, is_on_scale=False) for ratings in rated]
        return Comparison(items, items, overlaps_between([each.value for each in answers]))
    verbatim = [Item(case_id, ratings) for ratings in rated]
    # Whoever never saw the proposal has neither confirmed nor corrected it.
    saw_proposal = not any(each.proposal_hidden for each in answers)
    if saw_proposal and any(each.confirms is not None for each in answers):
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
    if level := kind.value_type.level:
        return Measured(summarise_by_degrees(items, level, kind.value_type.agree), UNDEFINED, UNDEFINED)
    found = summarise(items, ordinal=kind.value_type.ordinal, categories=categories(kind))
    if isinstance(kind.value_type, Boxes):
        return Measured(found, UNDEFINED, UNDEFINED, _mean_overlap(questions))
    if not kind.confirmed_or_corrected:
        return Measured(found, UNDEFINED, UNDEFINED)
    by_case: dict[str, list[Hashable]] = defaultdict(list)
    for item in (item for item in items if item.is_on_scale):
        by_case[item.case] += item.ratings.values()
    confirmed = pooled_ratio([(own.count(CONFIRMED), len(own)) for own in by_case.values()])
    verbatim = RatingTable.of([item for question in questions for item in question.verbatim])
    return Measured(found, Coefficient.of(confirmed), percent_agreement(verbatim))


def _mean_overlap(questions: Sequence[Comparison]) -> Coefficient:
    by_case: dict[str, list[float]] = defaultdict(list)
    for question in questions:
        by_case[question.items[0].case] += question.overlaps
    return Coefficient.of(pooled_ratio(sorted((fsum(own), len(own)) for own in by_case.values())))


# Between readers.


def agreement_by_kind(cases: Iterable[CaseGold]) -> dict[str, dict[str, Any]]:
    tally = AgreementTally()
    for case in cases:
        tally.add(case)
    return tally.by_kind()


class AgreementTally:
    """Over current questions with two or more independent answers. Rulings play no part."""

    def __init__(self) -> None:
        self._questions: dict[str, list[Comparison]] = defaultdict(list)
        self._sources: dict[str, set[str]] = defaultdict(set)
        self._kinds: dict[str, QuestionKind] = {}

    def add(self, case: CaseGold) -> None:
        case_data = case.data
        self._kinds |= case.kinds
        for label in (
            label for label in case.labels.values() if len(label.answers) > 1 and not label.kind.is_remark
        ):
            if len(answers := sorted(label.independent_answers, key=attrgetter("id"))) > 1:
                said = [Rating(a.person, a.value, a.confirms, a.proposal_hidden) for a in answers]
                compared = compare(
                    label.kind,
                    case_data.case_id,
                    label.subject.id,
                    said,
                    case_data.record,
                    case_data.protocol,
                )
                self._questions[label.kind.name].append(compared)
                self._sources[label.kind.name] |= {answer.source.value for answer in answers}

    def document(self) -> dict[str, Any]:
        """What has been added, as JSON, for ``add_document``."""
        return {
            name: [sorted(self._sources[name]), [each.document() for each in questions]]
            for name, questions in self._questions.items()
        }

    def add_document(self, kinds: Kinds, document: dict[str, Any]) -> None:
        self._kinds |= kinds
        for name, (sources, questions) in document.items():
            self._questions[name] += map(Comparison.from_document, questions)
            self._sources[name].update(sources)

    def by_kind(self) -> dict[str, dict[str, Any]]:
        return {name: self._of_kind(kind) for name, kind in self._kinds.items() if name in self._questions}

    def _measured(self, kind: QuestionKind) -> tuple[Agreement, dict[str, Coefficient]]:
        measured = measure(kind, self._questions[kind.name])
        return measured.agreement, measured.coefficients

    def _of_kind(self, kind: QuestionKind) -> dict[str, Any]:
        found, coefficients = self._measured(kind)
        return {
            "n": len(self._questions[kind.name]),
            "items": found.n,
            **{title: coefficient.value for title, coefficient in coefficients.items()},
            "intervals": {title: [each.low, each.high] for title, each in coefficients.items()},
            "pairs": [
                {"readers": [pair.first, pair.second], "n": pair.n, "kappa": asdict(pair.kappa)}
                for pair in found.pairs
            ],
            "sources": sorted(self._sources[kind.name]),
        }


# Within a reader, on hidden repeat reads.


@dataclass(frozen=True)
class RepeatAgreement:
    # The member's pseudonym.
    reader: str
    kind: str
    # Questions that were answered both times.
    n: int
    percent: Coefficient
    kappa: Coefficient
    # Where readers confirm or correct, `percent` takes any two corrections for the same, and this does not.
    identical: Coefficient


def intra_reader_agreement(cases: Iterable[CaseGold]) -> list[RepeatAgreement]:
    tally = RepeatTally()
    for case in cases:
        tally.add(case.kinds, repeats_in(case))
    return tally.rows()


class Repeat(NamedTuple):
    reader: str
    kind: str
    compared: Comparison


def repeats_in(case: CaseGold) -> list[Repeat]:
    found = []
    # A second first impression only disguises the repeat: the reader has seen the proposal.
    for label in (label for label in case.labels.values() if label.kind.makes_gold):
        for first, repeat in _pairs(label):
            said = [
                Rating("first", first.value, first.confirms, first.proposal_hidden),
                Rating("repeat", repeat.value, repeat.confirms),
            ]
            compared = compare(
                label.kind, case.data.case_id, label.subject.id, said, case.data.record, case.data.protocol
            )
            found.append(Repeat(first.person, first.kind, compared))
    return found


class RepeatTally:
    def __init__(self) -> None:
        self._questions: dict[tuple[str, str], list[Comparison]] = defaultdict(list)
        self._kinds: dict[str, QuestionKind] = {}

    def add(self, kinds: Kinds, repeats: Iterable[Repeat]) -> None:
        self._kinds |= kinds
        for reader, kind, compared in repeats:
            self._questions[reader, kind].append(compared)

    def rows(self) -> list[RepeatAgreement]:
        """One for each reader and kind that has a repeat, over current questions."""
        rows = []
        for reader, kind, questions in self._in_order():
            measured = measure(kind, questions)
            found = measured.agreement
            kappa = found.pairs[0].kappa if found.pairs else UNDEFINED
            rows.append(
                RepeatAgreement(reader, kind.name, len(questions), found.percent, kappa, measured.identical)
            )
        return rows

    def document(self) -> list[dict[str, Any]]:
        return [asdict(row) for row in self.rows()]

    def _in_order(self) -> Iterator[tuple[str, QuestionKind, list[Comparison]]]:
        for reader, kind in sorted(
            self._questions, key=lambda key: (key[0], list(self._kinds).index(key[1]))
        ):
            yield reader, self._kinds[kind], self._questions[reader, kind]


def _pairs(label: Label) -> Iterator[tuple[AnswerData, AnswerData]]:
    """A repeat is held against the answer that stood before it, so no later amendment can make them fit."""
    standing: dict[str, AnswerData] = {}
    independent = [answer for answer in label.answers if answer.independent]
    undone = {answer.supersedes for answer in independent}
    for answer in independent:
        if answer.purpose == "primary":
            standing[answer.person] = answer
        elif answer.purpose == "repeat" and answer.id not in undone:
            first = standing.get(answer.person)
            if first and first.value is not None and answer.value is not None:
                yield first, answer
