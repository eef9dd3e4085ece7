"""The audit trail's hash chain, without a database. `docs/formats.md` gives the method.

An entry's hash covers a salted hash of its summary, and not the summary itself. So a purge can rewrite a
summary: it replaces the salt, which makes the old text unguessable, and its own entry vouches for the new.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict

from scoring.errors import InputError

PURGED = "identifier.purged"


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    project: str
    number: int
    at: str
    # The member's number, or none for a command on the server.
    actor: int | None
    actor_name: str
    action: str
    summary: str
    salt: str
    summary_hash: str
    # For a purge: the new salted hash of each summary that it rewrote, by the entry's number.
    rewrites: dict[str, str]
    previous: str
    hash: str = ""


@dataclass(frozen=True)
class Head:
    number: int = 0
    hash: str = ""


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def salted_hash(salt: str, summary: str) -> str:
    return hashlib.sha256(f"{salt}:{summary}".encode()).hexdigest()


def hash_of(entry: Entry) -> str:
    covered = entry.model_dump(exclude={"summary", "salt", "hash"})
    return hashlib.sha256(json.dumps(covered, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def verify(entries: Iterable[Entry], *, must_hold: str = "") -> Head:
    """Raises at the first fault. ``must_hold`` is a hash that was noted elsewhere, at some earlier time."""
    head, is_held = Head(), not must_hold
    found: dict[str, str] = {}
    vouched: dict[str, str] = {}
    for entry in entries:
        if entry.number != head.number + 1:
            raise InputError(f"Entry {head.number + 1} is missing or out of place.")
        if entry.previous != head.hash or entry.hash != hash_of(entry):
            raise InputError(f"Entry {entry.number}, or the one before it, has been changed.")
        found[str(entry.number)] = salted_hash(entry.salt, entry.summary)
        if entry.action == PURGED:
            vouched |= entry.rewrites
        vouched[str(entry.number)] = entry.summary_hash
        head, is_held = Head(entry.number, entry.hash), is_held or entry.hash == must_hold
    if changed := next((number for number in found if found[number] != vouched[number]), None):
        raise InputError(f"The summary of entry {changed} has been changed.")
    if not is_held:
        raise InputError("No entry has the hash that you gave, so the trail has been rewritten or cut short.")
    return head
