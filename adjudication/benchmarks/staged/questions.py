"""The questions that physicians are asked about a case in stages."""

from adjudication.benchmarks.multiple_choice.questions import MULTIPLE_CHOICE_QUESTIONS, stage_subjects
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from adjudication.gold.questions import Facts, QuestionKind, Subject
from scoring.values import Choice


def _stages_among_others(facts: Facts[QuestionCase]) -> list[Subject]:
    return stage_subjects(facts.proposal) if len(facts.proposal.stages) > 1 else []


GIVES_AWAY = QuestionKind(
    name="gives_away",
    phase="case",
    title="Gives away",
    prompt="Does it give away the answer to another question?",
    value_type=Choice({"no": "No", "later": "Yes, a later one", "earlier": "Only an earlier one"}),
    widget="choice",
    rests_on=lambda facts: [facts.presentation, facts.proposal.posed()],
    subjects=_stages_among_others,
    scale=lambda case: {"earlier": "This matters less: a model has answered that one already."},
)

QUESTIONS = (*MULTIPLE_CHOICE_QUESTIONS, GIVES_AWAY)
