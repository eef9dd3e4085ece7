"""The PACS's settings, and servers that misbehave. A real one is in tests/servers/test_orthanc.py."""

import multiprocessing
import socket
import threading
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connections
from django.urls import reverse
from django.utils import timezone

from cases import drafts
from cases.imaging import sources
from cases.intake import quarantine
from cases.pacs import connection
from cases.pacs.pulling import pull
from cases.pacs.studies import search
from cases.tasks import import_pacs_job, start_pull
from projects import jobs
from projects.progress import CancelledError
from scoring.errors import InputError
from tests.certificates import write_certificate
from tests.fake_pacs import ACCESSION, fake_pacs, name_pacs, write_study
from tests.planted import MARKERS, planted_in


@pytest.fixture
def pacs(tmp_path, monkeypatch):
    with fake_pacs(write_study(tmp_path / "pacs")) as server:
        name_pacs(monkeypatch, server.url)
        yield server


def started(team, into=None, series=None):
    return start_pull([ACCESSION], series, into=into, by=team.curator, same_patient=False)


def finished(job):
    import_pacs_job(job.pk)
    job.refresh_from_db()
    return job


def assert_nothing_is_left(team):
    assert team.project.drafts.count() == team.project.stacks.count() == 0
    assert list(settings.WORKUP_QUARANTINE.iterdir()) == planted_in(settings.WORKUP_SCRATCH) == []


@pytest.mark.parametrize("change", [{"URL": ""}, {"PROJECTS": ""}, {"PROJECTS": "bench2 *"}, {}])
def test_only_a_listed_project_is_offered_the_pacs(change, pacs, team, client, monkeypatch):
    client.force_login(team.curator.user)
    pages = (
        reverse("imports", args=["bench"]),
        reverse("editor", args=["bench", drafts.start_case(team.curator).pk]),
    )
    assert all("/pacs/" in client.get(page).text for page in pages)

    name_pacs(monkeypatch, pacs.url, **change)
    type(team.project).objects.update(is_synthetic=not change)
    assert not any("/pacs/" in client.get(page).text for page in pages)
    for route in ("pacs", "api-search-pacs", "api-import-pacs"):
        assert "has no PACS" in client.post(reverse(route, args=["bench"]), {"accessions": ACCESSION}).text
    assert pacs.asked == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("URL", "secret"),
        ("URL", "http://a:secret@127.0.0.1:{port}"),
        ("USER", "secret"),
        ("TOKEN", "a secret"),
        ("CA_FILE", "secret.pem"),
        ("TIMEOUT", "secret"),
    ],
)
def test_a_setting_that_cannot_work_is_named_without_its_value(name, value, pacs, team, monkeypatch):
    monkeypatch.setenv(f"WORKUP_PACS_{name}", value.format(port=pacs.server_port))
    with pytest.raises(InputError, match=f"WORKUP_PACS_{name}") as refusal:
        search(team.project, [ACCESSION], by=None)
    assert "secret" not in str(refusal.value)


def test_what_would_match_many_patients_is_never_sent(pacs, team):
    for text in (
        "",
        " , ",
        "*",
        "Planted*",
        "Planted?",
        "A1\\A2",
        "%",
        '""',
        "A\0",
        "A" * 65,
        ",".join("ABCDEFGHIJK"),
    ):
        with pytest.raises(InputError, match="accession number"):
            search(team.project, [text], by=None)
    with pytest.raises(InputError, match="the id that the search gave"):
        started(team, series=[MARKERS[-1]])
    assert pacs.asked == []


def test_a_server_that_ignores_filters_shows_no_other_patient(pacs, team):
    write_study(pacs.folder, f"{ACCESSION}0", series=2, study=2, PatientID="X9")
    write_study(pacs.folder, "", series=3, study=3, PatientID="X8")

    found = search(team.project, [f"{ACCESSION}, A&PatientID=X9"], by=None)
    assert [study.accession for study in found.studies] == [ACCESSION]
    assert found.warnings == [
        "The PACS has no study with accession number 2 of 2. Capitals and leading zeros count."
    ]
    assert "AccessionNumber=A%26PatientID%3DX9" in pacs.asked[-1].path
    with pytest.raises(InputError, match="no study with accession number 2"):
        pull(team.project, [ACCESSION, "Mistyped"], None, into=None, by=None)
    [other] = search(team.project, [f"{ACCESSION}0"], by=None).studies
    assert "does not list a chosen series" in finished(started(team, series=[other.series[0].id])).error


