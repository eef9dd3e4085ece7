"""Links that set a new password."""

from datetime import timedelta

import pyotp
import pytest
from django.core.management.base import CommandError
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from projects.authentication import resets, tokens
from projects.membership import add_member, create_project, set_roles
from projects.models import PasswordReset, Project, Role, User
from projects.secrets import encrypt
from scoring.errors import InputError
from tests import factories
from tests.browser.people import PASSWORD

NEW, HOME = "another long phrase", "/p/bench/"


@pytest.fixture
def lead(join):
    return join(Role.LEAD)


@pytest.fixture
def reader(join):
    return join()


def use(link, client=None, **more):
    return (client or Client()).post(link, {"new_password1": NEW, "new_password2": NEW} | more)


def has_new_password(member):
    return User.objects.get(pk=member.user_id).check_password(NEW)


def sign_in(member, password):
    return Client().post(reverse("sign-in"), {"username": member.user.username, "password": password})


def by_api(secret, member):
    url = reverse("api-reset-link", args=["bench", member.number])
    return Client(headers={"Authorization": f"Bearer {secret}"}).post(url)


def test_a_link_works_once_lifts_the_lockout_and_ends_other_sessions_and_tokens(lead, reader, client):
    client.force_login(reader.user)
    token = tokens.create_token(reader.user, "Script")
    assert "reset link" in Client().get(reverse("sign-in")).text
    for _ in range(5):
        sign_in(reader, "wrong")
    locked = sign_in(reader, PASSWORD)
    assert (locked.status_code, "reset link" in locked.text) == (429, True)

    link = by_api(tokens.create_token(lead.user, "Script"), reader).json()["link"]
    assert link.split("/")[-2] not in str(list(PasswordReset.objects.values()))
    assert reader.user.username in Client().get(link).text
    assert "too short" in use(link, new_password1="short", new_password2="short").text
    assert use(link).client.get(HOME).status_code == 200
    assert use(link).status_code == 404
    assert sign_in(reader, NEW).status_code == 302
    assert client.get(HOME).status_code == 302
    assert by_api(token, reader).status_code == 401


def test_the_trail_the_team_and_the_member_all_see_whose_link_was_used(lead, reader, client):
    used = use(resets.issue_for_member(reader, by=lead))
    events = lead.project.events.filter(action__startswith="password").order_by("number")
    assert list(events.values_list("actor_name", "summary")) == [
        ("Lead", "Made a password reset link for Reader"),
        ("Reader", "The password of Reader was set with a link from Lead"),
    ]
    client.force_login(lead.user)
    assert "with a link from Lead" in client.get(reverse("team", args=["bench"])).text
    assert "with a link from Lead" in used.client.get(reverse("account")).text


def test_the_lead_who_is_signed_in_cannot_use_it(lead, reader, client):
    client.force_login(lead.user)
    assert use(resets.issue_for_member(reader, by=lead), client).status_code == 403
    assert not has_new_password(reader)


@pytest.mark.parametrize(
    "ending", ["expired", "replaced", "withdrawn", "changed", "removed", "demoted", "joined"]
)
def test_a_link_dies(lead, reader, join, client, ending):
    link, second_lead = resets.issue_for_member(reader, by=lead), join(Role.LEAD)
    if ending == "expired":
        PasswordReset.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif ending == "replaced":
        resets.issue_for_member(reader, by=second_lead)
    elif ending == "withdrawn":
        client.force_login(second_lead.user)
        client.post(reverse("withdraw-reset", args=["bench", PasswordReset.objects.get().pk]))
    elif ending == "changed":
        client.force_login(reader.user)
        same = {"new_password1": PASSWORD, "new_password2": PASSWORD}
        client.post(reverse("password"), {"old_password": PASSWORD, **same})
    elif ending == "joined":
        add_member(create_project(slug="other", lead=None), name="R", roles=[Role.READER], user=reader.user)
    else:
        member = reader if ending == "removed" else lead
        roles = member.roles
        set_roles(member, [] if ending == "removed" else [Role.CURATOR], by=second_lead)
        set_roles(member, roles, by=second_lead)
    assert (use(link).status_code, has_new_password(reader)) == (404, False)


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [({"is_owner": True}, "owns the site"), ({"password": "!"}, "provider"), ({"is_demo": True}, "demo")],
)
def test_a_lead_gets_no_link_for_these_accounts(lead, reader, changes, refusal):
    User.objects.filter(pk=reader.user_id).update(**changes)
    answer = by_api(tokens.create_token(lead.user, "Script"), reader)
    assert (answer.status_code, refusal in answer.json()["detail"]) == (400, True)


