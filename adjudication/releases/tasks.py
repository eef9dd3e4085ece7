from typing import Any

from celery import signals

from adjudication.episodes.chat.endpoints import endpoint_named
from adjudication.releases.freezing import freeze
from adjudication.releases.judging.llm_asking import check_model, judge_project
from adjudication.releases.sampling.following import start_following
from projects.jobs import job_task, start_job, waiting_job_task
from projects.models import Job, Member
from projects.progress import Progress
from projects.transactions import writing
from scoring.errors import InputError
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


def judge_work(job: Job, progress: Progress) -> dict[str, Any]:
    endpoint, model = job.arguments["endpoint"], job.arguments["judge_model"]
    return judge_project(job.project, endpoint=endpoint, model=model, job=job, progress=progress)


judge_job = waiting_job_task(judge_work)


def start_judging(me: Member, *, endpoint: str, model: str) -> Job:
    arguments = {"endpoint": endpoint_named(endpoint).name, "judge_model": check_model(model)}
    with writing(me.project):
        live = me.project.jobs.filter(task=judge_job.name, state__in=(Job.State.QUEUED, Job.State.RUNNING))
        if own := live.filter(started_by=me, arguments=arguments).first():
            return own
        if live.exists():
            raise InputError("A language model is grading this project already. Try again when it has ended.")
        return start_job(judge_job, by=me, title="Grade with a language model", upload=None, **arguments)


@signals.worker_ready.connect
def _follow_reading_plans(**_: object) -> None:
    start_following()
