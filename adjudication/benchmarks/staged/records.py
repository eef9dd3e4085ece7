"""A model's replies to the stages of one case."""

from typing import Literal

from adjudication.benchmarks.multiple_choice.records import Stage
from cases.records import Record
from scoring.text import normalise


class Chosen(Record):
    # Empty where the reply is missing, failed or names no option.
    letter: str = ""
    # The option's words as the model saw them.
    option: str = ""

    def letter_in(self, stage: Stage) -> str:
        """Its letter today. The words decide, since a curator may have reordered the options."""
        same = [letter for letter, text in stage.options.items() if normalise(text) == normalise(self.option)]
        return same[0] if self.option and same and self.letter not in same else self.letter


class StageReply(Chosen):
    stage: str
    response: str = ""
    error: str = ""


class StagedTrajectory(Record):
    kind: Literal["staged"] = "staged"
    version: Literal[1] = 1
    # One for every stage of the revision that it saw, answered or not.
    replies: tuple[StageReply, ...]
