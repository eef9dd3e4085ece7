"""Pulling series into a case. The originals lie in a file without a name, which goes with the process."""

import io
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from django.conf import settings

from cases.arriving import Sources
from cases.imaging import sources
from cases.imaging.visits import Visit
from cases.intake.importing import NewDraft, Target, add_images
from cases.intake.placing import imported_series, require_one_patient
from cases.intake.quarantine import sources_in_one
from cases.intake.units import MAX_UNITS
from cases.models import Case, Draft
from cases.pacs.server import pacs_for
from cases.pacs.studies import Found, Series, Study, accession_numbers, studies_under
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, silent
from scoring.errors import InputError
from scoring.wording import count_of

if TYPE_CHECKING:
    from cases.pacs.connection import Connection

_TOO_MUCH = (
    f"One pull takes {sources.MAX_FILES:,} images and {sources.in_gigabytes(sources.MAX_UPLOAD_BYTES)} "
    "at most. Choose fewer series."
)


class Chosen(NamedTuple):
    study: Study
    series: Series
    # For reports, which are stored. A description can hold the patient's name.
    name: str


def check_choice(ids: Sequence[str] | None) -> None:
    """They are stored with the job, so nothing else may pass for one."""
    if ids is not None and not 0 < len(ids) <= MAX_UNITS:
        raise InputError(f"Choose 1 to {MAX_UNITS} series.")
    if not all(re.fullmatch("s[0-9a-f]{12}", each) for each in ids or ()):
        raise InputError("Name each series by the id that the search gave it.")


def chosen_from(
    found: Found, ids: Sequence[str] | None, into: Target | None, *, same_patient: bool
) -> list[Chosen]:
    """Without ``ids``, those that the search ticks."""
    check_choice(ids)
    if ids is None and found.warnings:
        raise InputError(" ".join([*found.warnings, "Nothing was pulled."]))
    chosen = [
        Chosen(
            study, series, f"Series {series.number or 0}" + f" of study {place}" * (len(found.studies) > 1)
        )
        for place, study in enumerate(found.studies, 1)
        for series in study.series
        if (not series.left_out if ids is None else series.id in ids)
    ]
    if set(ids or ()) - {each.series.id for each in chosen}:
        raise InputError(
            "The PACS does not list a chosen series under these accession numbers. Search again."
        )
    if not chosen:
        raise InputError("The PACS has only localisers, reports or screen captures there. Choose the series.")
    if not same_patient:
        _require_one_patient(chosen, into)
    if sum(each.series.images for each in chosen) > sources.MAX_FILES:
        raise InputError(_TOO_MUCH)
    return chosen


def _require_one_patient(chosen: Sequence[Chosen], into: Target | None) -> None:
    """By the PACS's list, before anything is fetched. The intake then judges the files themselves."""
    record = into.revision.record if isinstance(into, Case) else into and into.record
    held = imported_series(into.project, record) if into and record else {}
    try:
        require_one_patient([(Visit(each.study.patient, "", None), 1) for each in chosen], held.values())
    except InputError:
        raise InputError(
            f"These series{' and the case' * bool(held)} are of two patients: the ID, name or birth date "
            "differs. Nothing was pulled. Choose one patient’s, or say that they are one person."
        ) from None


def pull(
    project: Project,
    texts: Iterable[str],
    ids: Sequence[str] | None,
    *,
    into: Target | None,
    by: Member | None,
    same_patient: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Into a new draft, unless there is a target. The search is made again, so that no UID is ever stored."""
    from cases.pacs.connection import connected

    pacs, numbers = pacs_for(project), accession_numbers(texts)
    summary = f"Began a pull from the PACS, for {count_of(len(numbers), 'accession number')}"
    audit.record(project, by, "pacs.pulled", summary)
    with tempfile.TemporaryFile(dir=settings.WORKUP_SCRATCH) as whole:
        with connected(pacs, lambda: progress("Asking the PACS", 0, 0)) as connection:
            chosen = chosen_from(
                studies_under(connection, project, numbers), ids, into, same_patient=same_patient
            )
            identity = " ".join(sorted(f"{each.series.id}:{each.series.images}" for each in chosen))
            if not into and (known := Sources(project.slug).of(identity)):
                return _pulled_before(known.key, known.draft)
            sizes, owners = _download(connection, chosen, whole, progress)
        target = into or NewDraft(project, identity)
        report = add_images(
            target,
            sources_in_one(whole, sizes),
            lambda number: owners[number - 1].name,
            by,
            progress,
            same_patient=same_patient,
            current_files={file for file, each in enumerate(owners, 1) if each.study.accession == numbers[0]},
        )
    if isinstance(target, NewDraft):
        into = project.drafts.filter(case=None, key=target.key).first()
    added, total = sum(each["new"] for each in report["evidence"]), len(report["evidence"])
    return report | {
        "case": target.key,
        "draft": into.pk if isinstance(into, Draft) else None,
        "warnings": [*_left_out(report["skipped"]), *report["warnings"]],
        "summary": f"{added} series added to case {target.key}, {total - added} already there.",
    }


def _pulled_before(key: str, draft: int | None) -> dict[str, Any]:
    summary = f"These series were pulled before, into case {key}. Nothing was added."
    return {"evidence": [], "skipped": [], "warnings": [], "case": key, "draft": draft, "summary": summary}


def _left_out(skipped: list[dict[str, Any]]) -> Iterator[str]:
    """The job's page shows only warnings, and a gap in a series must be seen."""
    for (name, reason), files in Counter((each["file"], each["reason"]) for each in skipped).items():
        yield f"{name} lacks {count_of(files, 'file')} that the PACS sent. {reason}"


def _download(
    connection: "Connection", chosen: Sequence[Chosen], whole: IO[bytes], progress: Progress
) -> tuple[list[int], list[Chosen]]:
    """Writes the files end to end. Returns each one's size and series."""
    sizes, owners, total = list[int](), list[Chosen](), sum(each.series.images for each in chosen)
    connection.pulse = lambda: progress("Pulling images", min(len(sizes), total), total)
    for study, series, name in chosen:
        seen = set()
        for file in connection.files_of(study.uid, series.uid):
            if not (instance := _instance_of(file, series)):
                raise InputError(
                    f"{name}: the PACS sent a file that is damaged, or of another series. Nothing was pulled."
                )
            if len(sizes) == sources.MAX_FILES or whole.tell() + len(file) > sources.MAX_UPLOAD_BYTES:
                raise InputError(_TOO_MUCH)
            seen.add(instance)
            sizes.append(whole.write(file))
            owners.append(Chosen(study, series, name))
        if len(seen) < series.images:
            raise InputError(
                f"{name}: the PACS sent {len(seen):,} of its {series.images:,} images. Nothing was pulled. "
                "It may still be fetching them from its archive, so try again later."
            )
    whole.flush()
    return sizes, owners


def _instance_of(file: bytes, series: Series) -> str:
    """Its UID, if it is of that series."""
    from cases.imaging.dicom_file import NoImage, open_dicom

    try:
        dataset = open_dicom(io.BytesIO(file), sources.Allowance()).dataset
    except NoImage as error:
        dataset = error.dataset
    # The parser has no common error.
    except Exception:
        return ""

    def raw(keyword: str) -> str:
        """pydicom would check the value, and quote it in a warning."""
        value = getattr(dataset.get_item(keyword), "value", None) or b""
        return value.decode("latin-1").strip(" \0")

    return raw("SOPInstanceUID") if raw("SeriesInstanceUID") == series.uid else ""
