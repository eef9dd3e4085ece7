"""Stages, rounds and tool calls as the room shows them: a list to step through, and a pane for each step."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from adjudication.benchmarks.explained.records import ExplainedTrajectory
from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from adjudication.benchmarks.staged.records import StagedTrajectory
from adjudication.benchmarks.tools.records import ToolTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.review.masking import Mask
from cases.records import BaseCase, Evidence


class Passage(NamedTuple):
    heading: str
    text: str
    is_code: bool = False


@dataclass(frozen=True)
class Stop:
    title: str
    # What the list shows of it, in short.
    lines: Sequence[str] = ()
    passages: Sequence[Passage] = ()
    units: Sequence[Evidence] = ()
    # The hashes of pictures that are not the case's own.
    pictures: Sequence[str] = ()
    hint: str = ""
    pane: str = ""


@dataclass(frozen=True)
class Walk:
    name: str
    stops: list[Stop]


def stage_walk(case: QuestionCase, stages: Sequence[Stage]) -> Walk:
    """It holds no key, and no stage but these."""
    stops = [replace(_stage_stop(case, stage), lines=[stage.question], pane=stage.id) for stage in stages]
    return Walk("", stops)


def units_through(case: QuestionCase, stage: Stage) -> list[Evidence]:
    stages = case.stages[: case.stages.index(stage) + 1]
    return [*case.opening_units, *(unit for each in stages for unit in case.units_of(each))]


def _stage_stop(case: QuestionCase, stage: Stage) -> Stop:
    number, so_far = case.stages.index(stage) + 1, units_through(case, stage)
    new = so_far if number == 1 else case.units_of(stage)
    hint = ", ".join(unit.key for unit in new) or ("Nothing new. These came before" if so_far else "")
    return Stop(f"Q{number}", units=new or so_far, hint=hint)


def _replies(trajectory: TrajectoryData[StagedTrajectory], case: BaseCase, mask: Mask) -> Iterator[Stop]:
    assert isinstance(trajectory.seen, QuestionCase)
    replies = {reply.stage: reply for reply in trajectory.record.replies}
    for stage in trajectory.seen.stages:
        if reply := replies.get(stage.id):
            chosen = f"{reply.letter}) {reply.option}" if reply.letter else "No answer"
            passages = [
                Passage("Question", stage.question),
                Passage("Reply", mask(reply.error or reply.response)),
            ]
            yield replace(_stage_stop(trajectory.seen, stage), lines=[chosen], passages=passages)


def _rounds(trajectory: TrajectoryData[ExplainedTrajectory], case: BaseCase, mask: Mask) -> Iterator[Stop]:
    rounds = trajectory.record.rounds
    for number, each in enumerate(rounds, 1):
        claims = [
            Passage(mask(claim.diagnosis), mask("\n".join(claim.findings)) or "No finding")
            for claim in each.claims
        ]
        yield Stop(
            title=mask(each.title) or (f"Round {number}" if len(rounds) > 1 else "Answer"),
            lines=["; ".join(claim.heading for claim in claims)],
            passages=[*claims, Passage("Notes", mask("\n".join(each.notes)))],
            units=case.evidence,
            hint="The final answer" if number == len(rounds) else "",
        )


def _calls(trajectory: TrajectoryData[ToolTrajectory], case: BaseCase, mask: Mask) -> Iterator[Stop]:
    record, images = trajectory.record, trajectory.seen.evidence
    own = {picture.sha256 for picture in trajectory.seen.all_pictures()}
    said: list[Passage] = []
    pictures: list[str] = []
    number = 0
    for place, message in enumerate(record.messages):
        # The first is the question, which is on screen anyway.
        if (place or message.role != "user") and message.text != record.answer:
            said.append(Passage("The user" if message.role == "user" else "The agent", mask(message.text)))
        pictures += message.pictures
        for call in message.calls:
            number += 1
            arguments, result = mask(call.arguments), mask(call.result or "")
            result = "The log has no result." if call.result is None else result
            yield Stop(
                title=f"Call {number}: {mask(call.name)}",
                lines=[arguments, f"→ {result}"],
                passages=[
                    *said,
                    Passage("Arguments", _laid_out(arguments), True),
                    Passage("Result", _laid_out(result), True),
                ],
                units=[unit for unit in images if unit.id in call.evidence] or images,
                pictures=[each for each in (*pictures, *call.pictures) if each not in own],
            )
            said, pictures = [], []
    answer = mask(record.answer) or "It gave no answer."
    shown = [each for each in pictures if each not in own]
    yield Stop("Answer", [answer], [*said, Passage("The final answer", answer)], images, shown)


def _laid_out(text: str) -> str:
    try:
        return json.dumps(json.loads(text), indent=2, ensure_ascii=False).encode(errors="replace").decode()
    except (ValueError, RecursionError):
        return text


_STOPS: dict[str, Callable[[TrajectoryData[Any], BaseCase, Mask], Iterator[Stop]]] = {
    "staged": _replies,
    "explained": _rounds,
    "tools": _calls,
}


def walk(name: str, trajectory: TrajectoryData[Any], case: BaseCase, mask: Mask) -> Walk:
    """Its panes are numbered as the turns of the questions' subjects are."""
    stops = enumerate(_STOPS[case.kind](trajectory, case, mask), 1)
    return Walk(name, [replace(stop, pane=f"{name}{number}") for number, stop in stops])
