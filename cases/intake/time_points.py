"""Proposing when each study was made, so that a follow-up is not revealed as part of the workup."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import chain

from cases.imaging.visits import Visit, keyed
from cases.models import ImportedSeries
from cases.records import BaseCase, Evidence
from scoring.wording import count_of, some_of

_MOST_DAYS_APART = 50 * 366


def day_hash(key: bytes, origin: str, day: date | None) -> str:
    return keyed(key, f"{origin} {day}") if day else ""


class Timeline:
    """The case's studies, on one upload's calendar. Only a hash of each day was kept, so it is sought."""

    def __init__(
        self, key: bytes, case: BaseCase, held: Mapping[str, ImportedSeries], visits: Sequence[Visit]
    ) -> None:
        self._days: dict[date, float] = {}
        self._studies: dict[str, float] = {}
        days = sorted({visit.day for visit in visits if visit.day})
        for unit in (unit for unit in case.evidence if unit.origin in held):
            row, past = held[unit.origin], unit.time_past if isinstance(unit.time_past, float) else 0
            self._studies.setdefault(row.study, past)
            if days and row.day and (day := self._day_of(key, row, days[0])):
                self._days.setdefault(day, past)
        self._has_undated_stacks = not self._days and any(unit.stack for unit in case.evidence)
        self._is_alone = len({each.study for each in visits}) == 1 and not any(u.stack for u in case.evidence)
        if days and not self._days:
            # Then no later study can give the answer away.
            self._days[days[0]] = 0

    def _day_of(self, key: bytes, row: ImportedSeries, near: date) -> date | None:
        around = (near + timedelta(sign * apart) for apart in range(_MOST_DAYS_APART) for sign in (1, -1))
        return next(
            (day for day in chain(self._days, around) if day_hash(key, row.origin, day) == row.day), None
        )

    def days_past(self, visit: Visit) -> float | None:
        """As ``Evidence.time_past``."""
        if not (day := visit.day):
            return (self._studies.get(visit.study) or None) if visit.study else None
        if day in self._days:
            return self._days[day] or None
        current = [each for each, past in self._days.items() if not past]
        if current and min(current) < day < max(current):
            return None
        nearest = min(current or self._days, key=lambda each: abs(each - day))
        return float(self._days[nearest] + (nearest - day).days) or None

    def is_placed(self, visit: Visit) -> bool:
        """Whether it could be compared with the case's other studies, if there are any."""
        is_known = bool(visit.study) and visit.study in self._studies
        return self._is_alone or is_known or (visit.day is not None and not self._has_undated_stacks)


def told(units: Sequence[Evidence]) -> list[str]:
    """What the curator should know of the time points that were proposed."""
    by_time: dict[float, list[str]] = {}
    for unit in units:
        if isinstance(unit.time_past, float):
            by_time.setdefault(unit.time_past, []).append(unit.key)
    lines = [
        f"By its study date, {some_of(keys)}: "
        + (
            f"a prior, {count_of(round(past), 'day')} before the current study."
            if past > 0
            else f"a follow-up, {count_of(round(-past), 'day')} after the current study."
        )
        for past, keys in sorted(by_time.items(), reverse=True)
    ]
    advice = "If another study is the current one, press “Make this study current” on its card in the editor."
    return [*lines, advice] if lines else []
