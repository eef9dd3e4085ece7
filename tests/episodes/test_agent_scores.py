"""What a finished agent is told of its own run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.episodes.agents import replace_token
from adjudication.episodes.withdrawals import withdraw
from adjudication.releases.freezing import freeze
from adjudication.releases.placements import place
from adjudication.review.blinding.visibility import StillBlindError
from projects.membership import set_roles
from projects.models import Role
from tests.agents import Agent
from tests.benchmarks.released import change
from tests.factories import Team, case_entry, member

KEYS = [f"c{number}" for number in range(1, 8)]
SCORES = reverse("api-agent-scores", args=["bench"])


@pytest.fixture
def team(db, tmp_path):
    team = Team.create(tmp_path, cases=[case_entry(key) for key in KEYS])
    place(team.project, "held_out", cases=["c7"])
    return team


def finished(team, right=(), **options):
    """It names the diagnosis in these cases, and a wrong one in the others."""
    agent = Agent(team, model=f"agent {team.project.runs.count()}", **options)
    while agent.start().status_code == 200:
        is_right = any(f"({key})" in agent.sees["history"] for key in right)
        agent.stop(current_differential=[{"diagnosis": "Glioblastoma" if is_right else "Migraine"}])
    return agent


def refusal(agent):
    response = agent.get(SCORES)
    assert response.status_code == 409
    return response.json()["detail"]


def test_it_gets_its_own_means_and_nothing_of_any_case_or_other_run(team):
    team.import_run()
    response = finished(team, right=["c1", "c2", "c7"]).get(SCORES)
    scores = response.json()
    assert (scores["run"], scores["cases"], scores["left_out"], scores["judge"]) == (2, 6, 1, "best")
    assert (scores["metrics"]["S_dx"]["mean"], scores["metrics"]["S_dx"]["n"]) == (pytest.approx(2 / 6), 6)
    assert not [text for text in (*KEYS, "secret-model", "Glioblastoma") if text in response.text]


def test_runs_that_differ_only_on_a_held_out_case_are_told_the_same(team):
    told = [finished(team, right).get(SCORES).json() for right in (["c1"], ["c1", "c7"])]
    assert [name for name in told[0] if told[0][name] != told[1][name]] == ["run", "name", "model"]


def test_an_unfinished_tiny_or_withdrawn_run_has_none(team):
    playing = Agent(team)
    playing.start()
    playing.stop()
    assert "6 cases to play" in refusal(playing)
    for cases in (["c1"], ["c7"], KEYS[2:]):
        assert "at least 5 cases that are not held out" in refusal(finished(team, cases=cases))
    agent = finished(team)
    withdraw(team.project, agent.play.run.number, reason="A trial.", by=None)
    assert "withdrawn" in refusal(agent)


def test_a_token_is_no_way_round_the_blindness_of_the_lead_who_made_it(team):
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    agent = finished(team)
    assert "still has cases to read blind" in refusal(agent)
    with pytest.raises(StillBlindError):
        Agent(team, setting="gold-order-reveal")
    other = member(team.project, "Other lead", Role.LEAD)
    for maker, status in ((other, 200), (team.lead, 409)):
        agent.client = Client(headers={"Authorization": f"Bearer {replace_token(agent.play, by=maker)}"})
        assert agent.get(SCORES).status_code == status
    assert other.exposures.filter(of="run_identity").count() == 7
    assert not team.lead.exposures.exists()


def test_a_metric_that_few_cases_have_is_null(team):
    team.import_cases([case_entry(key, diagnostic_steps=[]) for key in KEYS[:4]])
    scores = finished(team, right=["c1"]).get(SCORES).json()
    few = [each for each in scores["metrics"].values() if 0 < each["n"] < 5]
    assert few
    assert {(each["mean"], each["low"], each["high"]) for each in few} == {(None, None, None)}


def test_holding_a_case_out_afterwards_does_not_give_its_grade_away(team):
    told, untold = finished(team), finished(team)
    assert told.get(SCORES).json()["cases"] == 6
    place(team.project, "held_out", cases=["c1"])
    assert "held out since" in refusal(told)
    assert untold.get(SCORES).json()["cases"] == 5


def test_a_run_against_a_release_is_scored_on_its_gold_without_its_held_out_part(team):
    freeze(team.project, "1.0", provisional=True)
    place(team.project, "exported", cases=["c7"])
    change(team, diagnosis="Abscess")
    scores = finished(team, right=["c1", "c7"], release="1.0").get(SCORES).json()
    assert (scores["release"], scores["cases"]) == ("1.0", 6)
    assert scores["metrics"]["S_dx"]["mean"] == pytest.approx(1 / 6)


@pytest.mark.parametrize(("cases", "said"), [(KEYS, "  S_dx: 0."), (KEYS[:1], "No scores.")])
def test_the_example_client_shows_them(transactional_db, live_server, team, cases, said):
    example = Path(__file__).resolve().parents[2] / "examples" / "agent.py"
    token = Agent(team, setting="history-only", cases=cases).token
    environment = os.environ | {"WORKUP_TOKEN": token, "no_proxy": "*"}
    command = [sys.executable, example, live_server.url, "bench"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, said in done.stderr) == (0, True), done.stderr
