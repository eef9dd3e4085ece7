"""What a change to a case would cost, before it is made."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from adjudication.gold.case_data import CaseData
from adjudication.gold.labels import derive
from adjudication.gold.questions import evidence_digest
from adjudication.review.loading import load_case_data
from cases.records import BaseCase
from projects.models import Project
from projects.transactions import snapshot
from projects.versions import version_of


@dataclass(frozen=True)
class Impact:
    # Answers and rulings that would stop counting, and the questions that they are on.
    answers: int = 0
    questions: int = 0
    # The numbers of the runs that saw a history, evidence or questions that this would change.
    runs: tuple[int, ...] = ()
    withheld: bool = False

    @property
    def version(self) -> str:
        return version_of(self.answers, self.questions, list(self.runs), self.withheld)

    def for_a_blind_reader(self) -> "Impact":
        """Without the counts: a read of one answer has found the case unusable."""
        return Impact(runs=self.runs, withheld=True)


def impacts(project: Project, records: Mapping[int, BaseCase]) -> dict[int, Impact]:
    """For each case, by primary key, the impact of giving it that record."""
    with snapshot():
        cases_data = load_case_data(project, list(records))
    return {case_id: _impact(case_data, records[case_id]) for case_id, case_data in cases_data.items()}


def _impact(case_data: CaseData, record: BaseCase) -> Impact:
    staying = {label.key for label in derive(replace(case_data, record=record)).labels.values()}
    lost = [
        count
        for label in derive(case_data).current
        if label.key not in staying and (count := len(label.gold.answers) + bool(label.gold.ruling))
    ]
    shown = _shown(record)
    # A run that an earlier change left behind is no cost of this one.
    affected = case_data.trajectories if shown != _shown(case_data.record) else ()
    runs = (each.run for each in affected if _shown(each.seen) != shown)
    return Impact(sum(lost), len(lost), tuple(runs))


def _shown(record: BaseCase) -> tuple[object, ...]:
    return record.history, evidence_digest(record), record.asked()
