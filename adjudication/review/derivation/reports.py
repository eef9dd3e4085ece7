"""Gold labels and agreement as JSON, the same for commands, the API and releases."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from adjudication.review.derivation.labels import KINDS, CaseGold, Label
from scoring.agreement import Item, summarise
from scoring.gold import counting_answers


def label_rows(cases: Iterable[CaseGold]) -> list[dict[str, Any]]:
    return [_label_row(case, label) for case in cases for label in case.current]


def _label_row(case: CaseGold, label: Label) -> dict[str, Any]:
    gold = label.gold
    return {
        "case_id": case.dossier.case_id,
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
        self._items: dict[str, list[Item]] = defaultdict(list)
        self._sources: dict[str, set[str]] = defaultdict(set)
        self._questions: dict[str, int] = defaultdict(int)

    def add(self, case: CaseGold) -> None:
        for label in (label for label in case.labels.values() if len(label.answers) > 1):
            independent = (a.opinion() for a in label.answers if a.independent and a.purpose == "primary")
            if len(answers := counting_answers(independent)) > 1:
                rated = label.kind.value_type.agreement_items(
                    {answer.person: answer.value for answer in answers}
                )
                self._items[label.kind.name] += [Item(case.dossier.case_id, ratings) for ratings in rated]
                self._sources[label.kind.name] |= {answer.source.value for answer in answers}
                self._questions[label.kind.name] += 1

    def by_kind(self) -> dict[str, dict[str, Any]]:
        return {name: self._of_kind(name) for name in KINDS if name in self._items}

    def _of_kind(self, name: str) -> dict[str, Any]:
        value_type = KINDS[name].value_type
        found = summarise(self._items[name], ordinal=value_type.ordinal, categories=value_type.categories())
        coefficients = {
            "percent": found.percent,
            "alpha": found.alpha,
            "fleiss": found.fleiss,
            "ac1": found.ac1,
        }
        return {
            "n": self._questions[name],
            "items": found.n,
            **{title: coefficient.value for title, coefficient in coefficients.items()},
            "intervals": {title: [each.low, each.high] for title, each in coefficients.items()},
            "pairs": [
                {"readers": [pair.first, pair.second], "n": pair.n, "kappa": asdict(pair.kappa)}
                for pair in found.pairs
            ],
            "sources": sorted(self._sources[name]),
        }
