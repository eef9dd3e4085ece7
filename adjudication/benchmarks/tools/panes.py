"""What the room shows of a question for an agent, and of each call that the agent made."""

import json
from collections.abc import Iterator
from contextlib import suppress

from adjudication.benchmarks.multiple_choice.panes import BLIND_STAGE, MORE_KEYS
from adjudication.benchmarks.tools.records import ToolTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.review.panes import Mask, Panes, Passage, TimelineItem, numbered_timeline


def _calls(trajectory: TrajectoryData[ToolTrajectory], mask: Mask) -> Iterator[TimelineItem]:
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
            arguments, result = _readable(call.arguments, mask), _readable(call.result or "", mask)
            result = "The log has no result." if call.result is None else result
            yield TimelineItem(
                title=f"Call {number}: {mask(call.name)}",
                lines=[arguments, f"→ {result}"],
                passages=[
                    *said,
                    Passage("The tool was given", arguments, True),
                    Passage("Result", result, True),
                ],
                units=[unit for unit in images if unit.id in call.evidence] or images,
                pictures=[each for each in (*pictures, *call.pictures) if each not in own],
            )
            said, pictures = [], []
    answer = mask(record.answer) or "It gave no answer."
    shown = [each for each in pictures if each not in own]
    yield TimelineItem("Answer", [answer], [*said, Passage("The final answer", answer)], images, shown)


def _readable(text: str, mask: Mask) -> str:
    """JSON as an outline. It is masked once decoded, since an escape would hide a model's name."""
    with suppress(ValueError, RecursionError):
        text = "\n".join(_outline(json.loads(text, parse_float=str, parse_int=str)))
    return mask(text.encode(errors="replace").decode())


def _outline(value: object) -> list[str]:
    if isinstance(value, str):
        return value.splitlines() or [""]
    if not value or not isinstance(value, dict | list):
        return [json.dumps(value)]
    named = value.items() if isinstance(value, dict) else ((None, each) for each in value)
    lines = []
    for name, each in named:
        first, *rest = inner = _outline(each)
        if name is None:
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
        elif each and isinstance(each, dict | list):
            lines += [f"{name}:", *(f"  {line}" for line in inner)]
        else:
            lines += [f"{name}: {first}", *(f"  {line}" for line in rest)]
    return lines


PANES = Panes(
    reference="tools/_reference.html",
    more_keys=MORE_KEYS,
    unusable_if="the question gives its answer away, the images are poor or mislabelled, "
    "or the question or its options need rewriting",
    layout="wide",
    timeline=lambda name, trajectory, case, mask: numbered_timeline(name, _calls(trajectory, mask)),
    first_look=BLIND_STAGE,
)
