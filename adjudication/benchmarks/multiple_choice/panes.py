"""What the room shows of multiple-choice questions: each is answered blind, with what has come so far."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from adjudication.benchmarks.multiple_choice.questions import stage_of
from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from adjudication.review.panes import FirstLook, PlainTimeline, TimelineItem
from cases.evidence import Evidence

MORE_KEYS = "multiple_choice/_keys.html"


def stage_timeline(case: QuestionCase, stages: Sequence[Stage]) -> PlainTimeline:
    """It holds no key, and no stage but these."""
    items = [replace(stage_item(case, stage), lines=[stage.question], pane=stage.id) for stage in stages]
    return PlainTimeline("", items)


def _units_through(case: QuestionCase, stage: Stage) -> list[Evidence]:
    stages = case.stages[: case.stages.index(stage) + 1]
    return [*case.opening_units, *(unit for each in stages for unit in case.units_of(each))]


def stage_item(case: QuestionCase, stage: Stage) -> TimelineItem:
    number, so_far = case.stages.index(stage) + 1, _units_through(case, stage)
    new = so_far if number == 1 else case.units_of(stage)
    hint = ", ".join(unit.key for unit in new) or ("Nothing new. These came before" if so_far else "")
    return TimelineItem(f"Q{number}", units=new or so_far, hint=hint)


def _blind_evidence(case: QuestionCase, subject: str) -> list[Evidence]:
    stage = stage_of(case, subject)
    return _units_through(case, stage) if stage else []


def _blind_context(case: QuestionCase, subject: str) -> dict[str, Any]:
    stage = stage_of(case, subject)
    assert stage
    number = case.stages.index(stage) + 1
    return {
        "number": number,
        "count": len(case.stages),
        "question": stage.question,
        "titles": case.keys,
        "timelines": [stage_timeline(case, case.stages[:number])],
    }


BLIND_STAGE = FirstLook(
    template="multiple_choice/blind_stage.html", evidence=_blind_evidence, context=_blind_context
)
