"""What the language-model judge has yet to be asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.gold.standing import rubrics_fit
from adjudication.judges.answers import Answer
from adjudication.judges.panels import PANELS
from adjudication.judges.verdicts import LlmGrades

# Longer replies get cut short, and one bad reply costs the whole batch.
ANSWERS_PER_CALL = 10


@dataclass(frozen=True)
class Batch:
    """Answers to one case, of one kind."""

    case_pk: int
    case: CaseGold
    answers: Sequence[Answer]


@dataclass
class Outstanding:
    batches: list[Batch] = field(default_factory=list)
    cached: int = 0
    # How many cases' rubrics were written for a reference that gold has since changed.
    awaiting_curator: int = 0


def outstanding(cases: dict[int, CaseGold], known: LlmGrades, kinds: Sequence[QuestionKind]) -> Outstanding:
    found = Outstanding()
    for pk, case in cases.items():
        if not rubrics_fit(case):
            found.awaiting_curator += 1
            continue
        said = known.by_case.get(case.data.case_id, {})
        questions = {
            answer.key_in(case): answer
            for trajectory in case.data.trajectories
            for answer in PANELS[case.reference.kind].for_llm(trajectory, case, said)
            if answer.kind in kinds
        }
        found.cached += sum(key in said for key in questions)
        # Sorted, so that an answer's place says nothing of its run or its rank.
        wanted = [questions[key] for key in sorted(questions) if key not in said]
        for kind in kinds:
            answers = [answer for answer in wanted if answer.kind is kind]
            found.batches += [
                Batch(pk, case, answers[start : start + ANSWERS_PER_CALL])
                for start in range(0, len(answers), ANSWERS_PER_CALL)
            ]
    return found
