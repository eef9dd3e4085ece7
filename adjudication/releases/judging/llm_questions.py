"""What the language-model judge has yet to be asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from adjudication.releases.judging.answers import GRADE_KINDS, Answer, answers_to_judge
from adjudication.releases.judging.verdicts import LlmGrades
from adjudication.review.derivation.dossier import QuestionKey
from adjudication.review.derivation.labels import CaseGold
from adjudication.review.derivation.standing import rubrics_fit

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


def outstanding(cases: dict[int, CaseGold], known: LlmGrades) -> Outstanding:
    found = Outstanding()
    for pk, case in cases.items():
        if not rubrics_fit(case):
            found.awaiting_curator += 1
            continue
        said = known.by_case.get(case.dossier.case_id, {})
        questions = {
            QuestionKey(answer.kind.name, answer.subject, case.bases[answer.kind.name]): answer
            for attempt in case.dossier.attempts
            for answer in answers_to_judge(attempt, case.reference)
        }
        found.cached += sum(key in said for key in questions)
        # Sorted, so that an answer's place says nothing of its run or its rank.
        wanted = [questions[key] for key in sorted(questions) if key not in said]
        for kind in GRADE_KINDS:
            answers = [answer for answer in wanted if answer.kind is kind]
            found.batches += [
                Batch(pk, case, answers[start : start + ANSWERS_PER_CALL])
                for start in range(0, len(answers), ANSWERS_PER_CALL)
            ]
    return found
