"""Background work that survives the death of its worker.

The broker only wakes a worker. The job's row is the truth: a worker claims it, keeps its lease
alive, and a sweep sends again whatever has lost its lease. A job can therefore run twice, and
must be idempotent.
"""

import errno
import json
import logging
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from celery import Task, current_app, shared_task
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from projects.models import Job, Member
from projects.progress import Progress
from scoring.errors import InputError

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 6
Work = Callable[[Job, Progress], dict[str, Any]]

# A job that this process is running is alive, even if a long write or a sleep let its lease lapse.
_running_here: set[int] = set()
_running_here_lock = threading.Lock()


def job_task(work: Work) -> "Task[[int], None]":
    """Make a Celery task of a function that takes a job and returns its report."""
    name = f"{work.__module__}.{work.__name__}"

    def task(job_id: int) -> None:
        # After a restore, an old message may carry the number of some other job.
        if Job.objects.filter(pk=job_id, task=name).exists():
            run_job(job_id, work)

    return shared_task(name=name)(task)


def waiting_job_task(work: Work) -> "Task[[int], None]":
    """For work that waits on a network for hours. It gets a thread of its own, so other jobs do not queue
    behind it. Celery then counts the task as over, which is safe, since the job's lease outlives it."""
    name = f"{work.__module__}.{work.__name__}"

    def apart(job_id: int) -> None:
        try:
            run_job(job_id, work)
        finally:
            connection.close()

    def task(job_id: int) -> None:
        if Job.objects.filter(pk=job_id, task=name).exists():
            threading.Thread(target=apart, args=(job_id,), name=f"job-{job_id}", daemon=True).start()

    return shared_task(name=name)(task)


def start_job(
    task: "Task[[int], None]",
    *,
    by: Member,
    title: str,
    upload: UploadedFile | None = None,
    **arguments: object,
) -> Job:
    stored = ""
    try:
        if upload is not None:
            stored = f"uploads/{uuid.uuid4().hex}"
            default_storage.save(stored, upload)
            arguments["file_name"] = upload.name
        job = Job.objects.create(
            project=by.project,
            started_by=by,
            title=title,
            task=task.name,
            arguments=arguments,
            upload=stored,
            lease_until=_lease_end(),
        )
    except Exception:
        if stored:
            default_storage.delete(stored)
        raise
    # If the broker is down, the sweep sends the job later.
    transaction.on_commit(lambda: _send(job), robust=True)
    return job


def run_job(job_id: int, work: Work) -> None:
    """Do the job, unless it has ended or someone else is doing it."""
    with _running_here_lock:
        if job_id in _running_here:
            return
        _running_here.add(job_id)
    try:
        if job := _claim(job_id):
            # Once another worker has taken over, this matches nothing.
            mine = Job.objects.filter(pk=job_id, attempts=job.attempts)
            if mine.update(**_attempt(job, work, mine)) and job.upload:
                default_storage.delete(job.upload)
    finally:
        _running_here.discard(job_id)


def _claim(job_id: int) -> Job | None:
    with transaction.atomic():
        abandoned = Q(state=Job.State.RUNNING, lease_until__lt=timezone.now())
        free = Job.objects.filter(Q(state=Job.State.QUEUED) | abandoned, pk=job_id)
        if not free.update(state=Job.State.RUNNING, attempts=F("attempts") + 1, lease_until=_lease_end()):
            return None
        return Job.objects.select_related("project", "started_by").get(pk=job_id)


def _attempt(job: Job, work: Work, mine: QuerySet[Job]) -> dict[str, object]:
    """Run the work, and return the fields that record how it ended."""
    latest: dict[str, object] = {}
    try:
        if job.attempts > MAX_ATTEMPTS:
            raise InputError(f"The worker stopped {MAX_ATTEMPTS} times during this job. Check its memory.")
        if job.upload and not default_storage.exists(job.upload):
            raise InputError("The uploaded file is no longer on the server. Upload it again.")
        with _heartbeat(mine, latest):
            result = work(job, lambda stage, done, total: latest.update(stage=stage, done=done, total=total))
        # A report that cannot be stored would otherwise look like a dead worker, and be run again.
        json.dumps(result, allow_nan=False)
    except InputError as error:
        return {**latest, "state": Job.State.FAILED, "error": str(error)}
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        return {**latest, "state": Job.State.FAILED, "error": _explanation(error)}
    return {**latest, "state": Job.State.DONE, "result": result}


def _explanation(error: Exception) -> str:
    no_room_for_files = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if no_room_for_files or getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return "The server's disk is full. Try again when some space has been freed."
    return "Something went wrong on the server, and the cause is in its log. It is safe to try again."


def sweep() -> None:
    """Send again the jobs whose message or worker was lost."""
    live = (Job.State.QUEUED, Job.State.RUNNING)
    for job in Job.objects.filter(state__in=live, lease_until__lt=timezone.now()):
        if job.pk in _running_here:
            continue
        unchanged = Job.objects.filter(pk=job.pk, state=job.state, lease_until=job.lease_until)
        if unchanged.update(state=Job.State.QUEUED, lease_until=_lease_end()):
            _send(job)


def start_sweeping() -> None:
    def forever() -> None:
        while True:
            try:
                sweep()
            except Exception:
                logger.exception("The sweep for lost jobs failed")
                connection.close()
            time.sleep(settings.WORKUP_JOB_LEASE_SECONDS / 6)

    threading.Thread(target=forever, name="job-sweep", daemon=True).start()


def _send(job: Job) -> None:
    current_app.send_task(job.task, args=[job.pk])


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.WORKUP_JOB_LEASE_SECONDS)


@contextmanager
def _heartbeat(mine: QuerySet[Job], latest: dict[str, object]) -> Iterator[None]:
    """Write progress and renew the lease from a thread, so that a slow step does not look dead."""
    ended = threading.Event()
    thread = threading.Thread(target=_beat, args=(mine, latest, ended), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _beat(mine: QuerySet[Job], latest: dict[str, object], ended: threading.Event) -> None:
    while not ended.wait(min(0.4, settings.WORKUP_JOB_LEASE_SECONDS / 3)):
        try:
            mine.update(lease_until=_lease_end(), **dict(latest))
        except DatabaseError:
            logger.warning("Could not renew a job's lease", exc_info=True)
            connection.close()
    connection.close()
