"""The rule judge, set against a case's current gold. Its grades are kept in this process only."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from adjudication.benchmarks.workup.questions import trajectory as kinds
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.standing import rubrics_fit
from adjudication.judges.answers import Answer, answers_to_judge
from adjudication.trajectories.records import Remark, VerdictRecord
from scoring.judging.diagnoses import grade_diagnosis, grade_list
from scoring.judging.locations import grade_location
from scoring.judging.reference import VERSION, DiagnosisReference, Place, Rubric, SiteReference
from scoring.text import normalise

# Enough for every answer of some twenty runs on two hundred cases.
_REMEMBERED = 2**16


@dataclass(frozen=True)
class RuleJudge:
    reference: WorkupCase
    diagnoses: DiagnosisReference
    sites: SiteReference

    @classmethod
    def of(cls, case: CaseGold) -> "RuleJudge":
        gold, proposal = case.reference, case.data.record
        # A rubric that was written for the proposal would give full marks for what gold has overruled.
        fit = rubrics_fit(case)
        same_diagnosis = normalise(gold.diagnosis) == normalise(proposal.diagnosis)
        same_sites = kinds.reference_sites(gold) == kinds.reference_sites(proposal)
        of_diagnosis = _rubric(gold, "diagnosis") if fit or same_diagnosis else Rubric()
        of_location = _rubric(gold, "location") if fit or same_sites else Rubric()
        site = gold.site
        side = site.side.replace("_", " ") if site.side else site.side_wording
        return cls(
            gold,
            DiagnosisReference(gold.diagnosis, gold.differential, of_diagnosis, site.side or ""),
            SiteReference(Place(side, site.region, site.substructure), gold.other_sites, of_location),
        )

    def remark(self, answer: Answer) -> Remark:
        against = self.sites if answer.kind is kinds.LOCATION_GRADE else self.diagnoses
        return _remark(answer.kind.name, answer.subject, answer.parts, against)

    def verdict(self, trajectory: TrajectoryData) -> VerdictRecord:
        remarks = tuple(map(self.remark, answers_to_judge(trajectory, self.reference)))
        return VerdictRecord(version=VERSION, remarks=remarks)


@lru_cache(maxsize=_REMEMBERED)
def _remark(
    kind: str, subject: str, parts: tuple[str, ...], against: DiagnosisReference | SiteReference
) -> Remark:
    if isinstance(against, SiteReference):
        found = grade_location(Place(*parts), against)
    elif kind == kinds.DIFFERENTIAL_GRADE.name:
        found = grade_list(parts, against)
    else:
        found = grade_diagnosis(parts[0], against)
    return Remark(kind=kind, subject=subject, score=found.score, sure=found.sure, reason=found.reason)


def _rubric(case: WorkupCase, of: Literal["diagnosis", "location"]) -> Rubric:
    prose, examples = getattr(case, f"{of}_rubric"), getattr(case, f"{of}_examples")
    return Rubric(
        tuple(prose.get(grade, "") for grade in "0123"), tuple(examples.get(grade, ()) for grade in "0123")
    )
