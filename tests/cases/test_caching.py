import threading
import time

import pytest
from django.db import connection

from adjudication.purge.purging import purge
from cases import caching
from cases.caching import CaseCache
from cases.models import CachedResult
from projects.code_version import version_of_files
from projects.transactions import snapshot, writing
from tests.factories import Team


def asked(team, version, text):
    with snapshot():
        cache = CaseCache(team.project, "test", {team.case().pk: version})
        return cache.get(lambda stale: dict.fromkeys(stale, text))[team.case().pk]


def test_a_row_is_served_only_under_its_version_and_its_code(team, monkeypatch):
    assert [asked(team, 1, "a"), asked(team, 1, "b"), asked(team, 2, "c")] == ["a", "a", "c"]
    assert CaseCache(team.project, "test", {team.case().pk: 2}).stale == []
    monkeypatch.setattr(caching, "code_version", lambda: "upgraded")
    assert CaseCache(team.project, "test", {team.case().pk: 2}).stale == [team.case().pk]
    assert asked(team, 2, "d") == "d"


def test_a_purge_deletes_the_rows_and_keeps_out_what_was_computed_before_it(team):
    asked(team, 1, "Quillfeather")
    overtaken = CaseCache(team.project, "other", {team.case().pk: 1})
    purge(team.project, text="Quillfeather", reason="A name.")
    overtaken.store({team.case().pk: "Quillfeather"})
    assert not CachedResult.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_row_is_stored_after_its_snapshot_and_not_while_another_writes(tmp_path):
    team, holding, done = Team.create(tmp_path), threading.Event(), threading.Event()

    def hold():
        with writing(team.project):
            holding.set()
            done.wait(20)
        connection.close()

    writer = threading.Thread(target=hold)
    writer.start()
    holding.wait(20)
    try:
        assert asked(team, 1, "a") == "a"
    finally:
        done.set()
        writer.join()
    assert not CachedResult.objects.exists()
    assert [asked(team, 1, "b"), asked(team, 1, "c")] == ["b", "b"]


def test_the_version_of_the_code_follows_its_files(tmp_path):
    def version(root="one", age=-60):
        return version_of_files(tmp_path / root, loaded_at=time.time() - age)

    for root in ("one", "copy"):
        (tmp_path / root / "scoring/__pycache__").mkdir(parents=True)
        (tmp_path / root / "scoring/__pycache__/words.pyc").write_text(root)
        (tmp_path / root / "scoring/words.txt").write_text("left")
    assert version() == version("copy")
    (tmp_path / "one/scoring/words.txt").write_text("lift")
    assert version() != version("copy")
    # Edited since the process started.
    assert version(age=60) != version(age=60)
