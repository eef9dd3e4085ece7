"""What the room shows of a note, and of the rounds in which a model explained its differential."""

from collections.abc import Iterator

from adjudication.benchmarks.explained.records import ExplainedCase, ExplainedTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.review.panes import Mask, Panes, Passage, TimelineItem, numbered_timeline


def _rounds(
    trajectory: TrajectoryData[ExplainedTrajectory], case: ExplainedCase, mask: Mask
) -> Iterator[TimelineItem]:
    rounds = trajectory.record.rounds
    for number, each in enumerate(rounds, 1):
        claims = [
            Passage(mask(claim.diagnosis), mask("\n".join(claim.findings)) or "No finding")
            for claim in each.claims
        ]
        yield TimelineItem(
            title=mask(each.title) or (f"Round {number}" if len(rounds) > 1 else "Answer"),
            lines=["; ".join(claim.heading for claim in claims)],
            passages=[*claims, Passage("Notes", mask("\n".join(each.notes)))],
            units=case.evidence,
            hint="The final answer" if number == len(rounds) else "",
        )


PANES = Panes(
    reference="explained/_reference.html",
    history="explained/_note.html",
    more_keys="explained/_keys.html",
    unusable_if="the note gives the answer away, or the differential is wrong",
    layout="wide split prose",
    timeline=lambda name, trajectory, case, mask: numbered_timeline(name, _rounds(trajectory, case, mask)),
)
