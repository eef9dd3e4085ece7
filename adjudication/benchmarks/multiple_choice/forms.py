"""The editors of staged questions, and of a question for an agent with tools."""

from typing import Any

from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from adjudication.curation.editor.case_form import CaseForm
from adjudication.curation.editor.evidence_form import EvidenceForm
from adjudication.curation.editor.fields import Line, PartialForm, Prose, pick
from adjudication.curation.editor.options import Options
from cases.records import Evidence
from scoring.errors import InputError
from scoring.wording import count_of

# The editor sends every stage's fields in one form.
MAX_STAGES = 50


class StageForm(PartialForm):
    label = Line("Stage", max_length=300, placeholder="Initial imaging")
    question = Prose("Question", 2)
    options = Options("Options, one a line")
    key = Line("Key", max_length=10, placeholder="A letter")

    def __init__(self, data: Any, name: str, stage: Stage) -> None:
        self.name, self.stage = name, stage
        super().__init__(data, {field: getattr(stage, field) for field in self.base_fields}, prefix=stage.id)

    def clean_key(self) -> str:
        return str(self.cleaned_data["key"]).strip("().: ").upper()

    def edited(self) -> Stage:
        return self.stage.model_copy(update=self.changes())

    @property
    def note(self) -> str:
        key, options = self.stage.key, self.stage.options
        if key in options:
            return f"Of {count_of(len(options), 'option')}, the right one is {key}) {options[key]}"
        return f"There is no option {key}." if key else ""


class QuestionForm(CaseForm[QuestionCase]):
    preview = "cases/kinds/questions_preview.html"

    def __init__(self, data: Any, key: str, record: QuestionCase) -> None:
        super().__init__(data, key, record)
        self.stages = [StageForm(data, name, stage) for name, stage in record.numbered.items()]
        self.parts += self.stages

    def with_own_changes(self, record: QuestionCase) -> QuestionCase:
        return record.model_copy(update={"stages": tuple(form.edited() for form in self.stages)})

    def steps(self) -> list[tuple[str, Stage, list[Evidence]]]:
        return [(name, stage, self.record.units_of(stage)) for name, stage in self.record.numbered.items()]

    @classmethod
    def acted(cls, record: QuestionCase, action: str, target: str, number: int) -> QuestionCase:
        stages = list(record.stages)
        place = next((place for place, stage in enumerate(stages) if stage.id == target), None)
        if action == "add-stage":
            cls.check_room(record)
            stages.append(Stage(id=f"s{number}", question=""))
        elif action == "remove-stage" and place is not None:
            removed = stages.pop(place)
            # Its evidence would otherwise come with the scenario, and could give every answer away.
            if stages:
                heir = stages[place := min(place, len(stages) - 1)]
                units = tuple(dict.fromkeys(removed.evidence + heir.evidence))
                stages[place] = heir.model_copy(update={"evidence": units})
        elif action in ("stage-up", "stage-down") and place is not None:
            stages.insert(max(0, place + (1 if action == "stage-down" else -1)), stages.pop(place))
        return record.model_copy(update={"stages": tuple(stages)})

    @classmethod
    def check_room(cls, record: QuestionCase) -> None:
        if len(record.stages) >= MAX_STAGES:
            raise InputError(f"A case can have {MAX_STAGES} stages. Start another case.")


class StagedUnitForm(EvidenceForm):
    def __init__(self, data: Any, unit: Evidence, case: QuestionCase) -> None:
        super().__init__(data, unit)
        places = {stage.id: name for name, stage in case.numbered.items()}
        self.fields["stage"] = pick("Comes with", {"": "The scenario"} | places)
        self.initial["stage"] = next((stage.id for stage in case.stages if unit.id in stage.evidence), "")


class StagedForm(QuestionForm):
    template = "cases/kinds/staged.html"

    history = Prose("Scenario", 5, placeholder="What the model starts with.")
    diagnosis = Line("Diagnosis (never shown to a model)")
    diagnosis_code = Line("ICD-10 code", max_length=60)
    section = Line("ICD-10 chapter")
    rarity = Line("Rarity", max_length=60)

    def unit_form(self, data: Any, unit: Evidence) -> EvidenceForm:
        return StagedUnitForm(data, unit, self.record)

    def with_own_changes(self, record: QuestionCase) -> QuestionCase:
        record = super().with_own_changes(record)
        moved = {
            form.unit.id: changes["stage"] for form in self.units if "stage" in (changes := form.changes())
        }
        for stage in record.stages:
            stayed = (unit for unit in stage.evidence if unit not in moved)
            came = (unit for unit, place in moved.items() if place == stage.id)
            record = record.with_stage(stage.model_copy(update={"evidence": (*stayed, *came)}))
        return record


class ToolForm(QuestionForm):
    template = "cases/kinds/tools.html"

    history = Prose("History, if the question does not have it", 2)
    diagnosis = Line("Open answer, if there are no options")
    explanation = Prose("Explanation (never shown to a model)", 3)

    def unit_form(self, data: Any, unit: Evidence) -> EvidenceForm:
        form = super().unit_form(data, unit)
        form.fields["view"] = Line("View, which the validity gate reads", list="views")
        return form

    @classmethod
    def check_room(cls, record: QuestionCase) -> None:
        if record.stages:
            raise InputError("A case for agents with tools has one question. Start another case.")
