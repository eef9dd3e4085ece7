"""Who read or ruled on what they had uploaded themselves. They had the file, with its answers and models."""

from bisect import bisect_left
from collections import defaultdict

from adjudication.gold.labels import CaseGold
from adjudication.trajectories.models import Run
from cases.revisions import published_revisions
from projects.models import Project, pseudonym_of


class Uploaders:
    def __init__(self, project: Project) -> None:
        members = project.members.select_related("same_as")
        people = {each.pk: pseudonym_of((each.same_as or each).number) for each in members}
        # An import is entered in the audit trail in the transaction that publishes it.
        events = project.events.filter(action__in=("cases.imported", "release.imported"))
        imports = list(events.order_by("number").values_list("created_at", "actor"))
        times = [at for at, _ in imports]
        self._of_case: dict[str, set[str]] = defaultdict(set)
        imported = published_revisions(project).filter(imported_in__published_at__isnull=False)
        for key, at in imported.values_list("case__key", "imported_in__published_at"):
            place = bisect_left(times, at) if at else len(times)
            self._of_case[key].update(people[who] for _, who in imports[place : place + 1] if who)
        self._of_run: dict[int, set[str]] = defaultdict(set)
        runs = (
            project.runs.exclude(state=Run.State.STAGED).exclude(imported_by=None).filter(play__isnull=True)
        )
        for number, who in runs.values_list("number", "imported_by"):
            self._of_run[number].add(people[who])
        self._cases: dict[str, set[str]] = defaultdict(set)
        self._runs: dict[str, set[int]] = defaultdict(set)

    def add(self, case: CaseGold) -> None:
        case_data = case.data
        entries = (*case_data.answers, *case_data.rulings)
        for person in self._of_case[case_data.case_id].intersection(each.person for each in entries):
            self._cases[person].add(case_data.case_id)
        uploaders = {person for each in case_data.trajectories for person in self._of_run[each.run]}
        for entry in entries:
            if entry.person in uploaders and (label := case.labels.get((entry.kind, entry.subject))):
                runs = {each.trajectory.run for each in label.subjects if each.trajectory}
                self._runs[entry.person] |= {run for run in runs if entry.person in self._of_run[run]}

    def who_read(self) -> dict[str, dict[str, int]]:
        """By pseudonym."""
        people = sorted(
            person for person in {*self._cases, *self._runs} if self._cases[person] or self._runs[person]
        )
        return {each: {"cases": len(self._cases[each]), "runs": len(self._runs[each])} for each in people}
