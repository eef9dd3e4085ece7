"""Background work that survives the death of its worker.

The broker only wakes a worker. The job's row is the truth: a worker claims it, keeps its lease
alive, and a sweep sends again whatever has lost its lease. A job can therefore run twice, and
must be idempotent.
"""

import json
import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, TypeAlias

from celery import Task, shared_task
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from projects import audit
from projects.faults import fault_behind
from projects.job_queue import app
from projects.models import Job, Member
from projects.progress import CancelledError, Progress
from projects.purged_text import purged_texts
from projects.storage import UNFINISHED, UPLOADS, names_under
from projects.transactions import writing
from projects.workers import repeat, running_here
from scoring.errors import InputError

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 6
RETRY_FOR = timedelta(days=1)
LIVE = (Job.State.QUEUED, Job.State.RUNNING)
CANCELLED = "The job was cancelled."
_LONGEST_STAGE = 200
_SERVERS_FAULT = "Something went wrong on the server, and the cause is in its log. It is safe to try again."
Work = Callable[[Job, Progress], dict[str, Any]]
JobTask: TypeAlias = "Task[[int], None]"

_running_here_lock = threading.Lock()
# The names of the tasks that are made by `lined_up_job_task`.
_lined_up: set[str] = set()


def job_task(name: str) -> Callable[[Work], JobTask]:
    """Make a Celery task of a function that takes a job and returns its report.

    Jobs are stored under ``name``, so changing it takes a migration.
    """
    return lambda work: _task(name, lambda job_id: run_job(job_id, work))


def lined_up_job_task(name: str) -> Callable[[Work], JobTask]:
    """For work that builds on what came before it. A project does such jobs one by one, in the order in which
    they were started. Those that wait take up no worker, so other jobs go past them."""
    _lined_up.add(name)
    return job_task(name)


def waiting_job_task(name: str) -> Callable[[Work], JobTask]:
    """For work that waits on a network for hours. It gets a thread of its own, so other jobs do not queue
    behind it. Celery then counts the task as over, which is safe, since the job's lease outlives it."""

    def apart(job_id: int, work: Work) -> None:
        try:
            run_job(job_id, work)
        finally:
            connection.close()

    def start(job_id: int, work: Work) -> None:
        threading.Thread(target=apart, args=(job_id, work), name=f"job-{job_id}", daemon=True).start()

    return lambda work: _task(name, lambda job_id: start(job_id, work))


def _task(name: str, start: Callable[[int], None]) -> JobTask:
    def task(job_id: int) -> None:
        # After a restore, an old message may carry the number of some other job.
        if Job.objects.filter(pk=job_id, task=name).exists():
            start(job_id)

    return shared_task(name=name)(task)


def start_job(
    task: JobTask,
    *,
    by: Member,
    title: str,
    upload: UploadedFile | None = None,
    **arguments: object,
) -> Job:
    stored = ""
    try:
        if upload is not None:
            stored = f"{UPLOADS}/{uuid.uuid4().hex}"
            default_storage.save(stored, upload)
            arguments["file_name"] = upload.name
        job = Job.objects.create(
            project=by.project,
            started_by=by,
            title=title,
            task=task.name,
            arguments=arguments,
            upload=stored,
            lease_until=lease_end(),
        )
    except Exception:
        if stored:
            default_storage.delete(stored)
        raise
    send_after_commit(job)
    return job


def send_after_commit(job: Job) -> None:
    # If the broker is down, the sweep sends the job later.
    transaction.on_commit(lambda: _send(job), robust=True)


def run_job(job_id: int, work: Work) -> None:
    """Do the job, unless it has ended or someone else is doing it."""
    with _running_here_lock:
        if job_id in running_here:
            return
        running_here.add(job_id)
    try:
        if job := _claim(job_id):
            # Once another worker has taken over, this matches nothing.
            mine = Job.objects.filter(pk=job_id, attempts=job.attempts, state__in=LIVE)
            ending, purged = _attempt(job, work, mine), purged_texts(job.project)
            # A report or a refusal may quote the file.
            ending |= {name: purged.cleaned(ending[name]) for name in ending.keys() & {"result", "error"}}
            if mine.update(**ending) and job.upload and not ending.get("retry_until"):
                default_storage.delete(job.upload)
            logger.info("Job %s ended as %s", job_id, ending["state"])
    finally:
        running_here.discard(job_id)
    # Also after a job that was cancelled as it waited, whose turn it may have been.
    ended = Job.objects.filter(pk=job_id, task__in=_lined_up).exclude(state__in=LIVE).first()
    if ended and (following := _line_of(ended).first()):
        send_after_commit(following)


