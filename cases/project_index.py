"""What this process remembers of a project's cases, so that a check reads only those that changed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock

from cases.benchmark_types import benchmark_types
from cases.checks.common import own_findings
from cases.checks.duplicates import DuplicateIndex, Likeness
from cases.checks.findings import Finding
from cases.checks.passages import Place, places_in
from cases.models import Revision
from cases.records import BaseCase, load_case
from cases.revisions import active_cases
from projects.audit import purge_count
from projects.models import Project
from scoring.protocol import ProtocolSettings

_BATCH = 500


class ProjectIndex:
    def __init__(self) -> None:
        self.lock = Lock()
        self._forget(purges=0)

    def _forget(self, purges: int) -> None:
        self._purges = purges
        self.duplicates = DuplicateIndex()
        # The id of each active case, and of its current revision.
        self.revisions: dict[str, tuple[int, int]] = {}
        self.places: dict[str, list[Place]] = {}
        self._change_count = -1
        # The settings that the checks take, and the findings of each revision under them.
        self._own: tuple[list[object], dict[int, list[Finding]]] = ([], {})
        self._shared: dict[str, list[Finding]] = {}

    def refresh_stale(self, project: Project) -> None:
        change_count = Project.objects.values_list("change_count", flat=True).get(pk=project.pk)
        if change_count == self._change_count:
            return
        # A purge rewrites revisions in place, perhaps from another process.
        if (purges := purge_count(project)) != self._purges:
            self._forget(purges)
        rows = active_cases(project).values_list("key", "pk", "current")
        revisions = {key: (case_id, revision_id) for key, case_id, revision_id in rows}
        changed = {ids[1]: key for key, ids in revisions.items() if self.revisions.get(key) != ids}
        for key in self.revisions.keys() - revisions.keys():
            self.duplicates.remove(key)
            del self.places[key]
        for revision_id, record in _records(list(changed)):
            self.duplicates.put(changed[revision_id], Likeness.of(record))
            self.places[changed[revision_id]] = places_in(record)
        if revisions != self.revisions:
            self._shared = {}
        self.revisions, self._change_count = revisions, change_count

    def own_findings(
        self, cases: Iterable[tuple[int, int]], settings: ProtocolSettings
    ) -> dict[int, list[Finding]]:
        """The findings that each revision has on its own. A revision never changes, so they keep."""
        checks = (check for kind in benchmark_types() for check in kind.checks)
        taken = [getattr(settings, name) for check in checks for name in check.settings]
        (earlier, known), wanted = self._own, [revision_id for _, revision_id in cases]
        found = {each: known[each] for each in wanted if each in known} if taken == earlier else {}
        for revision_id, record in _records([each for each in wanted if each not in found]):
            found[revision_id] = own_findings(record, settings)
        self._own = taken, found
        return found

    def shared_findings(self, key: str) -> list[Finding]:
        with self.lock:
            if key not in self._shared:
                likeness = self.duplicates.cases.get(key)
                self._shared[key] = list(self.duplicates.findings(key, likeness)) if likeness else []
            return self._shared[key]


@contextmanager
def index_of(project: Project) -> Iterator[ProjectIndex]:
    # With the time of creation, because another database may reuse the id.
    index = _remembered(project.pk, project.created_at)
    with index.lock:
        index.refresh_stale(project)
        yield index


@lru_cache(maxsize=8)
def _remembered(*identity: object) -> ProjectIndex:
    return ProjectIndex()


def _records(revision_ids: list[int]) -> Iterator[tuple[int, BaseCase]]:
    for start in range(0, len(revision_ids), _BATCH):
        batch = Revision.objects.filter(pk__in=revision_ids[start : start + _BATCH]).order_by("case")
        for revision_id, data in batch.values_list("pk", "data"):
            yield revision_id, load_case(data)
