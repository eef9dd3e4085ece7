"""Writing the audit trail."""

import secrets
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from projects.append_only import overwrite_for_purge
from projects.audit_chain import PURGED, Entry, hash_of, salted_hash, timestamp
from projects.models import AuditEvent, AuditHead, Member, Project, User
from projects.purged_text import purged_texts
from projects.transactions import lock


def purge_count(project: Project) -> int:
    """When this rises, whatever was read from revisions earlier may hold text that has since been purged."""
    return project.events.filter(action=PURGED).count()


def record(project: Project, actor: Member | None, action: str, summary: str) -> None:
    """Note who did what.

    A lead may also be a blind reader, so a summary never holds an answer, a grade, a diagnosis or
    a model's name. Runs go by number.
    """
    _append(AuditEvent(project=project, actor=actor, action=action, summary=summary))


def record_in_projects_of(user: User, action: str, summary: str, *, by_command: bool = False) -> None:
    for member in user.memberships.select_related("project").order_by("project"):
        if member.roles:
            record(member.project, None if by_command else member, action, summary)


def record_purge(project: Project, actor: Member | None, summary: str, rewritten: Mapping[Any, str]) -> None:
    """``rewritten`` has the new summaries of earlier entries, by primary key."""
    rewrites = {}
    for pk, event in project.events.in_bulk(rewritten).items():
        salt = _new_salt()
        overwrite_for_purge(AuditEvent, pk, summary=rewritten[pk], salt=salt)
        rewrites[str(event.number)] = salted_hash(salt, rewritten[pk])
    _append(AuditEvent(project=project, actor=actor, action=PURGED, summary=summary, rewrites=rewrites))


def as_entry(event: AuditEvent) -> Entry:
    copied = (
        "number",
        "actor_name",
        "action",
        "summary",
        "salt",
        "summary_hash",
        "rewrites",
        "previous",
        "hash",
    )
    return Entry(
        project=event.project.slug,
        at=timestamp(event.created_at),
        actor=event.actor.number if event.actor else None,
        **{name: getattr(event, name) for name in copied},
    )


def _new_salt() -> str:
    return secrets.token_hex(16)


@transaction.atomic(savepoint=False)
def _append(event: AuditEvent) -> None:
    lock(event.project)
    head, _ = AuditHead.objects.get_or_create(project=event.project)
    event.number, event.previous, event.salt = head.number + 1, head.hash, _new_salt()
    event.actor_name = event.actor.name if event.actor else ""
    event.summary = purged_texts(event.project).cleaned(event.summary)
    event.summary_hash = salted_hash(event.salt, event.summary)
    event.hash = hash_of(as_entry(event))
    event.save()
    head.number, head.hash = event.number, event.hash
    head.save()
