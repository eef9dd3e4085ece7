"""A run that is empty, half played or cancelled, as the rest of Workup meets it."""

import json

import pytest
from django.db import connection
from django.urls import reverse

from adjudication.episodes.models import Episode, ModelCall
from adjudication.episodes.runs import set_cancelled
from adjudication.purge.purging import purge
from adjudication.results.leaderboard import missing_in_words
from adjudication.results.project_scores import project_scores
from adjudication.review.blinding.visibility import StillBlindError, give_up_blindness, reveal
from adjudication.review.eligibility import still_to_read
from adjudication.review.models import ExposureType
from adjudication.review.refreshing import refresh_stale
from projects.models import Role
from scoring.errors import InputError
from tests.agents import Agent
from tests.factories import Team, case_entry, member
from tests.fake_endpoint import FakeEndpoint
from tests.model_player import asks_for, says


@pytest.fixture
def team(db, tmp_path):
    return Team.create(tmp_path, cases=[case_entry("c1"), case_entry("c2"), case_entry("c3")])


@pytest.mark.parametrize(
    ("missing", "unfinished", "is_whole", "said"),
    [
        (12, 7, True, "12 missing (7 of them unfinished)"),
        (12, 7, False, "12 missing (the run is unfinished)"),
        (5, 0, True, "5 missing"),
        (0, 0, True, ""),
    ],
)
def test_unfinished_cases_are_counted_among_the_missing(missing, unfinished, is_whole, said):
    assert missing_in_words({"missing": missing, "unfinished": unfinished}, is_whole=is_whole) == said


def play_one(agent):
    agent.start()
    agent.ask("CT head")
    agent.stop()


def test_results_and_releases_say_how_far_a_run_has_come(team, client, command, tmp_path):
    Agent(team, "empty")
    half = Agent(team, "half")
    play_one(half)
    half.start()
    set_cancelled(half.play, True, by=team.lead)
    for _ in range(3):
        team.read_twice()
    team.read_twice()

    runs = project_scores(team.project, "best")["runs"]
    assert [(run["trajectories"], run["unfinished"]) for run in runs] == [(0, 3), (1, 2)]
    assert {each["mean"] for each in runs[0]["metrics"].values()} == {None}
    client.force_login(team.lead.user)
    assert "2 missing (all of them unfinished)" in client.get(reverse("results", args=["bench"])).text
    assert "3 missing (all of them unfinished)" in client.get(reverse("run-results", args=["bench", 1])).text
    assert client.get(reverse("progress", args=["bench"])).status_code == 200

    command("release", "bench", "1", "--out", tmp_path / "out", "--provisional")
    folder = next((tmp_path / "out").rglob("manifest.json")).parent
    assert "- half: 2 cases unfinished" in (folder / "README.md").read_text()
    assert command("verify_release", folder)["labels"] > 0


@pytest.mark.parametrize("finished", [0, 1])
def test_an_import_never_takes_over_a_played_run(team, finished):
    agent = Agent(team, "secret-model")
    for _ in range(finished):
        play_one(agent)
    with pytest.raises(InputError, match="another name"):
        team.import_run(model="secret-model")
    assert team.project.runs.get().trajectories.count() == finished


def test_a_late_trajectory_is_never_both_shown_and_asked(team):
    agent = Agent(team)
    team.import_run()
    both = member(team.project, "Reading lead", Role.LEAD, Role.READER)
    give_up_blindness(both, [ExposureType.RUN_IDENTITY])

    def asked():
        refresh_stale(team.project)
        return set(still_to_read(both).filter(phase="trajectory").values_list("case__key", flat=True))

    play_one(agent)
    assert asked() == set()
    reveal(both, [ExposureType.RUN_IDENTITY])
    play_one(agent)
    assert asked() == {"c2"}
    with pytest.raises(StillBlindError):
        reveal(both, [ExposureType.RUN_IDENTITY])


def test_a_purge_waits_for_a_command_that_plays(transactional_db, tmp_path, command, monkeypatch):
    team = Team.create(tmp_path, cases=[case_entry(clinical_history="Zebulon has a headache (c1).")])
    refusals = []

    def purge_meanwhile(request):
        try:
            purge(team.project, text="Zebulon", reason="A name")
        except InputError as error:
            refusals.append(str(error))
        set_cancelled(Episode.objects.get().play, True, by=team.lead)
        connection.close()
        return says("CT head for Zebulon")

    with FakeEndpoint(then=asks_for("CT head")) as fake:
        fake.configure(monkeypatch)
        fake.script = [purge_meanwhile]
        command("run_model", "bench", "--model", "model-7b")
        assert len(refusals) == 1
        assert "Run 1 is being played" in refusals[0]
        purge(team.project, text="Zebulon", reason="A name")
        assert command("run_model", "bench", "--model", "model-7b")["state"] == "finished"
    stored = [*Episode.objects.values_list("turns"), *ModelCall.objects.values_list("text")]
    assert "Zebulon" not in json.dumps(stored) + str(fake.requests[1:])
