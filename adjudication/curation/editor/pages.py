"""What an open editor shows. It comes back sealed with each save, as the base for a merge."""

from typing import NamedTuple

from cases import drafts
from cases.benchmarks.loading import BLANK_CASES
from cases.merging import CaseClash, Choices, merge
from cases.models import Case, Draft
from cases.records import BaseCase, load_case
from cases.revisions import published_revisions
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import StaleError, seal, unseal


class Page(NamedTuple):
    draft: int
    version: int
    # The ids of the draft's case and of the revision that it started from. A new case has neither.
    case: int | None
    based_on: int | None
    key: str
    record: BaseCase

    @classmethod
    def of(cls, draft: Draft) -> "Page":
        return cls(draft.pk, draft.version, draft.case_id, draft.based_on_id, draft.key, draft.record)

    def sealed(self, project: Project) -> str:
        return seal([*self[:-1], self.record.model_dump(mode="json")], of=f"editor-{project.pk}")

    @classmethod
    def unsealed(cls, sealed: str, project: Project, *, sent_to: int) -> "Page":
        *facts, data = unseal(sealed, of=f"editor-{project.pk}")
        page = cls._make([*facts, load_case(data)])
        if page.draft != sent_to and project.drafts.filter(pk=page.draft).exists():
            raise StaleError("The page is out of date. Copy what you typed, and reload it.")
        return page

    def after_its_draft(self, project: Project) -> tuple[Case | None, "Page"]:
        """The case of a draft that has ended, and the base against which this page has something to add.

        After a discard that is where the draft began, since what the page had saved has gone too.
        """
        revisions = published_revisions(project)
        if finished := revisions.filter(from_draft=self.draft).first():
            return finished.case, self
        if start := revisions.filter(pk=self.based_on or 0).first():
            return start.case, self._replace(record=start.record)
        return None, self._replace(key="", record=BLANK_CASES[self.record.kind])

    def save(self, mine: "Page", draft: Draft, choices: Choices, *, by: Member) -> None:
        """Store in the draft what ``mine`` changes in this page, beside whatever others have changed."""
        with writing(draft.project):
            drafts.refresh(draft)
            record, clashes = merge(self.record, mine.record, draft.record, choices.theirs)
            key = draft.key if mine.key == self.key else mine.key
            if self.key and not draft.case and len({self.key, mine.key, draft.key}) == 3:
                clashes = [*clashes, CaseClash.over("Case id", mine.key, draft.key)]
                key = draft.key if clashes[-1].id in choices.theirs else key
            choices.require_for(clashes)
            drafts.save(draft, key, record, by=by, seen=draft.version)
