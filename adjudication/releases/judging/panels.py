"""How Workup's own judges go about each kind of benchmark. A kind that is not here needs neither."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from adjudication.releases.judging import matching
from adjudication.releases.judging.answers import Answer, answers_to_judge
from adjudication.releases.judging.rules import RuleJudge
from adjudication.review.derivation.dossier import Attempt, QuestionKey
from adjudication.review.derivation.labels import CaseGold
from adjudication.trajectories.records import Remark, VerdictRecord
from scoring.benchmarks import Benchmark


@dataclass(frozen=True)
class Panel:
    # Makes the rule judge of one case.
    rules: Callable[[CaseGold], Callable[[Attempt[Any]], VerdictRecord]]
    # What the language model is asked about a trajectory, given what it has said of that case.
    for_llm: Callable[[Attempt[Any], CaseGold, Mapping[QuestionKey, Remark]], list[Answer]]
    # How often it must be asked, where its answers lead to more questions.
    passes: int = 1


PANELS: dict[Benchmark, Panel] = {
    "workup": Panel(
        lambda case: RuleJudge.of(case).verdict,
        lambda attempt, case, said: answers_to_judge(attempt, case.reference),
    ),
    "explained": Panel(
        lambda case: partial(matching.rule_verdict, case=case), matching.answers_for_llm, passes=2
    ),
}
