"""The worker's search for burned-in text, in the order in which people will see the images."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest

from django.db.models import F, Max
from django.utils import timezone

from adjudication.review.blinding.pictures import unsearched_in
from adjudication.review.models import Amendment, Read
from adjudication.review.training import training_due
from adjudication.review.worklist import waiting_for
from cases.models import Revision
from cases.stack_upgrade import upgrade_stacks
from cases.text_search.places import mentions
from cases.text_search.searching import pending_hashes, search, search_now, search_progress
from projects.models import Project, Role
from projects.progress import silent
from projects.transactions import one_at_a_time

logger = logging.getLogger(__name__)

# After this long the order is made again, and other projects have their turn.
_TURN_SECONDS = 20
_PAUSE_AFTER_A_FAULT = 60
# So few that whoever begins to wait is noticed within two seconds.
_AT_A_TIME = 4
_MOST_QUEUES = 10

# Gives what is pending in each case that someone has open, the most urgent first.
Awaited = Callable[[], Iterable[tuple[Project, list[str]]]]


class _TakenError(Exception):
    pass


def search_everywhere(*others: Awaited) -> None:
    """Returns when nothing is pending, or another worker has what is."""
    awaited = (_in_open_reads, *others, _in_reads_ahead)
    while sum(_take_turn(project, awaited) for project in Project.objects.order_by("pk")):
        pass


def in_reading_order(project: Project) -> list[str]:
    """What is pending: first that of drafts, since a curator is looking, and then that of the next reads."""
    pending = dict.fromkeys(pending_hashes(project))
    current = Revision.objects.filter(case__project=project, case__current=F("pk"), case__is_retired=False)
    by_case = {case_id: hashes for _, case_id, hashes in mentions(current, pending)}
    queued = chain.from_iterable(zip_longest(*_queues(project), fillvalue=0)) if by_case else ()
    of_cases = (by_case.get(each, ()) for each in dict.fromkeys((*queued, *sorted(filter(None, by_case)))))
    of_drafts = (hashes for _, _, hashes in mentions(project.drafts.all(), pending))
    return list(dict.fromkeys(chain(*of_drafts, *of_cases, pending)))


def _queues(project: Project) -> Iterator[list[int]]:
    """The cases that would be handed out to each of the physicians who were last at work."""
    members = project.members.filter(user__isnull=False).alias(last=Max("reads__started_at"))
    physicians = [
        each
        for each in members.order_by(F("last").desc(nulls_last=True))
        if each.is_reader or each.adjudicates
    ]
    for member in physicians[:_MOST_QUEUES]:
        yield [questions[0].case_id for questions in training_due(member)]
        for role in (Role.READER, Role.ADJUDICATOR):
            if member.has(role):
                yield [each.case_id for each in waiting_for(member, role)]


def _in_open_reads() -> Iterator[tuple[Project, list[str]]]:
    yield from _pending_in(state=Read.State.DRAFT, lease_until__gt=timezone.now())
    yield from _pending_in(pk__in=Amendment.objects.values("read"))


def _in_reads_ahead() -> Iterator[tuple[Project, list[str]]]:
    return _pending_in(state=Read.State.AHEAD, lease_until__gt=timezone.now())


def _pending_in(**conditions: object) -> Iterator[tuple[Project, list[str]]]:
    reads = Read.objects.filter(member__project__in=Project.objects.all(), **conditions)
    for read in reads.select_related("member__project").order_by("-lease_until"):
        yield read.member.project, unsearched_in(read)


def _search_awaited(awaited: Sequence[Awaited]) -> None:
    """In every project, so that nobody waits for another's turn to end."""
    while found := next(((project, some) for find in awaited for project, some in find() if some), None):
        project, hashes = found
        upgrade_stacks(project, among=hashes)
        search_now(project, hashes)


def _take_turn(project: Project, awaited: Sequence[Awaited]) -> bool:
    """Whether it had work."""
    if not search_progress(project)["pending"]:
        return False

    def give_way() -> None:
        raise _TakenError

    hashes: list[str] = []
    try:
        with suppress(_TakenError), one_at_a_time(project, "text-search", give_way):
            _search_awaited(awaited)
            hashes, end = in_reading_order(project), time.monotonic() + _TURN_SECONDS
            for start in range(0, len(hashes), _AT_A_TIME):
                some = hashes[start : start + _AT_A_TIME]
                upgrade_stacks(project, among=some)
                search(project, some, silent)
                _search_awaited(awaited)
                if time.monotonic() > end:
                    break
    except Exception:
        logger.exception("Could not search the images of project %s for text", project.pk)
        time.sleep(_PAUSE_AFTER_A_FAULT)
        return False
    return bool(hashes)
