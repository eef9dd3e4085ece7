"""A project of each of the other kinds that has been read to the end, and its release."""

from itertools import count

from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from adjudication.review import queue
from cases.revisions import revise
from projects.models import Role
from scoring.measurement_rules import MeasurementRule
from tests import factories
from tests.benchmarks import samples

RULE = MeasurementRule(measurement=("cardiothoracic ratio", "CTR"), not_on=("AP", "supine"))
_versions = count(1)


def read_all(team, answers=None):
    while read := queue.next_read(team.first, Role.READER):
        factories.complete(read, answers)


def start(team, case, trajectory, **protocol):
    """One reader settles a question, which halves the time that a test takes."""
    team.folder.mkdir(exist_ok=True)
    team.set_protocol(readers=1, depth="full", **protocol)
    samples.add_case(team.project, case.model_copy(update={"licence": "CC0", "published": "2025-03-04"}))
    samples.add_run(team.project, {"c1": trajectory})


def with_overlay(project, trajectory):
    """The first call returns a picture. Returns the trajectory, and the picture's hash."""
    data, overlay = trajectory.model_dump(), samples.picture(project, 200).sha256
    data["messages"][1]["calls"][0]["pictures"] = [overlay]
    return trajectory.model_validate(data), overlay


def change(team, **changes):
    case = team.case()
    record = case.revision.record.model_copy(update=changes)
    revise(case, record, based_on=case.revision.number, by=team.curator, reason="Edited.")


def written(team, **options):
    version = str(next(_versions))
    release = freeze(team.project, version, **{"provisional": False} | options)
    write_folder(release, team.folder / version)
    return team.folder / version


def passage(note, text):
    return {"text": text, "start": note.index(text)}


def holding(folder, text):
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if text.lower().encode() in file.read_bytes().lower()]
