"""Giving trajectories the verdicts of Workup's own judges, which are not stored with them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from adjudication.gold.case_data import QuestionKey, TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.grades import automatic_judges
from adjudication.judges.panels import PANELS
from adjudication.trajectories.records import Remark, VerdictRecord

OWN_JUDGES = ("rules", "llm")


@dataclass(frozen=True)
class LlmGrades:
    """What one language model has said under one version of the prompt. Without a version, there is none."""

    version: str = ""
    by_case: Mapping[str, Mapping[QuestionKey, Remark]] = field(default_factory=dict)


def with_verdicts(case: CaseGold, judges: Collection[str], llm: LlmGrades) -> CaseGold:
    """The case, with the verdicts that scoring it under these judges needs."""
    wanted = [automatic_judges(case, judge) for judge in judges]
    panel, is_wanted = PANELS.get(case.reference.kind), any(n in OWN_JUDGES for ns in wanted for n in ns)
    if not (panel and case.data.trajectories and is_wanted):
        return case
    rules, said = panel.rules(case), llm.by_case.get(case.data.case_id, {})

    def judged(trajectory: TrajectoryData) -> TrajectoryData:
        verdicts, complete = dict(trajectory.verdicts), set(trajectory.verdicts)
        if llm.version and any("llm" in names for names in wanted):
            keys = [answer.key_in(case) for answer in panel.for_llm(trajectory, case, said)]
            remarks = tuple(said[key] for key in keys if key in said)
            verdicts["llm"] = VerdictRecord(version=llm.version, remarks=remarks)
            complete |= {"llm"} if len(remarks) == len(keys) else set()
        if any("rules" in names and complete.isdisjoint(names[: names.index("rules")]) for names in wanted):
            verdicts["rules"] = rules(replace(trajectory, verdicts=verdicts))
        return replace(trajectory, verdicts=verdicts)

    return replace(case, data=replace(case.data, trajectories=tuple(map(judged, case.data.trajectories))))
