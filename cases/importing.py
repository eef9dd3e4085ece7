"""Importing cases: all or nothing, and repeating it changes nothing."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from cases.case_files import read_case_file
from cases.checks.redaction import without_kept_history
from cases.evidence_identity import keep_evidence_ids, keep_stacks
from cases.formats.case_rows import CaseRows, read_case_rows, read_case_table
from cases.formats.detection import only_sheet_in
from cases.formats.pictures import read_picture
from cases.formats.whole_table import WholeTable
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
class CaseChange:
    key: str
    record: CaseRecord
    # The revision that it replaces. A new case has none.
    replaces: Revision | None

    @property
    def number(self) -> int:
        return self.replaces.number + 1 if self.replaces else 1


@dataclass(frozen=True)
class ImportPlan:
    """What an import would do. Making one stores nothing."""

    changes: list[CaseChange]
    unchanged: int
    warnings: list[str]
    pictures: dict[str, Path] = field(default_factory=dict)
    sheet: CaseRows | None = None

    @property
    def updates(self) -> dict[int, CaseChange]:
        """The changes to existing cases, by the case's primary key."""
        return {change.replaces.case_id: change for change in self.changes if change.replaces}

    def report(self) -> dict[str, Any]:
        updated = len(self.updates)
        created = len(self.changes) - updated
        return {
            "created": created,
            "updated": updated,
            "unchanged": self.unchanged,
            **({"columns": self.sheet.columns} if self.sheet else {}),
            "warnings": self.warnings,
            "summary": f"{count_of(created, 'case')} created, {updated} updated, {self.unchanged} unchanged.",
        }


def import_cases(
    slug: str,
    path: Path,
    *,
    images: Path | None = None,
    columns: Mapping[str, str] | None = None,
    by: Member | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Import a file, folder or zip. The project is created if need be, once the file has proved good."""
    with planned_import(slug, path, images=images, columns=columns, progress=progress) as plan:
        carry_out(slug, plan, by=by, progress=progress)
    return plan.report()


@contextmanager
def planned_import(
    slug: str,
    path: Path,
    *,
    images: Path | None = None,
    columns: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Iterator[ImportPlan]:
    """Check the whole input. The plan can be carried out until the block ends, when a zip's files go."""
    check_slug(slug)
    with unpacked(path) as source:
        if sheet := only_sheet_in(source):
            yield plan_sheet(slug, read_case_table(sheet.read_bytes(), name=sheet.name), columns or {})
            return
        if columns:
            raise InputError(f"{path.name} is not a spreadsheet, so it has no columns to choose.")
        file, pictures = read_case_file(source, images, progress)
        history = _history(slug)
        found = (_from_file(key, read, history[key], path.name) for key, read in file.cases.items())
        changes = [change for change in found if change]
        warnings = file.warnings + _overwritten(changes, history)
        yield ImportPlan(changes, len(file.cases) - len(changes), warnings, pictures)


def plan_sheet(slug: str, table: WholeTable, columns: Mapping[str, str]) -> ImportPlan:
    history = _history(slug)
    sheet = read_case_rows(table, columns, {key: earlier[0].record for key, earlier in history.items()})
    changes = []
    for key in sheet.rows:
        earlier = history[key]
        if all(sheet.record(key, each.record) != each.record for each in _known_states(earlier)):
            current = earlier[0] if earlier else None
            changes.append(CaseChange(key, sheet.record(key, current.record if current else None), current))
    warnings = sheet.warnings + _overwritten(changes, history)
    return ImportPlan(changes, len(sheet.rows) - len(changes), warnings, sheet=sheet)


def carry_out(slug: str, plan: ImportPlan, *, by: Member | None = None, progress: Progress = silent) -> None:
    project = Project.objects.filter(slug=slug).first() or create_project(slug=slug, lead=None)
    needed = {picture.sha256 for change in plan.changes for picture in change.record.all_pictures()}
    _store_pictures(project, {key: path for key, path in plan.pictures.items() if key in needed}, progress)
    if plan.changes:
        _publish(_stage(project, plan.changes, progress), by, plan.report()["summary"])


def _history(slug: str) -> dict[str, list[Revision]]:
    """Each case's revisions, newest first."""
    history: dict[str, list[Revision]] = defaultdict(list)
    if project := Project.objects.filter(slug=slug).first():
        for revision in published_revisions(project).select_related("case").order_by("-number"):
            history[revision.case.key].append(revision)
    return history


def _known_states(earlier: list[Revision]) -> list[Revision]:
    """The current revision and the last imported: the same file again must not undo a curator's changes."""
    return [*earlier[:1], *[revision for revision in earlier if revision.imported_in_id][:1]]


def _from_file(key: str, as_read: CaseRecord, earlier: list[Revision], name: str) -> CaseChange | None:
    record = keep_evidence_ids(as_read, [revision.record for revision in earlier])
    known = (revision.record for revision in _known_states(earlier))
    if any(keep_stacks(record, each) in (each, without_kept_history(each)) for each in known):
        return None
    record = keep_stacks(record, earlier[0].record) if earlier else record
    if earlier and _loses_its_images(earlier[0].record, record):
        raise InputError(
            f"{name}, case {key}: the project has its images, but this import does not. "
            "Import the file together with its images folder."
        )
    return CaseChange(key, record, earlier[0] if earlier else None)


def _overwritten(changes: list[CaseChange], history: dict[str, list[Revision]]) -> list[str]:
    warnings = []
    for change in changes:
        if (current := change.replaces) and not current.imported_in_id:
            imported = _known_states(history[change.key])[1:]
            theirs = [
                name
                for name, value in current.record
                if not imported or getattr(imported[0].record, name) != value
            ]
            if any(getattr(change.record, name) != getattr(current.record, name) for name in theirs):
                warnings.append(
                    f"Case {change.key} replaces a curator's changes, "
                    f"which stay in revision {current.number}."
                )
    return warnings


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


def _stage(project: Project, changes: list[CaseChange], progress: Progress) -> CaseImport:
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


def _revision(change: CaseChange, case_id: int, batch: CaseImport) -> Revision:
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
