"""An adjudicator's day by keyboard: instructions, a blind answer, a flag, and a case sent back."""

import pytest
from playwright.sync_api import expect

from tests.factories import case_entry
from tests.site import wait_until

pytestmark = pytest.mark.browser


def test_an_adjudicator_answers_blind_then_flags_and_sends_back_by_keyboard(team, visit):
    team.set_protocol(adjudicators_answer_first=True, instructions="Sides are the patient's.")
    team.import_run()
    team.read(team.first)
    team.read(team.second, {"laterality": "right", "supported": "no"})
    adjudicator = visit(team.adjudicator)
    page = adjudicator.page
    assert adjudicator.start()
    expect(page.get_by_text("Sides are the patient's.")).to_be_visible()
    adjudicator.submit()
    adjudicator.enter_room()
    expect(page.locator("h1")).to_contain_text("Your own answer first")
    assert page.locator(".answer").count() == 0
    adjudicator.press("1", "5", "Enter")
    expect(adjudicator.step.get_by_text("You, blind")).to_be_visible()
    adjudicator.enter_room()

    adjudicator.press("e", "3")
    page.keyboard.type("Which of 2 sides?")
    adjudicator.press("Enter")
    expect(page.get_by_text("The lead has your flag.")).to_be_visible()
    assert team.case().concerns.values_list("text", "question__kind").get() == (
        "Which of 2 sides?",
        "laterality",
    )
    adjudicator.press("c")
    expect(adjudicator.step.get_by_label("Bilateral")).to_be_checked()
    adjudicator.press("Escape", "e", "1")
    page.keyboard.type("The images are flipped.")
    adjudicator.submit()
    expect(page.get_by_text("Case c1 went back to its curator.")).to_be_visible()
    assert team.case().decisions.get().reason == "The images are flipped."


def test_the_next_dispute_is_drawn_ahead_and_shown_only_once_the_server_confirms_it(team, visit):
    team.import_cases([case_entry("c2")])
    for _ in range(2):
        team.read(team.first)
        team.read(team.second, {"laterality": "right"})
    adjudicator = visit(team.adjudicator)
    page, held_up = adjudicator.page, []
    assert adjudicator.start()
    page.wait_for_selector("main[data-ahead]")
    first = page.url
    adjudicator.press("a")
    page.keyboard.type("The images show this.")
    adjudicator.press("Enter")
    page.wait_for_selector(".behind .frame[data-status=ready]", state="attached")
    page.locator(".behind").evaluate("it => it.dataset.wasBehind = ''")
    page.route("**/submit/", lambda route: held_up.append(route))
    adjudicator.press("Enter")
    wait_until(lambda: page.title() and held_up, 30)
    assert page.url == first
    held_up[0].continue_()
    expect(page.locator("[data-was-behind] h1")).to_be_visible()
    page.unroute("**/submit/")
    adjudicator.press("a")
    page.keyboard.type("The images show this.")
    adjudicator.press("Enter")
    adjudicator.submit()
    assert team.adjudicator.rulings.count() == 2
