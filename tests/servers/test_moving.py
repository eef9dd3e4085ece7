"""Backup and restore on PostgreSQL and S3, which is also how a site moves to them and back."""

import json
from zipfile import ZipFile

import psycopg
import pytest

from tests.compatibility.test_kept import KEPT, assert_all_works, rows_in, unzipped
from tests.release_files import files_in
from tests.site import workup


def succeed(home, *arguments, **variables):
    result = workup(home, *arguments, "--json", **variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def refusal(home, *arguments, **variables):
    result = workup(home, *arguments, **variables)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    return result.stderr


@pytest.mark.lengthy
def test_an_old_embedded_site_moves_to_the_servers_and_back_with_every_row_and_file(new_site, tmp_path):
    kept, site, home = KEPT[0], new_site(), tmp_path / "server"
    assert succeed(home, "restore", kept / "backup.zip", **site)["projects"] == 1
    # Before any command has migrated it, as when an upgrade begins.
    assert succeed(home, "backup", tmp_path / "back.zip", **site)["warnings"] == []
    original, back = unzipped(kept, "home", tmp_path), unzipped(tmp_path, "back", tmp_path)
    columns, rows = rows_in(original)
    del columns["django_migrations"], columns["sqlite_sequence"]
    assert rows_in(back, columns)[1] == {table: rows[table] for table in columns}
    assert files_in(back / "files") == files_in(original / "files")
    assert (home / "secret-key").read_text() == (original / "secret-key").read_text()

    assert_all_works(kept, home, tmp_path, **site)
    assert (files_in(home / "files"), list(home.glob("*.sqlite3"))) == ({}, [])

    assert "already holds data" in refusal(home, "restore", kept / "backup.zip", **site)
    with psycopg.connect(site["DATABASE_URL"]):
        assert "Stop every Workup" in refusal(home, "restore", kept / "backup.zip", "--force", **site)
    elsewhere = site | {"DATABASE_URL": new_site()["DATABASE_URL"]}
    assert "another site's files" in refusal(home, "restore", kept / "backup.zip", "--force", **elsewhere)

    replaced = succeed(home, "restore", kept / "backup.zip", "--force", **site)["old_data"]
    with psycopg.connect(site["DATABASE_URL"]) as database:
        assert database.execute("SELECT count(*) FROM releases_release").fetchone() == (2,)
    succeed(tmp_path / "embedded", "restore", replaced)
    succeed(tmp_path / "embedded", "release", "bench", "later", "--provisional", "--out", tmp_path / "out")
    assert files_in(tmp_path / "out") == files_in(tmp_path / "later")


def test_sqlite_can_keep_its_files_in_a_bucket_and_a_missing_bucket_is_explained(new_site, tmp_path):
    address, home = new_site()["WORKUP_STORAGE_URL"], tmp_path / "home"
    succeed(home, "restore", KEPT[0] / "backup.zip", WORKUP_STORAGE_URL=address)
    succeed(home, "backup", tmp_path / "again.zip", WORKUP_STORAGE_URL=address)
    with ZipFile(tmp_path / "again.zip") as again, ZipFile(KEPT[0] / "backup.zip") as first:
        assert sorted(again.namelist()) == sorted(first.namelist())
    missing = address.replace("@workup-", "@absent-")
    assert "NoSuchBucket" in refusal(home, "backup", tmp_path / "none.zip", WORKUP_STORAGE_URL=missing)
    assert not list(tmp_path.glob("*.partial")) + list(tmp_path.glob("none.zip"))
