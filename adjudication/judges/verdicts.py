"""Giving trajectories the verdicts of Workup's own judges, which are not stored with them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from adjudication.gold.case_data import QuestionKey, TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.grades import OWN_JUDGES, automatic_judges
from adjudication.trajectories.records import Remark, VerdictRecord


@dataclass(frozen=True)
class LlmGrades:
    """What one language model has said under one version of the prompt. Without a version, there is none."""

    version: str = ""
    by_case: Mapping[str, Mapping[QuestionKey, Remark]] = field(default_factory=dict)


def with_verdicts(case: CaseGold, judges: Collection[str], llm: LlmGrades) -> CaseGold:
    """The case, with the verdicts that scoring it under these judges needs."""
    wanted = [automatic_judges(case, judge) for judge in judges]
    own, is_wanted = case.reference.benchmark.judges, any(n in OWN_JUDGES for ns in wanted for n in ns)
    if not (own and case.data.trajectories and is_wanted):
        return case
    rules, task = own.rules(case) if own.rules else None, own.llm
    said = llm.by_case.get(case.data.case_id, {})

    def judged(trajectory: TrajectoryData[Any]) -> TrajectoryData[Any]:
        verdicts, complete = dict(trajectory.verdicts), set(trajectory.verdicts)
        if task and llm.version and any("llm" in names for names in wanted):
            keys = [answer.key_in(case) for answer in task.answers(trajectory, case, said)]
            remarks = tuple(said[key] for key in keys if key in said)
            verdicts["llm"] = VerdictRecord(version=llm.version, remarks=remarks)
            complete |= {"llm"} if len(remarks) == len(keys) else set()
        earlier = (names[: names.index("rules")] for names in wanted if "rules" in names)
        if rules and any(map(complete.isdisjoint, earlier)):
            verdicts["rules"] = rules(replace(trajectory, verdicts=verdicts))
        return replace(trajectory, verdicts=verdicts)

    return replace(case, data=replace(case.data, trajectories=tuple(map(judged, case.data.trajectories))))
