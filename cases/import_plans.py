"""What an import of cases would do, and its report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from cases.arriving import Said
from cases.corrections import Base
from cases.formats.case_format import CaseRows
from cases.formats.found_pictures import PictureSources
from cases.imaging.sources import Source
from cases.intake.scans import Amend
from cases.mapping.layouts import Layout
from cases.mapping.listed_scans import ListedScans, with_what_was_said
from cases.models import Revision
from cases.records import BaseCase
from scoring.wording import count_of

# For one and for several.
_COUNTED = {
    "questions": ("question", "questions"),
    "diagnoses": ("diagnosis", "diagnoses"),
    "findings": ("finding", "findings"),
    "anchored": ("of them found in the note", "of them found in the note"),
}


@dataclass(frozen=True)
class CaseChange:
    key: str
    record: BaseCase
    # The revision that it replaces. A new case has none.
    replaces: Revision | None
    # DICOM, NIfTI or picture files, which are read and added when the plan is carried out.
    scans: Sequence[Source] = ()
    # As in `Arriving`.
    identity: str = ""
    content: str = ""
    said: Said = field(default_factory=dict)
    # What messages call one that has no id yet.
    place: str = ""
    # The same files, where an evidence sheet lists them.
    listed: Sequence[ListedScans] = ()
    # Where curators have changed the case: what the file is a change to, and the revisions, newest first.
    base: Base | None = None
    earlier: Sequence[Revision] = ()
    # Of its revision, once it has been merged.
    reason: str = ""

    def with_listed(self, listed: Sequence[ListedScans]) -> Self:
        return replace(self, listed=listed, scans=[source for each in listed for source in each.sources])

    @property
    def amend(self) -> Amend | None:
        """Gives the series of its scans what the evidence sheet says of them."""
        return partial(with_what_was_said, self.listed) if self.listed else None

    @property
    def source_identity(self) -> str:
        return self.identity or self.key

    @property
    def number(self) -> int:
        return self.replaces.number + 1 if self.replaces else 1


@dataclass(frozen=True)
class ImportPlan:
    """What an import would do. Making one stores nothing."""

    changes: list[CaseChange]
    unchanged: int
    warnings: list[str]
    pictures: PictureSources = field(default_factory=dict)
    sheet: CaseRows | None = None
    # The parts of all the file's cases, such as their questions.
    counts: dict[str, int] = field(default_factory=dict)
    # How many purges the project had had before anything was read.
    purges: int = 0
    # The new cases that become drafts, if any may, and how many do so for each reason.
    drafts: list[CaseChange] | None = None
    reasons: dict[str, int] = field(default_factory=dict)
    # How many the source now gives otherwise, and that stay as a curator has them.
    not_applied: int = 0
    # A case by its id, as the source alone has it.
    as_new: Callable[[str], BaseCase] = dict[str, BaseCase]().__getitem__
    # How a team's own files were read: for the report, and for the project to remember.
    columns: Mapping[str, str] = field(default_factory=dict)
    layouts: Mapping[str, Layout] = field(default_factory=dict)

    @property
    def updates(self) -> dict[int, CaseChange]:
        """The changes to existing cases, by the case's primary key."""
        return {change.replaces.case_id: change for change in self.changes if change.replaces}

    @property
    def untouched(self) -> str:
        """The cases that it leaves alone, to end a sentence."""
        kept = f", {self.not_applied} changed in the source but kept as a curator left "
        return f"{self.unchanged} unchanged" + (
            kept + ("it" if self.not_applied == 1 else "them") if self.not_applied else ""
        )

    def report(self) -> dict[str, Any]:
        updated = len(self.updates)
        created = len(self.changes) - updated
        summary = f"{count_of(created, 'case')} created, {updated} updated, {self.untouched}."
        if self.drafts:
            drafts = f"{count_of(len(self.drafts), 'draft')} to review."
            summary = f"{summary} {drafts}" if self.changes or self.unchanged or self.not_applied else drafts
        parts = ", ".join(count_of(n, *_COUNTED.get(name, (name, name))) for name, n in self.counts.items())
        return {
            "created": created,
            "updated": updated,
            "unchanged": self.unchanged,
            **({"not_applied": self.not_applied} if self.not_applied else {}),
            **({} if self.drafts is None else {"drafts": len(self.drafts)}),
            **({"columns": self.columns} if self.sheet else {}),
            **self.counts,
            "warnings": self.warnings,
            "summary": f"{summary} The file has {parts}." if parts else summary,
        }
