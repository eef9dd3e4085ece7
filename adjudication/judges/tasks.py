from dataclasses import asdict
from typing import Any

from adjudication.episodes.chat.endpoints import endpoint_named
from adjudication.episodes.chat.options import ChatOptions
from adjudication.judges.llm import check_model, judge_project, llm_task_of
from projects.jobs import LIVE, start_job, waiting_job_task
from projects.models import Job, Member
from projects.progress import Progress
from projects.transactions import writing
from scoring.errors import InputError


def judge_work(job: Job, progress: Progress) -> dict[str, Any]:
    endpoint, model = job.arguments["endpoint"], job.arguments["judge_model"]
    options = ChatOptions(**job.arguments.get("options", {}))
    return judge_project(
        job.project, endpoint=endpoint, model=model, options=options, job=job, progress=progress
    )


judge_job = waiting_job_task("judge")(judge_work)


def start_judging(me: Member, *, endpoint: str, model: str, **options: Any) -> Job:
    llm_task_of(me.project)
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
