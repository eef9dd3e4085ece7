"""Form fields that count as changed only when the curator changed them.

Browsers rewrite line ends, and an imported case must not gain a revision just by being opened.
"""

from collections.abc import Mapping
from typing import Any

from django import forms

from scoring.text_tables import trimmed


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

    def changes(self) -> dict[str, Any]:
        self.is_valid()
        sent = (name for name in self.changed_data if self.add_prefix(name) in self.data)
        return {name: self.cleaned_data[name] for name in sent if name in self.cleaned_data}

    def problems(self) -> list[str]:
        return [
            f"{self[name].label}: {self.errors[name][0]}" for name in self.changed_data if name in self.errors
        ]
