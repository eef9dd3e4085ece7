"""A reader who forgot their password, and the lead's ways of putting that right."""

import re

import pytest
from playwright.sync_api import expect

from tests import factories
from tests.browser.people import PASSWORD
from tests.browser.test_room_controls import barriers
from tests.homes import empty_home
from tests.site import running_site, workup

pytestmark = pytest.mark.browser


@pytest.fixture
def site(tmp_path):
    home = empty_home(tmp_path)
    cases = factories.write_cases(tmp_path / "cases", [factories.case_entry()])
    assert workup(home, "import_cases", "bench", cases).returncode == 0
    # There is no worker to search the images.
    assert workup(home, "check_cases", "bench").returncode == 0
    with running_site(home, WORKUP_WORKERS="0") as running:
        yield running


def read_the_case(reader):
    assert reader.start()
    reader.enter_room()
    reader.answer_all(lambda kind, *_: None)
    reader.submit()


def refuse(person, button):
    """Presses it, says no, and returns what was asked."""
    asked = []
    person.page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    person.page.get_by_role("button", name=button, exact=True).click()
    (question,) = asked
    return question


def agree(person, button):
    person.page.once("dialog", lambda dialog: dialog.accept())
    person.click(button)


def test_from_a_forgotten_password_to_one_person_and_what_cannot_be_undone(site, person):
    lead = person(site.link("Create the lead's account")).sign_up("The lead")
    page, team = lead.page, f"{site.url}/p/bench/team/"
    page.goto(team)
    jane = person(lead.invite("Reader")).sign_up("Jane Smith")
    read_the_case(jane)

    # She is invited again, goes past both warnings, and agrees with herself.
    page.get_by_label("Who is it for?").fill("Dr Smith")
    lead.click("Create link")
    expect(page.get_by_role("button", name="Make a reset link for Jane Smith instead")).to_be_visible()
    assert barriers(page) == []
    page.get_by_label("This is someone else").check()
    lead.click("Create link")
    again = person(page.locator("#secret").input_value()).sign_up("J Smith")
    expect(again.page.get_by_text("This project already has Jane Smith")).to_be_visible()
    again.page.get_by_label("I am someone else").check()
    again.click("Create account")
    read_the_case(again)

    lead.go("Team")
    page.get_by_role("link", name="Say whether they are").click()
    expect(page.locator("#effect")).to_contain_text("12 settled labels will reopen")
    page.get_by_role("link", name="Keep that one instead").click()
    page.get_by_label("How do you know?").fill("She told me.")
    assert barriers(page) == []
    lead.click("They are one person")
    expect(page.get_by_text("The same person as Jane Smith")).to_be_visible()
    assert not jane.start()

    lead.click("Reset link for Jane Smith")
    assert barriers(page) == []
    anew = person(page.locator("#secret").input_value())
    expect(anew.page.get_by_label("Your username")).to_have_value("jane-smith")
    for field in anew.page.locator("[type=password]").all():
        field.fill(f"{PASSWORD} again")
    anew.click("Set password")
    expect(anew.page.get_by_text("You have submitted 1 read")).to_be_visible()
    jane.page.reload()
    expect(jane.page.get_by_text("Ask your project's lead for a reset link")).to_be_visible()

    # A tab that was open before her removal does not bring her back.
    page.goto(team)
    stale = page.context.new_page()
    stale.goto(team)
    page.locator("[data-roles-of='Jane Smith']").get_by_label("Reader").uncheck()
    assert refuse(lead, "Save the roles of Jane Smith").startswith("Remove Jane Smith?")
    agree(lead, "Save the roles of Jane Smith")
    stale.locator("[data-roles-of='Jane Smith']").get_by_label("Curator").check()
    stale.get_by_role("button", name="Save the roles of Jane Smith").click()
    expect(stale.get_by_text("Jane Smith has been removed")).to_be_visible()
    expect(stale.locator("[data-roles-of='Jane Smith'] :checked")).to_have_count(0)

    page.goto(f"{site.url}/account/")
    page.get_by_label("What is the token for?").fill("Script")
    with page.expect_navigation():
        page.get_by_role("button", name="Create token").dblclick()
    expect(page.locator("#secret")).to_be_visible()
    page.reload()
    expect(page.get_by_text("That token was made already")).to_be_visible()
    assert "cannot be brought back" in refuse(lead, "Revoke")
    agree(lead, "Revoke")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)

    admitted = workup(site.home, "admit_agent", "bench", "--model", "mine")
    as_agent = {"Authorization": "Bearer " + re.search(r"wk_[\w-]+", admitted.stdout)[0]}
    page.goto(f"{site.url}/p/bench/runs/")
    assert "stops working" in refuse(lead, "New token")
    assert page.request.get(f"{site.url}/api/v1/projects/", headers=as_agent).status == 200
    agree(lead, "New token")
    assert page.request.get(f"{site.url}/api/v1/projects/", headers=as_agent).status == 401
