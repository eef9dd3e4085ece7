"""The whole editor, as one form over a case's record. Each kind of case adds its own fields."""

from typing import Any, ClassVar, Generic, TypeVar

from django import forms

from adjudication.curation.editor.evidence_form import EvidenceForm
from adjudication.curation.editor.fields import Line, PartialForm, Separated, number, pick
from cases.records import BaseCase, Evidence
from scoring.dates import checked_date
from scoring.errors import InputError

AnyCase = TypeVar("AnyCase", bound=BaseCase)


class CaseForm(PartialForm, Generic[AnyCase]):
    # The partials with its fields, and with what a model is given.
    template: ClassVar[str]
    preview: ClassVar[str]
    # Whether a model has to ask for the evidence, which then has an order, a need and a cost.
    has_requests: ClassVar[bool] = False

    key = Line("Case id", max_length=300)
    title = Line("Title")
    age = number("Age in years", 130)
    sex = pick("Sex", {"": "Not stated", "female": "Female", "male": "Male", "other": "Other"})
    section = Line("Section")
    source = Line("Source")
    licence = Line("Licence", list="licences")
    published = Line("Published", placeholder="2024-05-31")
    tags = Separated("Tags", placeholder="teaching; paediatric")

    def __init__(self, data: Any, key: str, record: AnyCase, **more: Any) -> None:
        self.record = record
        self._stored = {
            field: name for field, name in record.field_names().items() if field in self.base_fields
        }
        initial = {field: getattr(record, name) for field, name in self._stored.items()}
        super().__init__(data, initial | {"key": key} | more)
        self.units = [self.unit_form(data, unit) for unit in record.evidence]
        self.parts: list[PartialForm] = [*self.units]

    def unit_form(self, data: Any, unit: Evidence) -> EvidenceForm:
        return EvidenceForm(data, unit)

    def with_own_changes(self, record: AnyCase) -> AnyCase:
        """``record`` has the changes to plain fields and to units, and still the old history."""
        return record

    @classmethod
    def acted(cls, record: AnyCase, action: str, target: str, number: int) -> AnyCase:
        """After a button that only this kind has. ``number`` is free for a new part's id."""
        return record

    def clean_published(self) -> str:
        try:
            return checked_date(self.cleaned_data["published"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def notes(self) -> dict[str | None, str]:
        return {form.prefix: form.note for form in self.parts if form.note}

    def all_problems(self) -> list[str]:
        return self.problems() + [f"{form.name}, {each}" for form in self.parts for each in form.problems()]

    def rejected(self) -> list[str]:
        return [
            form.add_prefix(name)
            for form in (self, *self.parts)
            for name in form.changed_data
            if name in form.errors
        ]

    def edited(self) -> tuple[str, AnyCase]:
        changes = self.changes()
        update = {
            self._stored[field]: changes[field]
            for field in changes.keys() & self._stored.keys() - {"history"}
        }
        update["evidence"] = tuple(form.edited() for form in self.units)
        record = self.with_own_changes(self.record.model_copy(update=update))
        if "history" in changes:
            record = record.with_history(changes["history"])
        return changes.get("key", self.initial["key"]), record
