"""Filtering, exporting and verifying the audit trail."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path

from django.db.models import QuerySet
from pydantic import ValidationError

from projects.audit import as_entry
from projects.audit_chain import Entry, Head, verify
from projects.models import AuditEvent, AuditHead, Project
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.formula_escapes import escape_formulas

MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}
# As a filter's `member`. Members are numbered from 1.
COMMAND_LINE = 0
_COLUMNS = ("number", "at", "actor", "actor_name", "action", "summary", "hash")
_LONGEST_LINE = 2**24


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
    return Head(*AuditHead.objects.filter(project=project).values_list("number", "hash").first() or ())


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
