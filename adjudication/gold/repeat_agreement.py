"""How well each reader agrees with themselves, on hidden repeat reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from adjudication.gold.case_data import AnswerData
from adjudication.gold.comparisons import Comparison, Rating, compare, measure
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.questions import QuestionKind
from scoring.agreement import UNDEFINED, Coefficient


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
        tally.add(case)
    return tally.rows()


class RepeatTally:
    def __init__(self) -> None:
        self._questions: dict[tuple[str, str], list[Comparison]] = defaultdict(list)
        self._kinds: dict[str, QuestionKind] = {}

    def add(self, case: CaseGold) -> None:
        case_data = case.data
        self._kinds |= case.reference.benchmark.questions_by_name
        # A second first impression only disguises the repeat: the reader has seen the proposal.
        for label in (label for label in case.labels.values() if label.kind.makes_gold):
            for first, repeat in _pairs(label):
                said = [
                    Rating("first", first.value, first.confirms),
                    Rating("repeat", repeat.value, repeat.confirms),
                ]
                compared = compare(label.kind, case_data.case_id, label.subject.id, said, case_data.record)
                self._questions[first.person, first.kind].append(compared)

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
    for answer in (answer for answer in label.answers if answer.independent):
        if answer.purpose == "primary":
            standing[answer.person] = answer
        elif answer.purpose == "repeat":
            first = standing.get(answer.person)
            if first and first.value is not None and answer.value is not None:
                yield first, answer
