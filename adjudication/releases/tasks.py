from dataclasses import asdict
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from adjudication.episodes.chat.endpoints import endpoint_named
from adjudication.episodes.chat.options import ChatOptions
from adjudication.judges.llm_asking import check_model, judge_project, panel_of
from adjudication.releases.anonymising import identifier_warnings
from adjudication.releases.freezing import check_version, freeze
from adjudication.releases.publishing.importing import import_release
from cases.sources import uploaded
from projects.jobs import LIVE, job_task, start_job, waiting_job_task
from projects.models import Job, Member
from projects.progress import Progress
from projects.transactions import writing
from scoring.errors import InputError
from scoring.wording import count_of


@job_task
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


@job_task
def import_release_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        return import_release(job.project.slug, path, by=job.started_by, progress=progress)


def start_importing(me: Member, file: UploadedFile) -> Job:
    return start_job(import_release_job, by=me, title="Import a release", upload=file)


def judge_work(job: Job, progress: Progress) -> dict[str, Any]:
    endpoint, model = job.arguments["endpoint"], job.arguments["judge_model"]
    options = ChatOptions(**job.arguments.get("options", {}))
    return judge_project(
        job.project, endpoint=endpoint, model=model, options=options, job=job, progress=progress
    )


judge_job = waiting_job_task(judge_work)


def start_judging(me: Member, *, endpoint: str, model: str, **options: Any) -> Job:
    panel_of(me.project)
    arguments: dict[str, Any] = {
        "endpoint": endpoint_named(endpoint).name,
        "judge_model": check_model(model),
        "options": asdict(ChatOptions.taken_from(options)),
    }
    with writing(me.project):
        live = me.project.jobs.filter(task=judge_job.name, state__in=LIVE)
        if own := live.filter(started_by=me, arguments=arguments).first():
            return own
        if live.exists():
            raise InputError("A language model is grading this project already. Try again when it has ended.")
        return start_job(judge_job, by=me, title="Grade with a language model", upload=None, **arguments)