@pytest.mark.parametrize(("pages", "page"), [(True, 2), (False, 100)])
def test_lists_are_read_to_their_end_and_images_counted(pages, page, pacs, team):
    for number in (2, 3):
        write_study(pacs.folder, series=number, slices=1)
    pacs.counts, pacs.pages, pacs.page = False, pages, page
    [study] = search(team.project, [ACCESSION], by=None).studies
    assert [each.images for each in study.series] == [5, 1, 1]


def test_only_what_is_no_evidence_is_left_out(pacs, team):
    wanted = {
        ("CT", "Low dose chest"): "",
        ("DX", "Skeletal survey"): "",
        ("MR", "Pituitary protocol T1"): "",
        ("MR", "AAHead_Scout"): "Localiser",
        ("MR", "3-Plane Loc"): "Localiser",
        ("CT", "Topogram 0.6 T20f"): "Localiser",
        ("CT", "Patient Protocol"): "Dose report",
        ("CT", "Screen Save"): "Screen capture",
        ("SR", "Findings"): "No images",
    }
    for number, (modality, words) in enumerate(wanted, 2):
        write_study(pacs.folder, series=number, slices=1, Modality=modality, SeriesDescription=words)
    [study] = search(team.project, [ACCESSION], by=None).studies
    assert {(each.modality, each.description): each.left_out for each in study.series[1:]} == wanted


def trickle(pacs, out):
    while not pacs.ended.wait(0.02):
        out.write(b" ")


FAULTS = {
    "refused Workup’s login": {"answer": lambda request: request.reply(403, ACCESSION.encode())},
    "error 503": {"answer": lambda request: request.reply(503)},
    "redirects": {"answer": lambda request: request.reply(302, Location=f"{request.server.url}/moved")},
    "not DICOMweb": {"answer": lambda request: request.reply(200, b"<html>Sign in")},
    "is not DICOMweb": {"answer": lambda request: request.reply(200, b'{"error": "No"}')},
    "silent for": {"answer": lambda request: request.server.ended.wait()},
    "broke off its": {"answer": lambda request: request.reply(200, b"[", **{"Content-Length": "9"})},
    "broke off": {"send": lambda out, body: out.write(body[:-100])},
    "sent 3 of its 5 images": {"alter": lambda files: files[:3]},
    "sent 4 of its 5 images": {"alter": lambda files: [*files[:4], files[0]]},
    "of another series": {
        "alter": lambda files: [each.replace(b"77123.3.1", b"77123.3.2") for each in files]
    },
    "damaged": {"alter": lambda files: [b"Gone", *files[1:]]},
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_of_the_server_is_named_and_leaves_nothing(message, pacs, team, monkeypatch):
    vars(pacs).update(FAULTS[message])
    monkeypatch.setenv("WORKUP_PACS_TIMEOUT", "0.2" if "silent" in message else "30")
    job = finished(started(team))

    assert message in job.error
    assert not any(secret in f"{job.error}{job.arguments}" for secret in (*MARKERS, "127.0.0.1"))
    assert len(pacs.asked) == 1 or "answer" not in FAULTS[message]
    assert_nothing_is_left(team)


def test_a_server_that_is_down_or_trickles_ends_the_search(pacs, team, monkeypatch):
    pacs.answer = lambda request: (request.reply(200), trickle(pacs, request.wfile))
    monkeypatch.setenv("WORKUP_PACS_TIMEOUT", "0.2")
    with pytest.raises(InputError, match=r"took more than 0\.8 seconds|silent"):
        search(team.project, [ACCESSION], by=None)
    # Bound, and not listening, so that it is nobody else's.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        name_pacs(monkeypatch, f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(InputError, match="cannot be reached"):
            search(team.project, [ACCESSION], by=None)


def test_a_connection_that_was_closed_unanswered_is_made_again(pacs, team):
    pacs.answer = lambda request: setattr(pacs, "answer", None)
    assert search(team.project, [ACCESSION], by=None).studies


def test_files_of_another_patient_than_is_listed_are_caught(pacs, team):
    pacs.alter = lambda files: [files[0].replace(b"Name4711", b"Name4712"), *files[1:]]
    assert "two patients" in finished(started(team)).error
    assert_nothing_is_left(team)


def test_an_image_that_cannot_be_read_is_told(pacs, team):
    pacs.alter = lambda files: [files[0][:-200], *files[1:]]
    assert (
        finished(started(team)).result["warnings"][0].startswith("Series 1 lacks 1 file that the PACS sent.")
    )


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (connection, "MAX_FILE_BYTES", "a file of more than"),
        (connection, "MAX_LIST_BYTES", "longer list"),
        (sources, "MAX_UPLOAD_BYTES", "Choose fewer series"),
    ],
)
def test_a_pull_is_bounded(module, limit, message, pacs, team, monkeypatch):
    monkeypatch.setattr(module, limit, 100)
    assert message in finished(started(team)).error
    assert_nothing_is_left(team)


