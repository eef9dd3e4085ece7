"""What the room shows of a question for an agent, and of each call that the agent made."""

import json
from collections.abc import Iterator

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
            arguments, result = mask(call.arguments), mask(call.result or "")
            result = "The log has no result." if call.result is None else result
            yield TimelineItem(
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
    yield TimelineItem("Answer", [answer], [*said, Passage("The final answer", answer)], images, shown)


def _laid_out(text: str) -> str:
    try:
        return json.dumps(json.loads(text), indent=2, ensure_ascii=False).encode(errors="replace").decode()
    except (ValueError, RecursionError):
        return text


PANES = Panes(
    reference="tools/_reference.html",
    more_keys=MORE_KEYS,
    layout="wide",
    timeline=lambda name, trajectory, case, mask: numbered_timeline(name, _calls(trajectory, mask)),
    first_look=BLIND_STAGE,
)
