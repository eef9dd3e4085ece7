"""`workup up`, with its real web server and worker."""

import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import closing
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from tests import factories
from tests.homes import empty_home
from tests.site import DIRECT, running_site, wait_until, workup
from workup.home import in_use
from workup.supervisor import MAX_FAILED_STARTS, CannotStartError, Program, supervising

LEAD_LINK = "Create the lead's account"


@pytest.fixture
def home(tmp_path):
    return empty_home(tmp_path)


def living_processes():
    """(id, parent's id, command line) of each process that is not a zombie."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(None, 3) for line in listing.splitlines())
    return [(int(row[0]), int(row[1]), row[-1]) for row in rows if not row[2].startswith("Z")]


def descendants(pid):
    processes, found = living_processes(), {}
    parents = {pid}
    while children := {child: line for child, parent, line in processes if parent in parents}:
        found |= children
        parents = set(children)
    return found


def child(site, module):
    """The id of the program that `up` itself started, or None."""
    own = (pid for pid, parent, line in living_processes() if parent == site.process.pid and module in line)
    return next(own, None)


def have_ended(pids):
    return not set(pids) & {pid for pid, _, _ in living_processes()}


def fetch(url, data=None, headers=None, opener=DIRECT):
    try:
        response = opener.open(urllib.request.Request(url, data, headers or {}), timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def rows(home, query):
    with closing(sqlite3.connect(home / "workup.sqlite3", timeout=30)) as database:
        return database.execute(query).fetchall()


def test_the_first_link_creates_the_lead_once_and_debug_is_off(tmp_path):
    with running_site(tmp_path / "new", DEBUG="1", DJANGO_DEBUG="1") as site:
        link = site.link(LEAD_LINK)
        assert link.startswith(f"{site.url}/join/")
        assert rows(site.home, "SELECT * FROM projects_user") == []
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        _, page = fetch(link, opener=browser)
        form = {
            "csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page)[1],
            "name": "Lead",
            "username": "lead",
            "password1": "a long enough phrase",
            "password2": "a long enough phrase",
        }
        assert fetch(link, urlencode(form).encode(), opener=browser)[0] == 200
        assert rows(site.home, "SELECT username, is_owner FROM projects_user") == [("lead", 1)]
        assert fetch(link)[0] == 404

        status, page = fetch(f"{site.url}/no-such-page/", opener=browser)
        assert status == 404
        assert "URLconf" not in page
    assert site.process.returncode == 0
    assert site.log.read_text().splitlines() == [
        f"Workup is ready at {site.url}/ (Ctrl-C stops it)",
        f"Its data is in {site.home}",
        "",
        f"Create the lead's account (this link works once): {link}",
    ]

    with running_site(site.home) as again:
        again.link("Workup is ready")
    assert "/join/" not in again.log.read_text()


def test_behind_a_proxy_links_and_hosts_follow_the_public_address(home):
    with running_site(home, WORKUP_URL="http://Workup.example.org:80/") as site:
        assert site.link(LEAD_LINK).startswith("http://workup.example.org/join/")
        assert fetch(f"{site.url}/healthz", headers={"Host": "workup.example.org"})[0] == 200
        assert fetch(f"{site.url}/healthz", headers={"Host": "other.example.org"})[0] == 400


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_nothing_outlives_up(home, number, status):
    with running_site(home, WORKUP_WORKERS="1") as site:
        started = descendants(site.process.pid)
        assert all(any(name in line for line in started.values()) for name in ("granian", "celery"))
        site.process.send_signal(number)
        assert site.process.wait(60) == status
        wait_until(lambda: have_ended(started), 30)
    assert "Traceback" not in site.log.read_text()


def test_a_killed_web_server_is_replaced_along_with_what_it_forked(home):
    with running_site(home) as site:
        server = child(site, "granian")
        forked = descendants(server)
        assert forked
        os.kill(server, signal.SIGKILL)
        wait_until(lambda: have_ended(forked), 30)
        wait_until(site.is_ready)
        assert child(site, "granian") not in (server, None)
    assert "The web server stopped (signal 9). Starting it again." in site.log.read_text()


@pytest.mark.lengthy
def test_a_web_process_that_is_killed_again_and_again_has_not_failed_to_start(home):
    with running_site(home, WORKUP_WORKERS="0") as site:
        for _ in range(MAX_FAILED_STARTS):
            # The supervisor looks ten times a second.
            time.sleep(0.3)
            serving = max(descendants(child(site, "granian")))
            os.kill(serving, signal.SIGKILL)
            wait_until(lambda serving=serving: have_ended([serving]))
            wait_until(site.is_ready)


def test_a_program_that_cannot_start_is_given_up_on_and_the_others_are_stopped(tmp_path):
    failing = Program("worker", ["/bin/sh", "-c", "echo >> starts; exit 3"], tmp_path, os.environ)
    steady = Program("server", [sys.executable, "-c", "import time; time.sleep(600)"], tmp_path, os.environ)
    with supervising([steady, failing]) as children:
        with pytest.raises(CannotStartError, match="The worker failed to start 5 times in a row"):
            wait_until(lambda: any(each.keep_running() for each in children))
        other = children[0].group.process
        assert other.poll() is None
    assert other.returncode == -signal.SIGTERM
    assert (tmp_path / "starts").read_text() == "\n" * MAX_FAILED_STARTS


def test_a_busy_port_gets_one_message_even_if_its_server_would_share_it(home):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as other:
        port = other.getsockname()[1]
        result = workup(home, "up", "--port", port)
    assert result.returncode == 1
    assert result.stdout == ""
    assert result.stderr == f"CommandError: Port {port} is already in use. Choose another with --port.\n"


def test_a_second_up_on_the_same_folder_is_refused_and_disturbs_nothing(home):
    with running_site(home) as site:
        link = site.link(LEAD_LINK)
        (home / "scratch" / "job-7").mkdir()
        result = workup(home, "up", "--port", site.url.rpartition(":")[2])
        assert result.returncode == 1
        assert f"already running on {home}" in result.stderr
        assert (home / "scratch" / "job-7").exists()
        assert fetch(link)[0] == 200


def test_leftovers_are_cleared_at_start_but_not_while_another_command_runs(home, monkeypatch):
    for name in ("job-3", "tmpab_d1234", "my-notes"):
        (home / "scratch" / name).mkdir()
        (home / "scratch" / name / "file").touch()
    (home / "scratch" / "tmpab_d1234.upload.zip").touch()
    monkeypatch.setenv("WORKUP_HOME", str(home))
    with in_use(), in_use(tidy=True):
        assert len(list((home / "scratch").iterdir())) == 4
    with running_site(home):
        assert [path.name for path in (home / "scratch").iterdir()] == ["my-notes"]


def test_the_worker_rests_when_its_chores_are_done_and_a_write_wakes_it(home):
    stale = "SELECT * FROM django_session"
    script = (
        "from projects.membership import create_project; create_project(slug='bench', lead=None);"
        "from django.contrib.sessions.backends.db import SessionStore;"
        "s = SessionStore(); s.set_expiry(-1); s.save()"
    )
    assert workup(home, "shell", "--no-imports", "-c", script).returncode == 0
    assert rows(home, stale)
    with running_site(home) as site:
        wait_until(lambda: not rows(home, stale) and not child(site, "celery"))
        # Longer ago than a pulse is trusted.
        os.utime(home / "worker-pulse", (0, 0))
        wait_until(lambda: json.loads(fetch(f"{site.url}/readyz")[1])["worker"])
        assert not child(site, "celery")
        with closing(sqlite3.connect(home / "workup.sqlite3")) as database, database:
            database.execute("INSERT INTO django_session VALUES ('key', '', '2000-01-01')")
        wait_until(lambda: not rows(home, stale))
        assert child(site, "celery")
    assert "stopped" not in site.log.read_text()
    assert not (home / "worker-pulse").exists()


def test_an_upload_made_while_the_worker_rests_is_imported(home, tmp_path):
    upload = SimpleUploadedFile(
        "cases.zip", zipped(factories.write_cases(tmp_path / "cases", [factories.case_entry("c1")]).parent)
    )
    script = (
        "from projects.models import User; from projects.authentication.tokens import create_token;"
        "from projects.membership import create_project;"
        "lead = User.objects.create(username='lead', name='Lead'); create_project(slug='bench', lead=lead);"
        "print(create_token(lead, 'test'))"
    )
    token = workup(home, "shell", "--no-imports", "-c", script).stdout.strip()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": MULTIPART_CONTENT}
    with running_site(home) as site:
        wait_until(lambda: child(site, "celery"))
        wait_until(lambda: not child(site, "celery"))
        address = f"{site.url}/api/v1/projects/bench/imports/cases/"
        assert fetch(address, encode_multipart(BOUNDARY, {"file": upload}), headers)[0] == 202
        wait_until(lambda: rows(home, "SELECT state FROM projects_job") == [("done",)])
    assert rows(home, "SELECT key FROM cases_case WHERE current_id IS NOT NULL") == [("c1",)]


def test_a_job_survives_the_killing_of_its_worker_and_takes_effect_once(home, tmp_path):
    folder = factories.write_cases(
        tmp_path / "cases", [factories.case_entry(f"c{n}") for n in range(4)]
    ).parent
    upload = SimpleUploadedFile("cases.zip", zipped(folder))
    # An endless query holds the import with all of its cases stored, and none published.
    endless = "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
    rows(home, f"CREATE VIEW endless AS {endless}")
    rows(home, "CREATE TRIGGER hold BEFORE UPDATE ON cases_caseimport BEGIN SELECT * FROM endless; END")
    script = (
        "from projects.models import User; from projects.authentication.tokens import create_token;"
        "print(create_token(User.objects.create(username='lead', name='Lead', is_owner=True), 'test'))"
    )
    token = workup(home, "shell", "--no-imports", "-c", script).stdout.strip()

    with running_site(home, WORKUP_JOB_LEASE_SECONDS="2") as site:

        def api(path, data=None, content_type="application/json"):
            headers = {"Authorization": f"Bearer {token}", "Content-Type": content_type}
            status, body = fetch(f"{site.url}/api/v1/projects/{path}", data, headers)
            assert status < 300, body
            return json.loads(body)

        api("", b'{"slug": "bench"}')
        job = api("bench/imports/cases/", encode_multipart(BOUNDARY, {"file": upload}), MULTIPART_CONTENT)
        wait_until(lambda: rows(home, "SELECT * FROM cases_revision"))
        assert api(f"bench/jobs/{job['id']}/")["state"] == "running"

        worker = child(site, "celery")
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: have_ended([worker]))
        assert rows(home, "SELECT current_id FROM cases_case") == [(None,)] * 4
        rows(home, "DROP TRIGGER hold")

        wait_until(lambda: api(f"bench/jobs/{job['id']}/")["state"] in ("done", "failed"))
        ended = api(f"bench/jobs/{job['id']}/")
        assert (ended["state"], ended["error"]) == ("done", "")
        assert ended["result"]["created"] == 4
        wait_until(lambda: not any((home / "files" / "uploads").iterdir()))

    assert rows(home, "SELECT attempts FROM projects_job") == [(2,)]
    assert rows(home, "SELECT number FROM cases_revision") == [(1,)] * 4
    assert rows(home, "SELECT count(*) FROM projects_auditevent WHERE action = 'cases.imported'") == [(1,)]
    assert list((home / "scratch").iterdir()) == []


def zipped(folder):
    shutil.make_archive(folder, "zip", folder)
    return folder.with_suffix(".zip").read_bytes()