def test_the_token_goes_over_verified_tls_and_past_no_proxy(pacs, team, tmp_path, monkeypatch):
    write_certificate(tmp_path)
    monkeypatch.setenv("HTTPS_PROXY", pacs.url)
    monkeypatch.setenv("no_proxy", "")
    with fake_pacs(pacs.folder, tmp_path) as secure:
        name_pacs(monkeypatch, f"https://localhost:{secure.server_port}/web", TOKEN="t0ken")
        with pytest.raises(InputError, match="certificate cannot be verified"):
            search(team.project, [ACCESSION], by=None)
        monkeypatch.setenv("WORKUP_PACS_CA_FILE", str(tmp_path / "fullchain.pem"))
        assert search(team.project, [ACCESSION], by=None).studies
    sent = {(each.headers["Authorization"], each.headers["Host"]) for each in secure.asked}
    assert sent == {("Bearer t0ken", f"localhost:{secure.server_port}")}


def test_a_pull_is_cancelled_while_it_waits_or_runs(pacs, team):
    jobs.cancel(started(team), by=team.curator)
    quarantine.sweep()
    pacs.send = lambda out, body: (out.write(body[: len(body) // 2]), trickle(pacs, out))

    def cancel_midway(stage, done, total):
        if (stage, done, total) == ("Pulling images", 2, 5):
            raise CancelledError

    with pytest.raises(CancelledError):
        pull(team.project, [ACCESSION], None, into=None, by=None, progress=cancel_midway)
    assert_nothing_is_left(team)


def test_a_draft_that_has_gone_gets_nothing(pacs, team):
    job = started(team, into=(draft := drafts.start_case(team.curator)))
    drafts.discard(draft, by=team.curator, seen=draft.version)
    assert "finished or discarded" in finished(job).error
    assert_nothing_is_left(team)


def test_a_killed_pull_leaves_no_original_and_starts_again(transactional_db, pacs, team, monkeypatch):
    monkeypatch.setattr(jobs, "_send", lambda job: None)
    job, midway, whole = started(team), threading.Event(), pacs.send
    pacs.send = lambda out, body: (out.write(body[: len(body) // 2]), midway.set(), pacs.ended.wait())
    connections.close_all()
    worker = multiprocessing.get_context("fork").Process(target=import_pacs_job, args=(job.pk,))
    worker.start()
    assert midway.wait(60)
    worker.kill()
    worker.join()

    quarantine.sweep()
    assert planted_in(settings.WORKUP_HOME) == []
    pacs.send = whole
    team.project.jobs.update(lease_until=timezone.now() - timedelta(seconds=1))
    assert (finished(job).attempts, job.result["evidence"][0]["frames"]) == (2, 5)
    assert team.project.drafts.count() == 1
