"""Keeping the caches in step with cases, trajectories, answers and the protocol.

The caches are the questions' states, each case's standing, the queue's work items and the list's search. A
submission refreshes its case in the same transaction, through `refreshing_read`. Lower packages only raise
the project's change counter, and `refresh_stale` then refreshes what has changed. This module says when, and
under which lock; `refresh_plan` says what is stored.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from django.db.models import F, Q, QuerySet, Subquery
from django.db.models.functions import Greatest
from django.utils import timezone

from adjudication.review.case_versions import case_versions
from adjudication.review.models import (
    Assignment,
    CaughtUp,
    Read,
)
from adjudication.review.refresh_plan import Follower, plan_refresh
from cases.models import Case
from projects.cores import CASES_IN_A_PART, in_parts
from projects.models import Job, Project, Protocol, Role
from projects.prepared import prepared
from projects.progress import CancelledError, Progress, in_batches, silent, to_the_end
from projects.transactions import holds_whole, snapshot, while_locked, writing, writing_part
from projects.workers import has_worker

logger = logging.getLogger(__name__)
_CASES_AT_A_TIME = 5
_LITTLE = 5
_TRIES_WITHOUT_LOCK = 3
_STAGE = "Preparing questions"


# Each is called in the refresh's snapshot, with the `case_versions` of those that it will derive.
Followers = Sequence[Callable[[Project, Mapping[int, object]], Follower]]


def refresh_stale(
    project: Project, progress: Progress = silent, *, between: Callable[[], None] = lambda: None
) -> None:
    """Refresh the cases that have changed since last time. When none has, this costs one query.

    Several processes can do so at once, and each case is then still refreshed once. ``between`` is called
    after every few cases, and can raise to leave the rest to another.
    """
    if not is_behind(project):
        return
    target = project.change_count
    _release_departed(project)
    stale = list(_stale_cases(project.pk))
    for some in in_batches(stale, _CASES_AT_A_TIME, _STAGE, to_the_end(progress)):
        refresh_if_stale(project, some)
        between()
    with writing(project):
        CaughtUp.objects.get_or_create(project=project)
        CaughtUp.objects.filter(project=project, change_count__lt=target).update(change_count=target)


def refresh_ahead(project: Project, followers: Followers, progress: Progress) -> None:
    """For a command that has changed many cases, before ``refresh_stale``. It uses every core."""
    if len(stale := list(_stale_cases(project.pk))) >= CASES_IN_A_PART:
        refresh = partial(refresh_if_stale, project, followers=followers)
        list(in_parts(refresh, stale, _STAGE, progress, all_cores=True))


def refresh_stale_among(project: Project, case_ids: Iterable[int] = ()) -> bool:
    """For a reader, who must not wait for the whole project after an import or a new protocol.

    Only these cases are refreshed under a lock, or if much is stale and a worker will see to it. Returns
    whether all are current.
    """
    if not is_behind(project):
        return True
    if while_locked(project) is not None or (has_worker() and _stale_past_a_few(project.pk)):
        refresh_if_stale(project, case_ids)
        return False
    refresh_stale(project)
    return True


def refresh_stale_everywhere() -> None:
    for project in Project.objects.exclude(caught_up__change_count=F("change_count")):
        try:
            with suppress(CancelledError):
                give_way = partial(_give_way_to_a_job, project)
                give_way()
                refresh_stale(project, between=give_way)
        except Exception:
            logger.exception("Could not prepare the questions of project %s", project.pk)


def _give_way_to_a_job(project: Project) -> None:
    """An import sees to its own project, though it says so only a moment after it has begun to."""
    if project.jobs.filter(state=Job.State.RUNNING, stage=_STAGE, lease_until__gt=timezone.now()).exists():
        raise CancelledError


def is_behind(project: Project) -> bool:
    ((project.change_count, caught_up),) = _change_counts(project.pk)
    return (caught_up or 0) < project.change_count


@prepared
def _change_counts(project_id: int) -> QuerySet[Project, tuple[int, int | None]]:
    return Project.objects.filter(pk=project_id).values_list("change_count", "caught_up__change_count")


def is_stale(project_id: int) -> Q:
    """A condition on its cases."""
    protocols = Protocol.objects.filter(project=project_id).order_by("-version")
    latest_change = Greatest("change_count", Subquery(protocols.values("change_count")[:1]))
    return Q(standing=None) | Q(standing__change_count__lt=latest_change)


def _stale_cases(project_id: int) -> QuerySet[Case, int]:
    """In the order in which the queue mostly hands them out."""
    published = Case.objects.filter(project=project_id, current__isnull=False)
    return published.filter(is_stale(project_id)).order_by("pk").values_list("pk", flat=True)


@prepared
def _stale_past_a_few(project_id: int) -> QuerySet[Case, int]:
    return _stale_cases(project_id)[_LITTLE : _LITTLE + 1]


@prepared
def _versions_of_stale(project_id: int, case_ids: list[int]) -> QuerySet[Case, Any]:
    stale = _stale_cases(project_id).filter(pk__in=case_ids)
    return stale.values_list("pk", "standing__version", "project__change_count")


def refresh_if_stale(project: Project, case_ids: Iterable[int], followers: Followers = ()) -> None:
    """Deriving takes most of the time, so it is done without the lock, and again if a case has moved."""
    for pk in _try_refreshing(project, list(case_ids), followers):
        if all(_try_refreshing(project, [pk], followers) for _ in range(_TRIES_WITHOUT_LOCK)):
            refresh_cases(project, [pk])


class StaleCaseError(Exception):
    """Let go of the locks, call `refresh_if_stale`, and start again."""

    def __init__(self, case_id: int) -> None:
        super().__init__(case_id)
        self.case_id = case_id


def require_fresh(project: Project, case_id: int) -> None:
    """Under any lock of the project, which keeps it fresh. Just the whole lock allows a refresh at once."""
    if holds_whole(project):
        refresh_if_stale(project, [case_id])
    elif _versions_of_stale(project.pk, [case_id]):
        raise StaleCaseError(case_id)


def _try_refreshing(project: Project, case_ids: list[int], followers: Followers) -> list[int]:
    """It stores nothing if one of the cases moves meanwhile. Returns those that are left stale."""
    with snapshot():
        if not (before := _versions_of_stale(project.pk, case_ids)):
            return []
        case_ids = [pk for pk, *_ in before]
        stamps = case_versions(project, case_ids) if followers else {}
        following = [follower(project, stamps) for follower in followers]
        refresh = plan_refresh(project, case_ids, *following)
    with writing_part(project, cases=case_ids):
        if (now := _versions_of_stale(project.pk, case_ids)) != before:
            return [pk for pk, *_ in now]
        refresh.store()
        for follower in following:
            follower.store()
    return []


def _release_departed(project: Project) -> None:
    """Take back what people held in a role that they no longer have. Answers and drafts stay."""
    with writing(project):
        members, now = list(project.members.all()), timezone.now()
        for role in (Role.READER, Role.ADJUDICATOR):
            gone = [member for member in members if not member.has(role)]
            Assignment.objects.filter(member__in=gone, role=role).delete()
            reads = Read.objects.filter(member__in=gone, role=role)
            reads.filter(state=Read.State.AHEAD).update(state=Read.State.SET_ASIDE)
            # Only the lease ends. An open read keeps its owner blind, so dropping the role is no way round.
            reads.filter(state=Read.State.DRAFT, lease_until__gt=now).update(lease_until=now)


def refresh_cases(project: Project, case_ids: Sequence[int]) -> None:
    """Make the stored questions of these cases match what is derived. It is idempotent."""
    with writing_part(project, cases=case_ids):
        plan_refresh(project, case_ids).store()
