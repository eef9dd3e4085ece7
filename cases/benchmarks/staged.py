"""Cases that put multiple-choice questions: in stages, or one to an agent that has tools."""

from typing import Any, ClassVar, Literal, Self

from cases.records import CaseRecord, Evidence, Record
from scoring.text import normalise


class Stage(Record):
    # Never used again for another stage of the case, so that answers follow a stage that moves.
    id: str
    # Free text, such as "Initial imaging".
    label: str = ""
    question: str
    options: dict[str, str] = {}
    # The letter of the right option. Empty where the source gives none.
    key: str = ""
    # The ids of the units that come with it.
    evidence: tuple[str, ...] = ()
    extra: dict[str, Any] = {}

    def posed(self) -> list[object]:
        options = {letter: normalise(text) for letter, text in self.options.items()}
        return [normalise(self.question), options, sorted(self.evidence)]


class QuestionCase(CaseRecord):
    cites_keys: ClassVar[bool] = True

    diagnosis: str = ""
    stages: tuple[Stage, ...] = ()

    @property
    def numbered(self) -> dict[str, Stage]:
        return {f"Q{number}": stage for number, stage in enumerate(self.stages, 1)}

    @property
    def opening_units(self) -> list[Evidence]:
        """What comes with the history."""
        staged = {unit for stage in self.stages for unit in stage.evidence}
        return [unit for unit in self.evidence if unit.id not in staged]

    def units_of(self, stage: Stage) -> list[Evidence]:
        units = {unit.id: unit for unit in self.evidence}
        return [units[id_] for id_ in stage.evidence if id_ in units]

    def with_stage(self, stage: Stage) -> Self:
        stages = tuple(stage if each.id == stage.id else each for each in self.stages)
        return self.model_copy(update={"stages": stages})

    @property
    def headline(self) -> str:
        return self.diagnosis or self.title or next((stage.question for stage in self.stages), "")

    def own_texts(self) -> list[str]:
        return [
            text for stage in self.stages for text in (stage.label, stage.question, *stage.options.values())
        ]

    def own_counts(self) -> dict[str, int]:
        return {"questions": len(self.stages)}

    def posed(self) -> list[object]:
        return [stage.posed() for stage in self.stages]


class StagedCase(QuestionCase):
    """``history`` is the scenario, ``section`` the ICD-10 chapter and ``diagnosis_code`` the code."""

    kind: Literal["staged"] = "staged"


class ToolCase(QuestionCase):
    """It has one stage. If that has no options, ``diagnosis`` holds the answer, where one is known."""

    kind: Literal["tools"] = "tools"
    history: str = ""
    explanation: str = ""

    @property
    def headline(self) -> str:
        return self.title or next((stage.question for stage in self.stages), "")

    def own_texts(self) -> list[str]:
        return [*super().own_texts(), self.explanation]
