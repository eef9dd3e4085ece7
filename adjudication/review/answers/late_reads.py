"""Replies that arrive late: after their read was set aside, or after another has taken its place."""

from collections.abc import Collection

from django.db.models import QuerySet
from django.utils import timezone

from adjudication.review.allocation.leases import why_void
from adjudication.review.models import Answer, Phase, Question, Read
from projects.transactions import writing


def successors(read: Read) -> QuerySet[Read]:
    """The member's later reads of the same case, which took over this one's draft."""
    return read.member.reads.filter(
        case=read.case_id, role=read.role, purpose=read.purpose, started_at__gt=read.started_at
    )


def answered_since(read: Read) -> set[int]:
    """The questions on which the reader has had a later word, which a late arrival must not supersede."""
    return set(Answer.objects.filter(read__in=successors(read)).values_list("question", flat=True))


def knows_settled(read: Read, question: Question) -> bool:
    """Whether the reader left this read for a trajectory read, which shows the settled diagnosis and site."""
    if read.state != Read.State.SET_ASIDE or question.kind not in read.benchmark.graded_against:
        return False
    return shown_trajectory_reads(read).filter(started_at__gt=read.started_at).exists()


def shown_trajectory_reads(read: Read) -> QuerySet[Read]:
    """Those of the same reader and case. One that was only fetched ahead has told them nothing."""
    return read.member.reads.filter(case=read.case_id, phase=Phase.TRAJECTORY, was_shown=True)


def set_aside_others(read: Read, answered: Collection[Question]) -> None:
    """An open read of these questions would ask them again. The queue brings back just what is left."""
    is_open = read.member.reads.filter(case=read.case_id, state=Read.State.DRAFT)
    if is_open.exists():
        others = is_open.filter(role=read.role, purpose=read.purpose, questions__in=list(answered))
        others.exclude(pk=read.pk).update(state=Read.State.SET_ASIDE)


def reopen(read: Read) -> None:
    """Reopen a read that was set aside. It has no lease, so the queue decides what is still wanted."""
    with writing(read.member.project):
        if not why_void(read) and not successors(read).filter(questions__reads=read).exists():
            aside = Read.objects.filter(pk=read.pk, state=Read.State.SET_ASIDE)
            aside.update(state=Read.State.DRAFT, lease_until=timezone.now())
    read.refresh_from_db(fields=["state", "lease_until"])
