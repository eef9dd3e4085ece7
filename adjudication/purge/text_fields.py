"""Where a project stores text. It is read from the models, so a new model or field is covered by default.

Whatever field a purge cleans is also cleaned whenever a row is stored, which costs a project without purges
one query a write. Imports, the editor and episodes clean what they take in too, since they compare it with
what is stored. ``update`` sends no signal, so whoever writes users' text with it cleans that first.
"""

import json
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models.functions import Cast
from django.db.models.signals import pre_save

from cases.models import Case
from cases.purged_cases import cleaned_case_data
from projects.append_only import pre_bulk_create
from projects.models import Project
from projects.purged_text import purged_texts
from projects.transactions import pages_of

CASE_PLACES = ("cases.Revision.data", "cases.Draft.data")
EXEMPT_MODELS = {
    "auth.Group": "Unused.",
    "auth.Permission": "Django's own.",
    "contenttypes.ContentType": "Django's own.",
    "sessions.Session": "It holds a sign-in.",
    "projects.User": "An account belongs to no project.",
    "projects.RecoveryCode": "Only a hash.",
    "projects.PasswordReset": "Only a hash.",
    "projects.SignInAttempt": "Only hashes.",
    "projects.OutsideIdentity": "It belongs to an account.",
    "projects.WorkerPulse": "Only a time.",
    "review.WorkItem": "A cache, which is built again.",
    "projects.AuditHead": "Only a hash.",
    "projects.ApiToken": "It belongs to an account.",
    "cases.Image": "Only a hash. `images` sees to its file.",
    "cases.ImportedSeries": "Only keyed hashes.",
    "cases.DraftSource": "Only keyed hashes.",
    "cases.Stack": "Only geometry. `images` sees to its files.",
    "cases.TextSearch": "Only hashes.",
    "cases.Blackout": "Only hashes.",
    "cases.HeldUpload": "Every purge discards them, since a zip or a workbook cannot be rewritten.",
    "cases.CachedResult": "A cache, which every purge deletes.",
    "cases.CachedProjectResult": "A cache, which every purge deletes.",
    "cases.CaseLikeness": "A cache, which every purge deletes.",
    "review.CaseWords": "A cache, which is built again.",
    "review.CaseFacet": "A cache, which is built again.",
    "review.Selected": "A cache of hashes, which is built again.",
    "review.CaseStanding": "A cache, which is built again.",
    "releases.Release": "It is withdrawn, and never rewritten.",
    "purge.OwedDeletion": "Only hashes and ids.",
}
# Workup's own words, hashes and addresses. Fields with choices are left alone too.
EXEMPT_FIELDS = {
    "projects.Project": {"slug", "kind"},
    # A label must stay traceable to the colleague who gave it, whatever name they share with a patient.
    "projects.Member": {"name", "roles", "closed_accounts"},
    "projects.Declaration": {"roles", "gained"},
    "projects.Invitation": {"roles", "secret_hash"},
    "projects.AuditEvent": {"action", "actor_name", "salt", "summary_hash", "rewrites", "previous", "hash"},
    "projects.PurgedText": {"key_file", "digest", "clue"},
    "projects.Job": {"task", "upload"},
    "cases.Revision": {"kind"},
    "cases.ImportMapping": {"purpose"},
    # A mark has no spaces to find words by. It is cleared with its text.
    "cases.BurnedInText": {"kind", "what", "mark", "box"},
    "cases.MarkWaiver": {"mark"},
    "cases.Terminology": {"sha256"},
    "cases.TermsVersion": {"fingerprint"},
    "cases.Waiver": {"fingerprint"},
    "trajectories.Trajectory": {"kind"},
    "trajectories.Verdict": {"judge"},
    "episodes.ReleasedCase": {"version"},
    "episodes.Episode": {"started_with", "schedule"},
    "review.Question": {"kind", "basis", "identity", "state"},
    "review.Read": {"submission_key"},
    "review.ReadsImport": {"rows_digest"},
    "review.Answer": {"flags", "source"},
    "review.Ruling": {"flags", "source"},
    "review.CuratorDecision": {"kind", "basis", "rubrics"},
    "judges.LlmGrade": {"kind", "basis"},
}

