"""The audit trail: writing, filtering, exporting and verifying it."""

import csv
import io
import secrets
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from pydantic import ValidationError

from projects.append_only import overwrite_for_purge
from projects.audit_chain import PURGED, Entry, Head, hash_of, salted_hash, timestamp, verify
from projects.formula_escapes import escape_formulas
from projects.models import AuditEvent, AuditHead, Member, Project, User
from projects.prepared import prepared, prepared_update
from projects.purged_text import purged_texts
from projects.transactions import lock_audit_trail, snapshot
from scoring.errors import InputError

MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}
# As a filter's `member`. Members are numbered from 1.
COMMAND_LINE = 0
_COLUMNS = ("number", "at", "actor", "actor_name", "action", "summary", "hash")
_LONGEST_LINE = 2**24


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
    lock_audit_trail(event.project)
    head = head_of(event.project)
    event.number, event.previous, event.salt = head.number + 1, head.hash, _new_salt()
    event.actor_name = event.actor.name if event.actor else ""
    event.summary = purged_texts(event.project).cleaned(event.summary)
    event.summary_hash = salted_hash(event.salt, event.summary)
    event.hash = hash_of(as_entry(event))
    event.save()
    if not _move_head(event.project_id, event.number, event.hash):
        AuditHead.objects.create(project=event.project, number=event.number, hash=event.hash)


@prepared_update
def _move_head(project_id: int, number: int, hash_: str) -> tuple[QuerySet[AuditHead], dict[str, Any]]:
    return AuditHead.objects.filter(project=project_id), {"number": number, "hash": hash_}


def events(
    project: Project,
    *,
    member: int | None = None,
    action: str = "",
    since: date | None = None,
    until: date | None = None,
    text: str = "",
) -> QuerySet[AuditEvent]:
    """Oldest first. Both dates are included."""
    given = {
        "actor__number": member,
        "actor__isnull": member == COMMAND_LINE,
        "action": action,
        "created_at__date__gte": since,
        "created_at__date__lte": until,
        "summary__icontains": text,
    }
    found = project.events.filter(**{lookup: value for lookup, value in given.items() if value})
    return found.select_related("actor").order_by("number")


def head_of(project: Project) -> Head:
    return Head(*next(iter(_head(project.pk)), ()))


@prepared
def _head(project_id: int) -> QuerySet[AuditHead, tuple[int, str]]:
    return AuditHead.objects.filter(project=project_id).values_list("number", "hash")


def exported(found: QuerySet[AuditEvent], ending: str) -> Iterator[bytes]:
    entries = map(as_entry, found.iterator())
    if ending == "jsonl":
        return (f"{entry.model_dump_json()}\n".encode() for entry in entries)
    return _as_csv(entries)


def _as_csv(entries: Iterable[Entry]) -> Iterator[bytes]:
    # Excel takes a file for UTF-8 only by its byte-order mark.
    yield _csv_line(_COLUMNS).encode("utf-8-sig")
    for entry in entries:
        yield _csv_line(getattr(entry, column) for column in _COLUMNS).encode()


def _csv_line(cells: Iterable[object]) -> str:
    texts = ("" if cell is None else str(cell) for cell in cells)
    # An invisible character could hide the sign of a formula.
    printable = ("".join(char if char.isprintable() else " " for char in text) for text in texts)
    line = io.StringIO()
    csv.writer(line).writerow(map(escape_formulas, printable))
    return line.getvalue()


def verify_project(project: Project, *, must_hold: str = "") -> Head:
    with snapshot():
        try:
            head = verify(map(as_entry, events(project).iterator()), must_hold=must_hold)
            if head != head_of(project):
                raise InputError(f"Entries after {head.number} are missing, or the last has been changed.")
        except (InputError, ValidationError) as error:
            problem = error if isinstance(error, InputError) else "An entry is malformed."
            raise InputError(
                f"The audit trail of {project.slug} is broken. {problem} Compare it with a backup."
            ) from None
    return head


def verify_file(path: Path, *, must_hold: str = "") -> Head:
    try:
        head = verify(_entries_in(path), must_hold=must_hold)
        if not head.number:
            raise InputError("It has no entries.")
    except InputError as error:
        raise InputError(
            f"{path} does not verify. {error} Give a whole trail, exported as JSON Lines."
        ) from None
    return head


def _entries_in(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            if line := line.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    yield Entry.model_validate_json(line)
                except ValidationError:
                    raise InputError(f"Line {number} is not an entry.") from None
