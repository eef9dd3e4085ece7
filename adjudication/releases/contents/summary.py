"""The counts that a release's card reports about the cases and the reference standard."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Self

from adjudication.gold.agreement import Repeat, RepeatTally, repeats_in
from adjudication.gold.case_data import AnswerData
from adjudication.gold.labels import CaseGold
from adjudication.gold.own_kinds import Kinds
from adjudication.releases.contents.gathering import Gathered
from cases.records import BaseCase
from scoring.gold import Provenance, State

UNSTATED = "not stated"
SEXES = ("female", "male", "other", UNSTATED)
# Each with the age at which it ends.
_AGE_BANDS = {"under 18": 18, "18 to 39": 40, "40 to 64": 65, "65 and over": float("inf")}


@dataclass
class Summary(Gathered):
    states: Counter[tuple[str, State]] = field(default_factory=Counter)
    provenance: Counter[str] = field(default_factory=Counter)
    answers: Counter[str] = field(default_factory=Counter)
    repeats: list[Repeat] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    ages: list[float] = field(default_factory=list)
    ages_and_sexes: Counter[tuple[str, str]] = field(default_factory=Counter)
    proofs: Counter[str] = field(default_factory=Counter)
    licences: Counter[str] = field(default_factory=Counter)
    drafted_by: Counter[str] = field(default_factory=Counter)
    unconfirmed: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, case: CaseGold) -> Self:
        record = case.reference
        return cls(
            states=Counter((label.kind.name, label.gold.state) for label in case.current),
            provenance=Counter(each.gold.provenance.value for each in case.current if each.gold.provenance),
            answers=Counter(_answers(case.data.answers)),
            repeats=repeats_in(case),
            counts=Counter(record.benchmark.release.counts(case)),
            ages=[] if record.age is None else [record.age],
            ages_and_sexes=Counter([(_age_band(record.age), record.sex or UNSTATED)]),
            proofs=Counter([_proof(record)]),
            licences=Counter([record.licence or UNSTATED]),
            drafted_by=Counter([record.drafted_by.model] if record.drafted_by else []),
            unconfirmed=Counter(set(record.proposed.values())),
        )

    def document(self, kinds: Kinds, within_readers: RepeatTally) -> dict[str, Any]:
        within_readers.add(kinds, self.repeats)
        by_kind = {name: {state.value: self.states[name, state] for state in State} for name in kinds}
        ruled, agreed = (sum(each[s] for each in by_kind.values()) for s in (State.RULED, State.AGREED))
        return {
            "labels": {name: counts for name, counts in by_kind.items() if any(counts.values())},
            "settled": ruled + agreed,
            "ruled": ruled,
            "adjudication_rate": ruled / (ruled + agreed) if ruled + agreed else None,
            "label_provenance": dict(sorted(self.provenance.items())),
            "answers": _answers(()) | self.answers,
            "within_readers": within_readers.document(),
            "age_and_sex": {
                band: {sex: self.ages_and_sexes[band, sex] for sex in SEXES}
                for band in (*_AGE_BANDS, UNSTATED)
            },
            "median_age": median(self.ages) if self.ages else None,
            "proof": dict(sorted(self.proofs.items())),
            "licences": dict(sorted(self.licences.items())),
            **({"drafted_by": dict(sorted(self.drafted_by.items()))} if self.drafted_by else {}),
            **({"unconfirmed": dict(sorted(self.unconfirmed.items()))} if self.unconfirmed else {}),
            **({"counts": dict(self.counts)} if self.counts else {}),
        }


def _answers(answers: Sequence[AnswerData]) -> dict[str, int]:
    primary = [answer for answer in answers if answer.purpose == "primary"]
    sources = Counter([each.source for each in primary])
    purposes = Counter([each.purpose for each in answers])
    return {
        "in_workup": sources[Provenance.PHYSICIANS],
        "imported": sources[Provenance.IMPORTED],
        "simulated": sources[Provenance.SIMULATED],
        "amended": len([each for each in primary if each.supersedes is not None]),
        "after_seeing_others": len([each for each in primary if not each.independent]),
        "in_training": purposes["training"],
        "before_ruling": purposes["pre_ruling"],
    }


def _proof(case: BaseCase) -> str:
    return next(filter(None, case.facets().get("proof", ())), UNSTATED)


def _age_band(age: float | None) -> str:
    return UNSTATED if age is None else next(name for name, end in _AGE_BANDS.items() if age < end)
