"""A case is of one patient, and its studies have their time points."""

import io
import json
import zipfile

import pydicom
import pytest
from django.conf import settings
from django.core.management import CommandError
from django.http import QueryDict
from django.urls import reverse

from adjudication.curation.editor import EditorPage, save_from_editor
from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from cases import drafts
from cases.edits import with_current_study
from cases.evidence import UNPLACED
from cases.imaging import dicom_reading
from scoring.errors import InputError
from tests.agents import Agent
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


def undated(number):
    return {"StudyDate": "19000101", "StudyInstanceUID": f"1.3.{number}"}


@pytest.mark.parametrize(
    ("uploads", "expected"),
    [
        ([[undated(1), undated(1)], [undated(1)]], [None, None, None]),
        ([[undated(1)], [undated(2)], [undated(2)]], [None, UNPLACED, UNPLACED]),
        ([[undated(1)], [study("20200102")]], [None, UNPLACED]),
        ([[study("20200102")], [undated(1)]], [None, UNPLACED]),
        ([[undated(1), undated(2)], [study("20200102")]], [UNPLACED] * 3),
        ([[study("20200102"), study("20200102") | {"StudyDate": ""}]], [None, None]),
        ([[undated(1)], [undated(1) | {"StudyDate": "20200102"}, study("20200101")]], [None, 1, None]),
    ],
)
def test_only_a_study_that_nothing_orders_awaits_its_time_point(upload, uploads, expected):
    assert [past for series in uploads for past in times(upload(*series))] == expected


def test_a_series_from_before_the_hashes_is_compared_by_its_study(team, upload):
    upload(undated(1))
    for number, expected in ((1, None), (2, UNPLACED)):
        team.project.imported_series.all().delete()
        assert times(upload(undated(number))) == [expected]


def test_nobody_gets_an_unplaced_study_until_one_click_places_it(team, upload, command, tmp_path):
    def given():
        agent = Agent(team, model=f"agent {team.project.runs.count()}", setting="all-images-at-once")
        agent.start()
        return len(agent.sees["evidence"])

    upload(undated(1))
    assert "No study date places Figure 5, Figure 6" in upload(undated(2), undated(2))["warnings"][0]
    upload(undated(3))
    assert given() == 4
    assert command("check_cases", "bench")["counts"]["unplaced_series"] == 3
    with pytest.raises(InputError, match="without a time point: c1"):
        freeze(team.project, "1.0", provisional=False)
    command("export_cases", "bench", "--out", tmp_path / "out")
    exported = json.loads((tmp_path / "out/cases.json").read_text())[0]["imaging_examinations"]
    assert [each["meta_info"]["time_past"] for each in exported[3:]] == [None, -1, -1, -1]
    command("import_cases", "bench", tmp_path / "out")

    draft = drafts.start_change(team.case(), by=team.curator)
    page = signed_in(team.curator).get(reverse("editor", args=["bench", draft.pk])).text
    for action in ("time-point:u5:current", "time-point:u7:follow_up"):
        assert action in page
        sent = QueryDict(f"action={action}&u7-interval=3")
        draft = save_from_editor(EditorPage.of(draft), sent, [], by=team.curator).draft
    assert [unit.time_past for unit in draft.record.evidence[3:]] == [None, None, None, -1]
    drafts.publish(draft, by=team.curator, seen=draft.version, reason="Dated.", check_cost=lambda: None)
    assert given() == 6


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


def test_series_of_one_study_are_proposed_as_one_examination_even_in_a_later_upload(team, upload):
    upload(study("20240301"), study("20240301"), study("20230301"))
    upload(study("20240301"))
    units = team.case().revision.record.evidence
    assert not any(unit.examination for unit in units[:3])
    by_name = {}
    for unit in units[3:]:
        by_name.setdefault(unit.examination, []).append(unit.time_past)
    assert "" not in by_name
    assert sorted(by_name.values(), key=len) == [[None], [-366] * 3]
