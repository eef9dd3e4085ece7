"""The drafts of new cases as a queue. A reservation keeps two curators apart, and never stops a save."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from cases import drafts
from cases.models import Draft
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from scoring.errors import InputError
from scoring.wording import count_of

RESERVED_FOR = timedelta(minutes=30)
_SHARED = ("licence", "source")


def waiting(project: Project) -> QuerySet[Draft]:
    return project.drafts.filter(case=None).order_by("pk")


def _free_for(me: Member) -> Q:
    return Q(reserved_by=None) | Q(reserved_by=me) | Q(reserved_until__lt=timezone.now())


def reserve(draft: Draft, me: Member) -> bool:
    """In place of the one that they had. False if a colleague has it."""
    with writing(me.project):
        free = waiting(me.project).filter(_free_for(me), pk=draft.pk)
        me.project.drafts.filter(reserved_by=me).exclude(pk=draft.pk).update(reserved_by=None)
        return bool(free.update(reserved_by=me, reserved_until=timezone.now() + RESERVED_FOR))


def take_next(me: Member, *, after: int = 0, before: int = 0) -> Draft | None:
    """It goes round, so what was skipped comes again. With no place given, their own comes first."""
    with writing(me.project):
        free = waiting(me.project).filter(_free_for(me))
        if before:
            draft = free.filter(pk__lt=before).last() or free.last()
        else:
            draft = (
                free.filter(pk__gt=after) if after else free.filter(reserved_by=me)
            ).first() or free.first()
        if draft:
            reserve(draft, me)
        return draft


def unfiled_beside(draft: Draft) -> list[Draft]:
    """The others of its import that have no licence, or no source, where it has one."""
    given = [name for name in _SHARED if draft.data[name]]
    if not (draft.batch and given):
        return []
    others = waiting(draft.project).filter(batch=draft.batch).exclude(pk=draft.pk)
    return [other for other in others if not all(other.data[name] for name in given)]


def file_batch(draft: Draft, *, by: Member) -> None:
    """Give them its licence and source. That replaces nothing, and makes nobody an author."""
    with writing(draft.project):
        drafts.refresh(draft)
        if not any(draft.data[name] for name in _SHARED):
            raise InputError("Fill in the licence or the source first.")
        others = unfiled_beside(draft)
        for other in others:
            filed = {name: other.data[name] or draft.data[name] for name in _SHARED}
            drafts.follow(other, other.record.model_copy(update=filed), None)
        if others:
            summary = f"Set the licence and source of {count_of(len(others), 'draft')}"
            audit.record(draft.project, by, "drafts.filed", summary)
