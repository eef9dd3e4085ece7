"""Finding a frozen release, and reading its files back."""

import json
from collections.abc import Mapping
from typing import Any

from adjudication.releases.contents.record_files import Ledger, from_lines, read_ledger
from adjudication.releases.models import Release
from projects.blobs import open_blob
from projects.models import Project
from scoring.errors import InputError
from scoring.wording import some_of


def find_release(project: Project, version: str) -> Release:
    if not (release := project.releases.filter(version=version).first()):
        known = some_of(list(project.releases.order_by("-pk").values_list("version", flat=True)))
        remedy = f"Choose one of: {known}." if known else "Freeze one first."
        raise InputError(f"The project has no release “{version}”. {remedy}")
    if release.withdrawn_at:
        raise InputError(release.withdrawal)
    return release


def stored_document(files: Mapping[str, str], path: str) -> Any:
    with open_blob(files[path]) as file:
        return from_lines(file.read()) if path.endswith(".jsonl") else json.load(file)


def stored_ledger(release: Release, *, held_out: bool) -> Ledger:
    if held_out and not release.held_out_files:
        raise InputError(f"Release {release} has no held-out part.")
    files = release.held_out_files if held_out else release.files
    return read_ledger(lambda path: stored_document(files, path))
