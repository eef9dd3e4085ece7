"""How a lead gets an agent's token."""

import re

from django.test import Client
from django.urls import reverse


def start_with(token):
    return Client(headers={"Authorization": f"Bearer {token}"}).post(reverse("api-episodes", args=["bench"]))


def token_in(page):
    return re.search(r"WORKUP_TOKEN=(\S+) python agent.py http://testserver bench", page.text)[1]


def test_the_page_shows_a_token_once_and_replaces_it(team, client):
    client.force_login(team.lead.user)
    admit, form = reverse("admit-agent", args=["bench"]), {"model": "mine", "setting": "official"}
    assert admit in client.get(reverse("runs", args=["bench"])).text
    first = token_in(client.post(admit, form))
    assert start_with(first).status_code == 200
    assert "a run of that name already" in client.post(admit, form).text
    for name in ("runs", "audit"):
        assert first not in client.get(reverse(name, args=["bench"])).text
    second = token_in(client.post(reverse("agent-token", args=["bench", 1])))
    assert (start_with(first).status_code, start_with(second).status_code) == (401, 200)


def test_the_api_admits_replaces_and_cancels(team, client):
    client.force_login(team.lead.user)
    admit = reverse("api-agents", args=["bench"])
    assert "no active case" in client.post(admit, {"model": "m", "cases": ["c9"]}).json()["detail"]
    first = client.post(admit, {"model": "m", "setting": "history-only"}).json()
    assert start_with(first["token"]).json()["observation"]["setting"] == "history-only"
    second = client.post(reverse("api-agent-token", args=["bench", first["run"]])).json()["token"]
    client.post(reverse("api-run", args=["bench", first["run"]]), {"action": "cancel"})
    assert (start_with(first["token"]).status_code, start_with(second).status_code) == (401, 409)


def test_the_commands_agent_is_not_on_the_team_and_can_get_no_other_role(team, command, client):
    report = command("admit_agent", "bench", "--model", "m")
    assert start_with(report["token"]).status_code == 200
    client.force_login(team.lead.user)
    assert "Agent of run" not in client.get(reverse("team", args=["bench"])).text
    agent = team.project.members.get(name="Agent of run 1")
    assert (
        client.post(reverse("set-roles", args=["bench", agent.number]), {"roles": "lead"}).status_code == 404
    )
