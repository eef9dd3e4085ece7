"""Signing in through an OpenID Connect provider."""

import pyotp
import pytest
from django.test import Client
from django.urls import reverse
from joserfc.jwk import ECKey

from projects import invitations
from projects.models import Role, User
from projects.secrets import encrypt
from tests.fake_provider import FakeProvider
from workup.logs import JsonFormatter

HOME = "/p/bench/"


@pytest.fixture
def provider(settings):
    with FakeProvider() as fake:
        settings.WORKUP_OIDC = fake.settings
        yield fake


def way_back(provider, client, **form):
    return provider.authorise(client.post(reverse("oidc"), form).context["address"])


def through(provider, client=None, **form):
    client = client or Client()
    return client.get(way_back(provider, client, **form), follow=True)


def connected(provider, member):
    (client := Client()).force_login(member.user)
    assert "You can now sign in with the hospital" in through(provider, client, connect="").text
    return client


def test_an_invitation_makes_an_account_that_then_signs_in(provider, join):
    path = invitations.invite(by=join(Role.LEAD), roles=[Role.READER])
    assert "Join with the hospital" in Client().get(path).text
    me = through(provider, invitation=path.split("/")[-2], next=path).context["me"]
    assert (me.name, me.roles, me.user.has_usable_password()) == ("Outside reader", ["reader"], False)
    assert through(provider, next=HOME).context["me"] == me
    provider.claims["sub"] = "subject-2"
    assert "No account here" in through(provider, invitation=path.split("/")[-2]).text


def test_a_stranger_gets_no_account_and_not_that_of_a_namesake(provider, join):
    user = join().user
    User.objects.update(email="reader@example.org")
    provider.claims |= {
        "preferred_username": user.username,
        "email": "reader@example.org",
        "email_verified": True,
    }
    page = through(provider)
    assert "No account here" in page.text
    assert (page.client.get(HOME).status_code, User.objects.count()) == (302, 1)


def test_an_account_connects_one_identity_and_can_disconnect_it(provider, join, client):
    own = connected(provider, reader := join())
    assert through(provider, next=HOME).context["me"] == reader
    client.force_login(join().user)
    assert "another account" in through(provider, client, connect="").text
    own.post(reverse("oidc-disconnect"))
    assert "No account here" in through(provider).text


@pytest.mark.parametrize(
    "fault",
    [
        {"aud": "another"},
        {"iss": "https://elsewhere.example"},
        {"exp": 1000},
        {"nonce": "old"},
        {"sub": ""},
        "key",
    ],
)
def test_a_token_that_is_not_for_this_sign_in_is_refused(provider, join, fault):
    connected(provider, join())
    if fault == "key":
        provider.signing_key = ECKey.generate_key("P-256", {"kid": "1"})
    else:
        provider.claims |= fault
    page = through(provider)
    assert ("did not succeed" in page.text, page.client.get(HOME).status_code) == (True, 302)


def test_an_answer_works_only_in_the_browser_that_asked(provider, join, client):
    connected(provider, join())
    assert "did not succeed" in client.get(way_back(provider, Client()), follow=True).text
    assert client.get(HOME).status_code == 302


def test_the_second_factor_and_a_closed_account_still_apply(provider, join):
    connected(provider, join())
    User.objects.update(totp_secret=encrypt(pyotp.random_base32()))
    page = through(provider)
    assert ("Enter your code" in page.text, page.client.get(HOME).status_code) == (True, 302)
    User.objects.update(is_active=False)
    assert "No account here" in through(provider).text


def test_a_provider_that_is_down_or_absent_gets_a_clear_answer(db, client, settings):
    assert client.post(reverse("oidc")).status_code == client.get(reverse("oidc-callback")).status_code == 404
    with FakeProvider() as stopped:
        settings.WORKUP_OIDC = stopped.settings
    assert "did not succeed" in client.post(reverse("oidc"), follow=True).text


def test_someone_with_a_password_is_warned_before_the_provider_makes_them_a_second_account(provider, join):
    join()
    provider.claims["name"] = "Dr READER"
    path = invitations.invite(by=join(Role.LEAD), roles=[Role.READER])
    form = {"invitation": path.split("/")[-2], "next": path}
    page = through(provider, **form)
    assert ("already has Reader" in page.text, User.objects.count()) == (True, 2)
    assert through(provider, page.client, is_someone_else="on", **form).context["me"].name == "Dr READER"


@pytest.mark.parametrize(
    ("answer", "logged"),
    [
        ("error=access_denied&error_description=hush", "access_denied"),
        ("error=hush%0A%7B%25s", "a malformed code"),
        (f"error={'hush' * 20}", "a malformed code"),
        ("code=hush", "invalid_grant"),
    ],
)
def test_the_providers_error_code_is_logged_and_none_of_its_words(
    db, provider, client, caplog, answer, logged
):
    page = client.get(f"{way_back(provider, client)}&{answer}", follow=True)
    (line,) = (JsonFormatter().format(each) for each in caplog.records if each.name.endswith(".oidc"))
    assert f'provider failed: {logged}"' in line
    assert "hush" not in line + page.text
