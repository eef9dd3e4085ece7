from collections.abc import Iterator, Sequence
from typing import Any

from django import forms

from adjudication.episodes.doctors.baselines import doctors_of, enrolments_version
from adjudication.episodes.replies import (
    DIFFERENTIAL_SIZE,
    LONGEST_DIAGNOSIS,
    LONGEST_REQUEST,
    Reply,
    repaired,
)
from adjudication.trajectories.records import SETTINGS, Candidate, Location
from projects.models import Project
from scoring.text import is_padding

PLACES = range(1, DIFFERENTIAL_SIZE + 1)


class EnrolmentForm(forms.Form):
    field_order = ["doctor"]
    setting = forms.ChoiceField(choices=[(name, name) for name in SETTINGS])
    cases = forms.IntegerField(
        min_value=1, required=False, help_text="Drawn at random. By default, all that they have not seen."
    )
    version = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data, auto_id="doctor_%s", initial={"version": enrolments_version(project)})
        choices = [(member.number, member.name) for member in doctors_of(project)]
        self.fields["doctor"] = forms.TypedChoiceField(choices=choices, coerce=int)
        self.order_fields(self.field_order)


class TurnForm(forms.Form):
    turn = forms.IntegerField(min_value=1)
    action = forms.ChoiceField(choices=[("request_exam", "Request"), ("stop", "Stop")])
    request = forms.CharField(max_length=LONGEST_REQUEST, required=False)

    def __init__(self, data: Any = None, *, carried: Sequence[Candidate] = ()) -> None:
        initial: dict[str, object] = {}
        for place, each in enumerate((each for each in carried if not is_padding(each.diagnosis)), 1):
            percent = f"{(each.probability or 0) * 100:.1f}".removesuffix(".0")
            initial |= {f"diagnosis{place}": each.diagnosis, f"percent{place}": percent}
        super().__init__(data, initial=initial)
        for name in (*Location.model_fields, *(f"diagnosis{place}" for place in PLACES)):
            self.fields[name] = forms.CharField(max_length=LONGEST_DIAGNOSIS, required=False)
        for place in PLACES:
            self.fields[f"percent{place}"] = forms.FloatField(
                min_value=0, max_value=100, required=False, label=f"Probability {place}"
            )

    def rows(self) -> Iterator[tuple[forms.BoundField, forms.BoundField]]:
        return ((self[f"diagnosis{place}"], self[f"percent{place}"]) for place in PLACES)

    def clean(self) -> None:
        given = self.cleaned_data
        if all(is_padding(given.get(f"diagnosis{place}", "")) for place in PLACES):
            self.add_error(None, "Name at least one diagnosis.")
        if given.get("action") == "request_exam" and not given.get("request"):
            self.add_error(None, "Say which examination you want, or stop.")

    def reply(self) -> Reply:
        given = self.cleaned_data
        differential = [
            {
                "diagnosis": given[text.name],
                "probability": None if given[percent.name] is None else given[percent.name] / 100,
            }
            for text, percent in self.rows()
        ]
        return repaired(
            {
                "action": given["action"],
                "requested_examination": given["request"],
                "current_differential": differential,
                "final_location": {name: given[name] for name in Location.model_fields},
            }
        )
