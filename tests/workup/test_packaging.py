"""Installed copies of Workup, run outside the checkout. Nothing here needs the network."""

import os
import re
import sqlite3
import subprocess
import sys
import sysconfig
import urllib.request
import venv
from contextlib import closing
from pathlib import Path

import pytest

from tests.site import running_site

pytestmark = pytest.mark.packaging

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGES = {"workup", "adjudication", "cases", "projects", "scoring"}
OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--disable-pip-version-check")


def run(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    result = subprocess.run(
        command, cwd=cwd, env=variables | {"PYTHONPATH": ""}, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


def git_address(folder):
    """A repository of the files as they are now, so that uncommitted work is tested too."""
    run("git", "init", "--bare", "source.git", cwd=folder)
    git = ("git", f"--git-dir={folder / 'source.git'}", f"--work-tree={CHECKOUT}")
    run(*git, "add", "--all", cwd=CHECKOUT)
    unsigned = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    run(*git, *unsigned, "commit", "--no-verify", "--message", "Snapshot", cwd=CHECKOUT)
    return f"git+{(folder / 'source.git').as_uri()}"


def install(source, folder, *options):
    """Into a new environment that borrows this one's dependencies. Returns its site-packages."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    # Python does not read the .pth files of a folder added this way, so the checkout stays out of sight.
    (packages / "borrowed.pth").write_text(
        f"{sysconfig.get_path('purelib')}\n{sysconfig.get_path('platlib')}\n"
    )
    pip = (folder / "bin" / "python", "-m", "pip")
    run(*pip, "install", "--ignore-installed", *OFFLINE, *options, source, cwd=folder)
    return packages


def names_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def test_an_editable_install_runs_the_checkout(tmp_path):
    install(CHECKOUT, tmp_path / "env", "--editable")
    imported = run(
        tmp_path / "env" / "bin" / "python", "-c", "import workup; print(workup.__file__)", cwd=tmp_path
    )
    assert Path(imported.strip()).parents[1] == CHECKOUT


@pytest.mark.parametrize("build", [wheel, pytest.param(git_address, marks=pytest.mark.lengthy)])
def test_an_installed_copy_serves_the_demo_outside_the_checkout(build, tmp_path):
    packages = install(build(tmp_path), tmp_path / "env")
    assert {path.name for path in packages.iterdir() if path.suffix not in (".pth", ".dist-info")} == PACKAGES
    for assets in ("templates", "static"):
        assert names_under(packages / "workup" / assets) == names_under(CHECKOUT / assets)
    # The kinds' templates, and the data files that lie beside modules.
    for package in PACKAGES:
        own = {name for name in names_under(CHECKOUT / package) if name.suffix != ".pyc"}
        assert own <= names_under(packages / package)
    assert (packages / "workup" / "examples" / "agent.py").is_file()
    script = f"for name in {PACKAGES!r}: print(__import__(name).__file__)"
    imported = run(tmp_path / "env" / "bin" / "python", "-c", script, cwd=tmp_path).splitlines()
    assert {Path(file).parents[1] for file in imported} == {packages}
    # Only the installed copy has this, so it shows whose files the web server serves.
    (packages / "workup" / "static" / "installed.txt").write_text("yes")

    program = [tmp_path / "env" / "bin" / "workup"]
    with running_site(tmp_path / "home", "--demo", program=program, cwd=tmp_path, PYTHONPATH="") as site:
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )

        def get(address, media_type):
            with browser.open(address if "://" in address else site.url + address, timeout=60) as response:
                assert response.headers.get_content_type() == media_type
                return response.read()

        assert get("/static/installed.txt", "text/plain") == b"yes"
        sign_in = get("/sign-in/", "text/html").decode()
        assert 'type="password"' in sign_in
        assert b"{" in get(re.search(r'href="(/static/[^"]+\.css)"', sign_in)[1], "text/css")
        assert b"htmx" in get("/static/django_htmx/django-htmx.js", "text/javascript")

        get(site.link("  Curator:"), "text/html")
        page = get("/p/demo/cases/", "text/html").decode()
        assert "demo-01" in page
        assert "synthetic" in page.lower()
        with closing(sqlite3.connect(site.home / "workup.sqlite3")) as database:
            (image,) = database.execute("SELECT min(sha256) FROM cases_image").fetchone()
        assert get(f"/p/demo/images/{image}/", "image/png").startswith(b"\x89PNG")

    *_, heading, lead, curator, reader, second, adjudicator = site.log.read_text().splitlines()
    assert "synthetic" in heading
    assert "simulated" in heading
    labels = [
        line.partition(f": {site.url}/demo/")[0] for line in (lead, curator, reader, second, adjudicator)
    ]
    assert labels == ["  Lead", "  Curator", "  Reader", "  Second reader", "  Adjudicator"]
