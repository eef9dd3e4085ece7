"""Background work that survives the death of its worker.

The broker only wakes a worker. The job's row is the truth: a worker claims it, keeps its lease
alive, and a sweep sends again whatever has lost its lease. A job can therefore run twice, and
must be idempotent.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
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


def job_task(work: Work) -> "Task[[int], None]":
    """Make a Celery task of a function that takes a job and returns its report."""

    def task(job_id: int) -> None:
        run_job(job_id, work)

    return shared_task(name=f"{work.__module__}.{work.__name__}")(task)


def start_job(
    task: "Task[[int], None]",
    *,
    by: Member,
    title: str,
    upload: UploadedFile | None = None,
    **arguments: object,
) -> Job:
    stored = ""
    if upload is not None:
        stored = default_storage.save(f"uploads/{uuid.uuid4().hex}", upload)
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
    # If the broker is down, the sweep sends the job later.
    transaction.on_commit(lambda: _send(job), robust=True)
    return job


def run_job(job_id: int, work: Work) -> None:
    abandoned = Q(state=Job.State.RUNNING, lease_until__lt=timezone.now())
    with transaction.atomic():
        free = Job.objects.filter(Q(state=Job.State.QUEUED) | abandoned, pk=job_id)
        if not free.update(state=Job.State.RUNNING, attempts=F("attempts") + 1, lease_until=_lease_end()):
            return
        job = Job.objects.select_related("project", "started_by").get(pk=job_id)
    # Once another worker has taken over, this matches nothing.
    mine = Job.objects.filter(pk=job_id, attempts=job.attempts)
    outcome: dict[str, object]
    try:
        if job.attempts > MAX_ATTEMPTS:
            raise InputError(f"The worker stopped {MAX_ATTEMPTS} times during this job. Check its memory.")
        with _reporting(mine) as progress:
            outcome = {"state": Job.State.DONE, "result": work(job, progress)}
    except InputError as error:
        outcome = {"state": Job.State.FAILED, "error": str(error)}
    except Exception:
        logger.exception("Job %s failed", job_id)
        message = "Something went wrong on the server, and the cause is in its log. It is safe to try again."
        outcome = {"state": Job.State.FAILED, "error": message}
    if mine.update(**outcome) and job.upload:
        default_storage.delete(job.upload)


def sweep() -> None:
    """Send again the jobs whose message or worker was lost."""
    live = (Job.State.QUEUED, Job.State.RUNNING)
    for job in Job.objects.filter(state__in=live, lease_until__lt=timezone.now()):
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
def _reporting(mine: QuerySet[Job]) -> Iterator[Progress]:
    """Write progress and renew the lease from a thread, so that a slow step does not look dead."""
    latest: dict[str, object] = {}
    ended = threading.Event()
    thread = threading.Thread(target=partial(_heartbeat, mine, latest, ended), daemon=True)
    thread.start()
    try:
        yield lambda stage, done, total: latest.update(stage=stage, done=done, total=total)
    finally:
        ended.set()
        thread.join()


def _heartbeat(mine: QuerySet[Job], latest: dict[str, object], ended: threading.Event) -> None:
    while not ended.wait(0.4):
        try:
            mine.update(lease_until=_lease_end(), **dict(latest))
        except DatabaseError:
            logger.warning("Could not renew a job's lease", exc_info=True)
    connection.close()
