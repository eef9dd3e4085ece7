"""Warnings that two names may be one person's."""

import pytest
from django.test import Client
from django.urls import reverse

from projects import invitations
from projects.membership import add_member, set_roles
from projects.models import Role, User
from projects.namesakes import may_be_one_person
from tests import factories
from tests.browser.people import PASSWORD

TEAM = "/p/bench/team/"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Zoë Núñez", "ZOE NUNEZ"),
        ("Dr. Jane Smith", "jane smith, M.D."),
        ("Prof. Dr. med. Jörg Müller", "Joerg Mueller"),
        ("Smith, Jane", "Jane Smith"),
        ("J. Smith", "Jane Smith"),
        ("Jane S.", "Jane Smith"),
        ("Smith JA", "Jane Ann Smith"),
        ("Dr Smith", "Jane Smith"),
        ("Jane Smith", "Jane Smith-Jones"),
        ("JS", "Jane Smith"),
        ("J.S.", "Jane Smith"),
        ("jsmith2", "Jane Smith"),
        ("jane.smith@example.org", "Smith Jane"),
        ("Seán O’Neill", "Sean ONeill"),
        ("Łukasz Søren Weiß", "Lukasz Soren Weiss"),
        ("王伟", "伟 王"),
        ("Reader 1", "reader1"),
    ],
)
def test_these_may_be_one_person(first, second):
    assert may_be_one_person(first, second)
    assert may_be_one_person(second, first)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Jane Smith", "John Smith"),
        ("Jane Smith", "Jane Jones"),
        ("A. Smith", "Jane Smith"),
        ("Dr Lee", "Dr Li"),
        ("Reader 1", "Reader 2"),
        ("Reader A", "Reader B"),
        ("Reader", "First reader"),
        ("Demo reader", "Demo second reader"),
        ("demo:reader", "demo:second-reader"),
        ("R1", "R2"),
        ("1", "2"),
        ("A", "Ann Lee"),
        ("a@example.org", "b@example.org"),
        ("", "Jane Smith"),
        ("", ""),
    ],
)
def test_these_are_not(first, second):
    assert not may_be_one_person(first, second)
    assert not may_be_one_person(second, first)


@pytest.fixture
def lead(team, client):
    client.force_login(team.lead.user)
    return client


@pytest.mark.parametrize(
    "advice", ["Make a reset link", "tick their roles again", "press Invite in their row"]
)
def test_inviting_a_namesake_makes_no_link_until_the_lead_says_that_it_is_someone_else(team, lead, advice):
    if "Invite" in advice:
        add_member(team.project, name="Zoë Núñez", roles=[Role.READER])
    else:
        set_roles(
            factories.member(team.project, "Zoë Núñez", Role.READER),
            [Role.READER] * ("reset" in advice),
            by=team.lead,
        )
    form = {"label": "Dr Nunez, Z.", "roles": "reader"}
    page = lead.post(TEAM, form)
    assert (advice in page.text, team.project.invitations.count()) == (True, 0)
    assert lead.post(TEAM, form | {"is_someone_else": "on"}).context["link"]
    assert "said not to be Zoë Núñez" in team.project.events.last().summary


def test_joining_as_a_namesake_takes_a_second_step_and_then_shows_on_the_team_page(team, lead):
    jane = factories.member(team.project, "Jane Smith", Role.READER)
    path = invitations.invite(by=team.lead, roles=[Role.READER])
    form = {"name": "Dr J. Smith", "username": "again", "password1": PASSWORD, "password2": PASSWORD}
    assert "already has Jane Smith" in Client().post(path, form).text
    assert not User.objects.filter(username="again").exists()
    assert "may be one person" not in lead.get(TEAM).text

    assert Client().post(path, form | {"is_someone_else": "on"}).status_code == 302
    for page in ("team", "releases"):
        assert "and Dr J. Smith (again) may be one person" in lead.get(reverse(page, args=["bench"])).text
    listed = lead.get(reverse("api-members", args=["bench"])).json()
    assert {each["member"]: each["namesakes"] for each in listed if each["namesakes"]} == {6: [7], 7: [6]}

    page = reverse("same-person", args=["bench"], query={"member": jane.number, "other": 7})
    lead.post(page, {"different": "", "reason": "Her brother."})
    assert "may be one person" not in lead.get(TEAM).text
    assert team.project.members.get(number=7).roles == ["reader"]
