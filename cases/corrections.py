"""Merging a file's next version of a case with what curators have made of the last one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cases.evidence import Evidence
from cases.merging import merge
from cases.models import Revision
from cases.records import BaseCase
from cases.source_copies import in_step_with_edits
from scoring.merging import merged_order
from scoring.wording import some_of

KEPT = "The curator's version stays."
# The reasons of imported revisions that are not simply what the source said. They are stored, and read back.
MERGED = "Merged with a curator's changes"
_EXPORTED = "Edited in an export of revision"


class Base(NamedTuple):
    """What a file is a change to."""

    # What its author saw, and that with all that has since been imported from the same file.
    first: BaseCase
    latest: BaseCase
    # For the revision that the merge makes.
    reason: str = MERGED

    @property
    def is_export(self) -> bool:
        return self.reason != MERGED


class Merged(NamedTuple):
    record: BaseCase
    # The parts that both changed.
    clashes: list[str]


def base_of(earlier: Sequence[Revision], exported: Revision | None) -> Base | None:
    """None for a case that no curator has changed. ``earlier`` is newest first."""
    if all(each.imported_in_id for each in earlier):
        return None
    revisions = earlier[::-1]
    if exported:
        reason = f"{_EXPORTED} {exported.number}"
        return Base(exported.record, _replayed(revisions[revisions.index(exported) :], reason), reason)
    if not (whole := [at for at, each in enumerate(revisions) if each.imported_in_id and not each.reason]):
        blank = earlier[0].record.blank()
        said = _replayed(revisions, MERGED, start=blank)
        return Base(said, said)
    # The last of these may repeat a correction without its file having had it, as when a sheet added tags.
    return Base(_replayed(revisions[whole[0] :], "", MERGED), _replayed(revisions[whole[-1] :], MERGED))


def _replayed(revisions: Sequence[Revision], *reasons: str, start: BaseCase | None = None) -> BaseCase:
    """The first, with just the changes that imports of these reasons made."""
    record = start or revisions[0].record
    for before, after in pairwise(revisions):
        if after.imported_in_id and after.reason in reasons:
            record = _merge(before.record, after.record, record).record
    return record


def with_corrections(base: Base, new: BaseCase, now: BaseCase) -> Merged:
    """Each part is ``new`` where only the file has changed it, and otherwise stays as it is ``now``."""
    added = {unit.id: unit for unit in now.evidence if unit.id not in base.latest.keys}
    # Both have added it. Two authors' would both be kept, but here it is the same evidence.
    twins = {unit.id: unit for unit in new.evidence if unit.id in added and _is_same(unit, added[unit.id])}
    clashes = [added[id_].key for id_, unit in twins.items() if unit != added[id_]]
    units = tuple(added[unit.id] if unit.id in twins else unit for unit in new.evidence)
    said = _merge(base.first, new.model_copy(update={"evidence": units}), base.latest).record
    record, both = _merge(base.latest, said, now, yields=True)
    if _repeats_labels(record) and not (_repeats_labels(new) or _repeats_labels(now)):
        return Merged(now, ["the labels of its evidence, so nothing was taken"])
    return Merged(record if record in (now, new) else in_step_with_edits(said, record), both + clashes)


def _merge(base: BaseCase, mine: BaseCase, theirs: BaseCase, *, yields: bool = False) -> Merged:
    """A text is one part, since nobody would see the sentences that a splice put together."""
    record, clashes = merge(base, mine, theirs, splices=False)
    if yields and clashes:
        record = merge(base, mine, theirs, {each.id for each in clashes}, splices=False).record
    places = {id_: place for place, id_ in enumerate(merged_order(base.keys, theirs.keys, mine.keys))}
    units = sorted(record.evidence, key=lambda unit: places.get(unit.id, len(places)))
    labels = dict.fromkeys(each.change.label for each in clashes)
    return Merged(record.model_copy(update={"evidence": tuple(units)}), list(labels))


def _is_same(one: Evidence, other: Evidence) -> bool:
    mine, theirs = ({picture.pixels for picture in unit.images} for unit in (one, other))
    return bool(mine & theirs) or not (mine or theirs)


def _repeats_labels(record: BaseCase) -> bool:
    return len(set(record.keys.values())) < len(record.evidence)


def clash_warnings(key: str, clashes: Sequence[str]) -> list[str]:
    parts = some_of([f"“{each}”" for each in clashes], 20)
    return [f"Case {key}: both the file and a curator have changed {parts}. {KEPT}"] if clashes else []
