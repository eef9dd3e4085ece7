"""What the room shows of a case in stages, and of a model's reply to each."""

from collections.abc import Iterator
from dataclasses import replace

from adjudication.benchmarks.multiple_choice.panes import BLIND_STAGE, MORE_KEYS, stage_item, stage_timeline
from adjudication.benchmarks.staged.records import StagedCase, StagedTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.review.panes import Mask, Panes, Passage, TimelineItem, numbered_timeline


def _replies(trajectory: TrajectoryData[StagedTrajectory, StagedCase], mask: Mask) -> Iterator[TimelineItem]:
    replies = {reply.stage: reply for reply in trajectory.record.replies}
    for stage in trajectory.seen.stages:
        if reply := replies.get(stage.id):
            chosen = f"{reply.letter}) {reply.option}" if reply.letter else "No answer"
            passages = [
                Passage("Question", stage.question),
                Passage("Reply", mask(reply.error or reply.response)),
            ]
            yield replace(stage_item(trajectory.seen, stage), lines=[chosen], passages=passages)


PANES = Panes(
    reference="staged/_reference.html",
    more_keys=MORE_KEYS,
    primer="staged/_primer.html",
    unusable_if="the scenario gives an answer away, the figures are poor or mislabelled, "
    "or a question or its options need rewriting",
    layout="wide split",
    timeline=lambda name, trajectory, case, mask: numbered_timeline(name, _replies(trajectory, mask)),
    case_timeline=lambda case: stage_timeline(case, case.stages),
    first_look=BLIND_STAGE,
)
