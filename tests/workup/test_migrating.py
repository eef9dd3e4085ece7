import re
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from projects.jobs import lease_end
from projects.membership import create_project
from projects.models import Project
from tests.homes import empty_home
from tests.site import environment, workup
from workup.home import serving

JOB_NAMES = import_module("projects.migrations.0008_plain_names_of_jobs")


def test_data_from_a_newer_workup_is_left_alone(tmp_path):
    with closing(sqlite3.connect((home := empty_home(tmp_path)) / "workup.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('review', '9999_later', '2030-01-01')"
        )
    result = workup(home, "gold", "bench")
    assert (result.returncode, "review.9999_later" in result.stderr) == (1, True)


def test_data_is_not_upgraded_under_a_site_that_still_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKUP_HOME", str(home := empty_home(tmp_path)))
    last = "FROM django_migrations WHERE app = 'sessions'"
    with closing(sqlite3.connect(home / "workup.sqlite3", isolation_level=None)) as database:
        database.executescript(f"DELETE {last}; DROP TABLE django_session")
        with serving():
            refused = workup(home, "shell", "--no-imports", "-c", "pass")
        assert (refused.returncode, "Stop `workup up`" in refused.stderr) == (1, True)
        assert database.execute(f"SELECT name {last}").fetchall() == []
        assert workup(home, "shell", "--no-imports", "-c", "pass").returncode == 0
        assert database.execute(f"SELECT name {last}").fetchall() == [("0001_initial",)]


def test_no_empty_database_is_made_beside_the_files_of_a_site(tmp_path):
    (blobs := tmp_path / "home/files/blobs/ab").mkdir(parents=True)
    (blobs / ("ab" * 32)).write_bytes(b"a picture")
    result = workup(tmp_path / "home", "backup", tmp_path / "backup.zip")
    assert (result.returncode, "set DATABASE_URL" in result.stderr) == (1, True)
    assert not (tmp_path / "backup.zip").exists()
    assert not (tmp_path / "home/workup.sqlite3").exists()


def test_a_new_data_folder_has_the_schema_that_a_plain_migrate_makes(db, django_db_use_migrations, tmp_path):
    if connection.vendor != "sqlite" or not django_db_use_migrations:
        pytest.skip("It compares with the tests' own SQLite database, as `migrate` made it.")
    with closing(sqlite3.connect(empty_home(tmp_path) / "workup.sqlite3")) as new, connection.cursor() as own:
        assert schema_of(new) == schema_of(own) != {}
        for query in (
            "SELECT app, name FROM django_migrations ORDER BY app, name",
            "SELECT codename FROM auth_permission ORDER BY codename",
        ):
            assert new.execute(query).fetchall() == own.execute(query).fetchall() != []


def schema_of(database):
    """Without the order of columns, and the names that Django makes up for indexes and later looks up."""
    made_up = r'"\w+_[0-9a-f]{8}(?:_uniq)?" ON'
    found = defaultdict(list)
    for kind, table, sql in database.execute("SELECT type, tbl_name, sql FROM sqlite_master").fetchall():
        if kind == "table":
            found[table] += sql.partition("(")[2][:-1].split(", ")
        elif sql:
            found[table].append(re.sub(made_up, "ON", sql))
    rows = {table: database.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0] for table in found}
    # It has a row for each table that was ever copied.
    del rows["sqlite_sequence"]
    return {table: (sorted(found[table]), count) for table, count in rows.items()}


def test_a_project_gets_the_kind_of_its_published_cases(team):
    empty = create_project(slug="empty", lead=None)
    empty.cases.create(key="only staged")
    Project.objects.update(kind="")
    import_module("cases.migrations.0011_kinds_of_projects").store_kinds(apps, connection.schema_editor())
    assert dict(Project.objects.values_list("slug", "kind")) == {"bench": "workup", "empty": ""}


def test_a_job_that_waited_under_its_old_name_is_due_at_once_under_the_new(team):
    job = team.project.jobs.create(
        started_by=team.lead, task="adjudication.releases.tasks.freeze_job", lease_until=lease_end()
    )
    JOB_NAMES.rename_jobs(apps, connection.schema_editor())
    job.refresh_from_db()
    assert (job.task, job.state) == ("freeze", "queued")
    assert job.lease_until <= timezone.now()


def test_a_worker_knows_every_job_that_is_stored_or_that_a_page_can_start(tmp_path):
    script = (
        "from workup.celery import app; app.loader.import_default_modules(); print(*sorted(app.tasks));"
        "import workup.urls; from django.urls import get_resolver;"
        "[getattr(view, 'view', None) for view in get_resolver().reverse_dict]; print(*sorted(app.tasks))"
    )
    variables = environment(tmp_path, CELERY_SKIP_CHECKS="1", DJANGO_SETTINGS_MODULE="workup.settings")
    printed = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    in_worker, in_site = map(str.split, printed.splitlines())
    assert in_worker == in_site
    assert set(in_worker) >= set(JOB_NAMES.NAMES.values())
