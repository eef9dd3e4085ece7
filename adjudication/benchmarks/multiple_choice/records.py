"""Cases that put multiple-choice questions: in stages, or one to an agent that has tools."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from cases.records import BaseCase, Evidence, Part, Record
from scoring.letters import with_options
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

    def lacks(self, *, may_be_open: bool) -> dict[str, str]:
        found = {} if self.question.strip() else {"question": "a question"}
        if len(self.options) < 2 and (self.options or not may_be_open):
            found["options"] = "at least two options"
        elif self.key and self.key not in self.options:
            found[f"key {self.key}"] = f"a key that is one of its options, which {self.key} is not"
        return found


class QuestionCase(BaseCase):
    cites_keys: ClassVar[bool] = True
    # Whether a question may have no options.
    may_be_open: ClassVar[bool] = False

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

    def asked(self) -> list[object]:
        return self.posed()

    @property
    def lead_in(self) -> str:
        return self.history or next((stage.question for stage in self.stages), "")

    def own_parts(self) -> dict[str, Part]:
        parts: dict[str, Part] = {}
        for name, stage in self.numbered.items():
            units = "; ".join(unit.key for unit in self.units_of(stage))
            parts |= {
                f"{stage.id}.place": Part(f"{name}, place", name, is_written=False),
                f"{stage.id}.label": Part(f"{name}, label", stage.label),
                f"{stage.id}.question": Part(f"{name}, question", stage.question),
                f"{stage.id}.options": Part(f"{name}, options", with_options("", stage.options).strip()),
                f"{stage.id}.key": Part(f"{name}, key", stage.key, is_written=False),
                f"{stage.id}.evidence": Part(f"{name}, evidence", units, is_written=False),
            }
        return parts

    def own_lacks(self) -> dict[str, str]:
        found = {} if self.stages else {"stages": "The case needs a question."}
        for name, stage in self.numbered.items():
            lacks = stage.lacks(may_be_open=self.may_be_open)
            found |= {f"{stage.id}.{id_}": f"{name} needs {what}." for id_, what in lacks.items()}
        return found

    def own_ids(self) -> list[str]:
        return [stage.id for stage in self.stages]

    def with_references(self, new_id: Mapping[str, str]) -> Self:
        stages = tuple(
            stage.model_copy(
                update={"evidence": tuple(new_id[id_] for id_ in stage.evidence if id_ in new_id)}
            )
            for stage in self.stages
        )
        return self.model_copy(update={"stages": stages})


class Chosen(Record):
    # Empty where the reply is missing, failed or names no option.
    letter: str = ""
    # The option's words as the model saw them.
    option: str = ""

    def letter_in(self, stage: Stage) -> str:
        """Its letter today. The words decide, since a curator may have reordered the options."""
        same = [letter for letter, text in stage.options.items() if normalise(text) == normalise(self.option)]
        return same[0] if self.option and same and self.letter not in same else self.letter
