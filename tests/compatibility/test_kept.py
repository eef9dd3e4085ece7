"""What earlier versions stored still opens whole. `make_kept.py` made it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import ANY

import pytest

from scoring.judging.reference import VERSION as RULES_VERSION
from tests.compatibility.make_kept import PASSWORD
from tests.release_files import document, files_in
from tests.site import workup

KEPT = sorted(Path(__file__).with_name("kept").iterdir())
pytestmark = pytest.mark.parametrize("kept", KEPT, ids=lambda folder: folder.name)
RENAMED_TABLES = {
    "releases_llmcall": "judges_llmcall",
    "releases_llmgrade": "judges_llmgrade",
    "releases_llmjudge": "judges_llmjudge",
    "releases_oweddeletion": "purge_oweddeletion",
    "releases_trainingcutoff": "results_trainingcutoff",
    "review_vacancy": "review_workitem",
}
RENAMED_COLUMNS = {("review_casestanding", "stamp"): "version"}
# One process, since each costs a second.
_USE = """
import io, json, sys
from datetime import timedelta
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from adjudication.review import queue
from projects.models import Member, Project
from tests.factories import complete

# An hour after it was stored, since invitations and tokens expire.
now = timezone.now
since = now() - Project.objects.get().created_at - timedelta(hours=1)
timezone.now = lambda: now() - since

def run(*arguments):
    call_command(*arguments, "--json", stdout=(out := io.StringIO()))
    return json.loads(out.getvalue())

def status(path, token=""):
    return Client(SERVER_NAME="localhost").get(path, headers={"Authorization": f"Bearer {token}"}).status_code

found = {"reports": {name: run(name, "bench") for name in facts["reports"]}}
run("release", "bench", "release", "--provisional", "--out", out + "/again")
reader = Member.objects.get(name="First reader")
found["has_draft"] = bool(reader.reads.get(state="draft").draft)
# Images were added to a case since, so it has one more unit.
complete(queue.next_read(reader, "reader"), {"reveal_order": None})
run("release", "bench", "later", "--provisional", "--out", out + "/later")
run("verify_release", out + "/later")
run("verify_audit")
found["signs_in"] = Client().login(username=facts["username"], password=password)
found["statuses"] = [
    status("/api/v1/projects/bench/releases/", facts["token"]),
    status("/api/v1/projects/", facts["agent_token"]),
    status(facts["invitation"]),
]
json.dump(found, sys.stdout)
"""


def unzipped(kept, name, folder):
    shutil.unpack_archive(kept / f"{name}.zip", folder / name)
    return folder / name


def holds(new, old):
    """A later version may add keys, and another machine's arithmetic may differ in the last digits."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old, abs=1e-9) if isinstance(old, float) else old)


def rows_in(home, columns=None):
    with closing(sqlite3.connect(home / "workup.sqlite3")) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = columns or {t: [c[1] for c in database.execute(f"PRAGMA table_info({t})")] for t in tables}
        return columns, {
            table: set(database.execute(f"SELECT {', '.join(f'`{name}`' for name in names)} FROM {table}"))
            for table, names in columns.items()
        }


def by_todays_judge(reports):
    """Live scores are worked out anew, so they have today's rule judge and intervals. All else must stay."""
    for run in reports["score"]["runs"]:
        if "rules" in run["judge_versions"]:
            run["judge_versions"]["rules"] = RULES_VERSION
        for estimate in run["metrics"].values():
            estimate["low"] = estimate["high"] = ANY
    return reports


def with_todays_agreement(reports):
    """Confirmed is now one of two categories, which gives AC1 a value. All else must stay."""
    for kind, found in reports["agreement"]["questions"].items():
        if kind in ("diagnosis", "region", "substructure", "other_sites"):
            found |= {"ac1": 1.0, "confirmed": 1.0, "identical": found["percent"]}
    return reports


def assert_all_works(kept, home, folder, **variables):
    facts = json.loads((kept / "facts.json").read_text())
    script = f"facts, out, password = {facts!r}, {str(folder)!r}, {PASSWORD!r}\n{_USE}"
    result = workup(home, "shell", "--no-imports", "-c", f"exec({script!r}, {{}})", **variables)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    for run in found["reports"]["score"]["runs"]:
        assert all(
            each["low"] <= each["mean"] <= each["high"] for each in run["metrics"].values() if each["n"] > 1
        )
    assert holds(found.pop("reports"), with_todays_agreement(by_todays_judge(facts["reports"])))
    assert found == {"has_draft": True, "signs_in": True, "statuses": [200] * 3}
    assert files_in(folder / "again") == files_in(unzipped(kept, "release", folder))
    assert document(folder / "later", "changes.json")["previous"] == "public-release"


def test_a_data_folder_keeps_every_row_and_goes_on_working(kept, tmp_path):
    home = unzipped(kept, "home", tmp_path)
    columns, before = rows_in(home)
    assert workup(home, "verify_audit").returncode == 0
    before = {RENAMED_TABLES.get(table, table): rows for table, rows in before.items()}
    todays = {
        RENAMED_TABLES.get(table, table): [RENAMED_COLUMNS.get((table, name), name) for name in names]
        for table, names in columns.items()
    }
    _, after = rows_in(home, todays)
    before["django_content_type"] = {
        (pk, app, "workitem" if model == "vacancy" else model)
        for pk, app, model in before["django_content_type"]
    }
    # A search for text that found nothing is dropped, so that today's stricter one is made.
    if searches := columns.get("cases_textsearch"):
        found, failed = searches.index("identifier"), searches.index("has_failed")
        before["cases_textsearch"] = {row for row in before["cases_textsearch"] if row[found] or row[failed]}
    # Both are counters of the program's own.
    assert {table for table in before if not before[table] <= after[table]} <= {
        "review_caughtup",
        "sqlite_sequence",
    }
    assert_all_works(kept, home, tmp_path)


def test_a_backup_restores(kept, tmp_path):
    assert workup(tmp_path / "restored", "restore", kept / "backup.zip").returncode == 0
    assert rows_in(tmp_path / "restored") == rows_in(original := unzipped(kept, "home", tmp_path))
    assert files_in(tmp_path / "restored/files") == files_in(original / "files")


@pytest.mark.parametrize("name", ["release", "public-release"])
def test_a_release_verifies_and_imports(kept, tmp_path, command, name):
    folder = unzipped(kept, name, tmp_path)
    assert command("verify_release", folder)["labels"] == len(document(folder, "labels.jsonl"))
    assert command("import_release", "again", folder)["answers"] == len(document(folder, "answers.jsonl")) > 0
