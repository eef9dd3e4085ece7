"""How well each reader agrees with themselves, on hidden repeat reads."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from adjudication.review.derivation.dossier import Entry
from adjudication.review.derivation.labels import KINDS, CaseGold, Label
from scoring.agreement import Coefficient, Item, summarise


@dataclass(frozen=True)
class RepeatAgreement:
    # The member's pseudonym.
    reader: str
    kind: str
    # Questions that were answered both times.
    n: int
    percent: Coefficient
    kappa: Coefficient


def intra_reader_agreement(cases: Iterable[CaseGold]) -> list[RepeatAgreement]:
    tally = RepeatTally()
    for case in cases:
        tally.add(case)
    return tally.rows()


class RepeatTally:
    def __init__(self) -> None:
        self._items: dict[tuple[str, str], list[Item]] = defaultdict(list)
        self._questions: Counter[tuple[str, str]] = Counter()

    def add(self, case: CaseGold) -> None:
        # A second first impression only disguises the repeat: the reader has seen the proposal.
        for label in (label for label in case.labels.values() if label.kind.makes_gold):
            for first, repeat in _pairs(label):
                rated = label.kind.value_type.agreement_items({"first": first.value, "repeat": repeat.value})
                self._items[first.person, first.kind] += [Item(case.dossier.case_id, each) for each in rated]
                self._questions[first.person, first.kind] += 1

    def rows(self) -> list[RepeatAgreement]:
        """One for each reader and kind that has a repeat, over current questions."""
        rows = []
        for reader, kind in sorted(self._items, key=lambda key: (key[0], list(KINDS).index(key[1]))):
            value_type, items = KINDS[kind].value_type, self._items[reader, kind]
            found = summarise(items, ordinal=value_type.ordinal, categories=value_type.categories())
            kappa = found.pairs[0].kappa if found.pairs else Coefficient(None, None, None)
            rows.append(RepeatAgreement(reader, kind, self._questions[reader, kind], found.percent, kappa))
        return rows


def _pairs(label: Label) -> Iterator[tuple[Entry, Entry]]:
    """A repeat is held against the answer that stood before it, so no later amendment can make them fit."""
    standing: dict[str, Entry] = {}
    for answer in (answer for answer in label.answers if answer.independent):
        if answer.purpose == "primary":
            standing[answer.person] = answer
        elif answer.purpose == "repeat":
            first = standing.get(answer.person)
            if first and first.value is not None and answer.value is not None:
                yield first, answer
