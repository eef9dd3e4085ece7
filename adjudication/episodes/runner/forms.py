"""The form that starts a model's run. It names an endpoint, and never takes an address or a key."""

import re
from collections.abc import Iterable
from typing import Any

from django import forms

from adjudication.episodes.chat import options as chat
from adjudication.episodes.runner.starting import DEFAULT_CONCURRENCY, RANGES, RunOptions
from adjudication.episodes.runs import LONGEST_NAME, playable_releases
from cases.revisions import benchmark_of
from projects.models import Project
from scoring.errors import InputError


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
    field = forms.ChoiceField(label="Cases", choices=[("", "As they stand"), *choices], required=False)
    return {"release": field} if choices else {}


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

    MAIN = ("endpoint", "model", "setting", "strategy", "limit")
    field_order = [*MAIN, "name", "cases", "concurrency", "max_tokens", "reasoning_effort", "image_detail"]

    def __init__(self, data: Any, endpoints: Iterable[str], project: Project) -> None:
        super().__init__(data, auto_id="run-%s")
        if (player := benchmark_of(project).player) and player.option:
            self.fields[player.option] = forms.ChoiceField(choices=player.settings)
            self.order_fields(self.field_order)
        self.fields |= release_field(project)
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
