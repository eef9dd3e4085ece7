"""The rule judge's remarks, stored so that no other process or judge has to work them out again.

They are stored under a hash of the reference, so they outlast answers, new runs and protocols.
"""

from collections.abc import Collection, Iterable

from pydantic_core import from_json, to_json

from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import KnownRemarks, LlmGrades, with_verdicts
from cases.caching import CaseCache
from projects.models import Project


def known_remarks(row: str) -> KnownRemarks:
    known: KnownRemarks = from_json(row)
    return known


class StoredVerdicts:
    """Make it in the ``snapshot`` in which the cases are loaded.

    A row names the very reference and answers that were judged. So it needs no version of its own.
    """

    def __init__(self, project: Project, case_ids: Iterable[int]) -> None:
        self._cache = CaseCache(project, "rule verdicts", dict.fromkeys(case_ids))
        self._rows = self._cache.current()
        self._changed: dict[int, str] = {}

    def take(self, case_id: int) -> str:
        """The case's row, for ``known_remarks``. It can be taken once."""
        return self._rows.pop(case_id, "{}")

    def judged(
        self,
        case_id: int,
        case: CaseGold,
        judges: Collection[str],
        llm: LlmGrades,
        *,
        only_unsettled: bool = False,
    ) -> CaseGold:
        """As ``with_verdicts`` gives it."""
        known = known_remarks(self.take(case_id))
        before = {basis: len(remarks) for basis, remarks in known.items()}
        judged = with_verdicts(case, judges, llm, known, only_unsettled=only_unsettled)
        # Those on an earlier reference are dropped.
        if grown := {
            basis: remarks for basis, remarks in known.items() if len(remarks) > before.get(basis, 0)
        }:
            self._changed[case_id] = to_json(grown).decode()
        return judged

    def store(self) -> None:
        """Those that had to be worked out."""
        self._cache.store(self._changed)
