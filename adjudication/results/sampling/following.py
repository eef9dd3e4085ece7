"""The worker's watch on plans, so that a submission never waits for one and no page need be opened."""

import logging
from functools import partial

from adjudication.judges.models import LlmGrade
from adjudication.results.sampling.planning import advance
from adjudication.review.models import ReadingPlan
from adjudication.review.reading_plans import current_plans
from projects.jobs import repeat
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
    repeat(partial(follow_plans, {}), every=PAUSE_SECONDS, name="reading-plans")
