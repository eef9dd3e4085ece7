"""Freezing a release from one snapshot of a project."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.db.models import Max, QuerySet
from django.utils import timezone

from adjudication.episodes.models import ReleasedCase
from adjudication.releases.card import card, flow_chart
from adjudication.releases.contents.changes import Outline, changes
from adjudication.releases.contents.croissant import croissant
from adjudication.releases.contents.lesion_schemas import lesion_schemas
from adjudication.releases.contents.manifest import (
    CHANGES,
    CROISSANT,
    FLOW,
    MANIFEST,
    README,
    SUMS,
    VERSION_PATTERN,
    checksum_lines,
    window_between,
    window_in,
)
from adjudication.releases.contents.schemas import schema_documents
from adjudication.releases.contents.scratch import ScratchFiles
from adjudication.releases.faces import stated_faces
from adjudication.releases.models import FaceStatement, Release
from adjudication.releases.placements import cases_in_window, exportable_cases
from adjudication.releases.readiness import Requirements, names_of
from adjudication.releases.signals import deletions_due
from adjudication.releases.snapshot import Snapshot, take_snapshot
from adjudication.releases.statements import canary_of, keep_canary
from adjudication.results.scores import metrics_of
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from adjudication.trajectories.runs import withdrawal_count
from cases.benchmark_types import BenchmarkType
from cases.blackouts import apply_blackouts
from cases.evidence import StackRef
from cases.formats.json_file import as_json
from cases.shown_pictures import store_plain_copies
from cases.stack_upgrade import upgrade_stacks
from cases.stacks import dicom_files
from cases.text_search.searching import finish_search, pending_hashes
from cases.text_search.withholding import require_clear
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, counted, silent
from projects.purged_text import purged_texts
from projects.storage import has_blob, open_blob, store_blob, store_blob_from
from projects.transactions import lock_blobs, snapshot, writing
from projects.versions import StaleError, require_seen
from scoring.errors import InputError
from scoring.wording import some_of

_CANARY = "Benchmark data: keep it out of training corpora. Workup canary {}"
# Too many to look for one by one, and they are the project's own.
_BULKY = ("images/", "dicom/")
_STORED_AT_ONCE = 4


def check_version(project: Project, version: str) -> None:
    if not re.fullmatch(VERSION_PATTERN, version):
        raise InputError(
            f"“{version}” cannot name a release. Use letters, digits, dots and hyphens, as in 1.0."
        )
    if project.releases.filter(version=version).exists():
        raise InputError(
            f"Release {version} exists already, and a release never changes. Choose a new version."
        )


def freeze(
    project: Project,
    version: str,
    *,
    provisional: bool,
    public: bool = False,
    dicom: bool = False,
    published_from: str = "",
    published_to: str = "",
    by: Member | None = None,
    progress: Progress = silent,
) -> Release:
    check_version(project, version)
    window = window_between(published_from, published_to)
    guid = canary_of(project)
    canary = _CANARY.format(guid)
    store_plain_copies(project, progress)
    apply_blackouts(project)
    upgrade_stacks(project, progress)
    if public:
        finish_search(project, progress)
    snapshot_at = timezone.now()
    with _scratch() as lines, _scratch() as held_out_lines:
        with snapshot():
            purges, seen = audit.purge_count(project), _removals(project)
            previous = _earlier(project, public=public).filter(withdrawn_at=None).last()
            withdrawals = _withdrawals(project, public=public)
            requirements = Requirements(provisional, public, names_of(project))
            faces = (
                stated_faces(project, cases_in_window(project, window).keys, public=public) if dicom else []
            )
            taken = take_snapshot(
                project, version, window, canary * public, requirements, (lines, held_out_lines), progress
            )
            unsearched = set(pending_hashes(project) if public else ())
        taken.copy_cases(progress)
        pictures, held_out = taken.noted.pictures, taken.copier.held_out
        shown = {*pictures.images.values(), *(each.sha256 for each in pictures.series.values() if dicom)}
        if shown & unsearched:
            raise StaleError(_overtaken("An image was added"))
        # An internal release is passed on too. Its search comes last, so that other refusals need not wait.
        require_clear(project, shown, progress)
        facts = _facts(project, version, taken, canary, faces, provisional=provisional, dicom=dicom)
        stored = pictures.images | (dict(_stored_series(project, pictures.series, progress)) if dicom else {})
        if dicom:
            reports = taken.copier.derivation.lesion_reports(lambda path: open_blob(stored[path]))
            stored |= {path: store_blob(data) for path, data in reports}
        stored |= {path: store_blob(data) for path, data in taken.copier.derivation.workbooks().items()}
        progress("Scoring", 0, 1)
        documents = taken.copier.derivation.finish(may_fork=taken.may_fork())
        files = _store_files(taken, documents, facts, stored, previous, withdrawals)
        held_out_files = _store(held_out_lines)
    progress("Scoring", 1, 1)

    made = {
        sha256 for path, sha256 in (*files.items(), *held_out_files.items()) if path not in pictures.images
    }
    try:
        with writing(project):
            check_version(project, version)
            require_seen(purges, audit.purge_count(project), _overtaken("An identifier was purged"))
            for what, count in _removals(project).items():
                require_seen(seen[what], count, _overtaken(what))
            _check_still_exported(project, taken)
            lock_blobs()
            if not all(has_blob(sha256) for path, sha256 in files.items() if not path.startswith(_BULKY)):
                raise StaleError(_overtaken("A purge in another project deleted a file that the two shared"))
            audit.record(project, by, "release.frozen", f"Froze release {version}")
            keep_canary(project, guid)
            ReleasedCase.objects.bulk_create(taken.playable(version))
            return project.releases.create(
                version=version,
                provisional=provisional,
                is_public=public,
                case_count=len(taken.keys) - len(held_out),
                held_out_count=len(held_out),
                files=files,
                held_out_files=held_out_files,
                created_by=by,
                snapshot_at=snapshot_at,
            )
    except InputError:
        # The purge could not see the files that were written after it.
        if audit.purge_count(project) != purges:
            deletions_due.send(Release, blobs=made)
        raise


def preview_card(
    me: Member, *, version: str, provisional: bool, public: bool, dicom: bool, **ends: str
) -> dict[str, Any]:
    """The card as freezing would write it. Nothing is stored, and what would block the release does not."""
    project, version, window = me.project, version or "next", window_in(ends)
    # It has the runs' scores and the readers' agreement, as the results do.
    reveal(me, [ExposureType.RUN_IDENTITY, ExposureType.CASE_ANSWERS])
    canary = _CANARY.format(canary_of(project))
    with _scratch() as lines, _scratch() as held_out_lines, snapshot():
        faces = stated_faces(project, cases_in_window(project, window).keys, public=False) if dicom else []
        lenient = Requirements(provisional=True, public=False, names=names_of(project))
        taken = take_snapshot(
            project, version, window, canary * public, lenient, (lines, held_out_lines), silent
        )
        taken.copy_cases(silent)
        provisional = provisional or bool(taken.copier.derivation.facts()["unsettled_cases"])
        facts = _facts(project, version, taken, canary, faces, provisional=provisional, dicom=dicom)
        text = _card_alone(taken, facts, _withdrawals(project, public=public))
    return {"card": text, "warnings": taken.copier.anonymiser.warnings()}


def _earlier(project: Project, *, public: bool) -> QuerySet[Release]:
    """What an internal release held is nobody's business outside."""
    return project.releases.filter(**{"is_public": True} if public else {}).order_by("pk")


