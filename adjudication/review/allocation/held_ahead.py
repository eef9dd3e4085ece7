"""Reads that a browser has fetched ahead, and that their reader has not seen yet.

Holding one binds nobody. Colleagues are given its case last, and get it if nothing else is left.
"""

from collections import Counter
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from adjudication.review.models import Purpose, Read
from projects.models import Member, Role


def held_by(member: Member) -> QuerySet[Read]:
    return member.reads.filter(state=Read.State.AHEAD, lease_until__gt=timezone.now())


def hold(read: Read) -> None:
    """Call for a read that was leased just now, or that is held already."""
    if read.state != Read.State.AHEAD:
        read.state, read.was_shown = Read.State.AHEAD, False
        read.save(update_fields=["state", "was_shown"])


def note_shown(member: Member, read_id: UUID) -> None:
    """The browser shows it without asking, so its reader has seen it even if the queue then lets it go."""
    member.reads.filter(pk=read_id).update(was_shown=True)


def take_up(read: Read, until: datetime) -> None:
    """The read is now on screen, so its lease and its clock start."""
    read.state, read.started_at, read.lease_until = Read.State.DRAFT, timezone.now(), until
    read.was_shown = True
    read.save(update_fields=["state", "started_at", "lease_until", "was_shown"])


def release(member: Member) -> None:
    """The row stays, since a browser without a connection may yet deliver answers to it."""
    held_by(member).update(lease_until=timezone.now())


def spoken_for(member: Member) -> dict[tuple[int, str], int]:
    """For each case and phase, how many colleagues hold it ahead or have it open."""
    reads = Read.objects.filter(
        member__project=member.project,
        role=Role.READER,
        purpose=Purpose.PRIMARY,
        state__in=(Read.State.DRAFT, Read.State.AHEAD),
        lease_until__gt=timezone.now(),
    ).exclude(member=member)
    return Counter(
        (case_id, phase) for case_id, phase, _ in set(reads.values_list("case", "phase", "member"))
    )