# These hold a hash of their own text. `audit` cleans a summary first, and the others come from clean records.
_SEALED = ("projects.AuditEvent", "review.Question", "projects.PurgedText")


@dataclass(frozen=True)
class Cell:
    """One field of one row."""

    field: "models.Field[Any, Any]"
    pk: object
    case_id: int | None
    value: Any

    @property
    def place(self) -> str:
        return f"{self.field.model._meta.label}.{self.field.name}"


def text_fields(model: type[models.Model]) -> list["models.Field[Any, Any]"]:
    label = model._meta.label
    return [
        field
        for field in model._meta.concrete_fields
        if isinstance(field, models.CharField | models.TextField | models.JSONField)
        and not (label in EXEMPT_MODELS or field.choices or field.name in EXEMPT_FIELDS.get(label, ()))
    ]


def path_to(target: type[models.Model], model: type[models.Model]) -> str | None:
    """The shortest lookup from one model to the other, through keys that cannot be empty if there is one."""
    for may_be_empty in (False, True):
        waiting, seen = deque([(model, "")]), {model}
        while waiting:
            reached, path = waiting.popleft()
            if reached is target:
                return f"{path}pk"
            for key in reached._meta.concrete_fields:
                beyond = key.related_model
                if isinstance(beyond, type) and beyond not in seen and (may_be_empty or not key.null):
                    seen.add(beyond)
                    waiting.append((beyond, f"{path}{key.name}__"))
    return None


def cells_of(project: Project, may_hold: Callable[[str], bool]) -> Iterator[Cell]:
    """``may_hold`` gets JSON still encoded, which spares decoding nearly all of it."""
    for model in apps.get_models():
        if not (fields := text_fields(model)):
            continue
        rows = model._default_manager.filter(**{str(path_to(Project, model)): project.pk})
        case = path_to(Case, model) or models.Value(None, models.IntegerField())
        texts = [Cast(field.name, models.TextField()) for field in fields]
        for pk, case_id, *values in chain.from_iterable(pages_of(rows, case, *texts, size=1000)):
            for field, text in zip(fields, values, strict=True):
                if text and may_hold(text):
                    value = json.loads(text) if isinstance(field, models.JSONField) else text
                    yield Cell(field, pk, case_id, value)


def clean_rows_when_stored() -> None:
    for model in apps.get_models():
        if text_fields(model) and model._meta.label not in _SEALED:
            pre_save.connect(_before_saving, model)
            pre_bulk_create.connect(_clean, model)


def _before_saving(
    sender: type[models.Model], instance: models.Model, update_fields: Collection[str] | None, **_: Any
) -> None:
    _clean(sender, [instance], update_fields)


def _clean(
    sender: type[models.Model], rows: Sequence[models.Model], only: Collection[str] | None = None, **_: Any
) -> None:
    """The rows are of one project."""
    fields, steps = _fields_and_steps(sender)
    cells = [
        (row, field)
        for row in rows
        for field in fields
        # Not a field that was never loaded.
        if (only is None or field.name in only) and vars(row).get(field.name)
    ]
    if not cells or not (purged := purged_texts(_project_of(rows[0], steps))):
        return
    for row, field in cells:
        value = getattr(row, field.name)
        if f"{sender._meta.label}.{field.name}" in CASE_PLACES:
            value = cleaned_case_data(value, purged)
        elif isinstance(field, models.CharField):
            value = purged.cleaned(value)[: field.max_length]
        else:
            value = purged.cleaned(value, field.name)
        setattr(row, field.name, value)


@cache
def _fields_and_steps(model: type[models.Model]) -> tuple[list["models.Field[Any, Any]"], list[str]]:
    return text_fields(model), str(path_to(Project, model)).split("__")[:-1]


def _project_of(row: models.Model, steps: list[str]) -> Project | None:
    """Only its key is needed, so it is not fetched."""
    owner: object = row
    for step in steps[:-1]:
        owner = getattr(owner, step, None)
    pk = getattr(owner, f"{steps[-1]}_id", None) if steps else row.pk
    return Project(pk=pk) if pk else None
