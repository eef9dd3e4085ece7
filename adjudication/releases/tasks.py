from typing import Any

from django.core.files.uploadedfile import UploadedFile

from adjudication.releases.freezing import check_version, freeze
from adjudication.releases.importing import import_release
from adjudication.releases.stored import identifier_warnings
from cases.uploads import stored_name, uploaded
from projects.jobs import job_task, start_job
from projects.models import Job, Member
from projects.progress import Progress
from scoring.wording import count_of


@job_task("freeze")
def freeze_job(job: Job, progress: Progress) -> dict[str, Any]:
    options = dict(job.arguments)
    version = options.pop("version")
    # An earlier attempt may have frozen it and then died before it could say so.
    own = job.project.releases.filter(
        version=version,
        provisional=options["provisional"],
        is_public=options.get("public", False),
        created_by=job.started_by,
    )
    release = own.filter(created_at__gte=job.created_at).first() or freeze(
        job.project, version, **options, by=job.started_by, progress=progress
    )
    return {
        "version": version,
        "warnings": identifier_warnings(release),
        "summary": f"Release {version} is frozen, with {count_of(release.case_count, 'case')}.",
    }


def start_freezing(me: Member, *, version: str, **options: bool | str) -> Job:
    check_version(me.project, version)
    return start_job(
        freeze_job, by=me, title=f"Freeze release {version}", upload=None, version=version, **options
    )


@job_task("import_release")
def import_release_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        return import_release(job.project.slug, path, by=job.started_by, progress=progress)


def start_importing(me: Member, file: UploadedFile) -> Job:
    file.name = stored_name("release", file.name or "upload")
    return start_job(import_release_job, by=me, title="Import a release", upload=file)
