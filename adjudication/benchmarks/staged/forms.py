"""The editor of staged questions."""

from typing import Any

from adjudication.benchmarks.multiple_choice.forms import QuestionForm
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from adjudication.curation.forms import EvidenceForm, Line, Prose, pick
from cases.evidence import Evidence


class StagedUnitForm(EvidenceForm):
    template = "staged/_card.html"

    def __init__(self, data: Any, unit: Evidence, case: QuestionCase) -> None:
        super().__init__(data, unit)
        places = {stage.id: name for name, stage in case.numbered.items()}
        self.fields["stage"] = pick("Comes with", {"": "The scenario"} | places)
        self.initial["stage"] = next((stage.id for stage in case.stages if unit.id in stage.evidence), "")


class StagedForm(QuestionForm):
    template = "staged/_editor.html"

    history = Prose("Scenario", 5, placeholder="What the model starts with.")
    diagnosis = Line("Diagnosis (never shown to a model)")
    diagnosis_code = Line("ICD-10 code", max_length=60)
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
