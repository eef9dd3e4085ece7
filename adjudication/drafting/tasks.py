"""Asking a model as a background job. Its row holds the draft's id, and none of the report."""

from typing import Any

from adjudication.drafting.model_drafts import Drafter, improve, report_on
from adjudication.drafting.pasting import Pasted
from cases.models import ImportMapping
from projects.jobs import LIVE, start_job, waiting_job_task
from projects.models import Job, Member, Project
from projects.progress import Progress
from projects.transactions import writing

_PURPOSE = "report"


def draft_case_work(job: Job, progress: Progress) -> dict[str, Any]:
    pasted = Pasted(**job.arguments["pasted"])
    if drafter := Drafter.taken_from(job.project, dict(job.arguments["drafter"] or {"model": ""})):
        return improve(job.project, pasted, drafter, by=job.started_by, progress=progress)
    return report_on(job.project, pasted)


draft_case_job = waiting_job_task("draft_case")(draft_case_work)


def start_drafting(me: Member, pasted: Pasted, drafter: Drafter | None) -> Job:
    arguments = {"pasted": pasted._asdict(), "drafter": drafter and drafter.arguments}
    with writing(me.project):
        if drafter:
            # Pictures are sent only when asked for, each time.
            values = drafter.arguments | {"send_pictures": False}
            ImportMapping.objects.update_or_create(
                project=me.project, purpose=_PURPOSE, defaults={"values": values}
            )
        # A second click must not pay for a second reply.
        for job in me.project.jobs.filter(task=draft_case_job.name, started_by=me, state__in=LIVE):
            if (job.arguments["pasted"]["draft"], job.arguments["drafter"]) == (
                pasted.draft,
                arguments["drafter"],
            ):
                return job
        return start_job(draft_case_job, by=me, title="Draft a case from a report", upload=None, **arguments)


def last_drafter(project: Project) -> dict[str, Any]:
    stored = ImportMapping.objects.filter(project=project, purpose=_PURPOSE).first()
    return dict(stored.values) if stored else {}
