from typing import Any

from adjudication.releases.freezing import freeze
from projects.jobs import job_task
from projects.models import Job
from projects.progress import Progress
from scoring.wording import count_of


@job_task
def freeze_job(job: Job, progress: Progress) -> dict[str, Any]:
    version, provisional = job.arguments["version"], job.arguments["provisional"]
    # An earlier attempt may have frozen it and then died before it could say so.
    own = job.project.releases.filter(version=version, provisional=provisional, created_by=job.started_by)
    release = own.filter(created_at__gte=job.created_at).first() or freeze(
        job.project, version, provisional=provisional, by=job.started_by, progress=progress
    )
    return {
        "version": version,
        "summary": f"Release {version} is frozen, with {count_of(release.case_count, 'case')}.",
    }