def _withdrawals(project: Project, *, public: bool) -> dict[str, Any]:
    """For those who have a copy. The purge's reason was written for the team, and stays here."""
    rows = _earlier(project, public=public).exclude(withdrawn_at=None).values_list("version", "withdrawn_at")
    listed = [
        {"version": purged_texts(project).cleaned(version), "withdrawn_on": f"{at:%Y-%m-%d}"}
        for version, at in rows
    ]
    return {"withdrawn_releases": listed} if listed else {}


def _facts(
    project: Project,
    version: str,
    taken: Snapshot,
    canary: str,
    faces: object,
    *,
    provisional: bool,
    dicom: bool,
) -> dict[str, Any]:
    """What the manifest says, besides its list of files."""
    known, copier = taken.stated["qualifications"], taken.copier
    return {
        "format_version": copier.release_data.format_version,
        "benchmark": copier.release_data.benchmark.name,
        "project": project.slug,
        "title": project.name,
        "version": version,
        "frozen_at": timezone.now().isoformat(timespec="seconds"),
        "synthetic": project.is_synthetic,
        "provisional": provisional,
        "dicom": dicom,
        "faces": faces,
        "canary": canary,
        **copier.derivation.facts(),
        "held_out": len(copier.held_out),
        "withdrawn_runs": len(taken.withdrawn_runs),
        **taken.stated,
        "identifiers": copier.anonymiser.facts(),
        "uploaders_who_read": taken.uploaders_who_read(),
        "qualifications": {who: known[who] for who in known if who in taken.noted.people},
    }


