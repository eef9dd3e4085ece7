"""Mail to those for whom work waits. It holds counts and a link, and nothing of any case."""

import logging
import smtplib
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import Max, Q
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from adjudication.review import leases
from adjudication.review.models import LastReminder, Phase, ReminderSchedule
from adjudication.review.refreshing import refresh_stale
from adjudication.review.worklist import waiting_for
from projects import audit
from projects.models import Member, Project, Role, User
from projects.transactions import writing
from projects.versions import require_seen, version_of
from projects.workers import repeat
from scoring.errors import InputError
from scoring.wording import count_of

logger = logging.getLogger(__name__)

MAX_DAYS = 90
# So that a second click, or a second lead, sends no second mail.
MANUAL_GAP = timedelta(hours=1)
_CLAIM = timedelta(minutes=10)
_CHECK_SECONDS = 900


@dataclass
class ReminderOutcome:
    """The names of those for whom work waits, by what became of their reminder."""

    sent: list[str] = field(default_factory=list)
    reminded_lately: list[str] = field(default_factory=list)
    unreachable: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


class MailServerError(InputError):
    pass


def schedule_of(project: Project) -> ReminderSchedule:
    return ReminderSchedule.objects.filter(project=project).first() or ReminderSchedule(project=project)


def set_schedule(by: Member, every_days: int, *, seen: str | None = None) -> None:
    _require_mail()
    if not 0 <= every_days <= MAX_DAYS:
        raise InputError(f"Give a number of days up to {MAX_DAYS}, or 0 for no automatic reminders.")
    with writing(by.project):
        if (current := schedule_of(by.project).every_days) != every_days:
            stale = f"Reminders are meanwhile {_how(current)}. Yours was not saved: {_how(every_days)}."
            require_seen(seen, version_of(current), stale)
        ReminderSchedule.objects.update_or_create(
            project=by.project, defaults={"every_days": every_days, "failed_at": None}
        )
        audit.record(by.project, by, "reminders.scheduled", f"Set automatic reminders: {_how(every_days)}")


def _how(every_days: int) -> str:
    return f"every {count_of(every_days, 'day')}" if every_days else "off"


def physicians(project: Project) -> list[tuple[Member, User]]:
    members = project.members.filter(user__is_active=True).select_related("user")
    return [(each, each.user) for each in members if each.user and (each.is_reader or each.adjudicates)]


def remind_now(by: Member) -> ReminderOutcome:
    _require_mail()
    return _remind(by.project, physicians(by.project), timezone.now() - MANUAL_GAP, by)


def send_due_reminders() -> None:
    """Safe to call at any time, from any number of workers."""
    if not settings.WORKUP_SENDS_MAIL:
        return
    for schedule in ReminderSchedule.objects.filter(every_days__gt=0).select_related("project"):
        since = timezone.now() - timedelta(days=schedule.every_days)
        idle = [each for each in physicians(schedule.project) if _last_active(*each) < since]
        failed_at = None
        try:
            _remind(schedule.project, idle, since, None)
        except MailServerError:
            failed_at = timezone.now()
        ReminderSchedule.objects.filter(pk=schedule.pk).update(failed_at=failed_at)


def start_reminding() -> None:
    if settings.WORKUP_SENDS_MAIL:
        repeat(send_due_reminders, every=_CHECK_SECONDS, name="reminders", follows_writes=False)


def _require_mail() -> None:
    if not settings.WORKUP_SENDS_MAIL:
        raise InputError("This site sends no mail. Ask its operator to set EMAIL_URL.")


def _last_active(member: Member, user: User) -> datetime:
    """Working on a draft renews its lease."""
    last = member.reads.aggregate(submitted=Max("submitted_at"), lease=Max("lease_until"))
    drafted = last["lease"] and last["lease"] - leases.LEASE
    return max(filter(None, (user.date_joined, last["submitted"], drafted)))


def _remind(
    project: Project, people: list[tuple[Member, User]], not_since: datetime, by: Member | None
) -> ReminderOutcome:
    refresh_stale(project)
    outcome = ReminderOutcome()
    try:
        for member, user in people:
            if not (waiting := _waiting(member)):
                continue
            if not (user.email and user.wants_reminders):
                outcome.unreachable.append(member.name)
            elif not _claim(member, not_since):
                outcome.reminded_lately.append(member.name)
            else:
                (outcome.sent if _send(member, user, waiting) else outcome.refused).append(member.name)
    except OSError as error:
        logger.warning("A reminder could not be sent", exc_info=True)
        raise MailServerError(
            f"The mail server could not be reached, or refused to send, after "
            f"{count_of(len(outcome.sent), 'reminder')}. Try again later, which sends only the rest, or ask "
            "the site's operator to check EMAIL_URL. The cause is in the server's log."
        ) from error
    finally:
        if outcome.sent:
            audit.record(project, by, "reminders.sent", f"Sent {count_of(len(outcome.sent), 'reminder')}")
    return outcome


def _waiting(member: Member) -> list[str]:
    reads = Counter(each.phase for each in waiting_for(member, Role.READER))
    counts = (
        (reads[Phase.CASE], "to read"),
        (reads[Phase.TRAJECTORY], "with trajectories to grade"),
        (len({each.case_id for each in waiting_for(member, Role.ADJUDICATOR)}), "to rule on"),
    )
    return [f"{count_of(count, 'case')} {task}" for count, task in counts if count]


def _claim(member: Member, not_since: datetime) -> bool:
    """One conditional update, which only one process can win. It lapses if that process dies."""
    now = timezone.now()
    LastReminder.objects.bulk_create([LastReminder(member=member)], ignore_conflicts=True)
    due = LastReminder.objects.filter(
        Q(sent_at=None) | Q(sent_at__lt=not_since),
        Q(claimed_until=None) | Q(claimed_until__lt=now),
        member=member,
    )
    return bool(due.update(claimed_until=now + _CLAIM))


def _send(member: Member, user: User, waiting: list[str]) -> bool:
    """False if the server refuses this address, which must not hold up the others."""
    project, record = member.project, LastReminder.objects.filter(member=member)
    context = {
        "project": project,
        "waiting": waiting,
        "link": settings.WORKUP_URL + reverse("project", args=[project.slug]),
        "account": settings.WORKUP_URL + reverse("account"),
    }
    subject = " ".join(f"Work waits for you in {project.name}".split())
    try:
        send_mail(subject, render_to_string("review/reminder.txt", context), None, [user.email])
    except smtplib.SMTPRecipientsRefused:
        logger.warning("The mail server refused the address of %s in %s", member.pseudonym, project.slug)
        return False
    else:
        record.update(sent_at=timezone.now())
        return True
    finally:
        record.update(claimed_until=None)


def reminder_overview(project: Project) -> dict[str, Any]:
    schedule = schedule_of(project)
    sent = dict(LastReminder.objects.filter(member__project=project).values_list("member", "sent_at"))
    return {
        "sends_mail": settings.WORKUP_SENDS_MAIL,
        "every_days": schedule.every_days,
        "version": version_of(schedule.every_days),
        "failed_at": schedule.failed_at,
        "people": [
            {
                "number": member.number,
                "name": member.name,
                "has_address": bool(user.email),
                "wants_reminders": user.wants_reminders,
                "reminded_at": sent.get(member.pk),
            }
            for member, user in physicians(project)
        ],
    }
