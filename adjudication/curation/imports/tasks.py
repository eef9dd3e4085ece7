"""Imports as background jobs. Each ends by preparing the questions, so that no reader waits for that."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.uploadedfile import UploadedFile

from adjudication.curation.imports.cases import UnconfirmedError, import_with_impact, plan_as_json
from adjudication.review.reads_import import import_reads
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.importing import import_runs
from cases.formats.detection import is_sheet
from cases.formats.encodings import checked_encoding
from cases.imaging.sources import check_upload
from cases.import_plans import ImportPlan
from cases.intake import quarantine
from cases.teaching.sources import is_teaching_file, require_drafts
from cases.uploads import discard, hold, holds_originals, stored_name, uploaded
from projects.jobs import lined_up_job_task, start_job
from projects.models import Job, Member
from projects.progress import Progress
from scoring.wording import count_of

_OF_TEACHING_FILES = ("published", "encoding", "dry_run")


@lined_up_job_task("import_cases")
def import_cases_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        wanted = ("columns", "published", "encoding", "dry_run", "drafting", "confirmed", "asks")
        options = {name: job.arguments[name] for name in wanted if name in job.arguments}
        try:
            report = import_with_impact(
                job.project.slug, path, by=job.started_by, progress=progress, **options
            )
        except UnconfirmedError as unconfirmed:
            return _hold_for_preview(job, path, unconfirmed.plan, unconfirmed.drafts)
    refresh_stale(job.project, progress)
    return report


@lined_up_job_task("import_teaching_file")
def import_teaching_file_job(job: Job, progress: Progress) -> dict[str, Any]:
    given = job.arguments
    options = {name: given[name] for name in _OF_TEACHING_FILES if name in given}
    with quarantine.taken(given["quarantined"], given["sizes"]) as files:
        named = [replace(file, name=given["called"]) for file in files]
        return import_with_impact(
            job.project.slug, named, drafting="all", by=job.started_by, progress=progress, **options
        )


def _start_teaching_file(me: Member, file: UploadedFile, options: dict[str, Any]) -> Job:
    """It waits in quarantine, since DICOM and uncropped pictures name patients. It has no preview."""
    require_drafts(options.get("drafting", "none"))
    sizes = [file.size or 0]
    check_upload(files=1, size=sizes[0])
    with quarantine.admitted(file.chunks(), sizes) as (token, _):
        return start_job(
            import_teaching_file_job,
            by=me,
            title="Import cases",
            quarantined=token,
            sizes=sizes,
            called=f"upload{Path(file.name or '').suffix.lower()[:5]}",
            **{name: options[name] for name in _OF_TEACHING_FILES if name in options},
        )


def _hold_for_preview(job: Job, path: Path, plan: ImportPlan, drafts: int) -> dict[str, Any]:
    # A job can run twice.
    for earlier in job.started_by.held_uploads.all():
        if earlier.details.get("job") == job.pk:
            discard(earlier)
    details = {"columns": job.arguments.get("columns", {})}
    details |= {} if is_sheet(path) else {"plan": plan_as_json(plan)}
    details |= {name: job.arguments.get(name, "") for name in ("published", "encoding", "drafting")}
    with path.open("rb") as file:
        held = hold(job.started_by, "cases", File(file), path.name, job=job.pk, **details)
    would = [f"change {count_of(len(plan.updates), 'existing case')}"] if plan.updates else []
    would += [f"make {count_of(drafts, 'draft')}"] if drafts else []
    summary = f"Nothing is imported yet: the file would {' and '.join(would)}."
    if job.arguments["confirmed"]:
        summary += " The project has changed since your preview."
    return {"held": held.pk, "summary": summary}


@lined_up_job_task("import_runs")
def import_runs_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        report = import_runs(
            job.project,
            path,
            name=job.arguments.get("name", ""),
            columns=job.arguments.get("columns"),
            models=job.arguments.get("models", ()),
            encoding=job.arguments.get("encoding", ""),
            given_at=job.created_at,
            by=job.started_by,
            progress=progress,
        )
    refresh_stale(job.project, progress)
    if job.started_by.is_reader:
        del report["runs"]
    return report


@lined_up_job_task("import_reads")
def import_reads_job(job: Job, progress: Progress) -> dict[str, Any]:
    with uploaded(job) as path:
        encoding = job.arguments.get("encoding", "")
        return import_reads(job.project, path, encoding=encoding, by=job.started_by, progress=progress)


IMPORTS = {"cases": import_cases_job, "runs": import_runs_job, "reads": import_reads_job}


def start_import(me: Member, what: str, file: UploadedFile, name: str = "", **options: Any) -> Job:
    checked_encoding(options.get("encoding", ""))
    if what == "cases" and is_teaching_file(file, file.name or ""):
        return _start_teaching_file(me, file, options)
    file.name = stored_name(what, file.name or "upload")
    start = partial(start_job, IMPORTS[what], by=me, title=f"Import {what}", name=name, **options)
    if what != "cases" or not holds_originals(file):
        return start(upload=file)
    sizes = [file.size or 0]
    with quarantine.admitted(file.chunks(), sizes) as (token, _):
        return start(quarantined=token, sizes=sizes, file_name=file.name)
