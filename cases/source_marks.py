"""Keyed hashes of a source's values, by which its next version is merged with a curator's work."""

import hashlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from django.utils.crypto import salted_hmac

from cases.edits import without_unit
from cases.evidence import Evidence
from cases.records import BaseCase

# They describe other values, and are no values themselves.
_NOT_VALUES = ("id", "evidence", "proposed", "originals")
Mark = str


class Merged(NamedTuple):
    record: BaseCase
    # Whether the source says anything new that was not taken.
    clashes: bool


class Marker:
    def __init__(self, slug: str, originals: dict[str, str]) -> None:
        """``originals`` gives the hash that an image had before a blackout."""
        self._key = salted_hmac("workup.source_marks", slug, algorithm="sha256").digest()
        self._originals = originals

    def mark(self, *parts: object) -> Mark:
        return hashlib.blake2b(repr(parts).encode(), key=self._key, digest_size=6).hexdigest()

    def original(self, sha256: str) -> str:
        seen = set()
        while sha256 in self._originals and sha256 not in seen:
            seen.add(sha256)
            sha256 = self._originals[sha256]
        return sha256

    def marks_of(self, record: BaseCase) -> list[Mark]:
        parts: list[BaseCase | Evidence] = [record, *record.evidence]
        marks = {mark for part in parts for _, mark in self._fields(part)}
        return sorted(marks.union(*map(self._contents, record.evidence)))

    def _fields(self, part: BaseCase | Evidence) -> Iterator[tuple[str, Mark]]:
        label = part.key if isinstance(part, Evidence) else None
        for name, value in part:
            if name == "pictures":
                value = [self.original(picture.sha256) for picture in value]
            if name not in _NOT_VALUES:
                yield name, self.mark(label, name, value)

    def _contents(self, unit: Evidence) -> set[Mark]:
        """What a unit is known by under any label."""
        held = [self.original(picture.sha256) or picture.name for picture in unit.images] or [unit.text]
        return {self.mark("holds", each) for each in held}

    def merged(self, said: Collection[Mark], now: BaseCase, new: BaseCase) -> Merged:
        """``new`` replaces only what is still as the source ``said``. No unit goes, or comes back."""
        clashes = False

        def kept(old: BaseCase | Evidence, fresh: BaseCase | Evidence) -> dict[str, Any]:
            nonlocal clashes
            marks = dict(self._fields(fresh))
            own = [name for name, mark in self._fields(old) if mark not in said and mark != marks[name]]
            own = [name for name in own if getattr(old, name) != getattr(fresh, name)]
            clashes |= any(marks[name] not in said for name in own)
            return {name: getattr(old, name) for name in own}

        for unit in new.evidence:
            if unit.id not in now.keys and all(mark in said for mark in self._contents(unit)):
                new = without_unit(new, unit.id)
        given = {unit.id: unit for unit in new.evidence}
        units = []
        for old in now.evidence:
            if fresh := given.pop(old.id, None):
                update = kept(old, fresh) | {"proposed": old.proposed}
                units.append(fresh.model_copy(update=update))
            else:
                clashes |= any(mark in said for mark in self._contents(old))
                units.append(old)
        units += given.values()
        if len({unit.key for unit in units}) < len(units):
            return Merged(now, clashes=True)
        update = kept(now, new) | {"evidence": tuple(units), "originals": now.originals}
        return Merged(new.model_copy(update=update), clashes)