def test_nor_for_their_own_or_for_someone_without_an_account(lead):
    for member in (lead, add_member(lead.project, name="From a sheet", roles=[Role.READER])):
        assert by_api(tokens.create_token(lead.user, "Script"), member).status_code == 400
    assert not PasswordReset.objects.exists()


@pytest.mark.parametrize("roles", [[Role.READER], []])
def test_a_link_opens_no_project_that_its_maker_could_not_open(lead, reader, roles):
    other = create_project(slug="other", lead=None)
    add_member(other, name="Reader", roles=roles, user=reader.user)
    whole, scoped = (tokens.create_token(lead.user, "Script", project=each) for each in (None, lead.project))
    there = add_member(other, name="Lead", roles=[Role.CURATOR], user=lead.user)
    assert "workup reset_password" in by_api(whole, reader).json()["detail"]
    set_roles(there, [Role.LEAD], by=there)
    assert [by_api(each, reader).status_code for each in (whole, scoped)] == [200, 400]
    assert other.events.last().action == "password.link_made"
    Project.objects.filter(pk=other.pk).update(requires_second_factor=True)
    assert by_api(whole, reader).status_code == 400


def test_a_link_is_no_way_round_a_second_factor(lead, reader):
    User.objects.filter(pk=reader.user_id).update(totp_secret=encrypt(key := pyotp.random_base32()))
    link = resets.issue_for_member(reader, by=lead)
    assert [use(link).status_code, use(link, code="wrong").status_code] == [200, 200]
    assert not has_new_password(reader)
    assert use(link, code=pyotp.TOTP(key).now()).client.get(HOME).status_code == 200

    guesses = [use(resets.issue_for_member(reader, by=lead), code="wrong").status_code for _ in range(6)]
    assert guesses[-1] == 429


@pytest.mark.parametrize(
    ("typed", "meant"), [("émile", "Émile"), (" ÉMILE ", "Émile"), ("Kim", "Kim"), ("KIM", "kim")]
)
def test_the_operators_link_is_for_the_account_that_the_name_signs_in_to(db, command, typed, meant):
    users = [User.objects.create(username=name) for name in ("Émile", "Kim", "kim")]
    command("reset_password", typed)
    assert [user.username for user in users if user.resets.exists()] == [meant]


def test_the_operator_makes_a_link_for_the_owner(lead, command, settings):
    settings.WORKUP_URL = "http://testserver"
    User.objects.filter(pk=lead.user_id).update(is_owner=True)
    use(command("reset_password", lead.user.username)["link"])
    assert has_new_password(lead)
    assert "from the site's operator" in lead.project.events.last().summary
    agent = factories.member(lead.project, "Agent", Role.AGENT)
    for username in ("nobody", agent.user.username):
        with pytest.raises(CommandError, match="Nobody has the username"):
            command("reset_password", username)
    with pytest.raises(InputError, match="cannot sign in"):
        resets.issue_for_member(agent, by=lead)


@pytest.mark.parametrize("role", [Role.READER, Role.ADJUDICATOR])
def test_a_lead_who_reads_gets_no_link_for_a_fellow_physician(lead, join, role):
    fellow = join(role)
    earlier = resets.issue_for_member(fellow, by=lead)
    set_roles(lead, [Role.LEAD, Role.READER], by=lead)
    with pytest.raises(InputError, match=r"You read beside.*reset_password"):
        resets.issue_for_member(fellow, by=lead)
    assert use(earlier).status_code == 404
    assert resets.issue_for_member(join(Role.CURATOR), by=lead)
    assert use(resets.issue_by_command(fellow.user.username)).status_code == 302
