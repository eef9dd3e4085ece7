"""A project's gold rows and its readers' agreement, from what is stored of each case.

Only the cases that have changed are derived again, so a ruling costs one case.
"""

import json
import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.utils import timezone

from adjudication.gold.agreement import AgreementTally
from adjudication.gold.labels import derive, label_rows
from adjudication.review.case_versions import case_versions
from adjudication.review.loading import load_case_data
from adjudication.review.models import Read
from cases.benchmark_types import benchmark_type
from cases.caching import CaseCache
from projects.models import Job, Project
from projects.progress import in_batches, silent
from projects.transactions import snapshot

logger = logging.getLogger(__name__)
_GOLD, _AGREEMENT = "gold", "agreement"
_CASES_AT_A_TIME = 10
_CASES_IN_A_CHORE = 250
_QUIET = timedelta(minutes=1)


def gold_rows(project: Project) -> list[dict[str, Any]]:
    """Every current question of every case that is not retired, as of one moment."""
    return [row for rows in _stored(project, _GOLD) for row in json.loads(rows)]


def project_agreement(project: Project) -> dict[str, dict[str, Any]]:
    tally = AgreementTally()
    for kind, document in map(json.loads, _stored(project, _AGREEMENT)):
        tally.add_document(benchmark_type(kind), document)
    return tally.by_kind()


def store_gold_when_idle() -> None:
    """So that whoever asks next need not wait. Jobs and readers come first."""
    for project in Project.objects.exclude(kind=""):
        if _is_busy():
            return
        try:
            _store_some(project)
        except Exception:
            logger.exception("Could not store the gold of project %s", project.pk)


def _store_some(project: Project) -> None:
    with snapshot():
        caches = _caches(project)
        stale = sorted({pk for cache in caches.values() for pk in cache.stale})
        for name, contents in _derived(project, stale[:_CASES_IN_A_CHORE]).items():
            caches[name].store(contents)


def _is_busy() -> bool:
    jobs = Job.objects.filter(state__in=(Job.State.QUEUED, Job.State.RUNNING))
    return jobs.exists() or Read.objects.filter(submitted_at__gt=timezone.now() - _QUIET).exists()


def _caches(project: Project) -> dict[str, CaseCache]:
    versions = case_versions(project)
    return {name: CaseCache(project, name, versions) for name in (_GOLD, _AGREEMENT)}


def _stored(project: Project, name: str) -> list[str]:
    def compute(stale: Sequence[int]) -> dict[int, str]:
        derived = _derived(project, stale)
        # Deriving is most of the work, and serves the other too.
        for other in derived.keys() - {name}:
            caches[other].store(derived[other])
        return derived[name]

    with snapshot():
        caches = _caches(project)
        return list(caches[name].get(compute).values())


def _derived(project: Project, case_ids: Sequence[int]) -> dict[str, dict[int, str]]:
    derived: dict[str, dict[int, str]] = {_GOLD: {}, _AGREEMENT: {}}
    for some in in_batches(case_ids, _CASES_AT_A_TIME, "", silent):
        for pk, case_data in load_case_data(project, some, with_verdicts=False).items():
            case, tally = derive(case_data), AgreementTally()
            tally.add(case)
            derived[_GOLD][pk] = _compact(label_rows([case]))
            derived[_AGREEMENT][pk] = _compact([case_data.record.kind, tally.document()])
    return derived


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
