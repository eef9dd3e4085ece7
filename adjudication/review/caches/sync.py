"""Keeping the stored questions in step with cases, trajectories, answers and the protocol."""

import logging
from collections.abc import Sequence
from typing import Any

from django.db.models import F, Q, QuerySet, Subquery
from django.db.models.functions import Greatest
from django.utils import timezone

from adjudication.review.allocation.departures import release_departed
from adjudication.review.caches.refreshing import plan_refresh, refresh_cases
from adjudication.review.models import CaughtUp
from cases.models import Case
from cases.revisions import published_cases
from projects.jobs import has_worker
from projects.models import Job, Project
from projects.progress import Progress, in_batches, silent, to_the_end
from projects.transactions import snapshot, writing

logger = logging.getLogger(__name__)

_CASES_AT_A_TIME = 5
_LITTLE = 5
_STAGE = "Preparing questions"


def refresh_stale(project: Project, progress: Progress = silent) -> None:
    """Refresh the cases that have changed since last time. When none has, this costs one query.

    Several processes can do so at once, and each case is then still refreshed once.
    """
    if not _is_behind(project):
        return
    target = project.change_count
    release_departed(project)
    stale = list(_stale_cases(project))
    for some in in_batches(stale, _CASES_AT_A_TIME, _STAGE, to_the_end(progress)):
        _refresh_if_stale(project, some)
    with writing(project):
        CaughtUp.objects.get_or_create(project=project)
        CaughtUp.objects.filter(project=project, change_count__lt=target).update(change_count=target)


def refresh_stale_among(project: Project, case_ids: Sequence[int] | QuerySet[Any, Any] = ()) -> bool:
    """For a reader, who must not wait for the whole project after an import or a new protocol.

    If much is stale and a worker will see to it, only these cases are refreshed. Returns whether all are.
    """
    if not _is_behind(project):
        return True
    if has_worker() and _stale_cases(project)[_LITTLE:].exists():
        _refresh_if_stale(project, case_ids)
        return False
    refresh_stale(project)
    return True


def refresh_stale_everywhere() -> None:
    """An import that is running will see to its own project."""
    importing = Job.objects.filter(state=Job.State.RUNNING, stage=_STAGE, lease_until__gt=timezone.now())
    behind = Project.objects.exclude(caught_up__change_count=F("change_count"))
    for project in behind.exclude(pk__in=importing.values("project")):
        try:
            refresh_stale(project)
        except Exception:
            logger.exception("Could not prepare the questions of project %s", project.pk)


def _is_behind(project: Project) -> bool:
    counts = Project.objects.values_list("change_count", "caught_up__change_count").get(pk=project.pk)
    project.change_count = counts[0]
    return (counts[1] or 0) < project.change_count


def _stale_cases(project: Project) -> QuerySet[Case, int]:
    latest_change = Greatest(
        "change_count", Subquery(project.protocols.order_by("-version").values("change_count")[:1])
    )
    stale = Q(standing=None) | Q(standing__change_count__lt=latest_change)
    return published_cases(project).filter(stale).values_list("pk", flat=True)


def _refresh_if_stale(project: Project, case_ids: Sequence[int] | QuerySet[Any, Any]) -> None:
    """Deriving takes most of the time, so it is done without the lock, and again if a case has moved."""

    def stamps() -> list[tuple[Any, ...]]:
        stale = _stale_cases(project).filter(pk__in=case_ids)
        return list(stale.values_list("pk", "standing__version", "project__change_count"))

    with snapshot():
        if not (before := stamps()):
            return
        refresh = plan_refresh(project, [pk for pk, *_ in before])
    with writing(project):
        if (now := stamps()) == before:
            refresh.store()
        elif now:
            refresh_cases(project, [pk for pk, *_ in now])
