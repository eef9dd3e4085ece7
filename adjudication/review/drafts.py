"""Keeping a read's replies until it is submitted, whichever tab sends them and in whatever order."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from adjudication.review.leases import is_still_valid, reserved_until, take_up, why_void
from adjudication.review.models import Read
from adjudication.review.replies import Draft, Reply, merge_drafts, merge_replies
from projects.transactions import writing
from scoring.errors import InputError

SUBMITTED = "This read has been submitted already, perhaps in another tab."


class ReadClosedError(InputError):
    """The read can take no more answers, probably because of what was done in another tab."""


def save_draft(read: Read, replies: dict[int, Reply], active_seconds: int = 0) -> None:
    # A page that only asks for the latest draft takes no lock, and renews no lease.
    if not replies:
        return
    asked = _question_ids(read)
    with writing(read.member.project):
        arrive(read, active_seconds)
        is_news = merge_replies(read.draft, replies, asked)
        if read.state == Read.State.SUBMITTED:
            # A draft that the submission overtook on its way is no loss.
            if is_news:
                raise ReadClosedError(SUBMITTED)
            return
        # A lease that has lapsed may be someone else's by now.
        if read.state == Read.State.DRAFT and (read.lease_until > timezone.now() or is_still_valid(read)):
            read.lease_until = reserved_until()
        read.save(update_fields=["draft", "lease_until"])
        for later in successors(read).exclude(state=Read.State.SUBMITTED):
            if merge_replies(later.draft, replies, _question_ids(later)):
                later.save(update_fields=["draft"])


def latest_draft(read: Read) -> Draft:
    """With what its reader has drafted since, in the reads that took its place."""
    if read.state == Read.State.SUBMITTED:
        return {}
    later = successors(read).exclude(state=Read.State.SUBMITTED).values_list("draft", flat=True)
    return merge_drafts(read.draft, *later)


def arrive(read: Read, active_seconds: int) -> None:
    """Note the reader's work. The browser's count is believed up to the time that has passed."""
    read.refresh_from_db(
        fields=["state", "draft", "started_at", "active_seconds", "lease_until", "submission_key"]
    )
    if read.state == Read.State.SUBMITTED:
        return
    active = timedelta(seconds=min(active_seconds, (timezone.now() - read.started_at).total_seconds()))
    # Answers show that the reader has it on screen, even if the read before it has not arrived.
    if read.state == Read.State.AHEAD:
        take_up(read)
        read.started_at -= active
    read.active_seconds = max(read.active_seconds, int(active.total_seconds()))
    read.was_shown = True
    read.save(update_fields=["started_at", "active_seconds", "was_shown"])


def successors(read: Read) -> QuerySet[Read]:
    """The member's later reads of the same case, which took over this one's draft."""
    return read.member.reads.filter(
        case=read.case_id, role=read.role, purpose=read.purpose, started_at__gt=read.started_at
    )


def reopen(read: Read) -> None:
    """Reopen a read that was set aside. It has no lease, so the queue decides what is still wanted."""
    with writing(read.member.project):
        if not why_void(read) and not successors(read).filter(questions__reads=read).exists():
            aside = Read.objects.filter(pk=read.pk, state=Read.State.SET_ASIDE)
            aside.update(state=Read.State.DRAFT, lease_until=timezone.now())
    read.refresh_from_db(fields=["state", "lease_until"])


def _question_ids(read: Read) -> set[int]:
    return set(read.questions.values_list("pk", flat=True))
