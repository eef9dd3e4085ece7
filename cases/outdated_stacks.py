"""Stacks that an earlier version stored wrongly, and that only their files can put right."""

from collections.abc import Iterable, Iterator

from cases.checks.common import OUTDATED_SERIES
from cases.checks.findings import Finding
from cases.checks.passages import Place
from cases.models import Stack
from cases.text_search.places import waived_fingerprints
from projects.models import Project
from scoring.digests import digest

_FAULTS: dict[str, str] = {
    Stack.Outdated.ORIENTATION: "is mirrored or turned, by its Patient Orientation",
    Stack.Outdated.SHUTTER: "has a display shutter that cannot be applied from what was stored",
}


class OutdatedStacks:
    def __init__(self, project: Project) -> None:
        self._faults = dict(project.stacks.filter(outdated__in=_FAULTS).values_list("sha256", "outdated"))
        self._project = project

    def __bool__(self) -> bool:
        return bool(self._faults)

    def findings_in(self, places: Iterable[Place]) -> Iterator[Finding]:
        for place in places:
            if fault := self._faults.get(place.sha256):
                message = (
                    f"{place.label} {_FAULTS[fault]}, so no model or public release gets it. "
                    "Remove it and import its files again, or look at it and waive this."
                )
                yield OUTDATED_SERIES.finding(message, place.sha256, place=place.unit)

    def why_held_back(self, hashes: Iterable[str]) -> str:
        """Why a case with these stacks cannot go to a model, if it cannot."""
        found = {_fingerprint(each) for each in hashes if each in self._faults}
        if found and found - waived_fingerprints(self._project):
            return (
                "It is held back, since an earlier version stored one of its series without its orientation "
                "or shutter. Waive that under Checks and resume the run, or import the series again."
            )
        return ""


def _fingerprint(sha256: str) -> str:
    return digest(OUTDATED_SERIES.name, sha256)
