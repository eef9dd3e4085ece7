"""An export says which revision of a corrected case it holds, so that its import knows what its editor saw.

Without that, a change to a corrected part could not be told from a source that never had the correction.
"""

from collections.abc import Sequence

from cases.models import Revision
from cases.records import BaseCase
from cases.revisions import published_revisions
from projects.models import Project
from scoring.digests import digest

# Among the unread fields, which every format writes and reads. It is never stored.
STAMP = "workup_revision"


def _stamp_of(revision: Revision) -> str:
    """No other project's revision has it. In letters, since the check for identifiers doubts digits."""
    letters = digest(revision.created_at.isoformat())[:8].translate(str.maketrans("0123456789", "ghijklmnop"))
    return f"r{revision.number}{letters}"


class Stamps:
    def __init__(self, project: Project) -> None:
        revisions = published_revisions(project)
        corrected = project.cases.filter(pk__in=revisions.filter(imported_in=None).values("case"))
        current = revisions.filter(pk__in=corrected.values("current")).select_related("case").defer("data")
        self._by_key = {revision.case.key: _stamp_of(revision) for revision in current}

    def added_to(self, key: str, record: BaseCase) -> BaseCase:
        if key not in self._by_key:
            return record
        return record.model_copy(update={"extra": record.extra | {STAMP: self._by_key[key]}})


def exported_from(record: BaseCase, earlier: Sequence[Revision]) -> Revision | None:
    stamp = record.extra.get(STAMP)
    return next((each for each in earlier if _stamp_of(each) == stamp), None) if stamp else None


def without_stamp(record: BaseCase) -> BaseCase:
    if STAMP not in record.extra:
        return record
    return record.model_copy(update={"extra": {k: v for k, v in record.extra.items() if k != STAMP}})
