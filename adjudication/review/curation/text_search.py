"""The worker's search for burned-in text, in the order in which people will see the images."""

import logging
import time
from contextlib import suppress

from django.db.models import F

from adjudication.review.allocation.places import running_leases
from adjudication.review.allocation.plans import drawn_places
from adjudication.review.models import Assignment, Vacancy
from cases.models import Revision
from cases.text_search.places import mentions
from cases.text_search.searching import pending_hashes, search, search_progress
from projects.models import Project
from projects.transactions import one_at_a_time

logger = logging.getLogger(__name__)

# After this long the order is made again, and other projects have their turn.
_TURN_SECONDS = 20
_PAUSE_AFTER_A_FAULT = 60


class _TurnOverError(Exception):
    pass


def search_everywhere() -> None:
    """Returns when nothing is pending, or another worker has what is."""
    while sum(map(_take_turn, Project.objects.order_by("pk"))):
        pass


def in_reading_order(project: Project) -> list[str]:
    """What is pending: first that of drafts, since a curator is looking, and then that of the next reads."""
    pending = dict.fromkeys(pending_hashes(project))
    leased = set(running_leases(project).values_list("case", flat=True))
    assigned = set(Assignment.objects.filter(member__project=project).values_list("case", flat=True))
    wanted = dict(Vacancy.objects.filter(project=project).order_by("-wanted").values_list("case", "wanted"))
    drawn = drawn_places(project)

    def priority(case_id: int) -> tuple[int, ...]:
        is_later = (case_id not in each for each in (leased, wanted, assigned))
        return (*is_later, wanted.get(case_id, 0), drawn.get(case_id, case_id))

    current = Revision.objects.filter(case__project=project, case__current=F("pk"), case__is_retired=False)
    of_cases = sorted(mentions(current, pending), key=lambda row: priority(row[1] or 0))
    rows = (*mentions(project.drafts.all(), pending), *of_cases)
    return list(dict.fromkeys(each for _, _, hashes in rows for each in hashes) | pending)


def _take_turn(project: Project) -> bool:
    """Whether it had work."""
    if not search_progress(project)["pending"]:
        return False

    def give_way() -> None:
        raise _TurnOverError

    def until_the_end_of_the_turn(stage: str, done: int, total: int) -> None:
        if done and time.monotonic() > end:
            raise _TurnOverError

    hashes: list[str] = []
    try:
        with suppress(_TurnOverError), one_at_a_time(project, "text-search", give_way):
            hashes, end = in_reading_order(project), time.monotonic() + _TURN_SECONDS
            search(project, hashes, until_the_end_of_the_turn)
    except Exception:
        logger.exception("Could not search the images of project %s for text", project.pk)
        time.sleep(_PAUSE_AFTER_A_FAULT)
        return False
    return bool(hashes)
