"""The forms of runs and baselines. A model's run names an endpoint, and never takes an address or a key."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django import forms

from adjudication.episodes.baselines import doctors_of, enrolments_version
from adjudication.episodes.chat import options as chat
from adjudication.episodes.model_runs import DEFAULT_CONCURRENCY, RANGES, RunOptions
from adjudication.episodes.player import POINTS_HELP, hidden_evidence_of, player_of, pointing_of
from adjudication.episodes.replies import (
    DIFFERENTIAL_SIZE,
    LONGEST_DIAGNOSIS,
    LONGEST_REQUEST,
    Reply,
    repaired,
)
from adjudication.episodes.runs import LONGEST_NAME, playable_releases
from adjudication.episodes.withdrawals import LONGEST_REASON, NAME_HELP
from adjudication.trajectories.records import SETTINGS, Candidate, Location
from cases.revisions import benchmark_of
from projects.models import Project
from projects.protocols import current_protocol
from scoring.errors import InputError
from scoring.protocol import REVEAL_RULES
from scoring.text import is_padding

PLACES = range(1, DIFFERENTIAL_SIZE + 1)


def _within(name: str) -> dict[str, Any]:
    low, high = (RANGES | chat.RANGES)[name]
    return {"required": False, "min_value": low, "max_value": high}


def _choice_of(words: Iterable[str]) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[("", "The endpoint's own"), *((w, w) for w in words)], required=False)


class TokenLimitForm(forms.Form):
    max_tokens = forms.IntegerField(label="Most tokens in a reply", **_within("max_tokens"))


class ChatOptionsForm(TokenLimitForm):
    """The options that a run and the judge share."""

    reasoning_effort = _choice_of(chat.REASONING_EFFORTS)
    temperature = forms.FloatField(help_text="By default, the endpoint's own.", **_within("temperature"))
    extra_fields = forms.CharField(
        label="Extra request fields", required=False, help_text=f"As JSON, such as {chat.EXAMPLE}. No keys."
    )


def release_field(project: Project) -> dict[str, forms.Field]:
    """None while there is no release to choose."""
    choices = [(version, f"Release {version}") for version in playable_releases(project)]
    field = forms.ChoiceField(label="Cases", choices=[("", "The current cases"), *choices], required=False)
    return {"release": field} if choices else {}


def points_field(project: Project) -> dict[str, forms.Field]:
    """None for a kind whose runs cannot point."""
    field = forms.BooleanField(label="Point at the lesion", required=False, help_text=POINTS_HELP)
    return {"points": field} if pointing_of(benchmark_of(project)) else {}


def reveal_field(project: Project) -> dict[str, forms.Field]:
    """None for a kind without requests."""
    if not hidden_evidence_of(benchmark_of(project)):
        return {}
    usual = f"As the protocol says: {REVEAL_RULES[current_protocol(project).settings.reveal]}"
    choices = [("", usual), *((rule, words.capitalize()) for rule, words in REVEAL_RULES.items())]
    return {"reveal": forms.ChoiceField(label="A request reveals", choices=choices, required=False)}


def valid_options(form: forms.Form) -> dict[str, Any]:
    """For a form whose page shows its errors as a message."""
    for field in form:
        if field.errors:
            raise InputError(f"{field.label}: {field.errors[0]}")
    return form.cleaned_data


class RunForm(ChatOptionsForm):
    endpoint = forms.ChoiceField()
    model = forms.CharField(max_length=LONGEST_NAME, help_text="As the endpoint names it.")
    limit = forms.IntegerField(
        label="First cases only",
        help_text="Try a few. Start it again without this to add the rest.",
        **_within("limit"),
    )
    name = forms.CharField(max_length=LONGEST_NAME, required=False, help_text="By default, after the model.")
    cases = forms.CharField(
        label="Case ids", required=False, help_text="With commas between. By default, all."
    )
    concurrency = forms.IntegerField(
        label="Cases at once", initial=DEFAULT_CONCURRENCY, **_within("concurrency")
    )
    image_detail = _choice_of(chat.IMAGE_DETAILS)
    seed = forms.IntegerField(help_text="For the endpoint, and for any random order.", **_within("seed"))

    MAIN = ("endpoint", "model", "setting", "strategy", "limit", "points")
    field_order = [*MAIN, "name", "cases", "concurrency", "max_tokens", "reasoning_effort", "image_detail"]

    def __init__(self, data: Any, endpoints: Iterable[str], project: Project) -> None:
        super().__init__(data, auto_id="run-%s")
        if (player := benchmark_of(project).player) and player.option:
            self.fields[player.option] = forms.ChoiceField(choices=player.settings)
            self.order_fields(self.field_order)
        self.fields |= release_field(project) | reveal_field(project) | points_field(project)
        self.fields["endpoint"] = forms.ChoiceField(
            choices=[(name, name) for name in endpoints],
            error_messages={"invalid_choice": "Choose one of the endpoints listed."},
        )

    def main_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in self.MAIN]

    def further_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.MAIN]

    def options(self) -> RunOptions:
        given = dict(self.cleaned_data)
        return RunOptions.of(cases=case_ids([given.pop("cases")]), **given)


def case_ids(lists: Iterable[str]) -> list[str]:
    return [key for text in lists for key in re.split(r"\s*,\s*", text.strip()) if key]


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
        self.fields |= reveal_field(project) | points_field(project)
        self.order_fields(self.field_order)


class TurnForm(forms.Form):
    turn = forms.IntegerField(min_value=1)
    action = forms.ChoiceField(choices=[("request_exam", "Request"), ("stop", "Stop")])
    request = forms.CharField(max_length=LONGEST_REQUEST, required=False)
    point = forms.JSONField(max_length=200, required=False)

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
                "point": given["point"],
            }
        )


class AgentForm(forms.Form):
    model = forms.CharField(max_length=LONGEST_NAME, help_text="What the results call it.")
    setting = forms.ChoiceField()
    name = forms.CharField(
        label="Name of the run",
        max_length=LONGEST_NAME,
        required=False,
        help_text="By default, the model and setting.",
    )

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data, auto_id="agent_%s")
        self.fields["setting"] = forms.ChoiceField(choices=player_of(benchmark_of(project)).settings)
        self.fields |= release_field(project) | reveal_field(project) | points_field(project)


class WithdrawalForm(forms.Form):
    version = forms.CharField(widget=forms.HiddenInput)
    reason = forms.CharField(
        max_length=LONGEST_REASON,
        widget=forms.TextInput(attrs={"autofocus": True}),
        help_text="It stays on record. Readers do not see it, and no release has it.",
    )


class RestorationForm(WithdrawalForm):
    name = forms.CharField(label="New name", max_length=LONGEST_NAME, required=False, help_text=NAME_HELP)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["reason"].required = False
