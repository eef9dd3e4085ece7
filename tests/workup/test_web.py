"""What every request passes through: limits, faults, health, TLS and the log."""

import errno
import json
import logging
import sqlite3

import pytest
from django.db import OperationalError, connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from projects import invitations
from projects.authentication import tokens
from projects.faults import StorageError
from projects.models import WorkerPulse
from tests.site import workup
from workup.logs import JsonFormatter

PATIENT = "Tobiah Quill"
MATCH = reverse("api-match", args=["bench"])


@pytest.fixture
def lead(team):
    client = Client(raise_request_exception=False)
    client.force_login(team.lead.user)
    return client


def logged(caplog):
    return [json.loads(JsonFormatter().format(record)) for record in caplog.records]


@pytest.mark.parametrize(
    ("path", "content_type", "length"),
    [
        (MATCH, "application/json", 3 * 2**20),
        ("/sign-in/", "multipart/form-data; boundary=x", 3 * 2**20),
        ("/p/bench/nowhere/", "multipart/form-data; boundary=x", 3 * 2**20),
        (reverse("imports", args=["bench"]), "multipart/form-data; boundary=x", 11 * 2**30),
    ],
)
def test_a_body_that_is_too_large_is_refused_unread(client, path, content_type, length):
    response = client.generic("POST", path, b"x", content_type, CONTENT_LENGTH=str(length))
    assert (response.status_code, "larger than" in response.text) == (413, True)


def test_a_strangers_upload_is_never_read(db):
    client = Client(enforce_csrf_checks=True)
    client.cookies["csrftoken"] = "x" * 32
    response = client.post(reverse("imports", args=["bench"]), {"text": "x"})
    assert (response.status_code, response.wsgi_request._read_started) == (302, False)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("[" * 100_000, "nested more than 32"),
        ('{"a":' * 40 + "1" + "}" * 40, "nested more than 32"),
        ('{"lines": [{"request": "a\\u0000"}]}', "null character"),
        ('{"\\ud800": 1}', "surrogate"),
    ],
    ids=range(4),
)
def test_json_that_no_database_or_parser_should_meet_is_refused(lead, body, said):
    response = lead.post(MATCH, body, content_type="application/json")
    assert (response.status_code, said in response.json()["detail"]) == (400, True)


def test_a_null_in_an_address_is_refused(lead):
    assert [lead.get(path).status_code for path in ("/p/bench/cases/?tag=a%00", "/join/a%00/")] == [400, 400]


def test_a_null_in_a_query_of_the_api_is_explained(lead):
    response = lead.get(reverse("api-results", args=["bench", "leaderboard"]), {"release": "9\0"})
    assert (response.status_code, "null character" in response.json()["detail"]) == (400, True)


def _sqlite_full():
    cause = sqlite3.OperationalError()
    cause.sqlite_errorcode = sqlite3.SQLITE_FULL
    error = OperationalError(PATIENT)
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (OSError(errno.ENOSPC, PATIENT), 507, "disk is full"),
        (_sqlite_full(), 507, "disk is full"),
        (OperationalError(PATIENT), 503, "its database"),
        (StorageError(errno.EIO, PATIENT), 503, "file store"),
        (KeyError(PATIENT), 500, "log, under"),
    ],
)
def test_a_fault_is_explained_to_people_and_programs_and_logged_without_its_text(
    lead, caplog, error, status, said
):
    def fail(*_):
        raise error

    with connection.execute_wrapper(fail):
        page, answer = lead.get("/p/bench/"), lead.get("/api/v1/projects/")
    assert (page.status_code, answer.status_code) == (status, status)
    assert said in page.text
    assert said in answer.json()["detail"]
    lines = logged(caplog)
    (first, *_) = (line["errors"][0] for line in lines if "errors" in line)
    assert first["type"].endswith(type(error).__name__)
    assert any("test_web.py" in place for place in first["stack"])
    assert PATIENT not in json.dumps(lines) + page.text + answer.text


def test_the_log_has_routes_and_no_address_search_name_or_secret(team, lead, caplog):
    for logger in ("a_library", "workup"):
        caplog.set_level(logging.INFO, logger)
    link, token = invitations.invite(by=team.lead, roles=["reader"]), tokens.create_token(team.lead.user, "a")
    searched = lead.get(reverse("cases", args=["bench"]), {"q": PATIENT})
    Client().get(link)
    Client().post(reverse("sign-in"), {"username": PATIENT, "password": PATIENT})
    Client().get(
        f"/api/v1/projects/{PATIENT}/", headers={"Authorization": f"Bearer {token}", "Host": PATIENT}
    )
    logging.getLogger("a_library").warning(f"Invalid value: {PATIENT}")
    lines = logged(caplog)
    facts = {
        "route": "p/<slug:slug>/cases/",
        "status": 200,
        "project": team.project.pk,
        "member": team.lead.number,
    }
    assert facts.items() <= lines[0].items()
    assert len(searched["X-Request-Id"]) == 16
    assert {"a_library", "django.security.DisallowedHost"} <= {line["logger"] for line in lines}
    assert not any(text in json.dumps(lines) for text in ("Tobiah", link.split("/")[-2], token))


def test_readiness_names_the_part_that_fails(db, client, settings, tmp_path):
    def ready():
        response = client.get("/readyz")
        return (
            response.status_code,
            response.json()["status"],
            [k for k, v in response.json().items() if not v],
        )

    assert ready() == (200, "degraded", ["worker"])
    WorkerPulse.objects.create(seen_at=timezone.now())
    assert ready() == (200, "ok", [])
    with connection.execute_wrapper(lambda *_: 1 / 0):
        assert ready() == (503, "unavailable", ["database", "worker"])
    lost = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "unmounted"}}
    settings.STORAGES = settings.STORAGES | {"default": lost}
    assert ready() == (503, "unavailable", ["storage"])


def test_the_content_security_policy_allows_nothing_inline_or_foreign(db, client):
    directives = client.get(reverse("sign-in"))["Content-Security-Policy"].split("; ")
    # A blob is made by the page's own script, from what this site sent.
    directives.remove("img-src 'self' blob:")
    assert {source for each in directives for source in each.split()[1:]} == {"'self'", "'none'"}
    assert {each.split()[0] for each in directives} >= {
        "default-src",
        "object-src",
        "base-uri",
        "frame-ancestors",
    }


@pytest.mark.parametrize(
    ("address", "status"), [("https://workup.example.org", 0), ("http://workup.example.org", 1)]
)
def test_djangos_deployment_check_is_clean_with_tls(tmp_path, address, status):
    result = workup(tmp_path / "home", "check", "--deploy", "--fail-level", "WARNING", WORKUP_URL=address)
    assert result.returncode == status, result.stderr
    assert status or "no issues (0 silenced)" in result.stdout
