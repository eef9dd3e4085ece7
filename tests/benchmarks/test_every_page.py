import re

import pytest
from django.urls import NoReverseMatch, reverse

from projects.authentication.tokens import create_token
from tests.test_access import IN_PROJECT, LEAD


@pytest.mark.parametrize("kind", ["staged", "explained", "tools"])
def test_no_page_of_a_lead_fails_on_another_kind_of_project(kind, request, client):
    team = request.getfixturevalue(kind)
    team.read_twice()
    client.force_login(team.lead.user)
    headers = {"Authorization": f"Bearer {create_token(team.lead.user, 'test')}"}
    statuses = {}
    for name, (method, roles) in IN_PROJECT.items():
        for more in ((), (1,), (team.case().pk,), (team.case().pk, 1)) if LEAD in roles else ():
            try:
                address = reverse(name, args=["bench", *more])
            except NoReverseMatch:
                continue
            statuses[address] = client.generic(method, address, headers=headers).status_code
    assert len(statuses) > 80
    assert max(statuses.values()) < 500
    assert statuses[reverse("results", args=["bench"])] == 200


@pytest.mark.parametrize("kind", ["staged", "explained", "tools", "team"])
def test_checks_links_to_suspect_cases_only_where_the_kind_has_them(kind, request, client):
    client.force_login(request.getfixturevalue(kind).lead.user)
    page = client.get(reverse("checks", args=["bench"])).text
    links = re.findall(r'href="([^"]+)">Suspect from the results', page)
    assert [client.get(link).status_code for link in links] == ([200] if kind == "team" else [])
