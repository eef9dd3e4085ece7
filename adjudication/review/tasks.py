"""Imports as background jobs. Each ends by preparing the questions, so that no reader waits for that."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile

from adjudication.review.importing_reads import import_reads
from adjudication.review.sync import catch_up
from adjudication.trajectories.importing import import_runs
from cases.importing import import_cases
from cases.sources import uploaded
from projects.jobs import job_task, start_job
from projects.models import Job, Member
from projects.progress import Progress


@job_task
def import_cases_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        report = import_cases(job.project.slug, path, by=job.started_by, progress=progress)
    catch_up(job.project, progress)
    return report


@job_task
def import_runs_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        report = import_runs(
            job.project, path, name=job.arguments.get("name", ""), by=job.started_by, progress=progress
        )
    catch_up(job.project, progress)
    if job.started_by.reads:
        del report["runs"]
    return report


@job_task
def import_reads_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        return import_reads(job.project, path, by=job.started_by, progress=progress)


IMPORTS = {"cases": import_cases_job, "runs": import_runs_job, "reads": import_reads_job}


def start_import(me: Member, what: str, file: UploadedFile, name: str = "") -> Job:
    return start_job(IMPORTS[what], by=me, title=f"Import {what}", upload=file, name=name)
