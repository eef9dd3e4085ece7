"""What people can see of jobs, and do to them."""

from datetime import timedelta

from django.conf import settings
from django.core.files.storage import default_storage
from django.db.models import F, QuerySet
from django.utils import timezone

from projects import audit, jobs
from projects.models import Job, Member, WorkerPulse
from projects.stored_files import UNFINISHED, UPLOADS, names_under
from projects.transactions import writing
from scoring.errors import InputError


def jobs_for(member: Member) -> QuerySet[Job]:
    """A lead has all, and anyone else their own. A report or an error is for whoever started the job."""
    found = member.project.jobs.select_related("started_by").order_by("-pk")
    return found if member.leads else found.filter(started_by=member)


def cancel(job: Job, *, by: Member) -> None:
    """A running job stops at its next step, unless its work has taken effect by then."""
    with writing(by.project):
        live = Job.objects.filter(pk=job.pk, state__in=jobs.LIVE)
        if not live.update(is_cancelled=True):
            raise InputError(f"Job {job.pk} has ended already.")
        live.filter(state=Job.State.QUEUED).update(**jobs.failure(job, jobs.CANCELLED, may_pass=True))
        audit.record(by.project, by, "job.cancelled", f"Cancelled job {job.pk}")
    job.refresh_from_db()


def retry(job: Job, *, by: Member) -> None:
    with writing(by.project):
        if twin := by.project.jobs.filter(title=job.title, state__in=jobs.LIVE).exclude(pk=job.pk).first():
            raise InputError(f"Job {twin.pk} is doing the same kind of work. Try again when it has ended.")
        failed = Job.objects.filter(pk=job.pk, state=Job.State.FAILED, retry_until__gt=timezone.now())
        fresh = {"error": "", "stage": "", "done": 0, "total": 0, "is_cancelled": False, "retry_until": None}
        if not failed.update(
            **fresh, state=Job.State.QUEUED, attempts_before_retry=F("attempts"), lease_until=jobs.lease_end()
        ):
            raise InputError(f"Job {job.pk} cannot be tried again. Start it anew, if it has failed.")
        audit.record(by.project, by, "job.retried", f"Tried job {job.pk} again")
        jobs.send_after_commit(job)
    job.refresh_from_db()


ACTIONS = {"cancel": cancel, "retry": retry}


def has_worker() -> bool:
    lately = timezone.now() - timedelta(seconds=max(settings.WORKUP_JOB_LEASE_SECONDS, 10))
    return WorkerPulse.objects.filter(seen_at__gt=lately).exists()


def delete_stale_uploads(held: set[str]) -> None:
    """Those of jobs that have ended for good, and what killed processes left. ``held`` wait for a preview."""
    if not (names := {*names_under(UPLOADS), *names_under(UNFINISHED)} - held):
        return
    owners = {job.upload: job for job in Job.objects.filter(upload__in=names)}
    for name in names:
        try:
            if job := owners.get(name):
                is_stale = job.has_ended and not job.can_be_retried
            else:
                is_stale = default_storage.get_modified_time(name) < timezone.now() - timedelta(hours=1)
        except FileNotFoundError:
            continue
        if is_stale:
            default_storage.delete(name)
