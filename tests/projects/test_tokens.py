"""What a token can do, and for how long."""

from datetime import timedelta

from django.core.cache.backends.locmem import LocMemCache
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from rest_framework.throttling import UserRateThrottle

from projects.authentication import tokens
from projects.membership import create_project, set_roles
from projects.models import ApiToken, Role
from tests.agents import Agent

PROJECTS = reverse("api-projects")


def holder(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def jobs(slug):
    return reverse("api-jobs", args=[slug])


def test_a_token_for_one_project_knows_of_no_other(join, client):
    lead = join(Role.LEAD)
    other = create_project(slug="other", lead=lead.user)
    client.force_login(lead.user)
    script = holder(
        client.post(reverse("account"), {"name": "Script", "project": lead.project_id}).context["secret"]
    )
    assert [script.get(jobs(slug)).status_code for slug in ("bench", "other")] == [200, 404]
    assert [each["slug"] for each in script.get(PROJECTS).json()] == ["bench"]
    assert script.post(PROJECTS, {"slug": "third"}).status_code == 403
    assert not other.events.filter(action="token.created").exists()
    foreign = create_project(slug="foreign", lead=None)
    assert not client.post(reverse("account"), {"name": "Script", "project": foreign.pk}).context["secret"]


def test_a_token_that_only_reads_changes_nothing(join):
    script = holder(tokens.create_token(join(Role.LEAD).user, "Script", read_only=True))
    assert script.get(jobs("bench")).status_code == 200
    refused = script.post(reverse("api-releases", args=["bench"]), {"version": "1"})
    assert (refused.status_code, refused.json()["detail"][:25]) == (403, "This token can only read.")
    assert script.post(PROJECTS, {"slug": "other"}).status_code == 403


def test_a_token_expires_and_says_so(join, client):
    client.force_login(join(Role.LEAD).user)
    secret = client.post(reverse("account"), {"name": "Script", "days": 7}).context["secret"]
    assert secret not in str(list(ApiToken.objects.values()))
    assert round((ApiToken.objects.get().expires_at - timezone.now()) / timedelta(days=1)) == 7
    assert holder(secret).get(PROJECTS).status_code == 200
    ApiToken.objects.update(expires_at=timezone.now())
    refused = holder(secret).get(PROJECTS)
    assert (refused.status_code, "expired on" in refused.json()["detail"]) == (401, True)
    assert "expired" in client.get(reverse("account")).text


def test_removal_ends_a_session_and_a_token_at_once_and_keeps_the_answers(team, client):
    team.read_twice()
    set_roles(team.first, [Role.READER, Role.CURATOR], by=team.lead)
    labels, script = team.labels(), holder(tokens.create_token(team.first.user, "Script"))
    client.force_login(team.first.user)
    assert [each.get(jobs("bench")).status_code for each in (client, script)] == [200, 200]
    set_roles(team.first, [], by=team.lead)
    assert [each.get(jobs("bench")).status_code for each in (client, script)] == [404, 404]
    assert team.labels() == labels


def test_requests_past_the_rate_are_refused_for_that_account_until_the_next_minute(join, monkeypatch, clock):
    assert UserRateThrottle().rate == "6000/minute"
    monkeypatch.setitem(UserRateThrottle.THROTTLE_RATES, "user", "3/minute")
    monkeypatch.setattr(UserRateThrottle, "timer", lambda _: clock.now)
    monkeypatch.setattr(UserRateThrottle, "cache", LocMemCache("throttle", {}))
    one, other = (holder(tokens.create_token(join().user, "Script")) for _ in range(2))
    assert [one.get(PROJECTS).status_code for _ in range(4)] == [200, 200, 200, 429]
    assert 0 < int(one.get(PROJECTS)["Retry-After"]) <= 60
    assert other.get(PROJECTS).status_code == 200
    clock.advance(minutes=1)
    assert one.get(PROJECTS).status_code == 200


def test_a_wrong_content_type_is_told_the_right_ones(join):
    script = holder(tokens.create_token(join(Role.LEAD).user, "Script"))
    refused = script.post(PROJECTS, '{"slug": "new"}', content_type="text/plain")
    assert refused.status_code == 415
    assert "Content-Type is application/json or" in refused.json()["detail"]


def test_an_agents_expiry_is_shown_with_its_run(team, client):
    Agent(team)
    ApiToken.objects.update(expires_at="2040-03-04T12:00Z")
    client.force_login(team.lead.user)
    assert "valid until 4 Mar 2040" in client.get(reverse("runs", args=["bench"])).text
