import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import get_commands, load_command_class

from bench.servers import free_port
from tests import factories
from tests.homes import empty_home
from tests.site import WORKUP, environment, workup
from workup.environment import database, job_lease_seconds, public_url


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return empty_home(tmp_path_factory.mktemp("cli"))


def only_message(result):
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ([], 0, "Usage: workup COMMAND"),
        (["--help"], 0, "Usage: workup COMMAND"),
        (["--version"], 0, "Workup "),
        (["help", "up"], 0, "--demo"),
        (["restore", "--help"], 0, "--force"),
        (["scor"], 1, "Did you mean score?"),
        (["gold"], 2, "required: project"),
        (["up", "--port", "70000"], 2, "from 1 to 65535"),
    ],
)
def test_help_and_mistakes_create_no_data_folder(tmp_path, arguments, status, expected):
    result = workup(tmp_path / "home", *arguments, cwd=tmp_path)
    assert result.returncode == status
    assert expected in (result.stderr if status else result.stdout)
    assert list(tmp_path.iterdir()) == []


def test_help_describes_every_command_of_the_project_and_leaves_out_djangos(tmp_path):
    text = workup(tmp_path / "home", "help").stdout
    described = {line.split()[0] for line in text.splitlines() if line[:2] == "  " and line[2] != " "}
    foreign = ("django", "rest_framework", "drf_spectacular")
    own = {name for name, app in get_commands().items() if not app.startswith(foreign)}
    assert described == own | {"changepassword"}
    for name in own:
        summary = load_command_class(get_commands()[name], name).help
        assert "".join(f"{name}{summary}".split()) in "".join(text.split())


def test_the_first_command_makes_a_private_folder_and_signs_with_its_key(tmp_path):
    script = (
        "from django.conf import settings; from projects.models import Project;"
        "print(Project.objects.count(), settings.SECRET_KEY)"
    )
    result = workup(tmp_path / "home", "shell", "--no-imports", "-c", script)
    key = tmp_path / "home" / "secret-key"
    assert result.stdout.split() == ["0", key.read_text()]
    assert key.stat().st_mode & 0o777 == 0o600
    assert key.parent.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("arguments", [["help"], ["up", "--help"], ["spectacular"]])
def test_a_closed_pipe_ends_the_command_in_silence(home, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        result = subprocess.run(
            [*WORKUP, *arguments],
            env=environment(home, PYTHONUNBUFFERED=""),
            stdout=pipe,
            stderr=subprocess.PIPE,
            timeout=120,
        )
    assert (result.returncode, result.stderr) == (128 + signal.SIGPIPE, b"")


def test_ctrl_c_gives_no_traceback(home):
    # The handler is set because a test run in the background inherits an ignored SIGINT.
    script = (
        "import signal, time; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "print('started', flush=True); time.sleep(120)"
    )
    command = [*WORKUP, "shell", "--no-imports", "-c", script]
    with subprocess.Popen(
        command, env=environment(home), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        assert run.stdout.readline() == b"started\n"
        run.send_signal(signal.SIGINT)
        assert run.communicate(timeout=60)[1] == b"Stopped.\n"
    assert run.returncode == 128 + signal.SIGINT


def test_a_full_database_gets_one_message(home):
    script = (
        "from django.db import connection; cursor = connection.cursor();"
        "cursor.execute('PRAGMA max_page_count=1');"
        "cursor.execute('CREATE TABLE filler AS SELECT zeroblob(10000000)')"
    )
    assert only_message(workup(home, "shell", "--no-imports", "-c", script)) == (
        f"The database in {home} failed: database or disk is full. Free some disk space, and try again.\n"
    )


def test_a_damaged_database_gets_one_message_unless_a_traceback_is_asked_for(tmp_path):
    (tmp_path / "workup.sqlite3").write_text("Not a database. " * 100)
    assert "workup restore FILE --force" in only_message(workup(tmp_path, "gold", "bench"))
    assert "Traceback" in workup(tmp_path, "gold", "bench", "--traceback").stderr


def test_a_data_folder_that_cannot_be_made_gets_one_message(tmp_path):
    (tmp_path / "file").touch()
    assert "Set WORKUP_HOME" in only_message(workup(tmp_path / "file" / "home", "gold", "bench"))


def test_a_bad_setting_gets_one_message(tmp_path):
    variables = environment(tmp_path / "home", WORKUP_URL="workup.example.org")
    result = subprocess.run([*WORKUP, "up"], env=variables, capture_output=True, text=True, timeout=120)
    assert only_message(result).startswith("WORKUP_URL is 'workup.example.org'.")


@pytest.mark.parametrize(
    ("read", "name", "value"),
    [
        *((job_lease_seconds, "WORKUP_JOB_LEASE_SECONDS", v) for v in ("soon", "0", "-1", "nan", "1e99")),
        *((public_url, "WORKUP_URL", v) for v in ("ftp://a.example", "https://a.example/workup", "https://")),
        *((database, "DATABASE_URL", v) for v in ("workup.db", "postgres://a:b@localhost:port/c")),
    ],
)
def test_a_value_that_cannot_work_is_refused_by_name(monkeypatch, read, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name):
        read()


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ("https://Workup.Example.org/", "https://workup.example.org"),
        ("https://workup.example.org:443", "https://workup.example.org"),
        ("http://[::1]:8443", "http://[::1]:8443"),
    ],
)
def test_the_public_address_is_written_as_browsers_write_an_origin(monkeypatch, given, origin):
    monkeypatch.setenv("WORKUP_URL", given)
    assert public_url() == origin


