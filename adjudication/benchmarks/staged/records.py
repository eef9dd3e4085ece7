"""A scenario with questions that come in stages, and a model's replies to them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Literal, Self

from adjudication.benchmarks.multiple_choice.records import Chosen, QuestionCase
from adjudication.trajectories.records import BaseTrajectory
from cases.record_base import stored_as
from cases.records import BaseCase
from scoring.text import normalise


class StageReply(Chosen):
    stage: str
    response: str = ""
    error: str = ""


class StagedTrajectory(BaseTrajectory):
    kind: Literal["staged"] = "staged"
    # One for every stage of the revision that it saw, answered or not.
    replies: tuple[StageReply, ...]

    def said_by_turn(self, pixels: Mapping[str, str]) -> Sequence[object]:
        return [[each.stage, each.letter, normalise(each.error or each.response)] for each in self.replies]


class StagedCase(QuestionCase):
    """``history`` is the scenario."""

    required: ClassVar[dict[str, str]] = {"history": "a scenario"}
    section_title: ClassVar[str] = "ICD-10 chapter"
    field_titles: ClassVar[dict[str, str]] = BaseCase.field_titles | {
        "icd_chapter": section_title,
        "rarity": "Rarity",
        "diagnosis": "Diagnosis",
        "diagnosis_code": "Diagnosis code",
    }

    kind: Literal["staged"] = "staged"
    icd_chapter: Annotated[str, stored_as("section")] = ""
    rarity: str = ""
    diagnosis: str = ""
    # In ICD-10.
    diagnosis_code: str = ""

    @property
    def plain_answer(self) -> str:
        return self.diagnosis

    @property
    def headline(self) -> str:
        return self.diagnosis or super().headline

    @property
    def filed_under(self) -> str:
        return self.icd_chapter

    def facets(self) -> dict[str, tuple[str, ...]]:
        return super().facets() | {"rarity": (self.rarity,)}

    def revealing_texts(self) -> list[str]:
        return [*super().revealing_texts(), self.diagnosis_code]

    def with_follow_up(self, unit_id: str) -> Self:
        """Evidence that no stage names comes with the scenario."""
        if not self.stages or any(unit_id in stage.evidence for stage in self.stages):
            return self
        last = self.stages[-1]
        return self.with_stage(last.model_copy(update={"evidence": (*last.evidence, unit_id)}))
