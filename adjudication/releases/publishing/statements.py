"""What the lead says in a release's card, and the project's canary."""

from collections.abc import Mapping
from uuid import UUID

from django import forms

from adjudication.releases.models import Statement
from projects import audit
from projects.merging_form import MergingForm
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import require_seen, version_of

LONGEST_TEXT = 10_000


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
        required=False, max_length=200, help_text="Of the labels, such as cc-by-4.0. Each case has its own."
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
        Statement.objects.update_or_create(project=by.project, defaults=dict(texts))
        audit.record(by.project, by, "statement.changed", "Changed what the next release's card says")


def canary_of(project: Project) -> UUID:
    """A new one lasts only if ``keep_canary`` follows."""
    return (Statement.objects.filter(project=project).first() or Statement()).canary


def keep_canary(project: Project, canary: UUID) -> None:
    Statement.objects.update_or_create(project=project, defaults={"canary": canary})
