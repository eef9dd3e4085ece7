"""Keeping a case to one patient. The headers are cleaned, so afterwards nobody could tell."""

from collections.abc import Iterable

from cases.imaging.visits import Patient, Visit
from cases.models import ImportedSeries
from cases.records import BaseCase
from projects.models import Project
from scoring.errors import InputError

# static/js/intake.js puts a button in the place of the last two sentences.
_WAY_ON = (
    "Nothing was imported. Import each patient’s files into a case of their own. If they are one person "
    "after all, as with a study from another hospital, import them again and say so: "
    "--same-patient, or same_patient in the API. Files are counted in the order of their names."
)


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
