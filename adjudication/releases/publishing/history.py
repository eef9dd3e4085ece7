"""A project's releases, as its lead sees them listed."""

import json
from dataclasses import dataclass

from adjudication.releases.contents.record_files import CHANGES
from adjudication.releases.contents.window import in_words
from adjudication.releases.models import Release
from adjudication.releases.publishing.windows import window_of
from projects.blobs import open_blob
from projects.models import Project
from scoring.wording import count_of


@dataclass(frozen=True)
class Listed:
    release: Release
    published: str
    news: str


def release_history(project: Project) -> list[Listed]:
    """The newest first."""
    releases = project.releases.defer("held_out_files").select_related("created_by").order_by("-pk")
    return [Listed(each, in_words(window_of(each)), _news(each)) for each in releases]


def _news(release: Release) -> str:
    """Counts only, since the lead may still read. An imported release's account of itself is unchecked."""
    if release.is_imported or CHANGES not in release.files:
        return ""
    with open_blob(release.files[CHANGES]) as file:
        changes = json.load(file)
    if not changes["previous"]:
        return ""
    parts = [
        f"{count_of(len(changes[f'{noun}s'][verb]), noun)} {verb}"
        for noun, verbs in (
            ("case", ("added", "revised", "removed")),
            ("label", ("changed",)),
            ("run", ("added", "rescored", "removed")),
        )
        for verb in verbs
        if changes[f"{noun}s"][verb]
    ]
    return f"Since {changes['previous']}: {', '.join(parts) or 'no case, label or score changed'}."
