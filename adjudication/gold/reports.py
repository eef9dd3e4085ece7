"""Gold labels and agreement as JSON, the same for commands, the API and releases."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from adjudication.gold.comparisons import Comparison, Rating, compare, measure
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.questions import QuestionKind
from scoring.agreement import Agreement, Coefficient
from scoring.gold import counting_answers


def label_rows(cases: Iterable[CaseGold]) -> list[dict[str, Any]]:
    return [_label_row(case, label) for case in cases for label in case.current]


def _label_row(case: CaseGold, label: Label) -> dict[str, Any]:
    gold = label.gold
    return {
        "case_id": case.data.case_id,
        "question": label.kind.name,
        "subject": label.subject.name,
        "state": gold.state.value,
        "value": None
        if gold.value is None
        else label.kind.value_type.labelled(gold.value, case.reference.keys),
        "provenance": gold.provenance and gold.provenance.value,
        "asked": label.asked,
        "basis": label.basis,
        "protocol": gold.rule.version,
        "answers": sorted(answer.id for answer in gold.answers),
        "ruling": gold.ruling and gold.ruling.id,
    }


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
        self._kinds |= case.reference.benchmark.questions_by_name
        for label in (label for label in case.labels.values() if len(label.answers) > 1):
            independent = {a.id: a for a in label.answers if a.independent and a.purpose == "primary"}
            counting = {each.id for each in counting_answers(a.opinion() for a in independent.values())}
            if len(answers := [a for a in independent.values() if a.id in counting]) > 1:
                said = [Rating(answer.person, answer.value, answer.confirms) for answer in answers]
                compared = compare(label.kind, case_data.case_id, label.subject.id, said, case_data.record)
                self._questions[label.kind.name].append(compared)
                self._sources[label.kind.name] |= {answer.source.value for answer in answers}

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
