"""Importing cases: all or nothing, and repeating it changes nothing."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from cases.case_files import read_case_file
from cases.evidence_identity import keep_evidence_ids
from cases.formats.pictures import read_picture
from cases.models import Case, CaseImport, Image, Revision
from cases.records import CaseRecord
from cases.revisions import discard_staged, published_revisions
from cases.sources import unpacked
from projects import audit
from projects.blobs import store_blob
from projects.membership import check_slug, create_project
from projects.models import Member, Project
from projects.progress import Progress, counted, in_batches, silent
from projects.transactions import count_change, writing
from scoring.errors import InputError
from scoring.wording import count_of

_OVERTAKEN = "The cases were changed by someone else during this import, so it was undone. Import again."


@dataclass(frozen=True)
class _Change:
    key: str
    number: int
    record: CaseRecord


def import_cases(
    slug: str,
    path: Path,
    *,
    images: Path | None = None,
    by: Member | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Import a file, folder or zip. The project is created if need be, once the file has proved good."""
    check_slug(slug)
    with unpacked(path) as source:
        file, pictures = read_case_file(source, images, progress)
        project = Project.objects.filter(slug=slug).first() or create_project(slug=slug, lead=None)
        changes = _changes(project, file.cases, path.name, file.warnings)
        needed = {picture.sha256 for change in changes for picture in change.record.all_pictures()}
        _store_pictures(project, {sha256: pictures[sha256] for sha256 in needed if sha256}, progress)

    created = sum(change.number == 1 for change in changes)
    counts = {
        "created": created,
        "updated": len(changes) - created,
        "unchanged": len(file.cases) - len(changes),
    }
    summary = (
        f"{count_of(created, 'case')} created, {counts['updated']} updated, {counts['unchanged']} unchanged."
    )
    if changes:
        _publish(_stage(project, changes, progress), by, summary)
    return {**counts, "warnings": file.warnings, "summary": summary}


def _changes(
    project: Project, incoming: dict[str, CaseRecord], name: str, warnings: list[str]
) -> list[_Change]:
    history: dict[str, list[Revision]] = defaultdict(list)
    for revision in published_revisions(project).select_related("case").order_by("-number"):
        history[revision.case.key].append(revision)

    changes = []
    for key, as_read in incoming.items():
        earlier = history[key]
        record = keep_evidence_ids(as_read, [revision.record for revision in earlier])
        # The same file again must not undo what a curator has changed since.
        last_imported = next((revision for revision in earlier if revision.imported_in_id), None)
        if any(revision and revision.record == record for revision in (*earlier[:1], last_imported)):
            continue
        if earlier and earlier[0].author_id:
            warnings.append(
                f"Case {key} replaces a curator's changes, which stay in revision {earlier[0].number}."
            )
        if earlier and _loses_its_images(earlier[0].record, record):
            raise InputError(
                f"{name}, case {key}: the project has its images, but this import does not. "
                "Import the file together with its images folder."
            )
        changes.append(_Change(key, len(earlier) + 1, record))
    return changes


def _loses_its_images(old: CaseRecord, new: CaseRecord) -> bool:
    """A forgotten image folder would otherwise blank every case and reopen all its questions."""
    if any(unit.images for unit in new.evidence):
        return False
    had = [picture.name for unit in old.evidence for picture in unit.images]
    missing = tuple(picture.name for picture in new.all_pictures() if not picture.sha256)
    # A picture that was converted has gained an ending.
    return any(name.startswith(missing) for name in had)


def _store_pictures(project: Project, paths: dict[str, Path], progress: Progress) -> None:
    known = set(project.images.values_list("sha256", flat=True))
    images = []
    for sha256 in counted(sorted(paths.keys() - known), "Storing images", progress):
        data = paths[sha256].read_bytes()
        if hashlib.sha256(data).hexdigest() != sha256:
            data = read_picture(paths[sha256], paths[sha256].name).data
        if store_blob(data) != sha256:
            raise InputError(f"{paths[sha256].name} changed during the import. Import again.")
        media_type = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
        images.append(Image(project=project, sha256=sha256, media_type=media_type))
    Image.objects.bulk_create(images, ignore_conflicts=True)


def _stage(project: Project, changes: list[_Change], progress: Progress) -> CaseImport:
    with writing(project):
        discard_staged(project)
        batch = CaseImport.objects.create(project=project)
    for some in in_batches(changes, 100, "Storing cases", progress):
        with writing(project):
            keys = [change.key for change in some]
            numbers = dict(project.cases.filter(key__in=keys).values_list("key", "current__number"))
            moved = any((numbers.get(change.key) or 0) != change.number - 1 for change in some)
            if overtaken := moved or not CaseImport.objects.filter(pk=batch.pk).exists():
                if moved:
                    discard_staged(project)
            else:
                Case.objects.bulk_create(
                    [Case(project=project, key=key) for key in keys if key not in numbers]
                )
                ids = dict(project.cases.filter(key__in=keys).values_list("key", "pk"))
                Revision.objects.bulk_create(_revision(change, ids[change.key], batch) for change in some)
        if overtaken:
            raise InputError(_OVERTAKEN)
    return batch


def _revision(change: _Change, case_id: int, batch: CaseImport) -> Revision:
    data = change.record.model_dump(mode="json")
    return Revision(
        case_id=case_id, number=change.number, kind=change.record.kind, data=data, imported_in=batch
    )


def _publish(batch: CaseImport, by: Member | None, summary: str) -> None:
    with writing(batch.project):
        if not CaseImport.objects.filter(pk=batch.pk).update(published_at=timezone.now()):
            raise InputError(_OVERTAKEN)
        Case.objects.filter(revisions__imported_in=batch).update(
            current=Subquery(batch.revisions.filter(case=OuterRef("pk")).values("pk")),
            change_count=count_change(batch.project),
        )
        audit.record(batch.project, by, "cases.imported", f"Imported cases: {summary}")
