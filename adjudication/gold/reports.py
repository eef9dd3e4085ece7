"""Gold labels and agreement as JSON, the same for commands, the API and releases."""

from collections.abc import Iterable
from typing import Any

from adjudication.gold.labels import CaseGold, Label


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
