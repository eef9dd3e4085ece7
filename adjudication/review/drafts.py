"""Keeping a read's replies until it is submitted, whichever tab sends them and in whatever order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Exists, Func, QuerySet, Subquery, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from adjudication.review.leases import is_still_valid, reserved_until, take_up, why_void
from adjudication.review.models import Read
from adjudication.review.replies import Draft, Reply, merge_drafts, merge_replies
from projects.models import PurgedText
from projects.prepared import prepared, prepared_update
from projects.purged_text import note_none_purged, purged_texts
from projects.transactions import writing_part
from scoring.errors import InputError

SUBMITTED = "This read has been submitted already, perhaps in another tab."

_CHANGING = ("state", "draft", "started_at", "active_seconds", "lease_until", "submission_key")


class ReadClosedError(InputError):
    """The read can take no more answers, probably because of what was done in another tab."""


def save_draft(read: Read, replies: dict[int, Reply], active_seconds: int = 0) -> Draft:
    """Returns the latest draft."""
    # A page that only asks for the latest draft takes no lock, and renews no lease.
    if not replies:
        return latest_draft(read, successors(read))
    with arriving(read, active_seconds, _with_question_ids) as found:
        asked = set(map(int, (found.question_ids or "").split()))
        is_news = merge_replies(read.draft, replies, asked)
        if read.state == Read.State.SUBMITTED:
            # A draft that the submission overtook on its way is no loss.
            if is_news:
                raise ReadClosedError(SUBMITTED)
            return {}
        # A lease that has lapsed may be someone else's by now.
        if read.state == Read.State.DRAFT and (read.lease_until > timezone.now() or is_still_valid(read)):
            read.lease_until = reserved_until()
        save_work(read, "draft", "lease_until")
        later = successors(read) if found.is_repeated else []
        for each in later:
            if each.state != Read.State.SUBMITTED and merge_replies(each.draft, replies, each.question_ids()):
                each.save(update_fields=["draft"])
    return latest_draft(read, successors(read) if later else [])


def latest_draft(read: Read, later: Sequence[Read]) -> Draft:
    """With what its reader has drafted since, in its `successors`."""
    if read.state == Read.State.SUBMITTED:
        return {}
    return merge_drafts(read.draft, *(each.draft for each in later if each.state != Read.State.SUBMITTED))


# The start of every write to a read.


@contextmanager
def arriving(read: Read, active_seconds: int, query: Callable[[UUID, int, int], list[Any]]) -> Iterator[Any]:
    """Lock the read's member and case, load it again, and note the reader's work.

    ``query`` is a prepared `as_stored`, whose row this yields. It also asks what is seldom so, which spares
    the caller a query for each.
    """
    project = read.member.project
    with writing_part(project, member=read.member, cases=[read.case_id]):
        (found,) = query(read.pk, read.member_id, project.pk)
        for name in _CHANGING:
            setattr(read, name, getattr(found, name))
        if not found.has_purged_text:
            note_none_purged(project)
        if read.state != Read.State.SUBMITTED:
            _note_work(read, active_seconds)
        yield found


def as_stored(read_id: UUID, member_id: int, project_id: int, **more: Any) -> QuerySet[Read, Any]:
    """``is_repeated`` says that another read of this member has one of its questions."""
    others = Read.objects.filter(member=member_id, questions__reads=read_id).exclude(pk=read_id)
    more |= {
        "has_purged_text": Exists(PurgedText.objects.filter(project=project_id)),
        "is_repeated": Exists(others),
    }
    return Read.objects.filter(pk=read_id).annotate(**more).values_list(*_CHANGING, *more, named=True)


def _note_work(read: Read, active_seconds: int) -> None:
    """The browser's count is believed up to the time that has passed."""
    active = timedelta(seconds=min(active_seconds, (timezone.now() - read.started_at).total_seconds()))
    # Answers show that the reader has it on screen, even if the read before it has not arrived.
    # A dispute is never shown until the queue has opened it.
    if read.state == Read.State.AHEAD and not read.is_ruling:
        take_up(read)
        read.started_at -= active
        read.save(update_fields=["started_at"])
    read.active_seconds = max(read.active_seconds, int(active.total_seconds()))
    read.was_shown = True


def save_work(read: Read, *fields: str) -> None:
    """Inside `arriving`, store these fields with the work that it noted."""
    fields = (*fields, "active_seconds", "was_shown")
    if purged_texts(read.member.project):
        # Only `save` cleans the texts.
        read.save(update_fields=fields)
    else:
        _update_of(fields)(read.pk, *(getattr(read, name) for name in fields))


@cache
def _update_of(fields: tuple[str, ...]) -> Callable[..., int]:
    def update(*arguments: Any) -> tuple[QuerySet[Read], dict[str, Any]]:
        return Read.objects.filter(pk=arguments[0]), dict(zip(fields, arguments[1:], strict=True))

    return prepared_update(update)


class _Joined(Func):
    """A column's texts, with spaces between. Django has this for PostgreSQL alone."""

    function, template = "STRING_AGG", "%(function)s(%(expressions)s, ' ')"

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> Any:
        return self.as_sql(compiler, connection, function="GROUP_CONCAT", **more)


@prepared
def _with_question_ids(read_id: UUID, member_id: int, project_id: int) -> QuerySet[Read, Any]:
    chosen = Read.questions.through.objects.filter(read=read_id)
    ids = chosen.values_list(_Joined(Cast("question", TextField())))
    return as_stored(read_id, member_id, project_id, question_ids=Subquery(ids))


def successors(read: Read) -> list[Read]:
    """The member's later reads of the same case, which took over this one's draft."""
    later = _later_reads(read.member_id, read.case_id, read.role, read.purpose, read.started_at)
    for each in later:
        each.member = read.member
    return later


@prepared
def _later_reads(member_id: int, case_id: int, role: str, purpose: str, since: datetime) -> QuerySet[Read]:
    return Read.objects.filter(
        member=member_id, case=case_id, role=role, purpose=purpose, started_at__gt=since
    )


def reopen(read: Read) -> None:
    """Reopen a read that was set aside. It has no lease, so the queue decides what is still wanted."""
    with writing_part(read.member.project, member=read.member, cases=[read.case_id]):
        asked = read.question_ids()
        if not why_void(read) and not any(asked & each.question_ids() for each in successors(read)):
            aside = Read.objects.filter(pk=read.pk, state=Read.State.SET_ASIDE)
            aside.update(state=Read.State.DRAFT, lease_until=timezone.now())
    read.refresh_from_db(fields=["state", "lease_until"])
