"""Reloading a page that shows a new secret sends its form again."""

import pytest
from django.urls import reverse

from adjudication.episodes.agents import admit_agent
from projects.membership import add_member
from projects.models import ApiToken, Invitation, PasswordReset


def stored():
    return [model.objects.count() for model in (Invitation, PasswordReset, ApiToken)]


@pytest.mark.parametrize(
    "route", ["team", "invite-member", "reset-link", "account", "admit-agent", "agent-token"]
)
def test_a_form_that_is_sent_twice_makes_one_secret(team, client, route):
    from_sheet = add_member(team.project, name="From a sheet", roles=[])
    admit_agent(team.project, by=team.lead, model="first")
    args, typed = {
        "team": (["bench"], {"roles": "reader"}),
        "invite-member": (["bench", from_sheet.number], {"version": from_sheet.version}),
        "reset-link": (["bench", team.first.number], {}),
        "account": ([], {"name": "Script", "days": 90}),
        "admit-agent": (["bench"], {"model": "mine", "setting": "official", "seed": 0}),
        "agent-token": (["bench", 1], {}),
    }[route]
    client.force_login(team.lead.user)

    def send(page, **more):
        return client.post(
            reverse(route, args=args), typed | {"csrfmiddlewaretoken": page} | more, follow=True
        ).text

    assert 'id="secret"' in send("one page")
    once, again = stored(), send("one page")
    assert ("was made already" in again, 'id="secret"' in again, stored()) == (True, False, once)
    assert 'id="secret"' in send("the next page", **{"model": "other"} if "model" in typed else {})
    assert sum(stored()) == sum(once) + 1
