"""The questions that physicians are asked about multiple-choice cases."""

from collections.abc import Iterator
from string import ascii_uppercase

from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from adjudication.gold.questions import USABLE, Facts, QuestionKind, Subject
from cases.records import BaseCase
from scoring.digests import digest
from scoring.values import Choice, OneOffered, Value

NO_OPTION = "no_option"
NO_ANSWER = "no_answer"
_NO_OPTION = {NO_OPTION: "No option is right"}
_NO_ANSWER = {NO_ANSWER: "No answer"}
# The same when answering blind and beside the key, where 1 confirms. Plain letters belong to the room.
_LETTER_KEYS = {letter: f"⇧{letter}" for letter in ascii_uppercase}


def stage_of(case: QuestionCase, subject: str) -> Stage | None:
    return next((stage for stage in case.stages if stage.id == subject.rpartition("-")[0]), None)


def stage_subjects(case: QuestionCase) -> list[Subject]:
    """A stage is answered knowing those before it, so a change to one reopens all that follow."""
    posed = case.posed()
    return [
        Subject(f"{stage.id}-{digest(posed[:count])[:8]}", name, stage.question, turn=count, pane=stage.id)
        for count, (name, stage) in enumerate(case.numbered.items(), 1)
    ]


def _each_stage(facts: Facts[QuestionCase]) -> list[Subject]:
    return stage_subjects(facts.proposal)


def _stages_with_options(facts: Facts[QuestionCase]) -> Iterator[Subject]:
    pairs = zip(facts.proposal.stages, _each_stage(facts), strict=True)
    return (subject for stage, subject in pairs if stage.options)


def _options(case: QuestionCase, subject: str) -> dict[str, str]:
    stage = stage_of(case, subject)
    return {letter: f"{letter}) {text}" for letter, text in stage.options.items()} if stage else {}


def _key(case: QuestionCase, subject: str) -> str | None:
    return (stage.key or None) if (stage := stage_of(case, subject)) else None


def _with_key(case: QuestionCase, subject: str, value: Value) -> BaseCase:
    stage = stage_of(case, subject)
    key = "" if value == NO_OPTION else value
    return case.with_stage(stage.model_copy(update={"key": key})) if stage else case


STAGE_ANSWER = QuestionKind(
    name="stage_answer",
    phase="case",
    title="Blind answer",
    prompt="Which option do you choose?",
    value_type=OneOffered(_NO_ANSWER),
    widget="choice",
    rests_on=lambda facts: facts.presentation,
    subjects=_stages_with_options,
    choices=lambda case, subject: _options(case, subject) | _NO_ANSWER,
    makes_gold=False,
    option_keys={NO_ANSWER: "x"} | _LETTER_KEYS,
)

ANSWER_KEY = QuestionKind(
    name="answer_key",
    phase="case",
    title="Key",
    prompt="Which option is right?",
    value_type=OneOffered(_NO_OPTION),
    widget="choice",
    rests_on=lambda facts: facts.presentation,
    subjects=_stages_with_options,
    choices=lambda case, subject: _options(case, subject) | _NO_OPTION,
    proposals=_key,
    apply=_with_key,
    option_keys={NO_OPTION: "o"} | _LETTER_KEYS,
    enters_scores=True,
    graded_against=True,
    confirmed_or_corrected=True,
    asked_blind_as=STAGE_ANSWER.name,
)

ANSWERABLE = QuestionKind(
    name="answerable",
    phase="case",
    title="Answerable",
    prompt="Can it be answered from what has been shown so far?",
    value_type=Choice({"yes": "Yes", "no": "No"}, {"true": "yes", "false": "no"}),
    widget="choice",
    rests_on=lambda facts: facts.presentation,
    subjects=_each_stage,
    scale=lambda case: {"no": "Something needed is missing, or more than one answer is right."},
)

MULTIPLE_CHOICE_QUESTIONS = (STAGE_ANSWER, USABLE, ANSWER_KEY, ANSWERABLE)
