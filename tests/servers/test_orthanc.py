"""Searching and pulling from a real DICOMweb server."""

import io
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pydicom
import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.urls import reverse
from pydicom.uid import SecondaryCaptureImageStorage

from cases import drafts
from cases.intake.importing import import_images
from cases.pacs.pulling import pull
from cases.pacs.studies import search
from cases.tasks import import_pacs_job
from scoring.errors import InputError
from tests.fake_pacs import ACCESSION, PRIOR, orthanc_with, write_study
from tests.planted import MARKERS, planted_in
from workup.logs import JsonFormatter

OTHER = {"PatientID": "X9", "PatientName": "Other^Person"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pacs")
    write_study(folder / "wanted", series=2)
    rest = folder / "rest"
    write_study(rest, series=1, slices=2, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    write_study(rest, series=3, slices=1, SOPClassUID=SecondaryCaptureImageStorage)
    write_study(rest, series=4, slices=1, SeriesDescription="Dose Report")
    write_study(rest, PRIOR, series=5, slices=2, study=2, StudyDate="20240401")
    write_study(rest, f"{ACCESSION}0", series=6, slices=1, study=3, **OTHER)
    write_study(rest, "Twice", series=7, slices=1, study=4)
    write_study(rest, "Twice", series=8, slices=1, study=4, **OTHER)
    return folder


@pytest.fixture(scope="module")
def orthanc(files):
    with orthanc_with(*files.iterdir()) as url:
        yield url


def typing(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.StringIO(text))


def test_it_listens_on_loopback_alone(orthanc):
    rows = [
        line.split()
        for name in ("tcp", "tcp6")
        if (table := Path("/proc/net", name)).exists()
        for line in table.read_text().splitlines()
    ]
    port = f":{urlsplit(orthanc).port:04X}"
    listening = [row[1].removesuffix(port) for row in rows if row[1].endswith(port) and row[3] == "0A"]
    assert [socket.inet_ntoa(int(each, 16).to_bytes(4, sys.byteorder)) for each in listening] == ["127.0.0.1"]


def test_a_search_lists_one_study_and_leaves_out_what_is_no_evidence(orthanc, team, command, monkeypatch):
    typing(monkeypatch, f" {ACCESSION}\n")
    [study] = command("import_pacs", "bench", "--list")["studies"]

    assert (study["date"], study["patient"]) == ("2024-05-01", "G. P., F, born 1957, ID ends in 711")
    assert [
        (each["number"], each["modality"], each["images"], each["left_out"]) for each in study["series"]
    ] == [
        (1, "MR", 2, "Localiser"),
        (2, "MR", 5, ""),
        (3, "MR", 1, "Screen capture"),
        (4, "MR", 1, "Dose report"),
    ]
    typing(monkeypatch, ACCESSION)
    call_command("import_pacs", "bench", "--list", stdout=(out := io.StringIO()))
    assert study["series"][0]["id"] in out.getvalue()
    assert search(team.project, ["PlantedName"], by=None).studies == []


def test_a_pulled_series_equals_the_uploaded_one_and_comes_once(orthanc, files, team, command, monkeypatch):
    uploaded = drafts.start_case(team.curator)
    import_images(team.project, uploaded.key, files / "wanted")
    uploaded.refresh_from_db()

    def run(*flags):
        typing(monkeypatch, ACCESSION)
        return command("import_pacs", "bench", *flags)

    first, again, into_upload = run(), run(), run("--case", uploaded.key)

    [mine], [theirs] = team.project.drafts.get(pk=first["draft"]).record.evidence, uploaded.record.evidence
    assert (mine.stack, mine.pictures, mine.origin) == (theirs.stack, theirs.pictures, theirs.origin)
    assert (again["draft"], again["evidence"], team.project.drafts.count()) == (first["draft"], [], 2)
    assert [each["new"] for each in into_upload["evidence"]] == [False]


def test_the_api_pulls_a_prior_too_and_keeps_no_identifier(orthanc, team, client, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    caplog.set_level("DEBUG")
    client.force_login(team.curator.user)
    numbers = {"accessions": [ACCESSION, PRIOR]}
    found = client.post(reverse("api-search-pacs", args=["bench"]), numbers, "application/json")
    ids = [
        each["id"] for study in found.json()["studies"] for each in study["series"] if not each["left_out"]
    ]
    started = client.post(
        reverse("api-import-pacs", args=["bench"]), numbers | {"series": ids}, "application/json"
    )
    assert planted_in(settings.WORKUP_QUARANTINE) == []
    import_pacs_job(started.json()["id"])

    result = client.get(started["Location"]).json()["result"]
    assert [(each["frames"], each["time_past"]) for each in result["evidence"]] == [(2, 30), (5, None)]
    assert "no-store" in found["Cache-Control"]
    assert list(team.project.events.filter(action__startswith="pacs").values_list("action", "actor")) == [
        ("pacs.searched", team.curator.pk),
        ("pacs.pulled", team.curator.pk),
    ]
    rows = str([list(model._base_manager.values()) for model in apps.get_models()])
    assert [marker for marker in MARKERS if marker in caplog.text + rows] == []
    assert planted_in(settings.WORKUP_HOME / "files", settings.WORKUP_SCRATCH) == []
    assert list(settings.WORKUP_QUARANTINE.iterdir()) == []


def test_two_patients_are_caught(orthanc, team):
    found = search(team.project, ["Twice"], by=None)
    series = [each for study in found.studies for each in study.series]
    assert sorted((each.number, each.left_out) for each in series) == [
        (n, "Check the patient") for n in (7, 8)
    ]

    def pulled(numbers, ids=None, into=None, **options):
        return pull(team.project, numbers, ids, into=into, by=team.curator, **options)

    for numbers, ids in (
        (["Twice"], None),
        (["Twice"], [s.id for s in series]),
        ([PRIOR, f"{ACCESSION}0"], None),
    ):
        with pytest.raises(InputError, match=r"(?i)two patients"):
            pulled(numbers, ids)
    assert not team.project.drafts.exists()

    draft = team.project.drafts.get(pk=pulled([PRIOR])["draft"])
    with pytest.raises(InputError, match="and the case are of two patients"):
        pulled([f"{ACCESSION}0"], into=draft)
    assert pulled([f"{ACCESSION}0"], into=draft, same_patient=True)["summary"].startswith("1 series added")


def test_a_wrong_password_is_named(orthanc, team, command, monkeypatch):
    monkeypatch.setenv("WORKUP_PACS_PASSWORD", "wröng€")
    typing(monkeypatch, ACCESSION)
    with pytest.raises(CommandError, match="refused Workup’s login"):
        command("import_pacs", "bench")


@pytest.mark.parametrize("name", ["oblique-t1", pytest.param("schwannoma-t1", marks=pytest.mark.lengthy)])
def test_real_series_arrive_as_their_upload_does(name, shared, team, tmp_path):
    (folder := tmp_path / name).mkdir()
    for file in (shared / "imaging" / name).glob("*.dcm"):
        data = pydicom.dcmread(file)
        data.AccessionNumber = ACCESSION
        data.save_as(folder / file.name)
    with orthanc_with(folder):
        result = pull(team.project, [ACCESSION], None, into=None, by=None)
    [pulled] = team.project.drafts.get(pk=result["draft"]).record.evidence

    import_images(team.project, "c1", folder)
    assert pulled.stack == team.case().revision.record.evidence[-1].stack
    assert pulled.stack.frames == len(list(folder.iterdir()))
