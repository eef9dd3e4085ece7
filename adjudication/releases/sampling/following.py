"""The worker's watch on plans, so that a submission never waits for one and no page need be opened."""

import logging
import threading
import time

from django.db import connection

from adjudication.releases.models import LlmGrade
from adjudication.releases.sampling.planning import advance
from adjudication.review.models import ReadingPlan
from adjudication.review.plans import current_plans
from projects.models import Project

logger = logging.getLogger(__name__)
PAUSE_SECONDS = 3


def follow_plans(seen: dict[int, object]) -> None:
    """Advance the plans of each project in which something has happened since `seen` noted it."""
    for project in Project.objects.filter(pk__in=ReadingPlan.objects.values("project")):
        # Taken first, so that whatever happens meanwhile is met next time.
        state = (
            project.change_count,
            project.events.order_by("pk").values_list("pk").last(),
            project.llm_judges.count(),
            LlmGrade.objects.filter(call__case__project=project).count(),
        )
        if seen.get(project.pk) == state:
            continue
        try:
            for number, plan in current_plans(project).items():
                if plan.kind != "everything":
                    advance(project, number)
            seen[project.pk] = state
        except Exception:
            logger.exception("Could not advance the reading plans of project %s", project.pk)


def start_following() -> None:
    def forever() -> None:
        seen: dict[int, object] = {}
        while True:
            started = time.monotonic()
            try:
                follow_plans(seen)
            except Exception:
                logger.exception("Could not look for reading plans")
            connection.close()
            # In a large project it rests longer, so that readers keep most of the machine.
            time.sleep(max(PAUSE_SECONDS, 4 * (time.monotonic() - started)))

    threading.Thread(target=forever, name="reading-plans", daemon=True).start()
