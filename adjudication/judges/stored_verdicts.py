"""The rule judge's verdicts, stored so that no other process or judge has to work them out again.

Each is stored under a hash of the reference and trajectory that were judged, so it outlasts answers, new
runs and protocols.
"""

from collections.abc import Collection, Iterable

from pydantic_core import from_json, to_json

from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import KnownVerdicts, LlmGrades, with_verdicts
from cases.caching import CaseCache
from projects.models import Project


class StoredVerdicts:
    """Make it in the ``snapshot`` in which the cases are loaded.

    Each verdict has a hash of the very reference and answers that were judged. So a case's row needs no
    version of its own, and serves for whatever part of a changed case is still the same.
    """

    def __init__(self, project: Project, case_ids: Iterable[int]) -> None:
        self._cache = CaseCache(project, "rule verdicts", dict.fromkeys(case_ids))
        self._rows = self._cache.current()
        self._changed: dict[int, str] = {}

    def judged(self, case_id: int, case: CaseGold, judges: Collection[str], llm: LlmGrades) -> CaseGold:
        """As ``with_verdicts`` gives it."""
        before: KnownVerdicts = from_json(self._rows.pop(case_id, "{}"))
        judged = with_verdicts(case, judges, llm, known := dict(before))
        if known != before:
            self._changed[case_id] = to_json(known).decode()
        return judged

    def store(self) -> None:
        """Those that had to be worked out."""
        self._cache.store(self._changed)
