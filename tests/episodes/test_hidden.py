"""Rule 8, hidden stays hidden: on every byte that an agent receives."""

import json

import pytest
from django.urls import reverse
from PIL import Image, PngImagePlugin

from adjudication.trajectories.records import SETTINGS
from tests.agents import Agent
from tests.factories import Team, case_entry, write_cases


def examination(number, modality, acquisition, **more):
    return {
        "figure": f"Secret figure {number}",
        "image_caption": "Secret caption",
        "key_findings": f"Finding {number}",
        "image_paths": [f"images/secret-name-{number}.png"],
        "meta_info": {"modality": modality, "acquisition": acquisition, "imaged_region": "brain", **more},
    }


@pytest.fixture
def team(db, tmp_path):
    entry = case_entry(
        "secret-id",
        clinical_history="Headache.",
        case_title="Secret title",
        notes="Secret field",
        diagnostic_steps=[{"source": "Secret figure 2", "essential": "essential"}],
        imaging_examinations=[
            examination(1, "CT", "non-contrast"),
            examination(2, "MRI", "FLAIR"),
            examination(3, "PET", "FDG", time_past=-30),
        ],
    )
    write_cases(tmp_path / "bench", [entry])
    for path in (tmp_path / "bench" / "images").iterdir():
        text = PngImagePlugin.PngInfo()
        text.add_text("Comment", "Secret metadata")
        Image.open(path).copy().save(path, pnginfo=text)
    return Team.create(tmp_path, cases=[entry])


def look_everywhere(agent):
    agent.get(reverse("api-episode", args=["bench", agent.episode["id"]]))
    images = (
        reverse("api-episode-image", args=["bench", agent.episode["id"], number]) for number in range(5)
    )
    return sum(agent.get(address).status_code == 200 for address in images)


@pytest.mark.parametrize("setting", SETTINGS)
def test_an_agent_gets_the_history_and_what_it_was_granted_and_nothing_else(team, setting):
    agent = Agent(team, setting=setting)
    agent.start()
    requests, granted = ["CT head", "FDG PET of the brain", "CT head", "The caption, please"], 0
    while not agent.episode["finished"]:
        granted += len(agent.sees["evidence"])
        assert look_everywhere(agent) == granted
        agent.ask("CT head", turn=9)
        agent.ask(requests.pop(0)) if requests and agent.sees["may_request"] else agent.stop()
    assert look_everywhere(agent) == granted

    received = b"\n".join(agent.received).decode("latin-1").casefold()
    record = team.case("secret-id").revision.record
    hashes = [digest for picture in record.all_pictures() for digest in (picture.sha256, picture.pixels)]
    for hidden in ("secret", "glioblastoma", "metastasis", "temporal", "essential", "fdg", '"u1"', *hashes):
        assert hidden not in received
    assert "headache." in received
    assert granted == {"official": 1, "oracle-findings": 1, "history-only": 0}.get(setting, 2)
    assert ("flair" in received) == (granted == 2)
    assert ("finding 1" in received, "finding 2" in received) == (setting == "oracle-findings", False)


def test_a_refusal_is_the_same_whatever_its_cause(team):
    refusals = set()
    for number, request in enumerate(["CT head", "FDG PET of the brain", "MRI knee", "Glioblastoma", "?"]):
        agent = Agent(team, f"model {number}")
        agent.start()
        agent.ask("CT head")
        refusals.add(agent.ask(request).text.replace(agent.episode["id"], ""))
    (refusal,) = refusals
    assert json.loads(refusal)["observation"]["matched"] is False


def test_an_agent_cannot_reach_anothers_episode_or_one_that_has_not_started(team):
    mine, other = Agent(team), Agent(team, "other")
    other.start()
    other.ask("CT head")

    for token in (other.episode["id"], mine.play.episodes.get().token):
        assert mine.get(reverse("api-episode", args=["bench", token])).status_code == 404
        assert mine.get(reverse("api-episode-image", args=["bench", token, 1])).status_code == 404
