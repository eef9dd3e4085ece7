"""What the lead says in a release's card, and the project's canary."""

from collections.abc import Mapping
from uuid import UUID

from django import forms
from django.core.validators import URLValidator

from adjudication.releases.contents.member_names import REPLACEMENT
from adjudication.releases.models import Statement
from adjudication.releases.readiness import names_of
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import MergingForm, require_seen, version_of
from scoring.errors import InputError

LONGEST_TEXT = 10_000
WEB_ADDRESS = URLValidator(["https", "http"], message="Give an address that begins with https://.")
# These say who publishes a release, and where.
CREDITS = {"creator": "creator", "url": "web address"}


def _prose(help_text: str, label: str | None = None) -> forms.CharField:
    rows = forms.Textarea({"rows": 3})
    return forms.CharField(
        label=label, required=False, max_length=LONGEST_TEXT, widget=rows, help_text=help_text
    )


class StatementForm(MergingForm):
    description = _prose("What the benchmark is for, where its cases come from, and how they were chosen.")
    rationale = _prose("Why this reference standard, and what its limits are.")
    ethics = _prose("The approval or waiver, and consent.", "Ethics statement")
    licence = forms.CharField(
        required=False,
        max_length=200,
        help_text="Of the labels: a name such as CC BY 4.0, or an address. Each case has its own.",
    )
    creator = forms.CharField(
        required=False, max_length=200, help_text="The organisation or group to credit. Not a member's name."
    )
    url = forms.CharField(
        label="Web address",
        required=False,
        max_length=500,
        validators=[WEB_ADDRESS],
        help_text="Where the release will be published, such as its page or its DOI's address.",
    )


def statement_of(project: Project) -> dict[str, str]:
    statement = Statement.objects.filter(project=project).first() or Statement()
    return {name: getattr(statement, name) for name in StatementForm.base_fields if name != "seen"}


def save_statement(texts: Mapping[str, str], *, by: Member, seen: str | None = None) -> None:
    with writing(by.project):
        current = statement_of(by.project)
        if texts.items() <= current.items():
            return
        require_seen(seen, version_of(current), "The statement has changed meanwhile. Read it again.")
        _refuse_members_names(
            by.project, {name: text for name, text in texts.items() if text != current[name]}
        )
        Statement.objects.update_or_create(project=by.project, defaults=dict(texts))
        audit.record(by.project, by, "statement.changed", "Changed what the next release's card says")


def _refuse_members_names(project: Project, texts: Mapping[str, str]) -> None:
    """Prose can do without a name, but a credit or an address would be wrong without it."""
    names = names_of(project)
    for name, title in CREDITS.items():
        if REPLACEMENT in names.removed_from(texts.get(name, "")):
            raise InputError(
                f"The {title} has a member's name, and a release names no member. "
                "Give an organisation's or a group's, or leave it empty."
            )


def canary_of(project: Project) -> UUID:
    """A new one lasts only if ``keep_canary`` follows."""
    return (Statement.objects.filter(project=project).first() or Statement()).canary


def keep_canary(project: Project, canary: UUID) -> None:
    Statement.objects.update_or_create(project=project, defaults={"canary": canary})
