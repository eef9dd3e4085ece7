"""Placing a case's DICOM studies in time, so that no follow-up is taken for current."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import chain

from cases.evidence import UNPLACED, Evidence
from cases.imaging.visits import Visit, keyed
from cases.intake.units import Arrival
from cases.models import ImportedSeries
from cases.records import BaseCase
from cases.stacks import frame_header
from projects.models import Project
from scoring.errors import InputError
from scoring.wording import count_of, some_of

_MOST_DAYS_APART = 50 * 366
# Where the days are not known, only the sign matters.
_TIME_POINTS = {"current": None, "prior": 1.0, "follow_up": -1.0}


def day_hash(key: bytes, origin: str, day: date | None) -> str:
    return keyed(key, f"{origin} {day}") if day else ""


class Timeline:
    """The case's studies, on one upload's calendar. Only a hash of each day was kept, so it is sought."""

    def __init__(
        self,
        project: Project,
        key: bytes,
        case: BaseCase,
        held: Mapping[str, ImportedSeries],
        arrivals: Sequence[Arrival],
    ) -> None:
        # Each with its days before the current study, or None for a study that is not placed.
        self._days: dict[date, float] = {}
        self._studies: dict[str, float | None] = {}
        visits = [each.visit for each in arrivals if each.visit]
        dated = sorted({(visit.day, visit.study) for visit in visits if visit.day})
        on_calendar = set()
        for unit in (unit for unit in case.evidence if unit.origin in held):
            row, past = held[unit.origin], _past(unit)
            self._studies.setdefault(row.study, past)
            if dated and row.day and past is not None and (day := self._day_of(key, row, dated[0][0])):
                self._days.setdefault(day, past)
                on_calendar.add(row.study)
        self._studies = _earlier_studies(project, case, held, arrivals) | self._studies

        named = [each.visit for each in arrivals if each.visit and each.is_current]
        if not self._studies and named:
            self._studies[min(named, key=lambda visit: visit.day or date.max).study] = 0
        elif not self._studies and dated:
            # Then no later study can give the answer away.
            self._studies[dated[0][1]] = 0
        elif not self._studies and len({visit.study for visit in visits}) == 1:
            self._studies[visits[0].study] = 0
        for day, study in dated:
            if study not in on_calendar and (past := self._studies.get(study)) is not None:
                self._days.setdefault(day, past)
                on_calendar.add(study)
        for day, study in dated:
            self._studies.setdefault(study, self._by_date(day))

    def _day_of(self, key: bytes, row: ImportedSeries, near: date) -> date | None:
        around = (near + timedelta(sign * apart) for apart in range(_MOST_DAYS_APART) for sign in (1, -1))
        return next(
            (day for day in chain(self._days, around) if day_hash(key, row.origin, day) == row.day), None
        )

    def days_past(self, visit: Visit) -> float | str | None:
        """As ``Evidence.time_past``."""
        past = self._by_date(visit.day) if visit.day else None
        past = self._studies.get(visit.study) if past is None else past
        return UNPLACED if past is None else float(past) or None

    def _by_date(self, day: date) -> float | None:
        if day in self._days:
            return self._days[day]
        current = [each for each, past in self._days.items() if not past]
        # A prior's or a follow-up's date says nothing of a current study that has none.
        if not self._days or (not current and 0 in self._studies.values()):
            return None
        if current and min(current) < day < max(current):
            return 0
        nearest = min(current or self._days, key=lambda each: abs(each - day))
        return self._days[nearest] + (nearest - day).days


def _past(unit: Evidence) -> float | None:
    return None if unit.is_unplaced else unit.time_past if isinstance(unit.time_past, float) else 0


def _earlier_studies(
    project: Project, case: BaseCase, held: Mapping[str, ImportedSeries], arrivals: Sequence[Arrival]
) -> dict[str, float | None]:
    """Those of series that were imported before any hash was kept. Their remapped UIDs can be compared."""
    earlier = {uid: _past(u) for u in case.evidence if u.origin not in held and (uid := _uid(project, u))}
    arriving = {_uid(project, each.unit): each.visit.study for each in arrivals if earlier and each.visit}
    return {arriving.get(uid, uid): past for uid, past in earlier.items()}


def _uid(project: Project, unit: Evidence) -> str:
    from cases.imaging.deidentification import read_header

    stack = project.stacks.filter(sha256=unit.stack.sha256).first() if unit.stack else None
    header = frame_header(stack, 0) if stack else b""
    return str(read_header(header).get("StudyInstanceUID", "")) if header else ""


def with_time_point(project: Project, case: BaseCase, unit_id: str, when: str) -> BaseCase:
    """For a series that awaits one, and the others of its study."""
    waiting = {unit.id: unit.origin for unit in case.evidence if unit.is_unplaced}
    if unit_id not in waiting or when not in _TIME_POINTS:
        raise InputError("That series has its time point already. Change it on its card.")
    rows = project.imported_series.filter(origin__in=waiting.values()).exclude(study="")
    studies = dict(rows.values_list("origin", "study"))
    study_of = {id_: studies.get(origin, id_) for id_, origin in waiting.items()}
    # A follow-up has no place in the reveal order.
    changes: dict[str, object] = {"rank": None} if when == "follow_up" else {}
    changes["time_past"] = _TIME_POINTS[when]
    units = tuple(
        unit.model_copy(update=changes) if study_of.get(unit.id) == study_of[unit_id] else unit
        for unit in case.evidence
    )
    return case.model_copy(update={"evidence": units})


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
