import re
from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib.auth.forms import UserCreationForm
from django.core.files import File
from django.http import QueryDict

from projects.audit_reading import COMMAND_LINE
from projects.membership import PEOPLE
from projects.models import Project, User
from projects.tokens import USUAL_DAYS
from scoring.benchmarks import Benchmark
from scoring.protocol import AUTOMATIC_JUDGES, CASE_KINDS, ProtocolSettings

ROLE_CHOICES = [(role.value, role.label) for role in PEOPLE]


def check_upload_size(upload: "File[Any]") -> None:
    if (upload.size or 0) > settings.WORKUP_MAX_UPLOAD_BYTES:
        limit = settings.WORKUP_MAX_UPLOAD_BYTES >> 30
        raise forms.ValidationError(f"The file is larger than {limit} GB. Import it by command instead.")


class AccountForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["name", "username"]
        labels = {"name": "Your name"}
        help_texts = {"username": "You sign in with this. An email address will do."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = "At least 10 characters."
        self.fields["password2"].help_text = ""
        self.fields["username"].widget.attrs.pop("autofocus", None)
        self.fields["name"].widget.attrs["autofocus"] = True


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=150)
    slug = forms.SlugField(
        label="Short name",
        max_length=60,
        required=False,
        help_text="Used in addresses and commands. Left empty, it is made from the name.",
    )


class InvitationForm(forms.Form):
    label = forms.CharField(label="Who is it for?", max_length=150, required=False)
    roles = forms.MultipleChoiceField(
        choices=ROLE_CHOICES, initial=["reader"], widget=forms.CheckboxSelectMultiple
    )


class MailForm(forms.ModelForm[User]):
    class Meta:
        model = User
        fields = ["email", "wants_reminders"]
        labels = {"email": "Mail address", "wants_reminders": "Remind me when work waits"}
        help_texts = {"email": "Optional. It is used only for reminders, and shown to nobody."}


class TokenForm(forms.Form):
    name = forms.CharField(label="What is the token for?", max_length=100)
    project = forms.ModelChoiceField(Project.objects.none(), required=False, empty_label="All my projects")
    days = forms.TypedChoiceField(
        label="Expires after",
        choices=[(days, f"{days} days") for days in (7, 30, USUAL_DAYS, 365)],
        coerce=int,
        initial=USUAL_DAYS,
        required=False,
    )
    read_only = forms.BooleanField(label="It can only read", required=False)

    def __init__(self, user: User, data: QueryDict | None = None) -> None:
        super().__init__(data)
        own = [member.project_id for member in user.memberships.all() if member.roles]
        cast("forms.ModelChoiceField[Project]", self.fields["project"]).queryset = Project.objects.filter(
            pk__in=own
        ).order_by("name")

    def clean_days(self) -> int:
        return int(self.cleaned_data["days"] or USUAL_DAYS)


class CodeForm(forms.Form):
    code = forms.CharField(
        max_length=40, widget=forms.TextInput({"autocomplete": "one-time-code", "autofocus": True})
    )


class AuditFilterForm(forms.Form):
    text = forms.CharField(label="Words", max_length=200, required=False)
    member = forms.TypedChoiceField(label="Who", coerce=int, empty_value=None, required=False)
    action = forms.ChoiceField(label="What", required=False)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, project: Project, data: QueryDict) -> None:
        super().__init__(data)
        people = project.members.values_list("number", "name")
        actions = project.events.order_by("action").values_list("action", flat=True).distinct()
        choices: dict[str, list[tuple[object, str]]] = {
            "member": [("", "Anyone"), (COMMAND_LINE, "Command line"), *people],
            "action": [
                ("", "Anything"),
                *((each, re.sub("[._]", " ", each).capitalize()) for each in actions),
            ],
        }
        for name, offered in choices.items():
            cast(forms.ChoiceField, self.fields[name]).choices = offered


# What the other kinds of benchmark have no use for. Staged questions have no trajectory read at all.
_UNUSED_SETTINGS = {
    "staged": ("case_kinds", "budget", "fallback_judge", "depth"),
    "explained": ("case_kinds", "budget"),
    "tools": ("case_kinds", "budget", "fallback_judge"),
}
_DEPTH_WORDS = {
    "explained": {
        "final": "Final: which of the reference's diagnoses each diagnosis is",
        "standard": "Standard: also each finding under a matched diagnosis",
        "full": "Full: also whether each unmatched finding of the reference is missing",
    },
    "tools": {
        "final": "Final: each measurement's validity and use, and open answers",
        "standard": "Standard: also whether each call was needed, and any was skipped",
        "full": "Full: the same as standard",
    },
}


class ProtocolForm(forms.Form):
    readers = forms.IntegerField(label="Readers per question", min_value=1, max_value=9)
    consensus = forms.ChoiceField(
        label="A question settles when",
        choices=[("unanimous", "all its answers agree"), ("majority", "more than half agree")],
    )
    case_kinds = forms.MultipleChoiceField(
        label="A case read asks",
        choices=[(kind, kind.replace("_", " ").capitalize()) for kind in CASE_KINDS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    accept_reference = forms.BooleanField(
        label="Accept imported references as they are",
        required=False,
        help_text="There are then no case reads, and a release labels the references as accepted.",
    )
    depth = forms.ChoiceField(
        label="A trajectory read asks",
        choices=[
            ("final", "Final: the final diagnosis and location"),
            ("standard", "Standard: also leading diagnoses, the list, the stop and doubtful matches"),
            ("full", "Full: every diagnosis, request and turn"),
        ],
    )
    budget = forms.IntegerField(
        label="Request budget", min_value=1, max_value=100, help_text="For runs that do not state their own."
    )
    fallback_judge = forms.ChoiceField(
        label="Where physicians have not graded, use",
        choices=[("", "the first judge that there is"), *((judge, judge) for judge in AUTOMATIC_JUDGES)],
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

    def show_for(self, benchmark: Benchmark) -> None:
        """What is hidden is still sent, and so keeps its value."""
        for name in _UNUSED_SETTINGS.get(benchmark, ()):
            self.fields[name].widget = self.fields[name].hidden_widget()
        if words := _DEPTH_WORDS.get(benchmark):
            cast(forms.ChoiceField, self.fields["depth"]).choices = words

    def protocol_settings(self) -> ProtocolSettings:
        values = {
            name: self.cleaned_data[name] for name in ProtocolSettings.model_fields if name in self.fields
        }
        values["measurement_rules"] = self.initial.get("measurement_rules")
        # A number that is left empty takes its default.
        values = {name: value for name, value in values.items() if value is not None}
        return ProtocolSettings.model_validate(values | {"fallback_judge": values["fallback_judge"] or None})
