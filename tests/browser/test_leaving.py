"""Leaving a read when the connection or the login has gone, and coming back to amend one."""

from urllib.parse import urljoin

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from adjudication.episodes.baselines import enrol
from adjudication.review.models import Amendment, Answer, Concern

pytestmark = pytest.mark.browser


def test_leaving_says_why_it_failed_and_works_after_signing_in_again(team, visit):
    reader = visit(team.first)
    page, context = reader.page, reader.page.context
    assert reader.start()
    reader.enter_room()
    address = page.url

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    context.set_offline(True)
    reader.press("f", *"Flip", "Enter")
    for button in ("Finish later", "Skip this case"):
        press(button)
        expect(page.locator("#leave [role=alert]")).to_contain_text("No connection, so that was not done")
    press("Recuse")
    page.locator("#recuse-reason").fill("My patient.")
    press("Recuse myself")
    expect(page.locator("#recuse [role=alert]")).to_contain_text("No connection")
    press("Cancel")

    session = [each for each in context.cookies() if each["name"] == "sessionid"]
    context.clear_cookies(name="sessionid")
    context.set_offline(False)
    press("Finish later")
    expect(page.locator("#leave").get_by_role("link", name="Sign in again")).to_be_visible()
    assert page.url == address

    # Signing in changes the token.
    context.add_cookies([*session, {"name": "csrftoken", "value": "n" * 32, "url": urljoin(address, "/")}])
    reader.click("Finish later")
    assert not reader.in_room
    assert Concern.objects.get().text == "Flip"

    assert reader.start()
    reader.enter_room()
    page.get_by_label("What the curator should look at").first.fill("Flipped?")
    reader.click("Finish later")
    assert Concern.objects.get().text == "Flipped?"


def test_an_amendment_opens_on_the_first_or_the_chosen_question_and_asks_why_last(team, visit):
    read = team.read(team.first)
    reader = visit(team.first)
    page = reader.page
    page.goto(urljoin(page.url, reverse("own-read", args=["bench", read.pk])))
    reader.click("Amend")
    reader.enter_room()
    assert reader.step.get_attribute("data-id") == page.locator(".step").first.get_attribute("data-id")
    page.get_by_label("Reason for amending").fill("Not sure.")
    page.reload()
    expect(page.get_by_label("Reason for amending")).to_have_value("Not sure.")
    reader.click("Finish later")
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    reader.click("Continue amending")
    reader.enter_room()
    expect(page.get_by_label("Reason for amending")).to_have_value("Not sure.")
    reader.click("Discard changes")
    assert not Amendment.objects.exists()

    reader.click(f"Change {read.kind('laterality').title}")
    reader.enter_room()
    assert reader.kind == "laterality"
    reader.press("x", "Enter")
    expect(page.get_by_label("Reason for amending")).to_be_focused()
    page.keyboard.type("A slip.")
    reader.submit()
    assert Answer.objects.exclude(supersedes=None).values_list("value", "reason").get() == (None, "A slip.")


def test_a_doctor_stays_in_the_room_when_offline_and_goes_on_after_signing_in_again(team, visit):
    enrol(team.first, by=team.lead, setting="official")
    doctor = visit(team.first)
    page, context = doctor.page, doctor.page.context
    doctor.click("Start working up")
    page.wait_for_selector("#turn[data-ready]")
    page.get_by_label("Next examination").fill("CT of the head")
    page.get_by_label("Diagnosis 1").fill("Zebra tumour")

    context.set_offline(True)
    for button in ("Finish later", "Request Enter"):
        page.get_by_role("button", name=button).click()
        expect(page.locator("#leave [role=alert]")).to_contain_text("No connection, so that was not done")
    context.set_offline(False)

    for token, button in (("m", "Request Enter"), ("n", "Finish later")):
        # Signing in changes the token.
        context.add_cookies([{"name": "csrftoken", "value": token * 32, "url": urljoin(page.url, "/")}])
        doctor.click(button)
        if token == "m":
            expect(page.locator("#turn h2").first).to_contain_text("Turn 2")
            page.wait_for_selector("#turn[data-ready]")
    assert page.url.endswith(reverse("project", args=["bench"]))
