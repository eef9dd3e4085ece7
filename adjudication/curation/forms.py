"""The editor, as one form over a case's record. Each kind of case adds its own fields.

A field counts as changed only when the curator changed it. Browsers rewrite line ends, and an imported case
must not gain a revision just by being opened.
"""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from django import forms

from cases.agent_view import Reveal, reveal
from cases.benchmark_types import ProposalContext
from cases.checks.leaks import gives_away
from cases.evidence import UNPLACED, Evidence
from cases.identifiers.text import identifier_spans
from cases.kind_parts import Part
from cases.records import BaseCase
from scoring.dates import checked_date
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings
from scoring.text_tables import trimmed

_AS_THEY_ARE = (
    "key",
    "modality",
    "acquisition",
    "examination",
    "view",
    "region",
    "contrast",
    "need",
    "cost",
    "text",
    "caption",
)

AnyCase = TypeVar("AnyCase", bound=BaseCase)


def one_line(text: str) -> str:
    return " ".join(text.split())


class Line(forms.CharField):
    def __init__(self, label: str, *, max_length: int = 1000, **attrs: str) -> None:
        super().__init__(label=label, required=False, max_length=max_length, widget=forms.TextInput(attrs))

    def prepare_value(self, value: Any) -> str:
        return one_line(str(value or ""))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.prepare_value(initial) != self.prepare_value(data)


class Prose(forms.CharField):
    def __init__(self, label: str, rows: int = 2, **attrs: str) -> None:
        widget = forms.Textarea({"rows": rows, **attrs})
        super().__init__(label=label, required=False, max_length=50_000, widget=widget)

    def to_python(self, value: Any) -> str:
        return trimmed(str(value or "").replace("\r\n", "\n").replace("\r", "\n"))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class Separated(Line):
    """A list on one line, with semicolons between its entries."""

    def prepare_value(self, value: Any) -> str:
        return super().prepare_value("; ".join(value) if isinstance(value, tuple) else value)

    def clean(self, value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.strip() for part in super().clean(value).split(";") if part.strip()))


class Rows(forms.Field):
    """A list with an input for each entry, so that each can be autocompleted."""

    widget = forms.MultipleHiddenInput

    def __init__(self, label: str) -> None:
        super().__init__(label=label, required=False)

    def to_python(self, value: Any) -> tuple[str, ...]:
        lines = (" ".join(row.replace("\0", "").split()) for row in value or ())
        return tuple(dict.fromkeys(filter(None, lines)))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


