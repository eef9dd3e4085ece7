import errno
import hashlib
import json
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from projects.progress import silent
from scoring.errors import InputError
from tests import factories
from tests.homes import empty_home
from tests.site import running_site, workup
from workup.backups import embedded
from workup.backups.archive import MANIFEST, open_archive
from workup.backups.restore import restore_backup
from workup.backups.save import save_backup

DATABASE = "workup.sqlite3"


def succeed(home, *arguments):
    result = workup(home, *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def refusal(result):
    assert (result.returncode, result.stdout) == (1, "")
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A data folder with a case that two readers have read, a run and a release."""
    folder = tmp_path_factory.mktemp("original")
    script = (
        "from pathlib import Path; from tests.factories import Team;"
        f"team = Team.create(Path({str(folder)!r})); team.read_twice(); team.import_run()"
    )
    result = workup(empty_home(folder), "shell", "-c", script)
    assert result.returncode == 0, result.stderr
    succeed(folder / "home", "release", "bench", "v1", "--provisional", "--out", folder / "release")
    return folder / "home"


@pytest.fixture(scope="module")
def backup(original):
    succeed(original, "backup", original.parent / "backup.zip")
    return original.parent / "backup.zip"


@pytest.fixture
def home(tmp_path, monkeypatch, settings):
    """A data folder, not yet made, for the backup functions called in this process."""
    monkeypatch.setenv("WORKUP_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(embedded, "database_file", lambda: tmp_path / "home" / DATABASE)
    store = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "home" / "files"}}
    settings.STORAGES = settings.STORAGES | {"default": store}
    return tmp_path / "home"


def altered(backup, target, files=None, without=(), checksums=True, **manifest_changes):
    with ZipFile(backup) as source:
        members = {name: source.read(name) for name in source.namelist() if name not in without}
    manifest = json.loads(members[MANIFEST]) | manifest_changes
    if checksums:
        manifest["sha256"] |= {name: hashlib.sha256(data).hexdigest() for name, data in (files or {}).items()}
    with ZipFile(target, "w") as zipped:
        for name, data in (members | {MANIFEST: json.dumps(manifest)} | (files or {})).items():
            zipped.writestr(name, data)
    return target


def test_gold_scores_images_and_a_release_are_identical_after_a_restore(original, backup, tmp_path):
    restored = tmp_path / "elsewhere" / "home"
    assert succeed(restored, "restore", backup)["projects"] == 1

    gold = succeed(restored, "gold", "bench")
    assert any(label["value"] == "essential" for label in gold["labels"])
    assert gold == succeed(original, "gold", "bench")
    scores = succeed(restored, "score", "bench")
    assert any(metric["mean"] for metric in scores["runs"][0]["metrics"].values())
    assert scores == succeed(original, "score", "bench")
    assert sum(data.startswith(b"\x89PNG") for data in contents(restored / "files").values()) == 3
    assert contents(restored / "files") == contents(original / "files")
    succeed(restored, "release", "bench", "v1", "--provisional", "--out", tmp_path / "release")
    assert contents(tmp_path / "release") == contents(original.parent / "release")
    assert (restored / "secret-key").read_text() == (original / "secret-key").read_text()
    for private in (backup, restored, restored / "secret-key"):
        assert private.stat().st_mode & 0o077 == 0


def test_while_the_site_runs_backup_takes_what_is_committed_and_restore_is_refused(original, tmp_path):
    live = shutil.copytree(original, tmp_path / "live")
    with running_site(live) as site, closing(sqlite3.connect(live / DATABASE, timeout=30)) as writer:
        writer.execute("UPDATE projects_project SET name = 'Committed, but only in the log'")
        writer.commit()
        assert (live / f"{DATABASE}-wal").stat().st_size
        writer.execute("UPDATE projects_project SET name = 'Never committed'")
        succeed(live, "backup", tmp_path / "live.zip")
        writer.rollback()
        assert "is running on" in refusal(workup(live, "restore", tmp_path / "live.zip", "--force"))
        assert site.is_ready()
    succeed(tmp_path / "new", "restore", tmp_path / "live.zip")
    with closing(sqlite3.connect(tmp_path / "new" / DATABASE)) as database:
        names = database.execute("SELECT name FROM projects_project").fetchall()
    assert names == [("Committed, but only in the log",)]


def test_a_folder_that_was_only_created_counts_as_unused(backup, tmp_path):
    warnings = succeed(tmp_path / "home", "backup", tmp_path / "empty.zip")["warnings"]
    assert "Is WORKUP_HOME, or DATABASE_URL, right?" in warnings[0]
    report = succeed(tmp_path / "home", "restore", backup)
    assert (report["projects"], report["old_data"]) == (1, None)


def test_a_used_folder_needs_force_which_keeps_the_old_data_in_working_order(backup, tmp_path):
    used = empty_home(tmp_path)
    succeed(
        used, "import_cases", "other", factories.write_cases(tmp_path / "in", [factories.case_entry("c9")])
    )
    before = contents(used)
    assert "add --force" in refusal(workup(used, "restore", backup))
    assert contents(used) == before

    old = Path(succeed(used, "restore", backup, "--force")["old_data"])
    assert contents(old) == {name: data for name, data in before.items() if not name.endswith(".lock")}
    assert {label["case_id"] for label in succeed(old, "gold", "other")["labels"]} == {"c9"}
    assert {label["case_id"] for label in succeed(used, "gold", "bench")["labels"]} == {"c1"}


def test_a_damaged_database_is_neither_backed_up_nor_replaced_without_force(backup, tmp_path):
    succeed(tmp_path / "home", "restore", backup)
    database = tmp_path / "home" / DATABASE
    damaged = database.read_bytes()[:8192].ljust(database.stat().st_size, b"\xff")
    database.write_bytes(damaged)
    assert "damaged" in refusal(workup(database.parent, "backup", tmp_path / "new.zip"))
    assert not (tmp_path / "new.zip").exists()
    shutil.rmtree(database.parent / "files")
    assert "add --force" in refusal(workup(database.parent, "restore", backup))
    old = Path(succeed(database.parent, "restore", backup, "--force")["old_data"])
    assert (old / DATABASE).read_bytes() == damaged


def test_a_database_that_cannot_be_reached_gets_one_message_without_its_password(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"postgresql://workup:hush@127.0.0.1:{closed.getsockname()[1]}/workup"
        result = workup(tmp_path / "home", "backup", tmp_path / "backup.zip", DATABASE_URL=address)
    assert "Check that its server is running" in refusal(result)
    assert "hush" not in result.stderr
    assert not (tmp_path / "backup.zip").exists()


def test_a_truncated_backup_gets_one_message_and_leaves_nothing(backup, tmp_path):
    cut = tmp_path / "cut.zip"
    cut.write_bytes(backup.read_bytes()[:-200])
    assert f"{cut} is cut short" in refusal(workup(tmp_path / "home", "restore", cut))
    assert list(tmp_path.iterdir()) == [cut]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2, "created_at": None}, "backup format 2, from a newer Workup"),
        ({"migrations": ["projects.9999_later"]}, "from a newer Workup"),
        ({"format": "something-else"}, "is not a Workup backup"),
        ({"files": {MANIFEST: b"[]"}}, "is not a Workup backup"),
        ({"created_at": None}, "manifest is incomplete"),
        ({"without": [DATABASE]}, f"{DATABASE} is missing"),
        ({"files": {"secret-key": b"changed"}, "checksums": False}, "secret-key does not match its checksum"),
        ({"files": {"files/more": b""}, "checksums": False}, "files/more has no checksum"),
        ({"files": {"files/blobs": b""}}, "both a file and a folder"),
        ({"files": {DATABASE: b"Not a database. " * 100}}, "its database cannot be read"),
        ({"files": {DATABASE: b""}}, "its database cannot be read"),
        ({"files": {"../outside": b""}}, "leads outside"),
        ({"files": {"files/../../../../outside": b""}}, "leads outside"),
        ({"files": {"up.lock": b""}}, "leads outside"),
    ],
)
def test_a_bad_archive_is_explained_and_leaves_nothing(backup, home, tmp_path, changes, message):
    bad = altered(backup, tmp_path / "bad.zip", **changes)
    with pytest.raises(InputError, match=message):
        restore_backup(bad, force=False, progress=silent)
    assert list(tmp_path.iterdir()) == [bad]


def test_an_absolute_path_in_an_archive_is_refused(backup, home, tmp_path):
    bad = altered(backup, tmp_path / "bad.zip", files={str(tmp_path / "outside"): b""})
    with pytest.raises(InputError, match="leads outside"):
        restore_backup(bad, force=False, progress=silent)
    assert list(tmp_path.iterdir()) == [bad]


def test_a_foreign_zip_is_refused(original, home, tmp_path):
    foreign = Path(shutil.make_archive(tmp_path / "release", "zip", original.parent / "release"))
    with pytest.raises(InputError, match="is not a Workup backup"):
        restore_backup(foreign, force=False, progress=silent)
    assert not home.exists()


def test_a_changed_byte_anywhere_is_either_harmless_or_explained(backup, tmp_path):
    whole, changed, refused = backup.read_bytes(), tmp_path / "changed.zip", 0
    with open_archive(backup) as archive:
        expected = archive.manifest
    # Densely over the zip's directory, at its end.
    places = [*range(0, len(whole), 997), *range(len(whole) - 600, len(whole))]
    for place in places:
        changed.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        try:
            with open_archive(changed) as archive:
                archive.verify(silent)
        except InputError:
            refused += 1
        else:
            assert archive.manifest == expected
    assert refused > len(places) / 2


def test_a_restore_that_fails_at_its_last_step_puts_the_old_data_back(backup, home, monkeypatch):
    restore_backup(backup, force=False, progress=silent)
    (home / "files" / "only-here").write_text("old")
    before, rename = contents(home), Path.rename

    def fail_on_the_new_database(source, target):
        if source.name == DATABASE and "scratch" in source.parts:
            raise OSError(errno.EIO, "Input/output error")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", fail_on_the_new_database)
    with pytest.raises(OSError, match="Input/output"):
        restore_backup(backup, force=True, progress=silent)
    assert contents(home) == before


@pytest.mark.parametrize(
    ("target", "message"),
    [("taken.zip", "already exists"), ("absent/new.zip", "does not exist"), ("home/files/new.zip", "among")],
)
def test_backup_refuses_a_place_that_would_do_harm(original, home, tmp_path, target, message):
    shutil.copytree(original, home)
    (tmp_path / "taken.zip").write_text("precious")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        save_backup(tmp_path / target, silent)
    assert contents(tmp_path) == before


def test_an_interrupted_backup_leaves_no_file(original, home, tmp_path):
    shutil.copytree(original, home)

    def interrupt(stage, done, total):
        assert not (tmp_path / "new.zip").exists()
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save_backup(tmp_path / "new.zip", interrupt)
    assert list(tmp_path.iterdir()) == [home]
    assert list((home / "scratch").iterdir()) == []


def test_a_name_taken_during_the_backup_is_not_overwritten(original, home, tmp_path):
    shutil.copytree(original, home)
    with pytest.raises(InputError, match="already exists"):
        save_backup(tmp_path / "new.zip", lambda *_: (tmp_path / "new.zip").write_text("precious"))
    assert (tmp_path / "new.zip").read_text() == "precious"


def test_an_upload_that_a_job_deletes_meanwhile_does_not_spoil_the_backup(original, home, tmp_path):
    upload = shutil.copytree(original, home) / "files" / "uploads" / "brief"
    upload.parent.mkdir(exist_ok=True)
    upload.touch()
    save_backup(tmp_path / "new.zip", lambda *_: upload.unlink(missing_ok=True))
    with open_archive(tmp_path / "new.zip") as archive:
        archive.verify(silent)
    assert set(archive.manifest.sha256) == {DATABASE, "secret-key"} | {
        f"files/{name}" for name in contents(original / "files")
    }


@pytest.mark.lengthy
def test_copying_a_servers_database_out_leaves_its_rows_alone(tmp_path):
    script = (
        "from pathlib import Path; from projects.progress import silent;"
        "from workup.backups.postgresql import copy_out;"
        "TextSearch.objects.create(project=Project.objects.create(slug='bench'), sha256='0' * 64);"
        f"copy_out(Path({str(tmp_path / 'copy')!r}), silent); print(TextSearch.objects.count())"
    )
    result = workup(empty_home(tmp_path), "shell", "--verbosity", "0", "-c", script)
    assert result.stdout == "1\n", result.stderr
    with closing(sqlite3.connect(tmp_path / "copy")) as copy:
        assert copy.execute("SELECT count(*) FROM cases_textsearch").fetchone() == (1,)
