"""Adding an upload's units to a case: once each, of one patient, and at their time points."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from itertools import chain, count
from typing import NamedTuple

from cases.edits import with_new_unit
from cases.imaging.slices import FoundStack
from cases.imaging.visits import Patient, Visit, keyed
from cases.intake.units import Arrival, check_units, uid_key_of
from cases.models import ImportedSeries, Stack
from cases.records import BaseCase, Evidence
from cases.shown_pictures import keep_pictures
from cases.stacks import frame_header
from projects.models import Project
from scoring.errors import InputError
from scoring.wording import count_of, some_of

# static/js/intake.js puts a button in the place of the last two sentences.
_WAY_ON = (
    "Nothing was imported. Import each patient’s files into a case of their own. If they are one person "
    "after all, as with a study from another hospital, import them again and say so: "
    "--same-patient, or same_patient in the API. Files are counted in the order of their names."
)

_MOST_DAYS_APART = 50 * 366


# Knowing a series that an earlier version read otherwise. Adding it twice would reopen answers.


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


# Keeping a case to one patient. The headers are cleaned, so afterwards nobody could tell.


def imported_series(project: Project, case: BaseCase) -> dict[str, ImportedSeries]:
    """By their origin. Pictures, NIfTI and what an earlier version imported have none."""
    origins = [unit.origin for unit in case.evidence if unit.stack]
    return {row.origin: row for row in project.imported_series.filter(origin__in=origins)}


def require_one_patient(visits: Iterable[tuple[Visit, int]], held: Iterable[ImportedSeries]) -> None:
    """Each visit comes with the number of a file. No message names one, since a name can be the patient's."""
    stored = {Patient(id_, tuple(name), birth) for row in held for id_, name, birth in row.patients}
    known = [patient for patient in stored if any(patient)]
    new: dict[Patient, int] = {}
    for (patient, _, _), file in sorted(visits, key=lambda pair: pair[1]):
        if patient in new or patient in stored:
            continue
        if other := next((number for each, number in new.items() if each.differs_from(patient)), None):
            raise InputError(
                "The upload holds two patients, or more. The patient’s ID, name or birth date differs "
                f"between File {other} and File {file}. {_WAY_ON}"
            )
        if known and all(patient.differs_from(each) for each in known):
            raise InputError(
                f"The case has images of another patient. The patient’s ID, name or birth date in "
                f"File {file} differs from theirs. {_WAY_ON}"
            )
        new[patient] = file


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


class Placed(NamedTuple):
    record: BaseCase
    arrivals: list[Arrival]
    warnings: list[str]


def placed(
    project: Project, case: BaseCase, arrivals: Sequence[Arrival], first_number: int, *, same_patient: bool
) -> Placed:
    """Add the units that the case does not have yet, with ids from ``first_number``."""
    key, held = uid_key_of(project), imported_series(project, case)
    if not same_patient:
        require_one_patient((pair for each in arrivals for pair in each.visits.items()), held.values())
    _remember(project, key, arrivals)
    # Again, since a series that an earlier version imported is known from now on.
    held = imported_series(project, case)
    arrivals, warnings = _recognised(project, key, case, arrivals, held)
    timeline = Timeline(key, case, held, [each.visit for each in arrivals if each.visit])
    numbers, outcome = count(first_number), []
    for arrival in arrivals:
        if arrival.is_new:
            *others, blank = with_new_unit(case, f"u{next(numbers)}").evidence
            past = timeline.days_past(arrival.visit) if arrival.visit else None
            proposed = arrival.unit.proposed or past is not None
            unit = arrival.unit.model_copy(
                update={"id": blank.id, "key": blank.key, "time_past": past, "proposed": proposed}
            )
            case = case.model_copy(update={"evidence": (*others, unit)})
            case = case.with_follow_up(unit.id) if unit.is_follow_up else case
        outcome.append(replace(arrival, unit=unit) if arrival.is_new else arrival)
    check_units(len(case.evidence))

    new = [each for each in outcome if each.is_new]
    warnings += told([each.unit for each in new])
    if unplaced := [each.unit.key for each in new if each.visit and not timeline.is_placed(each.visit)]:
        warnings.append(
            f"No study date places {some_of(unplaced)} among the case’s other studies, so it counts as "
            "current. Set the time point in the editor if it is a prior or a follow-up."
        )
    warnings += [
        f"{each.unit.key} {each.found.doubt}." for each in outcome if each.found and each.found.doubt
    ]
    return Placed(case, outcome, warnings)


def _remember(project: Project, key: bytes, arrivals: Sequence[Arrival]) -> None:
    rows = (
        ImportedSeries(
            project=project,
            origin=each.unit.origin,
            patients=sorted({visit.patient for visit in each.visits}),
            study=each.visit.study,
            day=day_hash(key, each.unit.origin, each.visit.day),
        )
        for each in arrivals
        if each.visit
    )
    ImportedSeries.objects.bulk_create(rows, ignore_conflicts=True)


def _recognised(
    project: Project,
    key: bytes,
    case: BaseCase,
    arrivals: Sequence[Arrival],
    held: Mapping[str, ImportedSeries],
) -> tuple[list[Arrival], list[str]]:
    """Each arrival that the case has already comes back with that unit."""
    arriving = case.model_copy(update={"evidence": tuple(each.unit for each in arrivals), "figures": ()})
    earlier = EarlierStacks(project, key, (unit for unit in case.evidence if unit.origin not in held))
    outcome, outdated, unclaimed = [], [], list(case.evidence)
    for arrival, unit in zip(arrivals, keep_pictures(arriving, case).evidence, strict=True):
        same = next((each for each in unclaimed if _holds(each, unit)), None)
        if same and unit.stack:
            # Two echoes of a series may be alike, and are still two stacks.
            unclaimed.remove(same)
        elif arrival.found and (units := earlier.holding(arrival.found)):
            same = units[0]
            if arrival.found.manifest.curve or (same.stack and same.stack.pixels) != arrival.found.pixels:
                outdated += [each.key for each in units]
        outcome.append(replace(arrival, unit=same or unit, is_new=same is None))
    warning = (
        f"An earlier version of Workup read the files of {some_of(outdated)} otherwise, and that stays. "
        "For shutters, orientation and windows as they are read today, remove it and import them again."
    )
    return outcome, [warning] if outdated else []


def _holds(unit: Evidence, arrived: Evidence) -> bool:
    if unit.origin == arrived.origin and (unit.stack or unit.images):
        return True
    if arrived.stack:
        return not unit.origin and unit.stack == arrived.stack
    return any(picture.pixels == arrived.images[0].pixels and not picture.key for picture in unit.images)