def test_a_terminal_without_unicode_still_gets_the_output(tmp_path):
    home = empty_home(tmp_path)
    workup(home, "import_cases", "bench", factories.write_cases(tmp_path, [factories.case_entry("cäse")]))
    variables = environment(home, PYTHONIOENCODING="ascii")
    done = subprocess.run([*WORKUP, "gold", "bench"], env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "c\\xe4se" in done.stdout


HEAVY = {"numpy", "PIL", "imagecodecs", "celery", "kombu", "rest_framework.views", "yaml", "requests"}
# These compile many patterns, or read lists of words.
HEAVY |= {"cases.identifiers.text", "cases.checks.common", "cases.formats.encodings", "workup.urls"}


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", HEAVY | {"pydantic", "rich", "django.db.models"}),
        ("backup saved.zip", HEAVY | {"rich"}),
    ],
)
def test_help_and_a_plain_command_load_no_heavy_library(home, tmp_path, command, unwanted):
    script = "import sys, workup.cli; workup.cli.main(); print(*sys.modules, file=sys.stderr)"
    arguments = [sys.executable, "-c", script, *command.split()]
    done = subprocess.run(arguments, env=environment(home), cwd=tmp_path, capture_output=True, text=True)
    loaded = set(done.stderr.split())
    assert done.returncode == 0, done.stderr
    assert "workup.settings" in loaded
    assert loaded & unwanted == set()


def test_stored_figures_are_printed_without_loading_what_made_them(tmp_path):
    home = empty_home(tmp_path)
    workup(home, "import_cases", "bench", factories.write_cases(tmp_path, [factories.case_entry("cäse")]))
    script = "import sys, workup.cli; workup.cli.main(); print(*sys.modules, file=sys.stderr)"
    first = workup(home, "agreement", "bench", "--json")
    for command in ("agreement", "gold"):
        arguments = [sys.executable, "-c", script, command, "bench", "--json"]
        done = subprocess.run(arguments, env=environment(home), capture_output=True, text=True, check=True)
        assert set(done.stderr.split()) & {*HEAVY, "rich", "cases.migrations.0001_initial"} == set()
        assert done.stdout == json.dumps(json.loads(done.stdout), indent=2) + "\n"
    assert json.loads(first.stdout) == {"questions": {}}
    assert {label["case_id"] for label in json.loads(done.stdout)["labels"]} == {"cäse"}


def test_preparing_to_serve_loads_no_heavy_library(home):
    script = (
        "import sys; from workup.management.commands import up; from django.core import management;"
        "up.hand_over = lambda launch: print(launch.greeting, *sys.modules);"
        f"management.call_command('up', port={free_port()})"
    )
    done = workup(home, "shell", "--no-imports", "-c", script)
    assert "/join/" in done.stdout, done.stderr
    assert set(done.stdout.split()) & HEAVY == set()


SERVE = """
import sys
from wsgiref.util import setup_testing_defaults
from django.urls import resolve
from workup.wsgi import application
for path in ("/healthz", "/readyz", "/sign-in/"):
    setup_testing_defaults(request := {"PATH_INFO": path})
    application(request, lambda status, _: print(status[:3]))
print(*sys.modules)
for path in ("", "read/", "cases/", "checks/", "results/", "runs/", "releases/", "team/"):
    resolve(f"/p/bench/{path}").func.view
print(*sys.modules)
"""


def test_the_web_server_loads_a_library_only_for_a_page_that_needs_it(home):
    printed = subprocess.check_output([sys.executable, "-c", SERVE], env=environment(home), text=True)
    *statuses, at_first, in_use = printed.splitlines()
    assert statuses == ["200"] * 3
    assert set(at_first.split()) & HEAVY == {"workup.urls"}
    seldom = {"openpyxl", "pydicom", "nibabel", "openai", "onnxruntime", "pi_heif", "cv2"}
    assert set(in_use.split()) & {*seldom, "rest_framework.compat"} == set()


def test_on_windows_the_command_says_that_it_needs_wsl():
    as_on_windows = (
        "import runpy, sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; "
        "runpy.run_path('manage.py', run_name='__main__')"
    )
    root = Path(__file__).parents[2]
    result = subprocess.run(
        [sys.executable, "-c", as_on_windows, "up"], cwd=root, capture_output=True, text=True, check=False
    )
    assert "On Windows, Workup needs WSL" in only_message(result)
