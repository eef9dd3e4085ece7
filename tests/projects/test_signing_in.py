"""Limits on attempts, and the idle time-out."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.urls import reverse

from projects.authentication import attempts
from projects.forms import AccountForm
from projects.models import Role, SignInAttempt, User
from tests.browser.people import PASSWORD

HOME = "/p/bench/"


def sign_in(username, password=PASSWORD, address="192.0.2.1", **more):
    data = {"username": username, "password": password}
    return Client(REMOTE_ADDR=address).post(reverse("sign-in"), data | more.pop("data", {}), **more)


def test_five_wrong_passwords_stop_that_address_for_a_while_and_not_the_person(join):
    name = join().user.username
    spellings = [name, f"{name}\n", f" {name} ", name.replace("r", "\uff52"), name]
    assert [sign_in(each, "wrong").status_code for each in spellings] == [200] * 5
    refused = sign_in(name)
    assert (refused.status_code, "Try again in 15 minutes" in refused.text) == (429, True)
    assert sign_in(name, address="192.0.2.2").status_code == 302
    SignInAttempt.objects.update(created_at=F("created_at") - attempts.WINDOW)
    assert sign_in(name).status_code == 302


def test_capitals_do_not_matter_in_a_username(db):
    User.objects.create_user("Éva@Example.org", password=PASSWORD)
    assert [sign_in(each).status_code for each in ("éva@example.org", "ÉVA@EXAMPLE.ORG")] == [302, 302]
    form = AccountForm(
        {"name": "A", "username": "éva@example.org", "password1": PASSWORD, "password2": PASSWORD}
    )
    assert form.errors == {"username": ["A user with that username already exists."]}


@pytest.mark.parametrize("stored", ["Reader@example.org", "someone-else"])
def test_other_capitals_buy_no_more_guesses(db, stored):
    User.objects.create_user(stored, password=PASSWORD)
    names = ["reader", "Reader", "READER", "rEader", "reAder", "reaDer"]
    assert [sign_in(f"{each}@example.org", "wrong").status_code for each in names] == [200] * 5 + [429]


def test_stored_accounts_that_differ_only_in_capitals_stay_apart(db):
    users = [
        User.objects.create_user(each, password=f"{each} {PASSWORD}") for each in ("Twin", "twin", "TWIN")
    ]
    for user in users:
        assert sign_in(user.username, f"{user.username} {PASSWORD}").wsgi_request.user == user
    assert [sign_in("Twin", f"twin {PASSWORD}").status_code for _ in range(5)] == [200] * 5
    assert sign_in("twin", f"twin {PASSWORD}").status_code == 302
    assert sign_in("Twin", "wrong").status_code == 429


def test_guesses_from_many_addresses_and_at_many_names_are_limited_too(join, monkeypatch):
    name = join().user.username
    statuses = [sign_in(name, "wrong", f"192.0.2.{n}").status_code for n in range(attempts.PER_ACCOUNT + 1)]
    assert statuses == [200] * attempts.PER_ACCOUNT + [429]
    monkeypatch.setattr(attempts, "PER_ADDRESS", 3)
    assert [sign_in(f"nobody-{n}", "x", f"2001:db8::{n}").status_code for n in range(4)] == [
        200,
        200,
        200,
        429,
    ]
    assert "nobody" not in str(list(SignInAttempt.objects.values()))


@pytest.mark.parametrize(("public_url", "status"), [("", 429), ("http://localhost", 200)])
def test_a_forwarded_address_is_believed_only_behind_a_proxy(db, settings, public_url, status):
    settings.WORKUP_URL = public_url
    for number in range(5):
        sign_in("someone", headers={"X-Forwarded-For": f"198.51.100.{number}, 192.0.2.7"})
    assert sign_in("someone", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 429
    assert sign_in("someone", headers={"X-Forwarded-For": "192.0.2.8"}).status_code == status


@pytest.mark.django_db(transaction=True)
def test_guesses_sent_together_cannot_pass_the_limit(rf):
    checked = []

    def guess(_):
        with suppress(attempts.TooManyAttemptsError):
            attempts.attempt(rf.post("/"), "someone", lambda: checked.append(1))
        connection.close()

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(guess, range(24)))
    assert 0 < len(checked) <= attempts.PER_ACCOUNT_AND_ADDRESS


def test_the_old_password_cannot_be_guessed_from_an_open_session(join, client):
    client.force_login(join().user)
    change = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    statuses = [
        client.post(reverse("password"), change | {"old_password": "x"}).status_code for _ in range(6)
    ]
    assert statuses == [200] * 5 + [429]
    SignInAttempt.objects.all().delete()
    assert client.post(reverse("password"), change | {"old_password": PASSWORD}).status_code == 302
    assert client.get(HOME).status_code == 200


@pytest.mark.parametrize(
    "wanted", ["https://elsewhere.example/", "//elsewhere.example", "/\\elsewhere", "team"]
)
def test_signing_in_never_leads_to_another_site(join, wanted):
    name = join().user.username
    assert sign_in(name, data={"next": wanted}).url == "/"
    assert sign_in(name, data={"next": HOME}).url == HOME


def test_a_session_ends_when_idle_and_lasts_while_used(join, clock):
    client = sign_in(join().user.username).client
    for _ in range(3):
        clock.advance(minutes=59)
        assert client.get(HOME).status_code == 200
    clock.advance(minutes=61)
    assert "signed out after 60 idle minutes" in client.get(HOME, follow=True).text
    assert client.get("/api/v1/projects/").status_code == 401


def test_a_page_that_polls_keeps_nobody_signed_in_and_then_reloads(join, clock):
    client = sign_in(join(Role.LEAD).user.username).client
    polling = {"HX-Request": "true", "X-Unattended": "1"}
    clock.advance(minutes=59)
    assert "HX-Refresh" not in client.get(reverse("jobs", args=["bench"]), headers=polling)
    clock.advance(minutes=2)
    assert client.get(reverse("jobs", args=["bench"]), headers=polling)["HX-Refresh"] == "true"
    assert client.get(HOME).status_code == 302


def test_signing_in_to_a_lookalike_account_clears_no_count(db):
    for name in ("ross", "ro\xdf"):
        User.objects.create_user(name, password=PASSWORD)
    assert [sign_in("ross", "wrong").status_code for _ in range(4)] == [200] * 4
    assert sign_in("ro\xdf").status_code == 302
    assert [sign_in("ross", "wrong").status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize("button", ["/p/bench/read/", "/sign-out/"])
@pytest.mark.parametrize(
    ("came_from", "page"), [(f"http://testserver{HOME}", HOME), ("http://elsewhere.example/", "/")]
)
def test_a_button_pressed_after_the_time_out_leads_back_to_its_page(join, clock, button, came_from, page):
    client = sign_in(name := join().user.username).client
    clock.advance(minutes=61)
    asked = client.post(button, headers={"Referer": came_from})
    assert client.post(asked.url, {"username": name, "password": PASSWORD}).url == page


def test_signing_out_leaves_no_way_back_to_the_last_page(join):
    client = sign_in(join().user.username).client
    assert client.post("/sign-out/", headers={"Referer": f"http://testserver{HOME}"}).url == "/sign-in/"
