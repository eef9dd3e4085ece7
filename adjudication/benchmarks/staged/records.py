"""A model's replies to the stages of one case."""

from typing import ClassVar, Literal, Self

from adjudication.benchmarks.multiple_choice.records import Chosen, QuestionCase
from adjudication.trajectories.records import BaseTrajectory


class StageReply(Chosen):
    stage: str
    response: str = ""
    error: str = ""


class StagedTrajectory(BaseTrajectory):
    kind: Literal["staged"] = "staged"
    # One for every stage of the revision that it saw, answered or not.
    replies: tuple[StageReply, ...]


class StagedCase(QuestionCase):
    """``history`` is the scenario, ``section`` the ICD-10 chapter and ``diagnosis_code`` the code."""

    required: ClassVar[dict[str, str]] = {"history": "a scenario"}

    kind: Literal["staged"] = "staged"

    def with_follow_up(self, unit_id: str) -> Self:
        """Evidence that no stage names comes with the scenario."""
        if not self.stages:
            return self
        last = self.stages[-1]
        return self.with_stage(last.model_copy(update={"evidence": (*last.evidence, unit_id)}))
