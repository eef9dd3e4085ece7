"""How Workup's own judges go about each kind of benchmark. A kind that is not here needs neither."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from adjudication.benchmarks.explained import judge_prompt, judges
from adjudication.benchmarks.explained.questions import DIAGNOSIS_MATCH, FINDING_MATCH
from adjudication.benchmarks.workup import judge_prompt as llm_prompt
from adjudication.benchmarks.workup.judges import RuleJudge
from adjudication.gold.case_data import QuestionKey, TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.judges.answers import GRADE_KINDS, Answer, answers_to_judge
from adjudication.trajectories.records import Remark, VerdictRecord
from cases.records import BaseCase
from scoring.benchmarks import Benchmark


class Prompt(Protocol):
    """A module that words the language model's task."""

    PROMPT_VERSION: int

    def messages_for(
        self, reference: BaseCase, answers: Sequence[Answer], mask: Callable[[str], str]
    ) -> list[dict[str, str]]: ...

    def schema_for(self, answers: Sequence[Answer]) -> dict[str, Any]: ...

    def read_reply(self, text: str, answers: Sequence[Answer]) -> list[Remark]: ...


@dataclass(frozen=True)
class Panel:
    # Makes the rule judge of one case.
    rules: Callable[[CaseGold], Callable[[TrajectoryData[Any]], VerdictRecord]]
    # What the language model is asked about a trajectory, given what it has said of that case.
    for_llm: Callable[[TrajectoryData[Any], CaseGold, Mapping[QuestionKey, Remark]], list[Answer]]
    # The kinds that it is asked in each pass. The answers of one decide the questions of the next.
    passes: Sequence[Sequence[QuestionKind]]
    prompt: Prompt
    # What leaves the server.
    sent: str


PANELS: dict[Benchmark, Panel] = {
    "workup": Panel(
        rules=lambda case: RuleJudge.of(case).verdict,
        for_llm=lambda trajectory, case, said: answers_to_judge(trajectory, case.reference),
        passes=[GRADE_KINDS],
        prompt=llm_prompt,
        sent="each case's reference, rubrics and answers, and no history or image",
    ),
    "explained": Panel(
        rules=lambda case: partial(judges.rule_verdict, case=case),
        for_llm=judges.answers_for_llm,
        passes=[[DIAGNOSIS_MATCH], [FINDING_MATCH]],
        prompt=judge_prompt,
        sent="each case's note, captions, reference and answers, and no image",
    ),
}
