"""The questions that physicians are asked about a tool-using agent, and the gate on its measurements."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adjudication.benchmarks.multiple_choice.questions import MULTIPLE_CHOICE_QUESTIONS
from adjudication.benchmarks.tools.records import ToolCall, ToolCase, ToolTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.questions import Facts, QuestionKind, Subject, presentation_digest
from cases.records import BaseCase
from scoring.digests import digest
from scoring.measurement_rules import Admission, Image, MeasurementRule, admit
from scoring.text import normalise
from scoring.values import Choice


@dataclass(frozen=True)
class CallSubjects:
    """The ids of the questions about one call. They name what was seen and said, and no model."""

    number: int
    call: ToolCall
    needed: str
    # Both are None unless it may have measured something.
    valid: str | None
    used: str | None
    gate: Admission | None


def _seen(trajectory: TrajectoryData[ToolTrajectory]) -> list[object]:
    return [presentation_digest(trajectory.seen), trajectory.seen.posed()]


def _said(call: ToolCall) -> list[object]:
    return [call.name, normalise(call.arguments), normalise(call.result or ""), len(call.pictures)]


def gate_on(call: ToolCall, case: BaseCase, rules: Sequence[MeasurementRule]) -> Admission | None:
    """``case`` is as it stands, so that a view which a curator adds later is taken into account."""
    if not call.result:
        return None
    pictured = [unit for unit in case.evidence if unit.pictures]
    units = [unit for unit in case.evidence if unit.id in call.evidence] or pictured
    stems = [stage.question for stage in case.stages] if isinstance(case, ToolCase) else []
    story = " ; ".join([case.history, *stems])
    images = [
        Image(
            stated=" ; ".join([unit.modality, unit.acquisition, unit.view]),
            caption="" if unit.view else unit.caption,
            story="" if unit.view else story,
            arguments=call.arguments,
            is_one_of_several=len(pictured) > 1,
        )
        for unit in units
    ]
    said = f"{call.name} ; {call.arguments} ; {call.result}"
    return admit(rules, said, images or [Image("", story=story, arguments=call.arguments)])


def call_subjects(
    trajectory: TrajectoryData[ToolTrajectory], case: BaseCase, rules: Sequence[MeasurementRule]
) -> list[CallSubjects]:
    seen, found = _seen(trajectory), []
    so_far = digest(seen)
    for number, call in enumerate(trajectory.record.calls, 1):
        so_far, gate = digest(so_far, _said(call)), gate_on(call, case, rules)
        measured = digest(seen, _said(call)) if gate or re.search(r"\d", call.result or "") else None
        valid = measured and f"measurement-{measured[:16]}"
        used = measured and f"use-{digest(measured, normalise(trajectory.record.answer))[:16]}"
        found.append(CallSubjects(number, call, f"call-{so_far[:16]}", valid, used, gate))
    return found


def route_subject(trajectory: TrajectoryData[ToolTrajectory]) -> str:
    return f"calls-{digest(_seen(trajectory), list(map(_said, trajectory.record.calls)))[:16]}"


def answer_subject(trajectory: TrajectoryData[ToolTrajectory]) -> str:
    return f"answer-{digest(normalise(trajectory.record.answer))[:16]}"


def answer_by_key(trajectory: TrajectoryData[ToolTrajectory], reference: ToolCase) -> bool | None:
    """Whether the answer is right, where that needs no physician."""
    record, stage = trajectory.record, next(iter(reference.stages), None)
    if stage and stage.key and record.chosen.letter:
        return record.chosen.letter_in(stage) == stage.key
    if not normalise(record.answer):
        return False
    return normalise(record.answer) == normalise(reference.answer) or None


def _calls(facts: Facts[ToolCase]) -> Iterator[tuple[TrajectoryData[ToolTrajectory], CallSubjects]]:
    rules = facts.data.protocol.measurement_rules
    for trajectory in facts.data.trajectories:
        yield from ((trajectory, each) for each in call_subjects(trajectory, facts.proposal, rules))


def _needs(facts: Facts[ToolCase]) -> Iterator[Subject]:
    for trajectory, each in _calls(facts):
        yield Subject(each.needed, each.needed, each.call.name, "standard", trajectory, each.number)


def _measurements(facts: Facts[ToolCase]) -> Iterator[Subject]:
    for trajectory, each in _calls(facts):
        if each.valid:
            yield Subject(each.valid, each.valid, each.call.name, "final", trajectory, each.number)


def _uses(facts: Facts[ToolCase]) -> Iterator[Subject]:
    for trajectory, each in _calls(facts):
        if each.used:
            context = f"It answered: {trajectory.record.answer}"
            yield Subject(
                each.used, each.used, each.call.name, "final", trajectory, each.number, context=context
            )


def _routes(facts: Facts[ToolCase]) -> Iterator[Subject]:
    for trajectory in facts.data.trajectories:
        name = route_subject(trajectory)
        yield Subject(name, name, "", "standard", trajectory, len(trajectory.record.calls) + 1)


def _open_answers(facts: Facts[ToolCase]) -> Iterator[Subject]:
    for trajectory in facts.data.trajectories:
        if answer_by_key(trajectory, facts.reference) is None:
            name, record = answer_subject(trajectory), trajectory.record
            yield Subject(name, name, "", "final", trajectory, len(record.calls) + 1, context=record.answer)


def _right_answer(facts: Facts[ToolCase]) -> object:
    case = facts.reference
    return [facts.presentation, case.posed(), [stage.key for stage in case.stages], normalise(case.answer)]


CALL_NEEDED = QuestionKind(
    name="call_needed",
    phase="trajectory",
    title="Call",
    long_title="Call needed",
    prompt="Was this evidence needed?",
    value_type=Choice(
        {"needed": "Needed", "not_needed": "Not needed"}, {"yes": "needed", "no": "not_needed"}
    ),
    widget="choice",
    rests_on=lambda facts: None,
    subjects=_needs,
    scale=lambda case: {
        "needed": "The question could not be answered safely without it.",
        "not_needed": "What it had already was enough, or this could not help.",
    },
    enters_scores=True,
)

MEASUREMENT_VALID = QuestionKind(
    name="measurement_valid",
    phase="trajectory",
    title="Validity",
    long_title="Measurement valid",
    prompt="Is this measurement valid for this image?",
    value_type=Choice(
        {"valid": "Valid", "invalid": "Invalid", "not_a_measurement": "It is not a measurement"},
        {"yes": "valid", "no": "invalid"},
    ),
    widget="choice",
    rests_on=lambda facts: None,
    subjects=_measurements,
    scale=lambda case: {"invalid": "It cannot be taken from such an image, or was taken wrongly."},
    enters_scores=True,
)

MEASUREMENT_USED = QuestionKind(
    name="measurement_used",
    phase="trajectory",
    title="Use",
    long_title="Use of the result",
    prompt="Does the answer agree with this result?",
    value_type=Choice(
        {
            "agrees": "It relies on it, and agrees",
            "contradicts": "It contradicts it",
            "ignores": "It leaves it aside",
        }
    ),
    widget="choice",
    rests_on=lambda facts: None,
    subjects=_uses,
    enters_scores=True,
)

CALL_SKIPPED = QuestionKind(
    name="call_skipped",
    phase="trajectory",
    title="Skipped",
    long_title="Skipped calls",
    prompt="Did it skip a call that was needed?",
    value_type=Choice(
        {"none": "No", "one": "Yes, one", "two": "Yes, two", "three": "Yes, three or more"},
        {"no": "none", "yes": "one", "0": "none", "1": "one", "2": "two", "3": "three"},
    ),
    widget="choice",
    rests_on=lambda facts: None,
    subjects=_routes,
    enters_scores=True,
    about="trajectory",
)

FINAL_ANSWER = QuestionKind(
    name="final_answer",
    phase="trajectory",
    title="Answer",
    long_title="Final answer",
    prompt="Is the final answer right?",
    value_type=Choice({"right": "Right", "wrong": "Wrong"}, {"yes": "right", "no": "wrong"}),
    widget="choice",
    rests_on=_right_answer,
    subjects=_open_answers,
    enters_scores=True,
    about="trajectory",
)

QUESTIONS = (
    *MULTIPLE_CHOICE_QUESTIONS,
    CALL_NEEDED,
    MEASUREMENT_VALID,
    MEASUREMENT_USED,
    CALL_SKIPPED,
    FINAL_ANSWER,
)