def _line_of(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(project=job.project_id, task__in=_lined_up, state__in=LIVE).order_by("pk")


def _claim(job_id: int) -> Job | None:
    in_line = Job.objects.filter(pk=job_id, task__in=_lined_up).first()
    if in_line and _line_of(in_line).filter(pk__lt=job_id).exists():
        return None
    with transaction.atomic():
        abandoned = Q(state=Job.State.RUNNING, lease_until__lt=timezone.now())
        free = Job.objects.filter(Q(state=Job.State.QUEUED) | abandoned, pk=job_id)
        if not free.update(state=Job.State.RUNNING, attempts=F("attempts") + 1, lease_until=lease_end()):
            return None
        return Job.objects.select_related("project", "started_by").get(pk=job_id)


def _failure(job: Job, error: str, *, may_pass: bool) -> dict[str, object]:
    """The fields of a job that has failed. Bad input would fail again, and quarantined files are gone."""
    can_be_retried = may_pass and "quarantined" not in job.arguments
    until = timezone.now() + RETRY_FOR if can_be_retried else None
    return {"state": Job.State.FAILED, "error": error, "retry_until": until}


def _attempt(job: Job, work: Work, mine: QuerySet[Job]) -> dict[str, object]:
    """Run the work, and return the fields that record how it ended."""
    latest: dict[str, object] = {}
    unwanted, purged = threading.Event(), purged_texts(job.project)

    def progress(stage: str, done: int, total: int) -> None:
        # It may quote an endpoint's error.
        latest.update(stage=purged.cleaned(stage)[:_LONGEST_STAGE], done=done, total=total)
        if unwanted.is_set():
            raise CancelledError(CANCELLED)

    if job.attempts - job.attempts_before_retry > MAX_ATTEMPTS:
        error = f"The worker stopped {MAX_ATTEMPTS} times during this job. Check its memory."
        return _failure(job, error, may_pass=True)
    try:
        if job.is_cancelled:
            raise CancelledError(CANCELLED)
        if not job.started_by.roles:
            raise InputError("Whoever started this job has been removed from the project.")
        with _heartbeat(mine, latest, unwanted):
            # Under the heartbeat, since a bucket can take longer to answer than the lease lasts.
            if job.upload and not default_storage.exists(job.upload):
                raise InputError("The uploaded file is no longer on the server. Upload it again.")
            result = work(job, progress)
        # A report that cannot be stored would otherwise look like a dead worker, and be run again.
        json.dumps(result, allow_nan=False)
    except InputError as error:
        return latest | _failure(job, str(error), may_pass=isinstance(error, CancelledError))
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        fault = fault_behind(error)
        return latest | _failure(job, fault.message if fault else _SERVERS_FAULT, may_pass=True)
    return {**latest, "state": Job.State.DONE, "result": result, "is_cancelled": False}


def sweep() -> None:
    """Send again the jobs whose message or worker was lost."""
    for job in Job.objects.filter(state__in=LIVE, lease_until__lt=timezone.now()):
        if job.pk in running_here:
            continue
        unchanged = Job.objects.filter(pk=job.pk, state=job.state, lease_until=job.lease_until)
        if unchanged.update(state=Job.State.QUEUED, lease_until=lease_end()):
            _send(job)


def _send(job: Job) -> None:
    app.send_task(job.task, args=[job.pk])


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.WORKUP_JOB_LEASE_SECONDS)


@contextmanager
def _heartbeat(mine: QuerySet[Job], latest: dict[str, object], unwanted: threading.Event) -> Iterator[None]:
    """Write progress and renew the lease from a thread, so that a slow step does not look dead."""
    ended = threading.Event()
    thread = threading.Thread(target=_beat, args=(mine, latest, ended, unwanted), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _beat(
    mine: QuerySet[Job], latest: dict[str, object], ended: threading.Event, unwanted: threading.Event
) -> None:
    while not ended.wait(min(0.4, settings.WORKUP_JOB_LEASE_SECONDS / 3)):
        try:
            mine.update(lease_until=lease_end(), **dict(latest))
            # Cancelled, or taken over by another worker.
            if not mine.filter(is_cancelled=False).exists():
                unwanted.set()
        except DatabaseError:
            logger.warning("Could not renew a job's lease", exc_info=True)
            connection.close()
    connection.close()


def jobs_for(member: Member) -> QuerySet[Job]:
    """A lead has all, and anyone else their own. A report or an error is for whoever started the job."""
    found = member.project.jobs.select_related("started_by").order_by("-pk")
    return found if member.leads else found.filter(started_by=member)


def cancel(job: Job, *, by: Member) -> None:
    """A running job stops at its next step, unless its work has taken effect by then."""
    with writing(by.project):
        live = Job.objects.filter(pk=job.pk, state__in=LIVE)
        if not live.update(is_cancelled=True):
            raise InputError(f"Job {job.pk} has ended already.")
        live.filter(state=Job.State.QUEUED).update(**_failure(job, CANCELLED, may_pass=True))
        audit.record(by.project, by, "job.cancelled", f"Cancelled job {job.pk}")
    job.refresh_from_db()


def retry(job: Job, *, by: Member) -> None:
    with writing(by.project):
        if twin := by.project.jobs.filter(title=job.title, state__in=LIVE).exclude(pk=job.pk).first():
            raise InputError(f"Job {twin.pk} is doing the same kind of work. Try again when it has ended.")
        failed = Job.objects.filter(pk=job.pk, state=Job.State.FAILED, retry_until__gt=timezone.now())
        fresh = {"error": "", "stage": "", "done": 0, "total": 0, "is_cancelled": False, "retry_until": None}
        if not failed.update(
            **fresh, state=Job.State.QUEUED, attempts_before_retry=F("attempts"), lease_until=lease_end()
        ):
            raise InputError(f"Job {job.pk} cannot be tried again. Start it anew, if it has failed.")
        audit.record(by.project, by, "job.retried", f"Tried job {job.pk} again")
        send_after_commit(job)
    job.refresh_from_db()


ACTIONS = {"cancel": cancel, "retry": retry}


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


def start_sweeping(pulse: Callable[[], None]) -> None:
    def chore() -> None:
        pulse()
        sweep()

    repeat(chore, every=settings.WORKUP_JOB_LEASE_SECONDS / 6, name="job-sweep", follows_writes=False)
