"""Which version of the instructions each reader has seen, and what has changed since."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from adjudication.review.models import Acknowledgement
from projects.models import Member, Protocol
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError

Change = tuple[Literal["same", "removed", "added"], str]


@dataclass(frozen=True)
class Unread:
    protocol: Protocol
    # The version that they last acknowledged, if any.
    earlier: Protocol | None

    @property
    def changes(self) -> list[Change]:
        if not self.earlier:
            return []
        return changes_between(self.earlier.settings.instructions, self.protocol.settings.instructions)


def unread_instructions(member: Member) -> Unread | None:
    """A new protocol with the same wording is no reason to interrupt anyone."""
    protocol = current_protocol(member.project)
    if not protocol.settings.instructions.strip():
        return None
    last = member.acknowledgements.select_related("protocol").order_by("protocol__version").last()
    earlier = last.protocol if last else None
    return None if earlier and same_wording(earlier, protocol) else Unread(protocol, earlier)


def same_wording(one: Protocol, other: Protocol) -> bool:
    return one.settings.instructions.split() == other.settings.instructions.split()


def acknowledge(member: Member, version: int) -> None:
    """``version`` is the one that was shown, which may no longer be the latest."""
    with writing(member.project):
        protocol = member.project.protocols.filter(version=version).first()
        if not protocol:
            raise InputError("The protocol has no such version. Reload the page.")
        Acknowledgement.objects.get_or_create(member=member, protocol=protocol)


def changes_between(old: str, new: str) -> list[Change]:
    before, after = (re.findall(r"\S+\s*", text.strip() + " ") for text in (old, new))
    matcher = SequenceMatcher(None, [w.strip() for w in before], [w.strip() for w in after])
    changes: list[Change] = []
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        if tag in ("replace", "delete"):
            changes.append(("removed", "".join(before[old_start:old_end])))
        if tag != "delete":
            changes.append(("same" if tag == "equal" else "added", "".join(after[start:end])))
    return changes
