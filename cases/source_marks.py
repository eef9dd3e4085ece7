"""Keyed hashes of a source's values, by which its next version is merged with a curator's work."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from django.utils.crypto import salted_hmac

from cases.diffs import UNIT_FIELDS
from cases.evidence import Evidence
from cases.records import BaseCase

# They describe other values, and are no values themselves.
_NOT_VALUES = ("id", "evidence", "proposed", "originals")
Mark = str
_Part = TypeVar("_Part", BaseCase, Evidence)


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

    def _fields(self, part: BaseCase | Evidence, label: str | None = None) -> Iterator[tuple[str, Mark]]:
        label = label or (part.key if isinstance(part, Evidence) else None)
        for name, value in part:
            if name == "pictures":
                value = [self.original(picture.sha256) for picture in value]
            if name not in _NOT_VALUES:
                yield name, self.mark(label, name, value)

    def _contents(self, unit: Evidence) -> set[Mark]:
        """What a unit is known by under any label."""
        held = [self.original(picture.sha256) or picture.name for picture in unit.images] or [unit.text]
        return {self.mark("holds", each) for each in held}

    def recalled(
        self, said: Collection[Mark], revisions: Sequence[BaseCase], new: BaseCase
    ) -> tuple[BaseCase, list[str]]:
        """The record that the source ``said``, pieced together from ``new`` and the case's revisions.

        Those are oldest first. A value that is in neither was changed by both, and is named in the list.
        The record then has the new one, so that a merge keeps the curator's.
        """
        now, lost = revisions[-1], []

        def pieced(fresh: _Part, versions: list[_Part], label: str | None = None) -> tuple[_Part, list[str]]:
            found = {
                name: getattr(each, name)
                for each in chain(versions, [fresh])
                for name, mark in self._fields(each, label)
                if mark in said
            }
            unknown = (name for name, _ in self._fields(fresh) if name not in found)
            differing = [name for name in unknown if getattr(fresh, name) != getattr(versions[-1], name)]
            return fresh.model_copy(update=found), differing

        given, units = {unit.id: unit for unit in new.evidence}, []
        for id_ in now.keys | new.keys:
            versions = [unit for record in revisions for unit in record.evidence if unit.id == id_]
            fresh = given.get(id_) or versions[-1]
            if id_ not in now.keys:
                # A curator has removed it, or else it is new.
                units += [fresh] * all(mark in said for mark in self._contents(fresh))
                continue
            labels = (each.key for each in (*versions, fresh) if self.mark(each.key, "key", each.key) in said)
            is_held = any(mark in said for each in (*versions, fresh) for mark in self._contents(each))
            if (label := next(labels, None)) is None or not (is_held or id_ in given):
                continue
            unit, differing = pieced(fresh, versions, label)
            if id_ in given or all(mark in said for _, mark in self._fields(unit, label)):
                units.append(unit)
                lost += [f"{now.keys[id_]}, {UNIT_FIELDS.get(name, name)}" for name in differing]
            else:
                lost.append(now.keys[id_])
        record, differing = pieced(new, list(revisions))
        titles = new.field_titles | {"extra": "Unread fields"}
        named = [titles.get(name) or name.replace("_", " ").capitalize() for name in differing]
        return record.model_copy(update={"evidence": tuple(units)}), named + lost
