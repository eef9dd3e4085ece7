"""Other processes and stored verdicts make a release sooner, and change nothing in it."""

import io
import os
import threading

import pytest
from django.db import connection
from django.utils import timezone

from adjudication.benchmarks.workup.judges import RuleJudge
from adjudication.releases import freezing, snapshot, verification
from projects import cores, progress_bars
from projects.models import Project
from scoring import parallel
from tests.cases.bad_input import refused
from tests.factories import Team, case_entry, result_entry
from tests.release_files import document, files_in
from tests.releases.test_streaming import rewrite

KEYS = ("c1", "c2", "c3", "c4")
NAMED = "Patient: Ottoline Quillfeather, MRN 4471234. She has a headache."


@pytest.fixture
def team(db, tmp_path, monkeypatch):
    cases = [case_entry("c1"), case_entry("c2", clinical_history=NAMED), *map(case_entry, KEYS[2:])]
    team = Team.create(tmp_path, cases=cases)
    team.import_run(list(map(result_entry, KEYS)))
    team.import_reads([(key, who, "usable", "", "yes") for key in KEYS for who in "AB"])
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    return team


def frozen_again(release, first):
    """As if the first had never been made."""
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM episodes_releasedcase")
        cursor.execute("DELETE FROM releases_release")
    second = release("--provisional", out="again")
    assert files_in(second) == files_in(first)
    return second


@pytest.mark.django_db(transaction=True)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_two_processes_freeze_verify_and_refuse_as_one_does(team, release, command, monkeypatch):
    team.project.cases.filter(key="c3").update(is_held_out=True)
    alone = release("--provisional")
    report, held_out = command("verify_release", alone), team.project.releases.get().held_out_files
    assert document(alone, "manifest.json")["identifiers"]["redacted_cases"] == ["c2"]

    def fork(real=os.fork):
        connections_at_forks.append(connection.connection)
        return real()

    connections_at_forks = []
    monkeypatch.setattr(os, "fork", fork)
    for module in (snapshot, verification):
        monkeypatch.setattr(module, "MANY_CASES", 1)
    for module in (parallel, cores):
        monkeypatch.setattr(module, "processes_for", lambda count: 2)

    with refused("4 cases are not settled: c1, c2, c3"):
        release(version="2.0", out="final")
    folder = frozen_again(release, alone)
    assert team.project.releases.get().held_out_files == held_out
    assert command("import_release", "copy", folder)["answers"] == 6
    assert Project.objects.get(slug="copy").members.filter(name__startswith="member-").count() == 2
    freezing.preview_card(team.lead, version="", provisional=True, public=False, dicom=False)
    # Two for the cases, and two for the scores. The refusal has no scores, and a preview never forks.
    assert connections_at_forks == [None] * (2 + 4 + 4)

    assert command("verify_release", folder) == report
    rewrite(folder, "answers.jsonl", lambda data: b'"no"'.join(data.rsplit(b'"yes"', 1)))
    with refused("labels.jsonl does not follow"):
        command("verify_release", folder)
    rewrite(folder, "answers.jsonl", lambda data: data.replace(b'"no"', b"no"))
    with refused("answers.jsonl is missing or damaged"):
        command("verify_release", folder)


def test_the_rules_do_not_judge_again_what_they_have_stored(team, release, command, monkeypatch):
    first = release("--provisional")
    command("score", "bench", "--judge", "rules")
    monkeypatch.delattr(RuleJudge, "remark")
    frozen_again(release, first)


def test_a_judge_whose_name_is_spelt_with_an_escape_is_still_scored(team, release, command):
    folder = release("--provisional")
    rewrite(folder, "trajectories.jsonl", lambda data: data.replace(b'"rules"', rb'"rul\u0065s"'))
    assert command("verify_release", folder)["labels"]
    rewrite(folder, "scores.json", lambda data: data.replace(b'"judge": "rules"', b'"judge": "best"'))
    with refused("scores.json does not follow"):
        command("verify_release", folder)


def test_the_progress_bar_is_drawn_without_a_thread(monkeypatch):
    terminal = progress_bars.Console(file=io.StringIO(), force_terminal=True, force_interactive=True)
    monkeypatch.setattr(progress_bars, "Console", lambda stderr: terminal)
    before = set(threading.enumerate())
    with progress_bars.progress_bars() as progress:
        progress("Deriving gold", 0, 7)
        progress("Deriving gold", 7, 7)
        assert set(threading.enumerate()) <= before
        assert "7/7" in terminal.file.getvalue()
