"""One of the lead's own questions, as it is typed."""

from collections.abc import Sequence
from typing import Any, cast

from django import forms

from adjudication.gold.own_kinds import possible_parents
from cases.benchmark_types import BenchmarkType
from scoring.errors import InputError
from scoring.own_questions import WITH_OPTIONS, About, OwnQuestion, parse_questions
from scoring.own_values import as_text

# What was typed in each field.
Typed = dict[str, str]
BLANK: Typed = {"about": "case", "type": "yes_no"}
_ABOUT: dict[About, str] = {
    "case": "the case",
    "evidence": "each series, image or result",
    "trajectory": "each trajectory",
    "turn": "each turn of a trajectory",
}
_TYPES = {
    "yes_no": "Yes or no",
    "choice": "One of several options",
    "multiple": "Any of several options",
    "scale": "A step on a scale",
    "number": "A number",
    "text": "A remark, which is optional",
}


class QuestionFields(forms.Form):
    """It only draws the fields. ``OwnQuestion`` checks them, as it does a file's."""

    use_required_attribute = False

    prompt = forms.CharField(label="What the reader is asked", max_length=1000)
    name = forms.CharField(label="Name in sheets and results", max_length=30)
    about = forms.ChoiceField(label="Asked about", choices=_ABOUT)
    type = forms.ChoiceField(label="Answer", choices=_TYPES)
    options = forms.CharField(
        label="Options, one a line (for a scale, lowest first)", widget=forms.Textarea(attrs={"rows": 4})
    )
    unit = forms.CharField(label="Measured in (such as mm)", max_length=20)
    tolerance = forms.CharField(label="Two answers agree within")
    help = forms.CharField(label="Criteria (optional)", widget=forms.Textarea(attrs={"rows": 2}))
    only_if = forms.ChoiceField(label="Asked")
    wording = forms.CharField()
    round = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, rows: Sequence[Typed], place: int, benchmark: BenchmarkType) -> None:
        typed = rows[place]
        super().__init__(initial=typed, prefix=str(place))
        offered = {"": "always"} | _conditions(rows[:place], typed.get("about", ""), benchmark)
        # It stays until the lead mends it, or the question would silently come to be asked always.
        offered.setdefault(chosen := typed.get("only_if", ""), f"only if {chosen.replace('=', ' is ', 1)}")
        cast(forms.ChoiceField, self.fields["only_if"]).choices = list(offered.items())


def _conditions(earlier: Sequence[Typed], about: str, benchmark: BenchmarkType) -> dict[str, str]:
    whole = "case" if about in ("case", "evidence") else "trajectory"
    answers: dict[str, Sequence[object]] = {
        each["name"].strip(): ("yes", "no") if each.get("type") == "yes_no" else _options(each)
        for each in earlier
        if each.get("name") and each.get("about") in (about, whole)
    }
    for kind in possible_parents(benchmark, cast(About, about)):
        answers[kind.name] = kind.value_type.categories() or ()
    return {f"{name}={value}": f"only if {name} is {value}" for name in answers for value in answers[name]}


def _options(typed: Typed) -> list[str]:
    lines = typed.get("options", "").splitlines() if typed.get("type") in WITH_OPTIONS else ()
    return [" ".join(line.split()) for line in lines if line.strip()]


def as_typed(question: OwnQuestion) -> Typed:
    condition = question.only_if
    return {name: getattr(question, name) for name in ("name", "prompt", "help", "about", "type", "unit")} | {
        "options": "\n".join(question.options),
        "tolerance": as_text(question.tolerance) if question.tolerance else "",
        "only_if": f"{condition.question}={condition.value}" if condition else "",
        "round": str(question.round),
    }


def as_document(typed: Typed) -> dict[str, Any]:
    """Without what was typed for another type of answer."""
    document: dict[str, Any] = {
        name: typed.get(name, "") for name in ("name", "prompt", "help", "about", "type")
    }
    document |= {"options": _options(typed), "round": typed.get("round") or 0}
    if typed.get("type") == "number":
        tolerance = typed.get("tolerance", "").strip().replace(",", ".")
        document |= {"unit": typed.get("unit", ""), "tolerance": tolerance or 0}
    if condition := typed.get("only_if"):
        document["only_if"] = condition.split("=", 1)
    return document


def questions_from(rows: Sequence[Typed]) -> tuple[OwnQuestion, ...]:
    for number, typed in enumerate(rows, 1):
        for name, what in (("prompt", "Write what the reader is asked"), ("name", "Give it a short name")):
            if not typed.get(name, "").strip():
                raise InputError(f"Question {number}: {what}.")
    return parse_questions(list(map(as_document, rows)))


def for_preview(typed: Typed) -> OwnQuestion | None:
    """While it is still being written."""
    stand_ins = {"name": "preview", "prompt": typed.get("prompt", "").strip() or "…", "only_if": None}
    try:
        return parse_questions([as_document(typed) | stand_ins])[0]
    except InputError:
        return None
