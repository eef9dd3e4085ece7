"""Whether a dispute could change a score: each differing answer is tried on each trajectory."""

from collections.abc import Iterator
from typing import cast

from adjudication.benchmarks.workup.judges import Grades, label_for
from adjudication.benchmarks.workup.metrics.trajectory import (
    as_workup,
    evidence_gold,
    route_metrics,
    trajectory_metrics,
)
from adjudication.benchmarks.workup.questions.lesion import LESION
from adjudication.benchmarks.workup.questions.trajectory import (
    DIAGNOSIS_GRADE,
    DIFFERENTIAL_GRADE,
    LOCATION_GRADE,
)
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold, Label
from adjudication.results.metrics import Metrics
from scoring.text import normalise
from scoring.values import Value

_ROUTE_KINDS = ("evidence_need", "alternatives", "reveal_order")
_SITE_KINDS = ("laterality", "region", "substructure", "other_sites")


def moves_score(case: CaseGold[WorkupCase], label: Label) -> bool:
    trajectories, name = case.data.trajectories, label.kind.name
    if name in _SITE_KINDS:
        return any(not trajectory.settings.is_final_answer for trajectory in trajectories)
    if name == LESION.name:
        return any(trajectory.settings.points for trajectory in trajectories)
    if name in _ROUTE_KINDS:
        return any(_moves_route(case, label, reference) for reference in _possible_references(case))
    graded = [subject.trajectory for subject in label.subjects if subject.trajectory]
    if name == DIAGNOSIS_GRADE.name:
        # A text may come in several turns of one trajectory.
        return any(_moves_grades(case, label, each) for each in {each.run: each for each in graded}.values())
    # These two grades are metrics themselves. No other kind enters one.
    return bool(graded) and name in (LOCATION_GRADE.name, DIFFERENTIAL_GRADE.name)


def _outcomes(label: Label) -> list[Value]:
    given = [answer.value for answer in label.gold.answers]
    if not label.gold.objection:
        return given
    # The readers agree on something that cannot stand, so the other outcome is to go without it.
    return [*given, "optional" if label.kind.name == "evidence_need" else []]


def _with_answer(reference: WorkupCase, label: Label, value: Value) -> WorkupCase:
    return cast(WorkupCase, label.kind.apply(reference, label.subject.id, value))


def _vary(results: list[Metrics]) -> bool:
    return any(each != results[0] for each in results)


def _possible_references(case: CaseGold[WorkupCase]) -> Iterator[WorkupCase]:
    """As it stands, and as each reader has it, since one dispute may matter only by way of another."""
    yield case.reference
    by_reader: dict[str, WorkupCase] = {}
    for label in case.current:
        if label.kind.name in _ROUTE_KINDS and not label.gold.state.settled:
            for answer in label.gold.answers:
                so_far = by_reader.get(answer.person, case.reference)
                by_reader[answer.person] = _with_answer(so_far, label, answer.value)
    yield from by_reader.values()


def _moves_route(case: CaseGold[WorkupCase], label: Label, reference: WorkupCase) -> bool:
    golds = [evidence_gold(_with_answer(reference, label, each)) for each in _outcomes(label)]
    workups = (as_workup(trajectory.record, trajectory.settings) for trajectory in case.data.trajectories)
    return any(_vary([route_metrics(workup, gold) for gold in golds]) for workup in workups)


def _moves_grades(
    case: CaseGold[WorkupCase], label: Label, trajectory: TrajectoryData[WorkupTrajectory]
) -> bool:
    """Unsettled texts count as wrong, which leaves the most to depend on this one."""
    workup, gold = as_workup(trajectory.record, trajectory.settings), evidence_gold(case.reference)
    texts = {normalise(text) for belief in workup.beliefs for text in belief.diagnoses}
    settled = {text: (case.grade(DIAGNOSIS_GRADE, text) or (0,))[0] for text in texts}

    def metrics_if(grade: int) -> Metrics:
        by_text = settled | {label.subject.id: grade}
        grades = Grades(
            diagnosis=by_text[normalise(workup.beliefs[-1].diagnoses[0])],
            by_text=by_text,
            labels={text: label_for(each) for text, each in by_text.items()},
        )
        return trajectory_metrics(workup, gold, grades)

    return _vary([metrics_if(grade) for grade in set(_outcomes(label))])
