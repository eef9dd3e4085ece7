"""Adding an upload's units to a case: once each, of one patient, and at their time points."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from cases.edits import with_new_unit
from cases.intake.earlier_stacks import EarlierStacks
from cases.intake.patients import imported_series, require_one_patient
from cases.intake.time_points import Timeline, day_hash, told
from cases.intake.units import Arrival, check_units, uid_key_of
from cases.models import ImportedSeries
from cases.records import BaseCase, Evidence
from cases.shown_pictures import keep_pictures
from projects.models import Project
from scoring.wording import some_of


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
