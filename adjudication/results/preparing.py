"""The worker's chores that store gold and scores, so that whoever asks next need not wait.

Each goes over the whole project, and the next read would outdate it. So they do nothing while people read.
"""

import logging
from datetime import timedelta

from adjudication.results.leaderboard import leaderboard
from adjudication.results.project_scores import live_board
from adjudication.review.leases import reserved_until
from adjudication.review.models import Read
from adjudication.review.stored_gold import store_some_gold
from adjudication.trajectories.models import Run
from projects import audit
from projects.jobs import LIVE
from projects.models import Job, Project
from projects.workers import is_working

logger = logging.getLogger(__name__)
# Longer than a reader looks at images without pressing a key.
QUIET = timedelta(minutes=5)


def store_gold_when_quiet(seen: dict[int, object]) -> bool:
    """``seen`` notes the state in which each project's was stored. Returns whether any is half done."""
    waits = False
    for project in Project.objects.exclude(kind=""):
        state = _state(project)
        if seen.get(project.pk) == state or _is_being_read(project):
            continue
        if Job.objects.filter(state__in=LIVE).exists():
            return True
        try:
            if store_some_gold(project):
                waits = True
            else:
                seen[project.pk] = state
        except Exception:
            logger.exception("Could not store the gold of project %s", project.pk)
    return waits


def score_when_quiet(seen: dict[int, tuple[object, bool]]) -> bool:
    """Prepare the default leaderboard of each project in which nothing has happened since the last call.

    ``seen`` notes each project's state, and whether it was scored in that state. Returns whether any is due
    at the next call.
    """
    waits = False
    for project in Project.objects.filter(pk__in=Run.objects.values("project")):
        state = _state(project)
        if seen.get(project.pk) == (state, True) or _is_being_read(project):
            continue
        # Noted first, so that a project which fails holds up no other.
        is_due = seen.get(project.pk) == (state, False) and not is_working()
        seen[project.pk] = state, is_due
        if is_due:
            live_board(project, "best").derived(leaderboard)
        waits |= not is_due
    return waits


def _state(project: Project) -> object:
    return project.change_count, audit.head_of(project).number


def _is_being_read(project: Project) -> bool:
    """A lease is renewed with every answer that is drafted."""
    reads = Read.objects.filter(member__project=project, state__in=(Read.State.DRAFT, Read.State.SUBMITTED))
    return reads.filter(lease_until__gt=reserved_until() - QUIET).exists()
