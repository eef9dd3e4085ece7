"""Adding an upload's units to a case: once each, of one patient, and at their time points."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from typing import NamedTuple

from cases.edits import with_changed_unit, with_new_unit
from cases.evidence import Evidence
from cases.imaging.slices import FoundStack
from cases.imaging.visits import Patient, Visit
from cases.intake.timeline import Timeline, day_hash, told
from cases.intake.units import Arrival, check_units, uid_key_of
from cases.models import ImportedSeries, Stack
from cases.records import BaseCase
from cases.shown_pictures import keep_pictures
from cases.stacks import frame_header
from projects.models import Project
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import some_of

# static/js/intake.js puts a button in the place of the last two sentences.
_WAY_ON = (
    "Nothing was imported. Import each patient’s files into a case of their own. If they are one person "
    "after all, as with a study from another hospital, import them again and say so: "
    "--same-patient, or same_patient in the API. Files are counted in the order of their names."
)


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
    timeline = Timeline(project, key, case, held, arrivals)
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
            case = case.with_follow_up(unit.id) if unit.is_follow_up or unit.is_unplaced else case
        outcome.append(replace(arrival, unit=unit) if arrival.is_new else arrival)
    check_units(len(case.evidence))
    case = _grouped(project, case, {each.unit.id for each in outcome if each.is_new})

    new = [each for each in outcome if each.is_new]
    warnings += told([each.unit for each in new])
    if unplaced := [each.unit.key for each in new if each.unit.is_unplaced]:
        warnings.append(
            f"No study date places {some_of(unplaced)} among the case’s other studies, so it may be a "
            "follow-up. No model, agent or doctor gets it until you set its time point in the editor."
        )
    warnings += [
        f"{each.unit.key} {each.found.doubt}." for each in outcome if each.found and each.found.doubt
    ]
    return Placed(case, outcome, warnings)


def _grouped(project: Project, case: BaseCase, new: Container[str]) -> BaseCase:
    """New series of one study are proposed as one examination, with those of it that the case has."""
    studies = {origin: row.study for origin, row in imported_series(project, case).items() if row.study}
    series = [unit for unit in case.evidence if unit.origin in studies]
    names = {studies[unit.origin]: unit.examination for unit in reversed(series) if unit.examination}
    for unit in (unit for unit in series if unit.id in new):
        taken = {normalise(each.examination) for each in case.evidence}
        numbered = (f"{unit.modality or 'Study'} {number}" for number in count(1))
        name = names.setdefault(studies[unit.origin], next(n for n in numbered if normalise(n) not in taken))
        case = with_changed_unit(case, unit.id, examination=name).marked(f"{unit.id}.examination")
    return case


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
    return any(
        picture.pixels == arrived.images[0].pixels and not picture.is_from_stack for picture in unit.images
    )
