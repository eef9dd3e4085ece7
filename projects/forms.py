import re
from typing import Any, cast

from django import forms
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm, UserCreationForm
from django.http import QueryDict

from projects.audit import COMMAND_LINE
from projects.authentication.tokens import USUAL_DAYS
from projects.authentication.usernames import spellings_of, username_meant
from projects.membership import PEOPLE
from projects.models import Project, User
from projects.versions import MergingForm

ROLE_CHOICES = [(role.value, role.label) for role in PEOPLE]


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
        # So that a warning about the name does not cost the password.
        for name in ("password1", "password2"):
            cast(forms.PasswordInput, self.fields[name].widget).render_value = True

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        if spellings_of(username):
            raise self.instance.unique_error_message(User, ["username"])
        return username


class SignInForm(AuthenticationForm):
    def clean_username(self) -> str:
        return username_meant(self.cleaned_data["username"])


class ResetForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, user: User, data: QueryDict | None) -> None:
        super().__init__(user, data)
        self.fields["new_password1"].help_text = "At least 10 characters."
        self.fields["new_password1"].widget.attrs["autofocus"] = True
        self.fields["new_password2"].help_text = ""
        if user.has_second_factor:
            self.fields["code"] = forms.CharField(
                max_length=40,
                help_text="From your authenticator app, or a recovery code.",
                widget=forms.TextInput({"autocomplete": "one-time-code"}),
            )


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=150, widget=forms.TextInput({"autofocus": True}))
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


class MailForm(MergingForm):
    email = forms.EmailField(
        label="Mail address",
        max_length=254,
        required=False,
        help_text="Optional. It is used only for reminders, and shown to nobody.",
    )
    wants_reminders = forms.BooleanField(label="Remind me when work waits", required=False)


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