def pick(label: str, choices: Mapping[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=dict(choices))


def number(label: str, high: float) -> forms.FloatField:
    widget = forms.TextInput({"inputmode": "decimal"})
    return forms.FloatField(label=label, required=False, min_value=0, max_value=high, widget=widget)


class PartialForm(forms.Form):
    """A form that yields its valid changes, so that one bad field does not hold up an autosave."""

    # What a problem's message calls this part of the case.
    name = ""

    def __init__(self, data: Any, initial: dict[str, Any], prefix: str | None = None) -> None:
        shown = {
            name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in initial.items()
        }
        super().__init__(data, initial=shown, prefix=prefix)
        for name, field in self.fields.items():
            # An imported case may hold a wording that is not on the list.
            if isinstance(field, forms.ChoiceField) and not field.valid_value(shown[name]):
                field.choices = [*field.widget.choices, (shown[name], shown[name])]

    @property
    def note(self) -> str:
        """A line under its fields, which is kept up to date as the curator types."""
        return ""

    @property
    def place_prefix(self) -> str:
        return f"{self.prefix}." if self.prefix else ""

    def changes(self) -> dict[str, Any]:
        self.is_valid()
        sent = (name for name in self.changed_data if self.add_prefix(name) in self.data)
        return {name: self.cleaned_data[name] for name in sent if name in self.cleaned_data}

    def problems(self) -> list[str]:
        return [
            f"{self[name].label}: {self.errors[name][0]}" for name in self.changed_data if name in self.errors
        ]


class EvidenceForm(PartialForm):
    """One evidence card."""

    template: ClassVar[str] = "curation/_card.html"

    key = Line("Label", max_length=60)
    modality = Line("Modality", list="modalities")
    acquisition = Line("Sequence", list="sequences")
    view = Line("Plane", list="planes")
    region = Line("Region", list="regions")
    contrast = pick(
        "Contrast", {"": "Not stated", "NO": "Without", "YES": "With", "MIXED": "With and without"}
    )
    when = pick("Time point", {"current": "Current", "prior": "Prior", "follow_up": "Later follow-up"})
    interval = number("Days apart", 100_000)
    need = pick("Need", {"essential": "Essential", "optional": "Optional", "unnecessary": "Unnecessary"})
    cost = number("Cost", 1e9)
    text = Prose(
        "Text or table that the model is given", 4, placeholder="Paste a table, or write: Test | Result"
    )
    findings = Prose("Findings, one a line")
    caption = Prose("Caption", 1)
    examination = Line("Examination", max_length=60, placeholder="By itself")
    aliases = Prose("Aliases: requests that should get this evidence, one a line")

    def __init__(self, data: Any, unit: Evidence) -> None:
        self.unit, self.name = unit, unit.key
        when = "prior" if unit.is_prior else "follow_up" if unit.is_follow_up else "current"
        initial = {name: getattr(unit, name) for name in _AS_THEY_ARE} | {
            "when": UNPLACED if unit.is_unplaced else when,
            "interval": abs(unit.time_past) if isinstance(unit.time_past, float) and unit.time_past else None,
            "findings": "\n".join(unit.findings),
            "aliases": "\n".join(unit.aliases),
        }
        super().__init__(data, initial, prefix=unit.id)

    def edited(self) -> Evidence:
        changes = self.changes()
        update = {name: changes[name] for name in _AS_THEY_ARE if name in changes}
        for name in {"findings", "aliases"} & changes.keys():
            update[name] = tuple(line.strip() for line in changes[name].splitlines() if line.strip())
        now = {**self.initial, **changes}
        if {"when", "interval"} & changes.keys() and now["when"] != UNPLACED:
            sign = {"prior": 1.0, "follow_up": -1.0}.get(now["when"])
            update["time_past"] = sign and sign * (now["interval"] or 1)
            if now["when"] == "follow_up" and not self.unit.is_follow_up:
                update["rank"] = None
        if {"modality", "acquisition", "view", "region", "contrast"} & changes.keys():
            update["proposed"] = False
        for name in ("key", "need"):
            update[name] = update.get(name) or getattr(self.unit, name)
        return self.unit.model_copy(update=update)


@dataclass(frozen=True)
class Caution:
    """Advice that only the editor gives."""

    place: str
    message: str
    # A button that puts it right: its action, its label, and what it asks first.
    action: str = ""
    label: str = ""
    confirm: str = ""


class CaseForm(PartialForm, Generic[AnyCase]):
    # The partials with its fields, and with what a model is given.
    template: ClassVar[str] = "curation/_plain_fields.html"
    preview: ClassVar[str] = "curation/_preview.html"
    # Its fields on the queue's one screen. Without any, the queue opens the editor.
    review_template: ClassVar[str] = ""
    # Further partials that are sent anew with each save, by their key in the answer.
    fragments: ClassVar[Mapping[str, str]] = {}
    # Its own actions that throw something away.
    destructive_actions: ClassVar[tuple[str, ...]] = ()
    # Those that take something from the project, such as its template of rubrics.
    proposing_actions: ClassVar[tuple[str, ...]] = ()
    # Those that give the curator's own answer, which is kept from whoever may still read the case blind.
    answering_actions: ClassVar[tuple[str, ...]] = ()
    # What gold may overrule, as the subject of a sentence.
    proposals: ClassVar[str] = "The answers"

    key = Line("Case id", max_length=300)
    history = Prose("History", 5, placeholder="What the model starts with.")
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
        added = self.added_fields()
        self._stored = {
            field: name for field, name in record.field_names().items() if field in self.base_fields | added
        }
        initial = {field: getattr(record, name) for field, name in self._stored.items()}
        super().__init__(data, initial | {"key": key} | more)
        self.fields |= added
        if "section" in self._stored:
            self.fields["section"].label = record.section_title
        else:
            del self.fields["section"]
        self.units = [self.unit_form(data, unit) for unit in record.evidence]
        self.parts: list[PartialForm] = [*self.units]

    def added_fields(self) -> dict[str, forms.Field]:
        """Those for stored texts that depend on the record, and so cannot be declared."""
        return {}

    def unit_form(self, data: Any, unit: Evidence) -> EvidenceForm:
        return EvidenceForm(data, unit)

    def with_own_changes(self, record: AnyCase) -> AnyCase:
        """``record`` has the changes to plain fields and to units, and still the old history."""
        return record

    @classmethod
    def acted(cls, record: AnyCase, action: str, target: str, number: int) -> AnyCase:
        """After a button that only this kind has. ``number`` is free for a new part's id."""
        return record

    @classmethod
    def proposing(cls, record: AnyCase, action: str, target: str, context: ProposalContext) -> AnyCase:
        """After one of its `proposing_actions`."""
        return record

    def page_context(self, settings: ProtocolSettings) -> dict[str, Any]:
        """What its templates need besides the form and the record."""
        return {}

    def unfinished(self, waived: Container[str]) -> dict[str, str]:
        """By place, what the queue asks for beyond what every case needs. ``waived`` has names of checks."""
        return {}

    def given(self) -> list[tuple[str, Reveal]]:
        return [(unit.key, reveal(unit)) for unit in self.record.requestable]

    def proposed(self) -> list[Part]:
        """For the last look at a new case. Without any, the page shows its reference."""
        return list(self.record.own_parts().values())

    def cautions(self, before: AnyCase | None) -> Iterator[Caution]:
        """``before`` is the revision being changed. A new case has none, and can still change its id."""
        if before:
            return
        words = self.initial["key"].replace("_", " ")
        if gives_away(words, self.record):
            yield Caution(
                "key", "The case id gives the diagnosis away, so readers get a number in its place."
            )
        for what, _ in identifier_spans(words)[:1]:
            yield Caution(
                "key", f"The case id looks like {what}, and cannot be changed once the case is open."
            )

    def clean_published(self) -> str:
        try:
            return checked_date(self.cleaned_data["published"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def notes(self) -> dict[str | None, str]:
        marks = {f"proposed-{place}": "proposed" for place in self.record.proposed}
        return {form.prefix: form.note for form in self.parts if form.note} | marks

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


class PlainForm(CaseForm[BaseCase]):
    """For a kind with no form of its own. Each text or choice that its record adds gets a field."""

    def added_fields(self) -> dict[str, forms.Field]:
        record, plain, described = self.record, self.record.plain_fields(), type(self.record).model_fields
        added: dict[str, forms.Field] = {}
        for field, name in record.field_names().items():
            # A box could not keep to a field's constraints.
            if name in plain and field not in self.base_fields and not described[name].metadata:
                label = record.field_titles.get(name, name.replace("_", " ").capitalize())
                choices = {each: each.replace("_", " ").capitalize() or "Not stated" for each in plain[name]}
                added[field] = pick(label, choices) if choices else Prose(label)
                # The record could not hold an empty choice that it does not list.
                added[field].required = bool(choices) and "" not in choices
        return added

    def own_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.added_fields()]


def form_for(data: Any, key: str, record: BaseCase) -> CaseForm[Any]:
    return (record.benchmark.pages.case_form or PlainForm)(data, key, record)
