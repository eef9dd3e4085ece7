"""A change to more cases than a page should wait for."""

from typing import Any

from adjudication.review.refreshing import refresh_stale
from cases.bulk import BulkChange, change_cases
from projects.jobs import job_task
from projects.models import Job
from projects.progress import Progress


@job_task("change_cases")
def change_cases_job(job: Job, progress: Progress) -> dict[str, Any]:
    asked = job.arguments
    change = BulkChange(asked["change"])
    summary = change_cases(
        asked["cases"], change, asked["value"], by=job.started_by, seen=asked.get("seen"), progress=progress
    )
    refresh_stale(job.project, progress)
    return {"summary": summary}
