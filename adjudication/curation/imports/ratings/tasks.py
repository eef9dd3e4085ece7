"""Raters' files wait as held uploads, and stay until their import has succeeded."""

from collections.abc import Sequence
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from adjudication.curation.imports.ratings.importing import import_ratings
from adjudication.curation.imports.ratings.mapping import Mapping, parse_mapping
from adjudication.curation.imports.ratings.owners import screened
from adjudication.curation.imports.ratings.workbooks import Workbook, read_workbooks
from cases.formats.encodings import checked_encoding, decoding
from cases.models import HeldUpload
from cases.uploads import discard, hold, open_held
from projects.jobs import lined_up_job_task, start_job
from projects.models import Job, Member
from projects.progress import Progress
from projects.purged_text import purged_texts
from scoring.errors import InputError

RATINGS = "ratings"
# Sent through the API, so that no page offers them.
SENT_RATINGS = "sent ratings"


def hold_files(
    me: Member, files: Sequence[UploadedFile], encoding: str, what: str = RATINGS
) -> list[HeldUpload]:
    """If one is no table at all, none is kept. A file keeps its name, which may be its reader's."""
    with decoding(checked_encoding(encoding)):
        read_workbooks((file.name or "upload", file.read()) for file in files)
    names = purged_texts(me.project).cleaned([screened(file.name or "upload") for file in files])
    return [
        hold(me, what, file.open(), name, name=name, encoding=encoding)
        for file, name in zip(files, names, strict=True)
    ]


def held_workbooks(uploads: Sequence[HeldUpload]) -> list[Workbook]:
    files = []
    for held in uploads:
        with open_held(held) as file:
            files.append((held.details["name"], file.read()))
    with decoding(next(filter(None, (held.details["encoding"] for held in uploads)), "")):
        return read_workbooks(files)


def start_ratings(
    me: Member, uploads: Sequence[HeldUpload], mapping: Mapping, *, dry_run: bool = False
) -> Job:
    ids = [held.pk for held in uploads]
    return start_job(
        import_ratings_job,
        by=me,
        title="Import ratings",
        uploads=ids,
        mapping=mapping.as_json(),
        dry_run=dry_run,
    )


@lined_up_job_task("import_ratings")
def import_ratings_job(job: Job, progress: Progress) -> dict[str, Any]:
    given, me = job.arguments, job.started_by
    uploads = list(me.held_uploads.filter(pk__in=given["uploads"]).order_by("pk"))
    if len(uploads) < len(given["uploads"]):
        raise InputError(
            "The files have been imported or discarded meanwhile. If need be, upload them again."
        )
    books, mapping = held_workbooks(uploads), parse_mapping(given["mapping"])
    report = import_ratings(job.project, books, mapping, dry_run=given["dry_run"], by=me, progress=progress)
    for held in uploads:
        discard(held)
    return report
