"""The counts that a release's card reports about its cases and its reference standard."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any

from adjudication.gold.case_data import AnswerData
from adjudication.gold.labels import KINDS, CaseGold
from adjudication.gold.repeat_agreement import RepeatTally
from cases.records import BaseCase
from scoring.gold import Provenance, State

UNSTATED = "not stated"
SEXES = ("female", "male", "other", UNSTATED)
# Each with the age at which it ends.
_AGE_BANDS = {"under 18": 18, "18 to 39": 40, "40 to 64": 65, "65 and over": float("inf")}


class SummaryTally:
    def __init__(self, counts_of: Callable[[CaseGold], Mapping[str, int]], repeats: RepeatTally) -> None:
        self._counts_of, self._counts = counts_of, Counter[str]()
        self._states: Counter[tuple[str, State]] = Counter()
        self._provenance: Counter[str] = Counter()
        self._answers: Counter[str] = Counter()
        self._repeats = repeats
        self._records: list[BaseCase] = []

    def add(self, case: CaseGold) -> None:
        self._states.update((label.kind.name, label.gold.state) for label in case.current)
        self._provenance.update(each.gold.provenance.value for each in case.current if each.gold.provenance)
        self._answers.update(_answers(case.data.answers))
        self._repeats.add(case)
        self._counts.update(self._counts_of(case))
        self._records.append(case.reference)

    def document(self) -> dict[str, Any]:
        by_kind = {name: {state.value: self._states[name, state] for state in State} for name in KINDS}
        ruled, agreed = (sum(each[s] for each in by_kind.values()) for s in (State.RULED, State.AGREED))
        records = self._records
        ages = [each.age for each in records if each.age is not None]
        return {
            "labels": {name: counts for name, counts in by_kind.items() if any(counts.values())},
            "settled": ruled + agreed,
            "ruled": ruled,
            "adjudication_rate": ruled / (ruled + agreed) if ruled + agreed else None,
            "label_provenance": dict(sorted(self._provenance.items())),
            "answers": _answers(()) | self._answers,
            "within_readers": self._repeats.document(),
            "age_and_sex": _age_and_sex(records),
            "median_age": median(ages) if ages else None,
            "proof": dict(sorted(Counter(each.proof or UNSTATED for each in records).items())),
            "licences": dict(sorted(Counter(each.licence or UNSTATED for each in records).items())),
            **({"counts": dict(self._counts)} if self._counts else {}),
        }


def _answers(answers: Sequence[AnswerData]) -> dict[str, int]:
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


def _age_and_sex(records: Sequence[BaseCase]) -> dict[str, dict[str, int]]:
    def band(age: float | None) -> str:
        return UNSTATED if age is None else next(name for name, end in _AGE_BANDS.items() if age < end)

    counts = Counter((band(each.age), each.sex or UNSTATED) for each in records)
    return {name: {sex: counts[name, sex] for sex in SEXES} for name in (*_AGE_BANDS, UNSTATED)}
