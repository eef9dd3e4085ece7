"""The protocol, as an agent meets it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from django.urls import reverse

from adjudication.episodes import engine, runs
from adjudication.episodes.agents import admit_agent, replace_token
from adjudication.results.project_scores import project_scores
from adjudication.trajectories.models import Trajectory
from cases.revisions import set_retired
from scoring.errors import InputError
from tests.agents import DIFFERENTIAL, Agent
from tests.factories import Team, case_entry

CT, ENHANCED = "Non-contrast CT of the head", "MRI brain, T1 with gadolinium"


@pytest.fixture
def agent(team):
    started = Agent(team)
    started.start()
    return started


def test_an_episode_becomes_a_trajectory_that_is_scored_and_read(team, agent):
    assert (agent.sees["history"], agent.sees["hidden_units"]) == ("Three weeks of headache (c1).", 3)
    agent.ask("MRI of the knee")
    assert (agent.sees["matched"], agent.sees["evidence"], agent.sees["requests_left"]) == (False, [], 5)
    agent.ask(ENHANCED)
    (granted,) = agent.sees["evidence"]
    assert agent.get(granted["images"][0], headers={"Accept": "image/*"})["Content-Type"] == "image/png"
    agent.stop()

    assert agent.episode["finished"]
    assert agent.start().status_code == 204
    record = Trajectory.objects.get().record
    assert [[shown.evidence for shown in turn.shown] for turn in record.turns] == [[], [], ["u2"]]
    metrics = project_scores(team.project, "best")["runs"][0]["cases"]["c1"]
    assert (metrics["S_ER"], metrics["B_inv"], metrics["num_turns"]) == (1, 0.5, 3)
    assert ("diagnosis_grade", "glioma") in team.labels()


def test_a_spent_budget_forces_one_last_turn(team):
    team.set_protocol(budget=2)
    agent = Agent(team)
    agent.start()
    agent.ask(CT)
    agent.ask(CT)

    assert (agent.sees["matched"], agent.sees["may_request"], agent.sees["is_last"]) == (False, False, True)
    assert agent.ask(ENHANCED).status_code == 400
    agent.stop()
    record = Trajectory.objects.get().record
    assert (len(record.turns), record.forced_stop) == (3, True)


def test_every_step_can_be_repeated_and_none_can_be_changed(agent):
    opening = agent.episode
    assert agent.start().json() == opening
    first = agent.ask(CT).json()
    last = agent.stop().json()

    assert agent.ask(CT, turn=1).json() == first
    assert agent.stop(turn=2).json() == last
    assert agent.ask(ENHANCED, turn=1).status_code == 409
    assert agent.ask(ENHANCED, turn=3).status_code == 409
    assert Trajectory.objects.count() == 1


def test_a_restarted_client_is_told_all_that_it_has_seen(agent):
    seen = [agent.sees, agent.ask(CT).json()["observation"]]
    assert agent.ask(ENHANCED, turn=5).status_code == 409

    resumed = agent.start().json()

    assert [*resumed["earlier"], resumed["observation"]] == seen
    assert agent.get(reverse("api-episode", args=["bench", resumed["id"]])).json() == resumed


def test_a_reply_is_repaired_on_the_record_and_an_empty_one_costs_nothing(agent):
    assert agent.ask(CT, current_differential=[]).status_code == 400
    agent.stop(current_differential=[{"diagnosis": "Glioma", "probability": "10%"}])

    assert "The list was padded to four." in agent.episode["repairs"]
    assert "padded to four" in Trajectory.objects.get().extra["turns"][0]["parse_warning"]


def test_keys_play_side_by_side_and_retired_cases_are_left_out(db, tmp_path):
    team = Team.create(tmp_path, cases=[case_entry(key) for key in ("c1", "c2", "c3")])
    agent = Agent(team)
    set_retired(team.case("c2"), True, by=team.lead, reason="Poor images.")

    histories = [agent.start(key=key).json()["observation"]["history"][-4:-2] for key in "aba"]

    assert histories == ["c1", "c3", "c1"]
    assert agent.start(key="c").status_code == 204
    assert {state: count for state, count in runs.counts(agent.play).items() if count} == {"playing": 2}


def test_an_episode_stays_on_the_revision_that_it_began_with(team, agent):
    team.import_cases([case_entry(clinical_history="Another history.")])
    agent.ask(CT)
    assert agent.sees["history"].startswith("Three weeks")
    agent.stop()
    assert Trajectory.objects.get().revision.number == 1


def test_a_cancelled_run_takes_no_step_until_it_is_resumed(team, agent):
    runs.set_cancelled(agent.play, True, by=team.lead)
    assert (agent.start().status_code, agent.ask(CT).status_code) == (409, 409)
    runs.set_cancelled(agent.play, False, by=team.lead)
    assert agent.ask(CT).json()["observation"]["turn"] == 2


def test_a_failed_case_is_counted_and_resumes_where_it_stopped(team, agent):
    agent.ask(CT)
    engine.fail(engine.episodes_of(agent.play).get(), "No reply.")
    run = project_scores(team.project, "best")["runs"][0]
    assert (run["failed"], run["trajectories"], agent.stop().status_code) == (1, 0, 409)

    engine.put_back(agent.play)

    assert agent.start().json()["observation"]["turn"] == 2
    assert project_scores(team.project, "best")["runs"][0]["failed"] == 0


def test_a_replaced_token_stops_working(agent):
    fresh = replace_token(agent.play)
    assert agent.start().status_code == 401
    address = reverse("api-episodes", args=["bench"])
    assert agent.client.post(address, headers={"Authorization": f"Bearer {fresh}"}).status_code == 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "an-agent"}, "run of that name"),
        ({"model": " "}, "a name"),
        ({"model": "m", "setting": "easy"}, "not a setting"),
        ({"model": "m", "cases": ["c9"]}, "no active case c9"),
    ],
)
def test_a_run_that_cannot_be_played_is_refused(team, agent, options, message):
    with pytest.raises(InputError, match=message):
        admit_agent(team.project, by=team.lead, **options)
    assert team.project.runs.count() == 1


def shown_by_turn(agent):
    agent.start()
    while not agent.episode["finished"]:
        assert agent.ask(CT).status_code == 400
        agent.stop()
    return [
        [shown.evidence for shown in turn.shown] for turn in agent.play.run.trajectories.get().record.turns
    ]


def test_the_passive_settings_show_what_they_should(team):
    team.read_twice({"reveal_order": [["u3"], ["u1", "u2"]]})
    team.set_protocol(budget=2)

    assert shown_by_turn(Agent(team, setting="history-only")) == [[]]
    assert shown_by_turn(Agent(team, setting="all-images-at-once")) == [["u1", "u2", "u3"]]
    assert shown_by_turn(Agent(team, setting="gold-order-reveal")) == [[], ["u3"], ["u2"]]
    random = [
        shown_by_turn(Agent(team, f"m{number}", setting="random-order-reveal", seed=seed))
        for number, seed in enumerate((1, 1, 2, 3))
    ]
    assert random[0] == random[1]
    assert len({str(order) for order in random}) > 1
    assert all(len(order) == 3 and order[1] != order[2] for order in random)


@pytest.mark.parametrize(("settled", "revealed"), [("u3", "u3"), ("inappropriate", None)])
def test_a_settled_match_overrides_the_matcher_in_later_episodes(team, agent, settled, revealed):
    team.set_protocol(depth="full")
    agent.ask(CT)
    agent.stop()
    team.read_twice()
    team.read_twice({"request_match": settled})

    later = Agent(team, "later")
    later.start()
    later.ask(CT.upper())
    later.stop()

    assert [each.record.turns[0].request.revealed for each in Trajectory.objects.order_by("pk")] == [
        "u1",
        revealed,
    ]


@pytest.mark.parametrize("points", [False, True])
def test_the_example_client_plays_a_whole_run(transactional_db, live_server, tmp_path, points):
    team = Team.create(tmp_path, cases=[case_entry("c1"), case_entry("c2")])
    example = Path(__file__).resolve().parents[2] / "examples" / "agent.py"
    environment = os.environ | {"WORKUP_TOKEN": Agent(team, points=points).token, "no_proxy": "*"}

    done = subprocess.run(
        [sys.executable, example, live_server.url, "bench"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert done.stdout == "Episodes played: 2\n", done.stderr
    assert [len(each.record.turns[1].shown) for each in Trajectory.objects.all()] == [1, 1]
    assert [bool(each.record.point) for each in Trajectory.objects.all()] == [points] * 2
    assert "repaired" not in done.stderr


def test_a_misnamed_field_and_a_missing_location_are_told_and_not_stored(agent):
    assert agent.ask(CT, final_location=None, action="request_exam").json()["repairs"] == []
    told = agent.stop(final_location={"side": "left"}, reasoning_of_my_model="None").json()["repairs"]
    assert told == [
        "The field “reasoning_of_my_model” is unknown, and was ignored.",
        "The field “final_location.side” is unknown, and was ignored.",
        "No “final_location” was given, which scores 0.",
    ]
    assert "my_model" not in str(Trajectory.objects.values().get())


def test_a_step_is_json_even_as_curl_sends_it_and_elsewhere_that_is_refused(agent):
    def curl(route, body, *arguments):
        address = reverse(route, args=["bench", *arguments])
        return agent.client.post(address, body, content_type="application/x-www-form-urlencoded")

    assert curl("api-episodes", "key=another").status_code == 204
    refused = curl("api-episodes", '{"key": "another"}')
    assert (refused.status_code, "Content-Type: application/json" in refused.json()["detail"]) == (400, True)

    step = {"turn": 1, "current_differential": DIFFERENTIAL, "requested_examination": CT}
    assert curl("api-request", json.dumps(step), agent.episode["id"]).json()["observation"]["matched"]
    assert curl("api-stop", json.dumps(step | {"turn": 2}), agent.episode["id"]).json()["finished"]
