"""The counts that a release's card reports about its cases and its reference standard."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from statistics import median
from typing import Any

from adjudication.review.derivation.labels import KINDS, CaseGold
from adjudication.review.derivation.repeat_agreement import intra_reader_agreement
from cases.records import CaseRecord
from scoring.gold import Provenance, State

UNSTATED = "not stated"
SEXES = ("female", "male", "other", UNSTATED)
# Each with the age at which it ends.
_AGE_BANDS = {"under 18": 18, "18 to 39": 40, "40 to 64": 65, "65 and over": float("inf")}


def summary(cases: Sequence[CaseGold]) -> dict[str, Any]:
    labels = [label for case in cases for label in case.current]
    states = Counter((label.kind.name, label.gold.state) for label in labels)
    by_kind = {name: {state.value: states[name, state] for state in State} for name in KINDS}
    ruled, agreed = (sum(each[state] for each in by_kind.values()) for state in (State.RULED, State.AGREED))
    provenance = Counter(label.gold.provenance.value for label in labels if label.gold.provenance)
    records = [case.reference for case in cases]
    return {
        "labels": {name: counts for name, counts in by_kind.items() if any(counts.values())},
        "settled": ruled + agreed,
        "ruled": ruled,
        "adjudication_rate": ruled / (ruled + agreed) if ruled + agreed else None,
        "label_provenance": dict(sorted(provenance.items())),
        "answers": _answers(cases),
        "within_readers": [asdict(row) for row in intra_reader_agreement(cases)],
        "age_and_sex": _age_and_sex(records),
        "median_age": median(ages)
        if (ages := [each.age for each in records if each.age is not None])
        else None,
        "proof": dict(sorted(Counter(each.proof or UNSTATED for each in records).items())),
        "licences": dict(sorted(Counter(each.licence or UNSTATED for each in records).items())),
    }


def _answers(cases: Sequence[CaseGold]) -> dict[str, int]:
    answers = [answer for case in cases for answer in case.dossier.answers]
    primary = [answer for answer in answers if answer.purpose == "primary"]
    sources, purposes = Counter(each.source for each in primary), Counter(each.purpose for each in answers)
    return {
        "in_workup": sources[Provenance.PHYSICIANS],
        "imported": sources[Provenance.IMPORTED],
        "simulated": sources[Provenance.SIMULATED],
        "amended": sum(each.supersedes is not None for each in primary),
        "after_seeing_others": sum(not each.independent for each in primary),
        "in_training": purposes["training"],
        "before_ruling": purposes["pre_ruling"],
    }


def _age_and_sex(records: Sequence[CaseRecord]) -> dict[str, dict[str, int]]:
    def band(age: float | None) -> str:
        return UNSTATED if age is None else next(name for name, end in _AGE_BANDS.items() if age < end)

    counts = Counter((band(each.age), each.sex or UNSTATED) for each in records)
    return {name: {sex: counts[name, sex] for sex in SEXES} for name in (*_AGE_BANDS, UNSTATED)}
