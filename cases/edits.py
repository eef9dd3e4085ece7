"""Changes to a case's record that go beyond typing in a field."""

from collections.abc import Sequence
from itertools import count

from cases.evidence import Evidence, Picture
from cases.records import BaseCase


def with_new_unit(case: BaseCase, unit_id: str) -> BaseCase:
    """The next unit is usually of the same region, so it starts with the last one's."""
    taken = set(case.keys.values())
    key = next(key for number in count(len(taken) + 1) if (key := f"Figure {number}") not in taken)
    last = next((unit for unit in reversed(case.evidence) if not unit.text), None)
    unit = Evidence(id=unit_id, key=key, region=last.region if last else "")
    return case.model_copy(update={"evidence": (*case.evidence, unit)})


def with_changed_unit(case: BaseCase, unit_id: str, **changes: object) -> BaseCase:
    units = tuple(unit.model_copy(update=changes) if unit.id == unit_id else unit for unit in case.evidence)
    return case.model_copy(update={"evidence": units})


def with_current_study(case: BaseCase, unit_id: str) -> BaseCase:
    """Count every series' time point from this one's."""
    chosen = next((unit.time_past for unit in case.evidence if unit.id == unit_id), None)

    def moved(unit: Evidence) -> Evidence:
        if not (unit.stack and isinstance(chosen, float)) or isinstance(unit.time_past, str):
            return unit
        past = (unit.time_past or 0) - chosen
        # A follow-up has no place in the reveal order.
        return unit.model_copy(update={"time_past": past or None, "rank": None if past < 0 else unit.rank})

    before, case = case.evidence, case.model_copy(update={"evidence": tuple(map(moved, case.evidence))})
    for old, new in zip(before, case.evidence, strict=True):
        if new.is_follow_up and not old.is_follow_up:
            case = case.with_follow_up(new.id)
    return case


def without_unit(case: BaseCase, unit_id: str) -> BaseCase:
    kept = tuple(unit for unit in case.evidence if unit.id != unit_id)
    return _without_loose_ends(case, case.model_copy(update={"evidence": kept}))


def with_pictures(case: BaseCase, unit_id: str, pictures: Sequence[Picture]) -> BaseCase:
    """They replace pictures that were named but never supplied, and are not added twice."""
    units = []
    for unit in case.evidence:
        held = {picture.sha256: picture for picture in (*pictures, *unit.images)}
        order = dict.fromkeys(picture.sha256 for picture in (*unit.images, *pictures))
        added = unit.model_copy(update={"pictures": tuple(held[sha256] for sha256 in order)})
        units.append(added if unit.id == unit_id else unit)
    return case.model_copy(update={"evidence": tuple(units)})


def without_picture(case: BaseCase, unit_id: str, sha256: str) -> BaseCase:
    def reduced(unit: Evidence) -> Evidence:
        return unit.model_copy(update={"pictures": tuple(p for p in unit.pictures if p.sha256 != sha256)})

    units = tuple(reduced(unit) if unit.id == unit_id else unit for unit in case.evidence)
    return _without_loose_ends(case, case.model_copy(update={"evidence": units}))


def _without_loose_ends(before: BaseCase, case: BaseCase) -> BaseCase:
    """A removed picture must not go out in a release through the source's list of figures."""
    had, has = ({p.sha256 for unit in each.evidence for p in unit.images} for each in (before, case))
    figures = tuple(f for f in case.figures if not (f.picture and f.picture.sha256 in had - has))
    return case.model_copy(update={"figures": figures}).tidied()
