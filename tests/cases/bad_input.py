"""Making bad input for an importer, and checking that a refusal leaves no trace."""

import copy
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import CommandError

from cases.models import (
    BurnedInText,
    CachedProjectResult,
    CachedResult,
    CaseLikeness,
    LikenessMark,
    TextSearch,
)

WRONG = (None, True, -1, 2.5, 1e308, "", "text", [], ["text"], [[1]], [{}], {}, {"x": {"y": None}})


def everything_stored():
    folders = (settings.WORKUP_SCRATCH, settings.WORKUP_HOME / default_storage.location)
    files = sorted(path for folder in folders for path in folder.rglob("*"))
    # A release keeps what its checks and its search of the images found, whatever then becomes of it.
    found = (TextSearch, BurnedInText, CachedResult, CachedProjectResult, CaseLikeness, LikenessMark)
    models = [model for model in apps.get_models() if model not in found]
    return files, {model: list(model._base_manager.order_by("pk").values()) for model in models}


@contextmanager
def refused(message):
    before = everything_stored()
    with pytest.raises(CommandError, match=message) as refusal:
        yield
    assert "\n" not in str(refusal.value)
    assert everything_stored() == before


def places_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for name, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places_in(member, (*path, name))


def at(document, path):
    for name in path:
        document = document[name]
    return document


def with_wrong_types(document):
    """Copies of the document, each with one field at any depth replaced."""
    for path in list(places_in(document))[1:]:
        for wrong in WRONG:
            changed = copy.deepcopy(document)
            at(changed, path[:-1])[path[-1]] = wrong
            yield changed


class Killed(Exception):
    pass


def killed_after(stage):
    """A progress callback that stops the work when this stage is complete."""

    def progress(current, done, total):
        if current.startswith(stage) and done == total:
            raise Killed

    return progress
