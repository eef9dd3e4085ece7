"""All that one purge will change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from adjudication.gold.case_data import CaseData
from adjudication.purge.places import Cell
from adjudication.releases.models import Release
from projects.identifier import Identifier


@dataclass
class Plan:
    # As the audit trail names it, such as "a piece of text".
    what: str
    cells: list[Cell]
    # Gives a cell's new value. It may store clean copies of pictures, so a preview never calls it.
    rewritten: Callable[[Cell], Any]
    releases: list[Release]
    # What the purge makes of a text, such as a subject or a case's id.
    cleaned: Callable[[str], str] = str
    # The hashes of the pictures, stacks and other files that go.
    hashes: set[str] = field(default_factory=set)
    # The ids of the stacks whose DICOM headers go.
    headers: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # What it makes of a settled value, given the case as it was and the kind of question.
    value_after: Callable[[CaseData, str, Any], Any] = lambda case_data, kind, value: value
    # For a text, what the project remembers: the text, and what becomes of ids and names that hold it.
    identifier: Identifier | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    # Notes the images that go, while their files are still there.
    remember: Callable[[], None] = lambda: None

    @property
    def is_empty(self) -> bool:
        return not (self.cells or self.releases or self.hashes or self.headers)
