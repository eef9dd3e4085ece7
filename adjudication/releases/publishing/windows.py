"""Which cases a publication window takes in."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import ijson

from adjudication.releases.contents.record_files import MANIFEST
from adjudication.releases.contents.window import NO_WINDOW, Absence, StatedWindow, absence_of, in_words
from adjudication.releases.models import Release
from adjudication.releases.publishing.placements import releasable_cases
from projects.blobs import open_blob
from projects.models import Project
from projects.paging import pages_of
from scoring.dates import PublicationWindow
from scoring.errors import InputError


@dataclass(frozen=True)
class Intake:
    """The cases that a release would freeze, held-out ones too, and how many its window keeps out."""

    window: PublicationWindow
    keys: set[str]
    absent: Counter[Absence]

    @property
    def stated(self) -> dict[str, Any]:
        """For the manifest. A release without a window says nothing of one."""
        return {"window": StatedWindow.of(self.window, self.absent).model_dump()} if self.window else {}

    def refuse_if_empty(self) -> None:
        if self.window and not self.keys:
            reasons = StatedWindow.of(self.window, self.absent).reasons
            counts = "; ".join(f"{count} {reason}" for reason, count in reasons.items())
            raise InputError(
                f"No case was {in_words(self.window)}{f' ({counts})' * bool(counts)}. Widen the window, or "
                "give the cases dates: with import_cases --published, or for many at once in the case list."
            )


def intake_of(project: Project, window: PublicationWindow) -> Intake:
    cases = releasable_cases(project)
    if not window:
        return Intake(window, set(cases.values_list("key", flat=True)), Counter())
    found = Intake(window, set(), Counter())
    for page in pages_of(cases, "key", "current__data", size=200):
        for _, key, data in page:
            if absence := absence_of(data.get("published", ""), window):
                found.absent[absence] += 1
            else:
                found.keys.add(key)
    return found


def check_window(project: Project, window: PublicationWindow) -> None:
    """Before a job is started, so that the form can say so."""
    if window:
        intake_of(project, window).refuse_if_empty()


def window_of(release: Release) -> PublicationWindow:
    """A withdrawn release has no manifest to tell."""
    if MANIFEST not in release.files:
        return NO_WINDOW
    with open_blob(release.files[MANIFEST]) as file:
        stated = next(ijson.items(file, "window"), None)
    return StatedWindow.model_validate(stated).window if stated else NO_WINDOW
