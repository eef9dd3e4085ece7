"""Whatever field a purge cleans is cleaned whenever a row is stored, so a new one is covered by default.

Imports, the editor and episodes also clean what they take in, since they compare it with what is stored.
``update`` sends no signal, so whoever writes users' text with it cleans that first.
"""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models.signals import pre_save

from adjudication.purge.places import CASE_PLACES, path_to, text_fields
from cases.purged_cases import cleaned_case_data
from projects.append_only import pre_bulk_create
from projects.models import Project
from projects.purged_text import purged_texts

# These hold a hash of their own text. `audit` cleans a summary first, and the others come from clean records.
_SEALED = ("projects.AuditEvent", "review.Question", "projects.PurgedText")


def watch_arrivals() -> None:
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
    fields, steps = _layout(sender)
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
def _layout(model: type[models.Model]) -> tuple[list["models.Field[Any, Any]"], list[str]]:
    return text_fields(model), str(path_to(Project, model)).split("__")[:-1]


def _project_of(row: models.Model, steps: list[str]) -> Project | None:
    """Only its key is needed, so it is not fetched."""
    owner: object = row
    for step in steps[:-1]:
        owner = getattr(owner, step, None)
    pk = getattr(owner, f"{steps[-1]}_id", None) if steps else row.pk
    return Project(pk=pk) if pk else None
