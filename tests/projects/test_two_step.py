"""Codes from an authenticator app, and projects that require them."""

import base64

import pyotp
import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError
from django.test import Client
from django.urls import reverse

from projects.authentication import second_factor, tokens
from projects.membership import require_second_factor
from projects.models import RecoveryCode, Role, User
from scoring.errors import InputError
from tests.agents import Agent
from tests.browser.people import PASSWORD

HOME, SET_UP, CODE = "/p/bench/", reverse("two-step"), reverse("sign-in-code")


def code_of(member, clock):
    member.user.refresh_from_db()
    return pyotp.TOTP(member.user.totp_key).at(clock.now)


def turn_on(member, clock):
    """Returns the client that did it, and the recovery codes."""
    (client := Client()).force_login(member.user)
    secret = client.get(SET_UP).context["secret"]
    assert "current code" in client.post(SET_UP, {"code": "000000"}).text
    codes = client.post(SET_UP, {"code": pyotp.TOTP(secret).at(clock.now)}).context["codes"]
    member.user.refresh_from_db()
    clock.advance(seconds=30)
    return client, codes


def past_the_password(member):
    client = Client()
    sent = client.post(
        reverse("sign-in"), {"username": member.user.username, "password": PASSWORD, "next": HOME}
    )
    assert sent.url.startswith(CODE)
    return client


def test_codes_are_those_of_the_standard(join, clock):
    # RFC 6238, appendix B: the last six digits for SHA-1 at this time.
    clock.now, secret = 1111111109, base64.b32encode(b"12345678901234567890").decode()
    assert len(second_factor.turn_on(join().user, secret, "081 804")) == second_factor.RECOVERY_CODES


def test_the_password_alone_opens_nothing_and_a_code_works_once(join, clock):
    turn_on(reader := join(), clock)
    client = past_the_password(reader)
    assert [client.get(path).status_code for path in (HOME, SET_UP, "/api/v1/projects/")] == [302, 302, 401]
    assert client.post(f"{CODE}?next={HOME}", {"code": code_of(reader, clock)}).url == HOME
    assert client.get(HOME).status_code == 200
    assert "has been used" in past_the_password(reader).post(CODE, {"code": code_of(reader, clock)}).text


def test_a_code_needs_a_recent_password(join, clock):
    turn_on(reader := join(), clock)
    client = past_the_password(reader)
    clock.advance(minutes=11)
    for each in (client, Client()):
        each.post(CODE, {"code": code_of(reader, clock)})
        assert each.get(HOME).status_code == 302


def test_guessing_codes_is_limited_even_with_the_password(join, clock):
    turn_on(reader := join(), clock)
    statuses = [past_the_password(reader).post(CODE, {"code": "é1234"}).status_code for _ in range(5)]
    assert statuses == [200] * 5
    assert past_the_password(reader).post(CODE, {"code": code_of(reader, clock)}).status_code == 429


def test_a_recovery_code_works_once_and_is_stored_as_a_hash(join, clock):
    _, codes = turn_on(reader := join(), clock)
    assert codes[0].replace("-", "") not in str(list(RecoveryCode.objects.values()))
    assert past_the_password(reader).post(CODE, {"code": codes[0].upper()}).status_code == 302
    assert past_the_password(reader).post(CODE, {"code": codes[0]}).status_code == 200


def test_turning_it_on_ends_other_sessions_and_turning_it_off_takes_a_code(join, clock, client):
    client.force_login((reader := join()).user)
    own, _ = turn_on(reader, clock)
    assert (own.get(HOME).status_code, client.get(HOME).status_code) == (200, 302)
    assert "is wrong" in own.post(SET_UP, {"code": "000000", "off": ""}).text
    own.post(SET_UP, {"code": code_of(reader, clock), "off": ""})
    reader.user.refresh_from_db()
    assert (reader.user.has_second_factor, own.get(HOME).status_code) == (False, 200)


def test_a_lead_can_require_it_of_people_and_their_tokens_but_not_of_agents(team, clock, client):
    with pytest.raises(InputError, match="your own account"):
        require_second_factor(team.project, True, by=team.lead)
    lead, _ = turn_on(team.lead, clock)
    client.force_login(team.curator.user)
    script = Client(headers={"Authorization": f"Bearer {tokens.create_token(team.curator.user, 'Script')}"})
    image = reverse("image", args=["bench", team.project.images.first().sha256])
    gold = reverse("api-gold", args=["bench"])

    lead.post(reverse("require-two-step", args=["bench"]), {"required": ""})
    assert all(client.get(path).url.startswith(SET_UP) for path in (HOME, image))
    assert [each.get(gold).status_code for each in (client, script)] == [403, 403]
    assert "has yet to set up" in lead.get(reverse("team", args=["bench"])).text
    assert Agent(team).start().status_code == 200
    curator, _ = turn_on(team.curator, clock)
    assert (curator.get(image).status_code, script.get(gold).status_code) == (200, 403)
    renewed = curator.post(reverse("account"), {"name": "Script"}).context["secret"]
    assert Client(headers={"Authorization": f"Bearer {renewed}"}).get(gold).status_code == 200
    assert team.project.events.filter(summary="Made two-step sign-in required").exists()


def test_the_operator_resets_it_for_someone_who_has_lost_everything(join, clock, command):
    client, _ = turn_on(reader := join(Role.LEAD), clock)
    command("reset_two_step", reader.user.username.swapcase())
    assert client.get(HOME).status_code == 302
    assert (
        client.post(reverse("sign-in"), {"username": reader.user.username, "password": PASSWORD}).url == "/"
    )
    assert reader.project.events.order_by("number").last().actor is None
    with pytest.raises(CommandError, match="Nobody named"):
        command("reset_two_step", reader.user.username)


def test_the_database_never_holds_an_apps_key(join, clock, client):
    client.force_login((reader := join()).user)
    secret = client.get(SET_UP).context["secret"]
    assert secret not in str(Session.objects.get().get_decoded())
    client.post(SET_UP, {"code": pyotp.TOTP(secret).at(clock.now)})
    reader.user.refresh_from_db()
    assert reader.user.totp_key == secret
    assert secret not in str(list(User.objects.values()))


def test_a_lost_secret_key_leaves_the_second_step_on_and_recovery_codes_working(join, clock, settings):
    _, codes = turn_on(reader := join(), clock)
    code = code_of(reader, clock)
    settings.SECRET_KEY, settings.WORKUP_OLD_SECRET_KEYS = "another key", []
    assert second_factor.encrypt_keys_anew() == 1
    client = past_the_password(reader)
    assert "secret key has changed" in client.post(CODE, {"code": code}).text
    assert client.get(HOME).status_code == 302
    client.post(CODE, {"code": codes[0]})
    client.post(SET_UP, {"code": codes[1], "move": ""})
    secret = client.get(SET_UP).context["secret"]
    client.post(SET_UP, {"code": pyotp.TOTP(secret).at(clock.now)})
    assert (client.get(HOME).status_code, second_factor.encrypt_keys_anew()) == (200, 0)


def test_one_start_with_the_old_secret_key_carries_the_apps_keys_over(join, clock, settings):
    turn_on(reader := join(), clock)
    # The data folder's own key is always among the old ones.
    settings.SECRET_KEY = "another key"
    (client := past_the_password(reader)).post(CODE, {"code": code_of(reader, clock)})
    assert second_factor.encrypt_keys_anew() == 0
    settings.WORKUP_OLD_SECRET_KEYS = []
    assert client.get(HOME).status_code == 200
    clock.advance(seconds=30)
    assert past_the_password(reader).post(CODE, {"code": code_of(reader, clock)}).status_code == 302
