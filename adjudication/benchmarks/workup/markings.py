"""Each judge's grades for one workup, as its page shows them."""

from collections.abc import Iterator
from dataclasses import dataclass

from adjudication.benchmarks.workup.judges import Played, answers_in, grade_given, wording
from adjudication.benchmarks.workup.metrics.pointing import Pointing, pointing_of
from adjudication.benchmarks.workup.questions.trajectory import DIAGNOSIS_GRADE, LOCATION_GRADE
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.gold.labels import CaseGold, Label
from adjudication.judges.spec import AutomaticAnswer
from adjudication.judges.verdicts import JudgedAnswer, judge_title, judges_among
from scoring.judge_names import says_if_sure
from scoring.text import is_padding


@dataclass(frozen=True)
class GradedAnswer:
    title: str
    text: str
    by_definition: int | None
    # By the judge's title.
    automatic: dict[str, AutomaticAnswer]
    # Only once it is settled.
    label: Label | None
    # What a lead could add as a synonym: what it names, the answer's words and the reference's.
    synonym: tuple[str, str, str] | None


def _shown(judge: str, said: AutomaticAnswer) -> AutomaticAnswer:
    return said if says_if_sure(judge) else said._replace(sure=None)


def _synonym(answer: JudgedAnswer, reference: WorkupCase) -> tuple[str, str, str] | None:
    if answer.kind is DIAGNOSIS_GRADE:
        return "diagnosis", answer.parts[0], reference.diagnosis
    return ("site", answer.parts[1], reference.site.region) if answer.kind is LOCATION_GRADE else None


def markings(case: CaseGold[WorkupCase], trajectory: Played) -> Iterator[GradedAnswer | Pointing]:
    if trajectory.settings.points:
        yield pointing_of(case, trajectory)
    verdicts = {name: trajectory.verdicts[name] for name in judges_among(trajectory.verdicts)}
    for place, answer in enumerate(answers_in(trajectory)):
        is_diagnosis, leads = answer.kind is DIAGNOSIS_GRADE, place == 0
        if is_diagnosis and not leads and is_padding(answer.subject):
            continue
        defined = answer.kind.by_definition(case.reference, answer.subject)
        automatic = {
            judge_title(name): _shown(name, grade_given(verdict, answer, leads=leads))
            for name, verdict in verdicts.items()
            if defined is None or not verdict.version
        }
        title = ("Final diagnosis" if leads else "Also listed") if is_diagnosis else answer.kind.title
        label = case.labels.get((answer.kind.name, answer.subject))
        settled = label if label and label.gold.state.settled else None
        synonym = _synonym(answer, case.reference) if defined is None else None
        yield GradedAnswer(title, wording(answer), defined, automatic, settled, synonym)
