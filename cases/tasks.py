"""The jobs that import images: from an upload, and from the PACS."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any

from cases.drafts import GoneError
from cases.identifiers.file_names import quotable, upload_name
from cases.imaging.slices import Proposal
from cases.imaging.sources import Source, check_upload, expanded
from cases.imaging.text_proposals import describe
from cases.intake import quarantine
from cases.intake.importing import Target, add_images
from cases.intake.units import MAX_UNITS
from cases.models import Draft
from cases.pacs import pulling
from cases.pacs.server import pacs_for
from cases.pacs.studies import accession_numbers
from projects.jobs import job_task, start_job
from projects.models import Job, Member
from projects.progress import Progress
from projects.purged_text import purged_texts
from projects.secrets import decrypt, encrypt
from scoring.errors import InputError


def _numbered(source: Source) -> str:
    """The browser, which has the files' names, puts one in its place."""
    return f"File {int(source.name) + 1}"


@job_task("import_images")
def import_images_job(job: Job, progress: Progress) -> dict[str, Any]:
    given = job.arguments

    def zip_called(source: Source) -> str:
        place = source.name.partition("/")[0]
        name = given.get("zips", {}).get(place)
        return f"“{name}”" if name else f"the upload's zip at place {int(place) + 1}"

    with (
        quarantine.taken(given["quarantined"], given["sizes"]) as files,
        expanded(_with_descriptions(files, given.get("described", {})), zip_called) as sources,
    ):
        target, same_patient = _target_of(job), given.get("same_patient", False)
        try:
            return add_images(
                target, sources, "File {}".format, job.started_by, progress, same_patient=same_patient
            )
        except InputError as error:
            # It is read on the list of jobs too, where no browser has the names.
            inside = {f"File {n}": zip_called(each) for n, each in enumerate(sources, 1) if "/" in each.name}
            error.args = (re.sub(r"\bFile \d+", partial(_with_its_zip, inside), str(error)),)
            raise


def _with_its_zip(inside: Mapping[str, str], file: re.Match[str]) -> str:
    return f"{file[0]} (in {inside[file[0]]})" if file[0] in inside else file[0]


def _zip_names(names: Mapping[str, str], zips: Iterable[str], by: Member) -> dict[str, str]:
    """Those that cannot be a patient's, which may therefore wait with the job."""
    purged = purged_texts(by.project)
    given = {place: names[place] for place in zips if place in names}
    return {at: name for at, name in given.items() if name == purged.cleaned(quotable(upload_name(name)))}


def _descriptions(names: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """These are Workup's own words, so they can wait with the job, as the names may not."""
    found = {place: describe(name) for place, name in islice(names.items(), MAX_UNITS)}
    return {place: asdict(proposal) for place, proposal in found.items() if proposal != Proposal()}


def _with_descriptions(files: list[Source], described: dict[str, dict[str, str]]) -> list[Source]:
    return [
        replace(file, described=Proposal(**described[file.name])) if file.name in described else file
        for file in files
    ]


def _target_of(job: Job) -> Target:
    rows = job.project.drafts if job.arguments["is_draft"] else job.project.cases
    if (target := rows.filter(pk=job.arguments["target"]).first()) is None:
        raise GoneError
    return target


def start_image_import(
    target: Target,
    chunks: Iterable[bytes],
    sizes: Sequence[int],
    *,
    by: Member,
    same_patient: bool = False,
    names: Sequence[str] = (),
) -> tuple[Job, list[tuple[int, str]]]:
    """``chunks`` are the files end to end. Their ``names`` describe them and word a refusal.

    None is kept, but a zip's that identifies nobody.

    Also returns, for the uploader's screen alone, each numbered file's place in the upload and in its zip.
    """
    check_upload(files=len(sizes), size=sum(sizes))
    with quarantine.admitted(chunks, sizes) as (token, files):
        known = {str(place): name for place, name in enumerate(names) if name}
        with expanded(files, lambda file: known.get(file.name) or _numbered(file)) as sources:
            places = [source.name.partition("/") for source in sources]
        job = start_job(
            import_images_job,
            by=by,
            title="Import images",
            quarantined=token,
            sizes=list(sizes),
            described=_descriptions(known),
            zips=_zip_names(known, {place for place, _, entry in places if entry}, by),
            is_draft=isinstance(target, Draft),
            target=target.pk,
            same_patient=same_patient,
        )
    return job, [(int(place), entry) for place, _, entry in places]


@job_task("import_pacs")
def import_pacs_job(job: Job, progress: Progress) -> dict[str, Any]:
    given = job.arguments
    with quarantine.kept_until_the_end(given["quarantined"]) as sealed:
        if not (numbers := sealed and decrypt(sealed.decode())):
            raise InputError(
                "The pull was interrupted, and its accession numbers are not kept. Search again."
            )
        if not job.started_by.manages:
            raise InputError("Whoever started this pull is no longer a lead or a curator.")
        return pulling.pull(
            job.project,
            [numbers],
            given["series"],
            into=_target_of(job) if given["target"] else None,
            by=job.started_by,
            same_patient=given["same_patient"],
            progress=progress,
        )


def start_pull(
    texts: Iterable[str], series: Sequence[str] | None, *, into: Target | None, by: Member, same_patient: bool
) -> Job:
    """The accession numbers wait in quarantine, which no backup holds."""
    pacs_for(by.project)
    pulling.check_choice(series)
    sealed = encrypt(",".join(accession_numbers(texts))).encode()
    with quarantine.admitted([sealed], [len(sealed)]) as (token, _):
        return start_job(
            import_pacs_job,
            by=by,
            title="Pull from the PACS",
            quarantined=token,
            series=series,
            is_draft=isinstance(into, Draft),
            target=into and into.pk,
            same_patient=same_patient,
        )
