"""Reminders by mail."""

import smtplib
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.mail.backends.locmem import EmailBackend
from django.urls import reverse
from django.utils import timezone

from adjudication.review import reminders
from adjudication.review.models import LastReminder
from projects.models import User
from tests.open_form import OpenForm
from workup import environment

PAGE, API = (reverse(name, args=["bench"]) for name in ("reminders", "api-reminders"))


def ago(days):
    return timezone.now() - timedelta(days=days)


@pytest.fixture
def mailed(team, settings, client):
    settings.WORKUP_SENDS_MAIL, settings.WORKUP_URL = True, "https://workup.example.org"
    for name in ("first", "second", "adjudicator"):
        User.objects.filter(pk=getattr(team, name).user_id).update(email=f"{name}@example.org")
    User.objects.update(date_joined=ago(30))
    client.force_login(team.lead.user)
    return team


def before_sending(monkeypatch, act):
    send = EmailBackend.send_messages
    monkeypatch.setattr(EmailBackend, "send_messages", lambda self, mails: act(mails[0]) or send(self, mails))


def fail_for(monkeypatch, address, error):
    broken = {address}

    def act(mail):
        if mail.to[0] in broken:
            raise error

    before_sending(monkeypatch, act)
    return broken


def recipients(outbox):
    return [mail.to[0].partition("@")[0] for mail in outbox]


def test_without_mail_nothing_is_offered_or_sent(team, client, mailoutbox):
    User.objects.update(email="someone@example.org")
    client.force_login(team.lead.user)
    assert "Remind" not in client.get(reverse("progress", args=["bench"])).text
    assert "Remind" not in client.get(reverse("account")).text
    assert "EMAIL_URL" in client.post(API).json()["detail"]
    assert not mailoutbox


def test_the_button_mails_counts_and_a_link_once_to_those_with_work(mailed, client, mailoutbox):
    assert "Reminded: First reader, Second reader." in client.post(PAGE, follow=True).text
    assert client.post(API).json()["reminded_lately"] == ["First reader", "Second reader"]
    assert recipients(mailoutbox) == ["first", "second"]
    assert mailoutbox[0].body.strip() == (
        "Waiting for you in bench:\n\n- 1 case to read\n\nStart here: https://workup.example.org/p/bench/\n\n"
        "To switch these reminders off: https://workup.example.org/account/"
    )
    mailed.read(mailed.first)
    mailed.read(mailed.second, {"laterality": "right"})
    assert client.post(API).json()["sent"] == ["The adjudicator"]
    assert "1 case to rule on" in mailoutbox[-1].body


def test_anyone_can_change_their_address_or_switch_off(mailed, client, mailoutbox):
    client.force_login(mailed.first.user)
    assert "valid email" in client.post(reverse("account"), {"email": "nonsense"}).text
    older, newer = (OpenForm(client, reverse("account"), "email") for _ in range(2))
    newer.send(wants_reminders=[])
    older.send(email="first@example.org")
    client.force_login(mailed.second.user)
    OpenForm(client, reverse("account"), "email").send(email="new@example.org")
    assert reminders.remind_now(mailed.lead).unreachable == ["First reader"]
    assert recipients(mailoutbox) == ["new"]


def test_automatic_reminders_go_to_the_idle_every_so_many_days(mailed, client, mailoutbox):
    reminders.send_due_reminders()
    assert "up to 90" in client.post(PAGE, {"every_days": "-1"}, follow=True).text
    assert not mailoutbox
    assert client.put(API, {"every_days": 3}, content_type="application/json").json()["every_days"] == 3
    mailed.import_run()
    mailed.read(mailed.first)
    mailed.set_protocol(accept_reference=True)
    for days, expected in ((2, 1), (4, 1), (0, 2)):
        reminders.send_due_reminders()
        assert recipients(mailoutbox) == ["second"] * expected
        LastReminder.objects.update(sent_at=ago(days))
    mailed.first.reads.update(submitted_at=ago(4), lease_until=ago(4))
    reminders.send_due_reminders()
    assert recipients(mailoutbox) == ["second", "second", "first"]


def test_a_worker_that_starts_while_another_sends_repeats_nothing(mailed, mailoutbox, monkeypatch):
    reminders.set_schedule(mailed.lead, 3)
    before_sending(monkeypatch, lambda mail: reminders.send_due_reminders())
    reminders.send_due_reminders()
    assert sorted(recipients(mailoutbox)) == ["first", "second"]


def test_the_claim_of_a_worker_that_died_lapses(mailed):
    LastReminder.objects.create(member=mailed.first, claimed_until=ago(1))
    assert "First reader" in reminders.remind_now(mailed.lead).sent


def test_a_server_that_is_down_is_explained_and_loses_nothing(mailed, client, mailoutbox, monkeypatch):
    broken = fail_for(monkeypatch, "second@example.org", ConnectionRefusedError())
    assert "refused to send, after 1 reminder." in client.post(PAGE, follow=True).text
    assert client.post(API).status_code == 503
    reminders.set_schedule(mailed.lead, 3)
    reminders.send_due_reminders()
    assert "did not take" in client.get(PAGE).text
    broken.clear()
    reminders.send_due_reminders()
    assert recipients(mailoutbox) == ["first", "second"]
    assert "did not take" not in client.get(PAGE).text


def test_a_refused_address_holds_up_nobody_else(mailed, monkeypatch):
    fail_for(monkeypatch, "first@example.org", smtplib.SMTPRecipientsRefused({}))
    outcome = reminders.remind_now(mailed.lead)
    assert (outcome.refused, outcome.sent) == (["First reader"], ["Second reader"])


@pytest.mark.parametrize(
    ("name", "value"),
    [("EMAIL_URL", "pop://u:hunter2@h"), ("EMAIL_URL", "smtp://"), ("EMAIL_FROM", ""), ("WORKUP_URL", "")],
)
def test_mail_settings_are_read_and_a_bad_one_is_named(monkeypatch, name, value):
    monkeypatch.setenv("EMAIL_URL", "smtp+tls://u:hunter2@mail.example.org")
    monkeypatch.setenv("EMAIL_FROM", "Workup <workup@example.org>")
    monkeypatch.setenv("WORKUP_URL", "https://workup.example.org")
    found = environment.mail()
    assert (found["EMAIL_HOST"], found["EMAIL_PORT"]) == ("mail.example.org", 587)
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name) as error:
        environment.mail()
    assert "hunter2" not in str(error.value)
