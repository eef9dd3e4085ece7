"""Telling whoever imports a run that some of its cases are here, but are still drafts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cases.records import BaseCase
from projects.models import Project
from scoring.errors import InputError
from scoring.wording import count_of, some_of


class OpenCases(Mapping[str, BaseCase]):
    """The open cases' records. It notes which drafts a file's reader asks for."""

    def __init__(self, records: Mapping[str, BaseCase], drafts: set[str]) -> None:
        self._records, self._drafts = records, drafts
        self.asked: dict[str, None] = {}

    def __getitem__(self, key: str) -> BaseCase:
        if key in self._drafts and key not in self._records:
            self.asked[key] = None
        return self._records[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)


@contextmanager
def refusing_drafts(project: Project, records: Mapping[str, BaseCase]) -> Iterator[Mapping[str, BaseCase]]:
    """Read the run inside the block. Leaving those cases out would lose answers that have a case."""
    if not (drafts := set(project.drafts.filter(case=None).values_list("key", flat=True))):
        yield records
        return
    cases = OpenCases(records, drafts)
    try:
        yield cases
    except InputError:
        if not cases.asked and records:
            raise
        cases.asked = cases.asked or dict.fromkeys(sorted(drafts))
    if cases.asked:
        raise InputError(
            f"{count_of(len(cases.asked), 'case is still a draft', 'cases are still drafts')}: "
            f"{some_of(list(cases.asked))}. A draft takes no runs, so nothing was imported. "
            "Accept the drafts under Cases, and import the file again."
        )
