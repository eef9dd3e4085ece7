"""Each judge's grades for one workup, as its page shows them."""

from collections.abc import Iterator
from dataclasses import dataclass

from adjudication.benchmarks.workup.judges import Played, answers_in, grade_given, wording
from adjudication.benchmarks.workup.metrics.pointing import Pointing, pointing_of
from adjudication.benchmarks.workup.questions.trajectory import DIAGNOSIS_GRADE
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.gold.labels import CaseGold, Label
from adjudication.judges.spec import AutomaticAnswer
from adjudication.judges.verdicts import judge_title, judges_among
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


def _shown(judge: str, said: AutomaticAnswer) -> AutomaticAnswer:
    return said if says_if_sure(judge) else said._replace(sure=None)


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
        yield GradedAnswer(title, wording(answer), defined, automatic, settled)
