"""The forms for the protocol, training, qualifications and linked accounts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from django import forms
from django.http import QueryDict

from adjudication.gold.protocol import optional_questions
from adjudication.gold.questions import USABLE
from adjudication.review.models import Qualification
from cases.benchmark_types import BenchmarkType
from projects.models import Member
from projects.namesakes import people_in
from projects.versions import MergingForm
from scoring.judge_names import AUTOMATIC_JUDGES
from scoring.protocol import REVEAL_RULES, ProtocolSettings

_SECTIONS = {
    "Readers and consensus": ("readers", "consensus", "lesion_overlap", "instructions"),
    "What is asked": (
        "case_kinds",
        "hide_proposal",
        "ask_lesion",
        "accept_reference",
        "depth",
        "grade_impressions",
    ),
    "Models and judges": ("budget", "reveal", "fallback_judge"),
    "Safeguards": ("adjudicators_answer_first", "training_first", "repeat_share", "repeat_after_days"),
    "Exceptions for a small team": ("readers_may_rule", "authors_may_read"),
}
_OF_SOME_KINDS = (
    "hide_proposal",
    "grade_impressions",
    "budget",
    "reveal",
    "fallback_judge",
    "ask_lesion",
    "lesion_overlap",
)
_JUDGE_WORDS = {
    "rules": "Workup's rule judge",
    "llm": "Workup's language-model judge",
    "imported:rule": "the rule grades that came with a run",
    "imported:llm": "the language-model grades that came with a run",
}


def form_values(settings: ProtocolSettings) -> dict[str, Any]:
    """With those that a stored protocol leaves out while they have their defaults."""
    lesions = {
        "hide_proposal": settings.hide_proposal,
        "grade_impressions": settings.grade_impressions,
        "ask_lesion": settings.ask_lesion,
        "lesion_overlap": settings.lesion_overlap,
        "reveal": settings.reveal,
    }
    return settings.model_dump(mode="json") | lesions


class ProtocolForm(MergingForm):
    readers = forms.IntegerField(label="Readers per question", min_value=1, max_value=9)
    consensus = forms.ChoiceField(
        label="A question settles when",
        choices=[("unanimous", "all its answers agree"), ("majority", "more than half agree")],
    )
    case_kinds = forms.MultipleChoiceField(
        label="A case read asks",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    hide_proposal = forms.BooleanField(
        label="Readers give the diagnosis and site without seeing the proposal",
        required=False,
        help_text="They type them, so expect more disputes over wording. The proposal comes once their "
        "answers are locked. A release says how each label was made.",
    )
    ask_lesion = forms.BooleanField(
        label="Readers box the lesion in every case",
        required=False,
        help_text="On the first key image of its first essential series or image. "
        "Images that a curator picks are asked instead, with or without this.",
    )
    lesion_overlap = forms.FloatField(
        label="Two readers' boxes agree from an overlap of",
        min_value=0.01,
        max_value=1,
        required=False,
        help_text="The area that they share, over the area that they cover together. 0.3 is usual.",
    )
    accept_reference = forms.BooleanField(
        label="Accept imported references as they are",
        required=False,
        help_text="Readers are then not asked to check them, and a release labels them as accepted.",
    )
    depth = forms.ChoiceField(
        label="A trajectory read asks",
        choices=[
            ("final", "Final: only what scores need most"),
            ("standard", "Standard: also the usual questions on how it got there"),
            ("full", "Full: every question"),
        ],
    )
    grade_impressions = forms.BooleanField(
        label="Grade first impressions among the models' answers",
        required=False,
        help_text="The readers then appear on the leaderboard. Nobody grades their own, so without a reader "
        "to spare, the adjudicator rules on each impression that no model gave.",
    )
    budget = forms.IntegerField(
        label="Request budget",
        min_value=1,
        max_value=100,
        help_text="How often a model may ask for evidence, in runs that do not state their own budget.",
    )
    reveal = forms.ChoiceField(
        label="A request reveals",
        choices=list(REVEAL_RULES.items()),
        required=False,
        help_text="An examination is the series that a curator has grouped. Runs keep the rule that they "
        "started with, and where their rules differ, only those under this one are ranked.",
    )
    fallback_judge = forms.ChoiceField(
        label="Where physicians have not graded, use",
        choices=[
            ("", "a language model's grade if there is one, and otherwise the rule judge"),
            *((judge, _JUDGE_WORDS[judge]) for judge in AUTOMATIC_JUDGES),
        ],
        required=False,
    )
    repeat_share = forms.FloatField(
        label="Share of reads that come back as hidden repeats",
        min_value=0,
        max_value=1,
        required=False,
        help_text="0.1 is one in ten. They measure a reader's consistency, and never count towards gold.",
    )
    repeat_after_days = forms.IntegerField(
        label="Days before a repeat", min_value=0, max_value=365, required=False
    )
    readers_may_rule = forms.BooleanField(
        label="Small team: a reader may rule on a question that they answered", required=False
    )
    authors_may_read = forms.BooleanField(
        label="Small team: an author may read a case that they wrote", required=False
    )
    adjudicators_answer_first = forms.BooleanField(
        label="Adjudicators answer blind before they see the readers' answers", required=False
    )
    training_first = forms.BooleanField(
        label="Readers do the training set before any other read",
        required=False,
        help_text="Choose its cases under Team, Training and qualifications.",
    )
    instructions = forms.CharField(
        label="Instructions for readers",
        max_length=20_000,
        required=False,
        widget=forms.Textarea(attrs={"rows": 4}),
    )
    reason = forms.CharField(label="Reason for this change", max_length=500)

    def __init__(
        self,
        benchmark: BenchmarkType,
        data: QueryDict | None = None,
        *,
        shown: Mapping[str, Any] | None = None,
    ) -> None:
        """A setting that the kind has no use for is hidden. It is still sent, and so keeps its value."""
        super().__init__(data, shown=shown)
        own = [kind.name for kind in benchmark.questions if kind.optional]
        is_used = {
            "case_kinds": set(own) - {USABLE.name},
            "depth": any(kind.phase == "trajectory" for kind in benchmark.questions),
            **{name: name in benchmark.pages.protocol_settings for name in _OF_SOME_KINDS},
        }
        names = own if is_used["case_kinds"] else optional_questions(benchmark)
        titles = {kind.name: kind.listed_title for kind in benchmark.questions}
        self._offer("case_kinds", [(name, titles.get(name, name)) for name in names])
        if any(kind.is_wording for kind in benchmark.questions):
            self.fields["case_kinds"].help_text = (
                "Grades rest on the differential, the rubrics and the written findings. Tick them to have "
                "readers confirm each with one key, or correct it. Grading then waits for those answers."
            )
        if is_used["ask_lesion"]:
            self.fields["accept_reference"].help_text += " Boxes round lesions, if any, are still asked for."
        if benchmark.pages.depths:
            self._offer("depth", benchmark.pages.depths)
        for name in (name for name in is_used if not is_used[name]):
            self.fields[name].widget = self.fields[name].hidden_widget()

    def offer_judges(self, names: Iterable[str]) -> None:
        """The team's own, after the fixed ones."""
        fixed = cast(Any, self.fields["fallback_judge"]).choices
        self._offer("fallback_judge", [*fixed, *((name, name) for name in names)])

    def _offer(self, name: str, choices: Sequence[tuple[str, str]]) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices

    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        shown = {
            title: [self[name] for name in names if not self[name].is_hidden]
            for title, names in _SECTIONS.items()
        }
        return [(title, fields) for title, fields in shown.items() if fields]

    def typed(self) -> dict[str, Any]:
        values = {
            name: self.cleaned_data[name] for name in self.fields if name in ProtocolSettings.model_fields
        }
        # A number that is left empty takes its default.
        values = {name: value for name, value in values.items() if value is not None}
        values["fallback_judge"] = values["fallback_judge"] or None
        values["reveal"] = values["reveal"] or "series"
        return form_values(ProtocolSettings.model_validate(values))


class PairForm(forms.Form):
    member = forms.TypedChoiceField(label="The account that they go on with", coerce=int)
    other = forms.TypedChoiceField(label="Their other account", coerce=int)
    undo = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(self, me: Member, data: QueryDict | dict[str, int] | None) -> None:
        super().__init__(data)
        choices = [("", "Choose"), *((each.number, each.described) for each in people_in(me.project))]
        for name in ("member", "other"):
            cast(forms.ChoiceField, self.fields[name]).choices = choices


class VersionForm(forms.Form):
    version = forms.IntegerField(min_value=1, max_value=2**31 - 1)


class CaseForm(forms.Form):
    case = forms.CharField()
    remove = forms.BooleanField(required=False)


class QualificationForm(MergingForm):
    speciality = forms.CharField(max_length=100, required=False)
    level = forms.ChoiceField(choices=[("", "Not stated"), *Qualification.Level.choices], required=False)
    years = forms.IntegerField(label="Years of practice", min_value=0, max_value=70, required=False)

    def typed(self) -> dict[str, Any]:
        return {name: None if value == "" else value for name, value in super().typed().items()}
