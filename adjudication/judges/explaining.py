"""Each automatic judge's grades for one trajectory, as its page shows them."""

from dataclasses import dataclass

from adjudication.benchmarks.workup.questions import trajectory as kinds
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold, Label
from adjudication.judges.answers import Answer, answers_in
from adjudication.judges.grades import imported_grades
from adjudication.results.glossary import JUDGE_TITLES
from adjudication.trajectories.records import VerdictRecord
from scoring.protocol import AUTOMATIC_JUDGES
from scoring.text import is_padding


@dataclass(frozen=True)
class Said:
    judge: str
    score: int | None
    # None for an imported judge, which does not say.
    sure: bool | None = None
    reason: str = ""


@dataclass(frozen=True)
class GradedAnswer:
    title: str
    text: str
    by_definition: int | None
    said: list[Said]
    # Only once it is settled.
    label: Label | None


def graded_answers(trajectory: TrajectoryData, case: CaseGold) -> list[GradedAnswer]:
    verdicts = {
        JUDGE_TITLES[name]: trajectory.verdicts[name]
        for name in AUTOMATIC_JUDGES
        if name in trajectory.verdicts
    }
    rows = []
    for place, answer in enumerate(answers_in(trajectory)):
        is_diagnosis, is_final = answer.kind is kinds.DIAGNOSIS_GRADE, place == 0
        if is_diagnosis and not is_final and is_padding(answer.subject):
            continue
        defined = answer.kind.by_definition(case.reference, answer.subject)
        said = [
            said_by(judge, verdict, answer, is_final)
            for judge, verdict in verdicts.items()
            if defined is None or not verdict.version
        ]
        title = ("Final diagnosis" if is_final else "Also listed") if is_diagnosis else answer.kind.title
        text = " · ".join(part for part in answer.parts if not is_padding(part))
        label = case.labels.get((answer.kind.name, answer.subject))
        rows.append(
            GradedAnswer(title, text, defined, said, label if label and label.gold.state.settled else None)
        )
    return rows


def said_by(judge: str, verdict: VerdictRecord, answer: Answer, is_final: bool) -> Said:
    return _own(judge, verdict, answer) if verdict.version else _imported(judge, verdict, answer, is_final)


def _own(judge: str, verdict: VerdictRecord, answer: Answer) -> Said:
    for remark in verdict.remarks:
        if (remark.kind, remark.subject) == (answer.kind.name, answer.subject):
            return Said(judge, remark.score, remark.sure, remark.reason)
    return Said(judge, None)


def _imported(judge: str, verdict: VerdictRecord, answer: Answer, is_final: bool) -> Said:
    if answer.kind is kinds.LOCATION_GRADE:
        return Said(judge, verdict.location)
    if answer.kind is kinds.DIFFERENTIAL_GRADE:
        return Said(judge, verdict.differential)
    by_text = imported_grades(verdict, [answer.subject]).by_text
    return Said(judge, verdict.diagnosis if is_final else by_text[answer.subject])
