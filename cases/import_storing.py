"""Carrying out the plan of an import: all or nothing."""

from dataclasses import replace

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from cases.arriving import Arriving, opened_from, with_proposals, write_drafts
from cases.import_plans import CaseChange, ImportPlan
from cases.intake.scans import taking_scans
from cases.mapping.remembered import remember
from cases.models import Case, CaseImport, Revision
from cases.pictures import delete_unused, store_pictures
from cases.records import BaseCase
from cases.revisions import (
    check_benchmark,
    discard_staged,
    require_no_purge_since,
    settle_benchmark,
)
from projects import audit
from projects.membership import create_project
from projects.models import Member, Project
from projects.progress import Progress, in_batches, silent
from projects.transactions import count_change, writing
from projects.versions import StaleError

_OVERTAKEN = "The cases were changed by someone else during this import, so it was undone. Import again."


def carry_out(
    slug: str, plan: ImportPlan, *, by: Member | None = None, progress: Progress = silent
) -> ImportPlan:
    """Returns the plan as it was carried out, with the warnings that arose."""
    project = Project.objects.filter(slug=slug).first() or create_project(slug=slug, lead=None)
    every = [*plan.changes, *(plan.drafts or ())]
    needed = {picture.sha256 for change in every for picture in change.record.all_pictures()}
    pictures = {key: path for key, path in plan.pictures.items() if key in needed}
    stored = store_pictures(project, pictures, progress)
    try:
        plan = _store(project, plan, by, progress) if every else plan
    except StaleError:
        # One of them may be the image that was purged.
        if audit.purge_count(project) != plan.purges:
            delete_unused(project, stored)
        raise
    remember(project, plan.layouts)
    return plan


def _store(project: Project, plan: ImportPlan, by: Member | None, progress: Progress) -> ImportPlan:
    with taking_scans(project, progress) as scans:

        def whole(change: CaseChange) -> BaseCase:
            return scans.added_to(
                change.record, change.scans, change.place or f"Case {change.key}", change.amend
            )

        changes = [replace(each, record=whole(each)) if each.scans else each for each in plan.changes]
        plan = replace(plan, changes=changes)
        drafts = [
            Arriving(whole(each), each.key, each.identity, each.content, each.said)
            for each in plan.drafts or ()
        ]
        drafts = drafts and with_proposals(project, drafts, progress)
        batch = _stage(project, plan, progress) if plan.changes else None
        with writing(project):
            require_no_purge_since(plan.purges, project)
            if batch:
                _publish(batch, plan, by)
            if drafts:
                stored = write_drafts(project, drafts, by=by)
                kept, pairs = set(stored.kept), zip(plan.drafts or (), stored.keys, strict=True)
                made = [each for each, key in pairs if key not in kept]
                warnings = plan.warnings + stored.warnings
                plan = replace(plan, drafts=made, not_applied=plan.not_applied + len(kept), warnings=warnings)
    return replace(plan, warnings=plan.warnings + scans.warnings)


def _stage(project: Project, plan: ImportPlan, progress: Progress) -> CaseImport:
    with writing(project):
        require_no_purge_since(plan.purges, project)
        check_benchmark(project, plan.changes[0].record.kind)
        discard_staged(project)
        batch = CaseImport.objects.create(project=project)
    for some in in_batches(plan.changes, 100, "Storing cases", progress):
        with writing(project):
            require_no_purge_since(plan.purges, project)
            keys = [change.key for change in some]
            numbers = dict(project.cases.filter(key__in=keys).values_list("key", "current__number"))
            moved = any((numbers.get(change.key) or 0) != change.number - 1 for change in some)
            is_staged = CaseImport.objects.filter(pk=batch.pk).exists()
            if overtaken := moved or not is_staged:
                # Or else what is staged belongs to the import that took over.
                if is_staged:
                    discard_staged(project)
            else:
                Case.objects.bulk_create(
                    [Case(project=project, key=key) for key in keys if key not in numbers]
                )
                ids = dict(project.cases.filter(key__in=keys).values_list("key", "pk"))
                Revision.objects.bulk_create(_revision(change, ids[change.key], batch) for change in some)
        if overtaken:
            raise StaleError(_OVERTAKEN)
    return batch


def _revision(change: CaseChange, case_id: int, batch: CaseImport) -> Revision:
    data = change.record.model_dump(mode="json")
    return Revision(
        case_id=case_id,
        number=change.number,
        kind=change.record.kind,
        data=data,
        imported_in=batch,
        reason=change.reason,
    )


def _publish(batch: CaseImport, plan: ImportPlan, by: Member | None) -> None:
    """Call this inside ``writing``."""
    project, summary = batch.project, plan.report()["summary"]
    if not CaseImport.objects.filter(pk=batch.pk).update(published_at=timezone.now()):
        raise StaleError(_OVERTAKEN)
    settle_benchmark(project, plan.changes[0].record.kind)
    Case.objects.filter(revisions__imported_in=batch).update(
        current=Subquery(batch.revisions.filter(case=OuterRef("pk")).values("pk")),
        change_count=count_change(project),
    )
    # An export says nothing of what a draft's source holds.
    from_sources = (each for each in plan.changes if not (each.base and each.base.is_export))
    if not opened_from(project, {each.source_identity: (each.content, each.said) for each in from_sources}):
        raise StaleError(_OVERTAKEN)
    audit.record(project, by, "cases.imported", f"Imported cases: {summary}")
