"""The main flow behind nginx, on PostgreSQL, Redis and S3, with several web processes and workers."""

import io
import json
import re
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import requests
from redis import Redis

from bench import servers
from bench.reader import Reader
from bench.site import Reply
from tests import factories
from tests.browser.people import PASSWORD
from tests.certificates import write_certificate
from tests.imaging_files import image
from tests.release_files import document, files_in
from tests.site import running_site, wait_until, workup

CONFIGURATION = Path(__file__).resolve().parents[2] / "deploy/nginx.conf"
API = "/api/v1/projects/bench"


@contextmanager
def proxy(nginx, folder, port, site):
    """The configuration that operators are given, with only its names, ports and paths changed."""
    write_certificate(folder)
    text = CONFIGURATION.read_text()
    for theirs, ours in {
        "listen 80": f"listen 127.0.0.1:{servers.free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "workup.example.org": "localhost",
        "/etc/ssl/workup": str(folder),
        "http://127.0.0.1:8000": site.url,
    }.items():
        text = text.replace(theirs, ours)
    scratch = "".join(
        f"{kind}_temp_path {folder}/nginx;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; pid {folder}/pid; events {{}} http {{ {scratch}\n{text} }}"
    )
    with servers.Server([nginx, "-e", "stderr", "-c", str(folder / "nginx.conf")], port, folder).running():
        yield


class Browser:
    def __init__(self, url, folder):
        self.url, self.session = url, requests.Session()
        self.session.trust_env, self.session.verify = False, str(folder / "fullchain.pem")

    def get(self, path):
        return self.session.get(self.url + path, allow_redirects=False)

    def post(self, path, headers=None, **body):
        own = {
            "Origin": self.url,
            "X-CSRFToken": self.session.cookies.get("csrftoken", ""),
            **(headers or {}),
        }
        return self.session.post(self.url + path, headers=own, allow_redirects=False, **body)

    def send(self, path, body=None, headers=None):
        answer = (
            self.get(path)
            if body is None
            else self.post(path, {"Content-Type": "application/json", **(headers or {})}, data=body)
        )
        return Reply(answer.status_code, answer.content, answer.headers.get("Location", ""))

    def sign_up(self, link, name):
        self.get(path := link.removeprefix(self.url))
        form = {"name": name, "username": name, "password1": PASSWORD, "password2": PASSWORD}
        assert self.post(path, data=form).status_code == 302
        return self

    def finish(self, accepted):
        assert accepted.status_code == 202, accepted.text
        wait_until(lambda: self.get(accepted.headers["Location"]).json()["state"] in ("done", "failed"))
        job = self.get(accepted.headers["Location"]).json()
        assert job["state"] == "done", job["error"]
        return job["result"]

    def upload(self, what, path):
        return self.post(f"{API}/imports/{what}/", files={"file": (path.name, path.read_bytes())})


def test_from_the_first_account_to_a_verified_release(new_site, redis, nginx, tmp_path):
    url = f"https://localhost:{(port := servers.free_port())}"
    variables = new_site() | {"CELERY_BROKER_URL": f"redis://127.0.0.1:{redis.port}/0", "WORKUP_URL": url}
    more = {
        "WORKUP_WEB_PROCESSES": "2",
        "WORKUP_WORKERS": "2",
        "WORKUP_JOB_LEASE_SECONDS": "6",
        "WORKUP_LOG_LEVEL": "info",
    }
    home = tmp_path / "home"
    with running_site(home, **variables, **more) as site, proxy(nginx, tmp_path, port, site):
        first_link = wait_until(lambda: re.search(r"https://\S+/join/\S+", site.log.read_text()))[0]
        lead = Browser(url, tmp_path).sign_up(first_link, "lead")
        wait_until(lambda: lead.get("/readyz").json()["status"] == "ok")
        assert "max-age" in lead.get("/").headers["Strict-Transport-Security"]
        assert all(cookie.secure for cookie in lead.session.cookies)
        assert lead.post("/api/v1/projects/", json={"slug": "bench"}).status_code == 201

        folder = factories.write_cases(tmp_path / "cases", [factories.case_entry()]).parent
        assert (
            lead.finish(lead.upload("cases", Path(shutil.make_archive(folder, "zip", folder))))["created"]
            == 1
        )
        image().save_as(tmp_path / "slice.dcm", enforce_file_format=True)
        assert (
            workup(home, "import_images", "bench", "c1", tmp_path / "slice.dcm", **variables).returncode == 0
        )

        redis.stop(signal.SIGKILL)
        waiting = lead.upload("runs", factories.write_run(tmp_path / "run", [factories.result_entry()]))
        assert lead.get("/readyz").json().items() >= {"status": "degraded", "broker": False}.items()
        redis.start()
        with Redis(servers.HOST, redis.port) as shared:
            # Celery's usual queue, which is another app's or an earlier Workup's.
            shared.lpush("celery", "Not for this site")
            assert lead.finish(waiting)["trajectories"] == 1
            assert [key for key in shared.scan_iter() if not key.startswith(b"workup-")] == [b"celery"]

        readers = []
        for name in ("first", "second"):
            link = re.search(
                r"https://\S+/join/[^\"]+", lead.post("/p/bench/team/", data={"roles": "reader"}).text
            )[0]
            readers.append(Reader(Browser(url, tmp_path).sign_up(link, name), "bench"))
        for reader in readers * 2:
            reader.start()
            page = reader.page
            assert (reader.read(), reader.errors) == (True, [])

        for address in (re.search(r'src="(/p/[^"]+)"', page)[1], re.search(r"/p/bench/stacks/\w+/", page)[0]):
            assert (lead.get(address).status_code, Browser(url, tmp_path).get(address).status_code) == (
                200,
                302,
            )
        assert "127.0.0.1" not in page

        lead.finish(lead.post(f"{API}/releases/", json={"version": "1.0"}))
        ZipFile(io.BytesIO(lead.get(f"{API}/releases/1.0/download/").content)).extractall(tmp_path / "out")
        assert lead.get(f"{API}/audit/verify/").json()["number"] > 10

    (release,) = (tmp_path / "out").iterdir()
    assert workup(home, "verify_release", release).returncode == 0
    assert {label["state"] for label in document(release, "labels.jsonl")} == {"agreed"}
    assert files_in(home / "files") == {}
    text = site.log.read_text()
    lines = [
        json.loads(line)
        for line in text.splitlines()
        if line and not line.startswith(("Workup is", "Its", "Create"))
    ]
    assert any(line.get("route", "").endswith("submit/") for line in lines)
    assert not re.search("headache|glioblastoma|secret-model|A mass", text, re.IGNORECASE)
