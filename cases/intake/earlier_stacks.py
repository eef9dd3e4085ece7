"""Knowing a series that an earlier version read otherwise. Adding it twice would reopen answers."""

from collections.abc import Iterable
from functools import cache

from cases.imaging.found import FoundStack
from cases.models import Stack
from cases.records import Evidence
from cases.stacks import frame_header
from projects.models import Project


class EarlierStacks:
    def __init__(self, project: Project, key: bytes, units: Iterable[Evidence]) -> None:
        self._key, self._instance = key, cache(_instance)
        by_hash = {unit.stack.sha256: unit for unit in units if unit.stack}
        self._held = [(by_hash[each.sha256], each) for each in project.stacks.filter(sha256__in=by_hash)]

    def holding(self, found: FoundStack) -> list[Evidence]:
        """The units that have all of its files between them."""
        from cases.imaging.deidentification import remap_uid

        if not found.instances:
            return [unit for unit, stack in self._held if _differs_only_in_window(stack, found)]
        if not self._held or not all(instance for _, instance in found.instances):
            return []
        wanted = {
            (remap_uid(series, self._key), remap_uid(each, self._key)) for series, each in found.instances
        }
        series, units, missing = next(iter(wanted))[0], [], set(wanted)
        for unit, stack in self._held:
            if self._instance(stack, 0)[0] == series:
                has = {self._instance(stack, frame) for frame in range(len(stack.manifest.frames))}
                units += [unit] if has & wanted else []
                missing -= has
        return [] if missing else units


def _instance(stack: Stack, frame: int) -> tuple[str, str]:
    from cases.imaging.deidentification import read_header

    header = read_header(frame_header(stack, frame))
    return header.get("SeriesInstanceUID", ""), header.get("SOPInstanceUID", "")


def _differs_only_in_window(stack: Stack, found: FoundStack) -> bool:
    rewindowed = stack.manifest.model_copy(update={"window": found.manifest.window})
    return stack.pixels == found.pixels and rewindowed == found.manifest != stack.manifest
