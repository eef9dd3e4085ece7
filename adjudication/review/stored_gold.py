"""A project's gold rows and its readers' agreement, from what is stored of each case.

Only the cases that have changed are derived again, so a ruling costs one case.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json

from adjudication.gold.labels import CaseGold, current_gold, label_rows
from adjudication.review.case_versions import case_versions
from adjudication.review.loading import each_case_data
from adjudication.review.project_kinds import kinds_of
from cases.caching import CaseCache, project_result
from projects.cores import do_ahead
from projects.models import Project
from projects.transactions import snapshot

if TYPE_CHECKING:
    from adjudication.gold.agreement import AgreementTally

_GOLD, _AGREEMENT = "gold", "agreement"
_CASES_IN_A_CHORE = 250


def gold_rows(project: Project) -> list[dict[str, Any]]:
    return list(each_gold_row(project))


def each_gold_row(project: Project) -> Iterator[dict[str, Any]]:
    """Every current question of every case that is not retired, as of one moment."""
    with snapshot():
        stored = GoldRows(project, case_versions(project)).contents(_GOLD)
    return (row for rows in stored for row in from_json(rows))


def project_agreement(project: Project) -> dict[str, dict[str, Any]]:
    def measured() -> str:
        tally, kinds = _new_tally(), kinds_of(project)
        for _, document in map(from_json, GoldRows(project, versions).contents(_AGREEMENT)):
            tally.add_document(kinds, document)
        return json.dumps(tally.by_kind())

    with snapshot():
        versions = case_versions(project)
        stored = project_result(project, "agreement by kind", list(versions.items()), measured)
    by_kind: dict[str, dict[str, Any]] = json.loads(stored)
    return by_kind


def store_gold_ahead(project: Project) -> None:
    """For a command, which can use every core."""
    with snapshot():
        stale = GoldRows(project, case_versions(project)).stale
    do_ahead(partial(_store_stale, project), stale)


def store_agreement_if_ready(project: Project) -> None:
    """Only if no case would have to be derived for it."""
    with snapshot():
        if not GoldRows(project, case_versions(project)).stale:
            project_agreement(project)


def store_some_gold(project: Project) -> bool:
    """For the worker, which must be free to stop soon. Returns whether any is left."""
    with snapshot():
        rows = GoldRows(project, case_versions(project))
        rows.derive((stale := rows.stale)[:_CASES_IN_A_CHORE])
        rows.store()
    return len(stale) > _CASES_IN_A_CHORE


class GoldRows:
    """What is stored of some cases. Make it in the ``snapshot`` of their ``case_versions`` and gold."""

    def __init__(self, project: Project, versions: Mapping[int, object]) -> None:
        self._project, self._versions = project, versions
        gold = CaseCache(project, _GOLD, self._versions)
        self._caches = {_GOLD: gold, _AGREEMENT: gold.named(_AGREEMENT)}
        self._added: dict[str, dict[int, str]] = {_GOLD: {}, _AGREEMENT: {}}

    @property
    def stale(self) -> list[int]:
        return sorted({pk for cache in self._caches.values() for pk in cache.stale})

    def add(self, case_id: int, case: CaseGold) -> None:
        """It needs every current question. A retired case is passed by."""
        if case_id in self._versions:
            tally = _new_tally()
            tally.add(case)
            self._added[_GOLD][case_id] = _compact(label_rows([case]))
            self._added[_AGREEMENT][case_id] = _compact([case.data.record.kind, tally.document()])

    def derive(self, case_ids: Sequence[int]) -> None:
        for pk, case_data in each_case_data(self._project, case_ids, with_verdicts=False):
            self.add(pk, current_gold(case_data))

    def store(self) -> None:
        for name, contents in self._added.items():
            self._caches[name].store(contents)

    def contents(self, name: str) -> list[str]:
        """Of every case, in order. Deriving is most of the work, so the other rows are stored too."""
        found = self._caches[name].current()
        self.derive([pk for pk in self._versions if pk not in found])
        self.store()
        found |= self._added[name]
        return [found[pk] for pk in self._versions]


def _store_stale(project: Project, among: Sequence[int]) -> None:
    with snapshot():
        rows = GoldRows(project, case_versions(project, among))
        rows.derive(rows.stale)
        rows.store()


def _new_tally() -> "AgreementTally":
    # Imported late, since it loads NumPy, which stored figures do not need.
    from adjudication.gold.agreement import AgreementTally

    return AgreementTally()


def _compact(value: object) -> str:
    return to_json(value).decode()