def _overtaken(what: str) -> str:
    return f"{what} while the release was being made, so it was not kept. Make it again."


def _removals(project: Project) -> dict[str, int]:
    """Counts that rise when someone takes back what must not be published."""
    return {
        "A run was withdrawn or restored": withdrawal_count(project),
        "A statement about a face was withdrawn": project.face_statements.filter(
            says=FaceStatement.Says.WITHDRAWN
        ).count(),
        "An image was blacked out": project.blackouts.aggregate(last=Max("pk", default=0))["last"],
    }


def _check_still_exported(project: Project, taken: Snapshot) -> None:
    exported = set(exportable_cases(project).values_list("pk", flat=True))
    gone = project.cases.filter(pk__in={pk for pk, _ in taken.keys.values()} - exported)
    if keys := sorted(set(gone.values_list("key", flat=True)) - taken.copier.held_out):
        raise StaleError(_overtaken(f"Case {some_of(keys)} was held out, left out or retired"))


def _stored_series(
    project: Project, series: dict[str, StackRef], progress: Progress
) -> Iterator[tuple[str, str]]:
    """They are stored as written, since another version of pydicom may write other bytes."""
    for folder, reference in counted(list(series.items()), "Writing DICOM", progress):
        if not (stack := project.stacks.filter(sha256=reference.sha256).first()):
            raise InputError(f"The project has only the key images for {folder}. Freeze it without DICOM.")
        for name, data in dicom_files(stack, case=folder.split("/")[1]):
            yield f"{folder}/{name}", store_blob(data)


def _store_files(
    taken: Snapshot,
    documents: dict[str, Any],
    facts: Mapping[str, Any],
    stored: Mapping[str, str],
    previous: Release | None,
    withdrawals: Mapping[str, Any],
) -> dict[str, str]:
    """Returns each path with the hash under which its bytes are stored. ``stored`` has the images."""
    release_data, files = taken.copier.release_data, _store(taken.lines) | dict(stored)
    documents[CHANGES] = {"previous": None}
    if previous:
        old, new = (_outline(each, release_data.benchmark) for each in (previous.files, files))
        documents[CHANGES] = changes(previous.version, old, new, taken.copier.held_out, taken.withdrawn_runs)
    documents[CHANGES] |= withdrawals
    schemas = schema_documents(release_data.benchmark) | lesion_schemas(files)
    for path, document in (documents | schemas).items():
        if path not in files:
            files[path] = store_blob(as_json(document))
    metrics = metrics_of(release_data.benchmark, release_data.runs)
    files[CROISSANT] = store_blob(as_json(croissant(facts, files, metrics)))
    files[FLOW] = store_blob(flow_chart(facts).encode())
    files[README] = store_blob(card(facts, release_data, documents, files).encode())
    files[MANIFEST] = store_blob(as_json({**facts, "files": dict(sorted(files.items()))}))
    files[SUMS] = store_blob(checksum_lines(files))
    return files


def _card_alone(taken: Snapshot, facts: Mapping[str, Any], withdrawals: Mapping[str, Any]) -> str:
    """Without the differences from the previous release, which take all the files."""
    derivation = taken.copier.derivation
    workbooks, documents = derivation.workbooks(), derivation.finish(may_fork=False)
    documents[CHANGES] = {"previous": None, **withdrawals}
    paths = {*taken.lines.by_path, *documents, *workbooks, *taken.noted.pictures.images}
    return card(facts, taken.copier.release_data, documents, paths)


def _outline(files: Mapping[str, str], benchmark: BenchmarkType) -> Outline:
    names = (*benchmark.metrics.headline, *sorted(benchmark.metrics.optional))
    return Outline.of(lambda path: open_blob(files[path]), names)


def _scratch() -> ScratchFiles:
    return ScratchFiles(settings.WORKUP_SCRATCH)


def _store(files: ScratchFiles) -> dict[str, str]:
    """Several at once, since hashing and waiting for the disk let other threads run."""
    with ThreadPoolExecutor(_STORED_AT_ONCE) as pool:
        return dict(zip(files.by_path, pool.map(store_blob_from, files.by_path.values()), strict=True))
