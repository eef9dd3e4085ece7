from typing import Any

from django.core.files.uploadedfile import UploadedFile

from adjudication.episodes.chat.options import ChatOptions
from adjudication.judges.grade_sheets import check_size, import_grades, sheet_reader_of
from adjudication.judges.llm import judge_as_given, judge_project, llm_task_of
from adjudication.judges.models import IMPORTED
from adjudication.judges.panel import usable_name
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from cases.formats.encodings import checked_encoding
from cases.uploads import stored_name, uploaded
from projects.jobs import LIVE, lined_up_job_task, start_job, waiting_job_task
from projects.models import Job, Member
from projects.progress import Progress
from projects.transactions import writing
from scoring.errors import InputError


def judge_work(job: Job, progress: Progress) -> dict[str, Any]:
    given = job.arguments
    return judge_project(
        job.project,
        endpoint=given["endpoint"],
        model=given["judge_model"],
        options=ChatOptions(**given.get("options", {})),
        name=given.get("judge_name", ""),
        instructions=given.get("instructions"),
        job=job,
        progress=progress,
    )


judge_job = waiting_job_task("judge")(judge_work)


@lined_up_job_task("import_grades")
def import_grades_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        judge, encoding = job.arguments["judge_name"], job.arguments["encoding"]
        return import_grades(
            job.project,
            path.read_bytes(),
            path.name,
            judge,
            encoding=encoding,
            regraded=job.arguments.get("regraded", False),
            by=job.started_by,
        )


def admit_sheet(me: Member, file: UploadedFile, judge: str, encoding: str) -> str:
    """Whoever uploads grades has them, as if they had opened Results. Returns the judge's name."""
    sheet_reader_of(me.project)
    check_size(file.size or 0, "The sheet")
    checked_encoding(encoding)
    name = usable_name(me.project, IMPORTED, judge)
    reveal(me, [ExposureType.RUN_IDENTITY, ExposureType.CASE_ANSWERS])
    return name


def start_importing(
    me: Member, file: UploadedFile, judge: str, encoding: str = "", regraded: bool = False
) -> Job:
    name, file.name = admit_sheet(me, file, judge, encoding), stored_name("grades", file.name or "upload")
    return start_job(
        import_grades_job,
        by=me,
        title="Import grades",
        upload=file,
        judge_name=name,
        encoding=encoding,
        regraded=regraded,
    )


def start_judging(
    me: Member, *, endpoint: str, model: str, name: str = "", instructions: str | None = None, **options: Any
) -> Job:
    llm_task_of(me.project)
    judge = judge_as_given(me.project, endpoint, model, ChatOptions.taken_from(options), name, instructions)
    arguments: dict[str, Any] = {
        "endpoint": judge.endpoint,
        "judge_model": judge.model,
        "options": judge.options,
        "judge_name": judge.name,
        "instructions": judge.instructions,
    }
    with writing(me.project):
        live = me.project.jobs.filter(task=judge_job.name, state__in=LIVE)
        if own := live.filter(started_by=me, arguments=arguments).first():
            return own
        if live.exists():
            raise InputError("A language model is grading this project already. Try again when it has ended.")
        return start_job(judge_job, by=me, title="Grade with a language model", upload=None, **arguments)
