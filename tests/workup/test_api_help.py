"""What a newcomer to the API is told."""

import re

import pytest
from django.test import Client
from django.urls import reverse

from projects.authentication.tokens import create_token

BASE = "/api/v1/projects/"


@pytest.mark.parametrize(
    ("header", "method", "route", "status", "advice"),
    [
        ("TOKEN", "GET", "bench/runs/", 401, "Authorization: Bearer TOKEN"),
        ("Bearer ", "GET", "bench/runs/", 401, "is empty"),
        ("Bearer TOKEN", "POST", "bench/episodes/", 403, "agent token"),
        ("Bearer TOKEN", "GET", "bench/match/", 405, "only POST"),
        ("Bearer TOKEN", "GET", "bnech/runs/", 404, "lists yours"),
        ("Bearer TOKEN", "GET", "bench/runs/9/", 404, "Check the number"),
        ("Bearer TOKEN", "GET", "bench/rnus/", 404, "no such route"),
        ("Bearer TOKEN", "GET", "bench/runs?names=1", 301, "bench/runs/?names=1"),
        ("Bearer TOKEN", "POST", "bench/runs", 308, "ends in a slash"),
    ],
)
def test_a_mistake_gets_its_remedy(team, header, method, route, status, advice):
    client = Client(
        headers={"Authorization": header.replace("TOKEN", create_token(team.lead.user, "Script"))}
    )
    response = client.generic(method, BASE + route)
    assert response.status_code == status
    assert advice in response.json()["detail"]
    assert response.get("Location", "").startswith(f"{BASE}bench/runs/") == (status < 400)


def test_the_reference_has_each_route_with_its_role_and_nested_fields(team, client):
    client.force_login(team.first.user)
    page = client.get(reverse("api-reference"))
    stop = next(route for route in page.context["for_agents"] if route.path.endswith("/stop/"))
    assert {"turn", "current_differential[].diagnosis"} <= {f.name for f in stop.sent if f.is_required}
    assert "observation.evidence[].images" in [field.name for field in stop.returned]
    assert [each.path for each in page.context["for_people"] if not each.description] == []
    assert "Role: lead or curator." in page.text
    assert b"def decide" in client.get(reverse("example-client")).getvalue()


@pytest.mark.parametrize(("page", "method"), [("/account/", "GET"), ("/p/bench/agents/", "POST")])
def test_the_line_beside_a_new_token_works(team, client, page, method):
    client.force_login(team.lead.user)
    line = client.post(page, {"name": "Script", "model": "m", "setting": "official"}).context["first_call"]
    header, address, given = re.fullmatch(r'curl -H "Authorization: (.+)" (\S+)(?: -X (\w+))?', line).groups()
    assert (given or "GET") == method
    assert Client(headers={"Authorization": header}).generic(method, address).status_code == 200
