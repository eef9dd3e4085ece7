"""The job that imports uploaded images."""

from collections.abc import Iterable, Sequence
from typing import Any

from cases.drafts import GoneError
from cases.imaging.sources import check_upload, expanded
from cases.intake import quarantine
from cases.intake.importing import Target, add_images
from cases.models import Draft
from projects.jobs import job_task, start_job
from projects.models import Job, Member
from projects.progress import Progress


@job_task("import_images")
def import_images_job(job: Job, progress: Progress) -> dict[str, Any]:
    given = job.arguments
    with quarantine.taken(given["quarantined"], given["sizes"]) as files, expanded(files) as sources:
        rows = job.project.drafts if given["is_draft"] else job.project.cases
        if (target := rows.filter(pk=given["target"]).first()) is None:
            raise GoneError
        same_patient = given.get("same_patient", False)
        return add_images(
            target, sources, "File {}".format, job.started_by, progress, same_patient=same_patient
        )


def start_image_import(
    target: Target, chunks: Iterable[bytes], sizes: Sequence[int], *, by: Member, same_patient: bool = False
) -> tuple[Job, list[tuple[int, str]]]:
    """``chunks`` are the files end to end.

    Also returns, for the uploader's screen alone, each numbered file's place in the upload and in its zip.
    """
    check_upload(files=len(sizes), size=sum(sizes))
    with quarantine.admitted(chunks, sizes) as (token, files):
        with expanded(files) as sources:
            names = [source.name.partition("/") for source in sources]
        job = start_job(
            import_images_job,
            by=by,
            title="Import images",
            quarantined=token,
            sizes=list(sizes),
            is_draft=isinstance(target, Draft),
            target=target.pk,
            same_patient=same_patient,
        )
    return job, [(int(place), entry) for place, _, entry in names]
