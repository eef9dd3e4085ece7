"""A case is of one patient, and its studies have their time points."""

import io
import zipfile

import pydicom
import pytest
from django.conf import settings
from django.core.management import CommandError
from django.urls import reverse

from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from cases.edits import with_current_study
from cases.imaging import dicom_reading
from tests.cases.test_import_images import signed_in
from tests.factories import case_entry
from tests.planted import planted_in, write_series

ANA = {"PatientID": "007712", "PatientName": "Müller^Ana^Maria", "SpecificCharacterSet": "ISO_IR 100"}
BORN = {"PatientBirthDate": "19610304"}


@pytest.fixture
def upload(team, command, tmp_path):
    """Imports a series for each set of tags, under numbers that it has not used."""
    made = []

    def run(*series, flags=()):
        folder = tmp_path / f"upload{len(made)}"
        for tags in series:
            made.append(tags)
            write_series(folder / f"PlantedFile{len(made)}", 2, len(made), **ANA | tags)
        return command("import_images", "bench", "c1", folder, *flags)

    return run


def study(day):
    return {"StudyDate": day, "StudyInstanceUID": f"1.2.{day}"}


def times(report):
    return [unit["time_past"] for unit in report["evidence"]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"PatientID": "7713"}),
        ({}, {"PatientName": "Müller^Eva"}),
        (BORN, {"PatientBirthDate": "19620304"}),
        ({"PatientID": ""}, {"PatientID": "", "PatientName": "Okafor^Ana"}),
    ],
)
def test_two_patients_are_refused_together_or_in_turn_until_a_curator_says_otherwise(
    team, upload, first, second
):
    with pytest.raises(CommandError, match=r"two patients.*File 1 and File 3.*--same-patient") as together:
        upload(first, second)
    assert not team.project.stacks.exists()
    upload(first)
    with pytest.raises(CommandError, match="another patient") as in_turn:
        upload(second)
    assert not any(word in f"{together.value} {in_turn.value}" for word in ("771", "ller", "Planted", "196"))
    assert team.project.stacks.count() == 1

    upload(second, flags=["--same-patient"])
    assert all(unit["new"] for unit in upload(first, second)["evidence"])


def test_one_patient_may_be_written_in_several_ways(upload):
    spellings = [
        {"PatientID": "7712", "PatientName": "MUELLER^ANA^M^DR"},
        {"PatientID": "", "PatientName": "Anonymous"},
    ]
    upload(BORN, *spellings)
    assert upload(BORN | {"PatientName": "Okafor^Ana"})["evidence"][0]["new"]


def test_the_first_study_is_current_and_later_uploads_are_placed_around_it(team, upload):
    report = upload(study("20200901"), study("20200102"), study("20200102") | {"StudyInstanceUID": "1.9"})
    assert times(report) == [None, None, -243]
    assert "Figure 6: a follow-up, 243 days after" in " ".join(report["warnings"])
    assert not team.case().revision.record.evidence[-1].can_be_requested

    assert times(upload(study("20180301"))) == [672]
    assert times(upload(study("20200103"), study("20200901"))) == [-1, -243]
    assert times(upload(study("20200901") | {"StudyDate": ""})) == [-243]

    record = team.case().revision.record
    moved = with_current_study(record, record.evidence[5].id)
    assert [unit.time_past for unit in moved.evidence] == [None] * 3 + [243, 243, None, 915, 242, None, None]
    kept = (
        str(list(team.project.imported_series.values_list("patients", "study", "day")))
        + record.model_dump_json()
    )
    assert not any(text in kept for text in ("20200102", "2020-01", "007712", "LLER"))
    assert planted_in(settings.WORKUP_HOME / "files") == []


def test_a_cases_studies_leave_under_one_pseudonymous_patient(team, upload, command, tmp_path):
    upload(study("20200102"), study("20200901"))
    team.import_cases([case_entry("c2")])
    command("import_images", "bench", "c2", write_series(tmp_path / "other", 1, 9, **ANA))
    write_folder(freeze(team.project, "0.1", provisional=True, dicom=True), tmp_path / "release")

    first, second = (
        list(map(pydicom.dcmread, (tmp_path / "release/dicom" / key).rglob("*.dcm"))) for key in ("c1", "c2")
    )
    address = reverse("dicom", args=["bench", team.case().revision.record.evidence[-1].stack.sha256])
    downloaded = zipfile.ZipFile(io.BytesIO(signed_in(team.curator).get(address).getvalue()))
    first.append(pydicom.dcmread(downloaded.open(downloaded.namelist()[0])))
    assert len({file.StudyInstanceUID for file in first}) == 2
    [patient] = {file.PatientID for file in first}
    assert patient != second[0].PatientID


def test_a_study_that_cannot_be_placed_is_named(upload):
    assert "No study date" not in " ".join(upload({"StudyDate": "19000101"})["warnings"])
    assert "No study date places Figure 5" in " ".join(upload(study("20200102"))["warnings"])


def test_a_series_that_an_earlier_version_read_otherwise_is_not_added_twice(
    team, command, tmp_path, monkeypatch
):
    write_series(tmp_path / "export", 2, ImageOrientationPatient=None, PatientOrientation=["R", "F"])
    with monkeypatch.context() as earlier:
        earlier.setattr(
            dicom_reading, "hanging_of", lambda tags, placement: (placement.across, placement.down)
        )
        command("import_images", "bench", "c1", tmp_path / "export")
    team.project.imported_series.all().delete()

    for _ in range(2):
        report = command("import_images", "bench", "c1", tmp_path / "export")
        assert [unit["new"] for unit in report["evidence"]] == [False]
        assert "earlier version of Workup read the files of Figure 4" in report["warnings"][0]
    assert (team.case().revision.number, team.project.stacks.count()) == (2, 1)
