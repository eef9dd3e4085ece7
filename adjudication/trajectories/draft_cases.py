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

    @property
    def warnings(self) -> list[str]:
        warning = (
            f"{count_of(len(self.asked), 'case is still a draft', 'cases are still drafts')}: "
            f"{some_of(list(self.asked))}. A draft takes no runs. "
            "Accept the drafts under Cases, and import the file again."
        )
        return [warning] if self.asked else []


@contextmanager
def naming_drafts(project: Project, records: Mapping[str, BaseCase]) -> Iterator[OpenCases]:
    """Read the run inside the block. Its reader would call a draft unknown to the project."""
    drafts = set(project.drafts.filter(case=None).values_list("key", flat=True))
    cases = OpenCases(records, drafts)
    try:
        yield cases
    except InputError:
        if not records:
            cases.asked = cases.asked or dict.fromkeys(sorted(drafts))
        if cases.asked:
            raise InputError(*cases.warnings) from None
        raise
