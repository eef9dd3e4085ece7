"""The room by keyboard alone and by touch, and what axe-core makes of it."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.people import Person, rest_needs
from tests.homes import demo_home
from tests.site import running_site

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running_site(demo_home(tmp_path_factory.mktemp("controls")), "--demo") as site:
        yield site


def barriers(page):
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    return [
        (page.title(), each["id"], [node["html"][:150] for node in each["nodes"][:3]])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]


def fits(page):
    return page.evaluate(
        "document.documentElement.scrollHeight <= innerHeight && document.body.scrollWidth <= innerWidth"
    )


def given(reader):
    return reader.page.locator(".checklist .done .given").all_text_contents()


def test_undo_flags_the_sheet_and_touch_work_and_axe_finds_nothing_serious(site, person, browser):
    reader = person(site.link("  Reader:"))
    page = reader.page
    found = barriers(page)
    assert reader.start()
    page.wait_for_selector("#impression")
    found += barriers(page)
    reader.enter_room()

    reader.press("2", *"Abscess", "Enter", "x")
    assert given(reader) == ["Abscess", "Cannot judge"]
    reader.press("u", "u")
    assert (reader.kind, given(reader)) == ("diagnosis", [])
    reader.press("f", *"Blurred", "Enter", *"111111", *"12222")
    assert reader.kind == "reveal_order"
    reader.press(".", ".", ",", "u")
    placed = reader.step.locator(".tier:not(.pool)")
    assert [placed.nth(rank).locator(".unit").count() for rank in range(3)] == [1, 1, 0]
    found += barriers(page)
    expect(page.locator("#save-state")).to_have_attribute("data-state", "saved")

    rest_needs("touch")
    context = browser.new_context(viewport={"width": 768, "height": 1024}, has_touch=True, is_mobile=True)
    tablet = Person(context, site.link("  Reader:"))
    assert tablet.start()
    tablet.enter_room()
    assert fits(tablet.page)
    found += barriers(tablet.page)
    while tablet.step.locator(".pool .unit").count():
        tablet.step.locator(".pool .unit").last.tap()
        tablet.step.locator("[data-tier='3'] .rank").tap()
    tablet.step.get_by_text("Yes", exact=True).tap()
    tablet.step.get_by_text("Diffuse", exact=True).tap()
    expect(tablet.page.locator("#count")).to_have_text("Ready to submit")
    tablet.page.locator("#submit").tap()
    expect(tablet.page.locator("[data-kind=reveal_order]:visible")).to_have_count(0)
    while "Trajectory" not in tablet.page.inner_text("h1"):
        tablet.click("Skip this case")
    tablet.page.set_viewport_size({"width": 1024, "height": 768})
    tablet.enter_room()
    tablet.step.locator(".option").first.tap()
    assert given(tablet) == ["3"]
    assert fits(tablet.page)
    found += barriers(tablet.page)
    expect(tablet.page.locator("#save-state")).to_have_attribute("data-state", "saved")
    page.goto(tablet.page.url)
    context.close()

    reader.enter_room()
    while reader.kind == "diagnosis_grade":
        reader.press("1")
    asking, line = reader.kind, page.locator(".grades").first
    line.get_by_role("button", name="0").click()
    assert (reader.kind, line.locator("[aria-pressed=true]").inner_text()) == (asking, "0")
    reader.press("j", "j")
    found += barriers(page)
    reader.press("u")
    assert (reader.kind, line.locator("[aria-pressed=true]").inner_text()) == ("diagnosis_grade", "3")

    adjudicator = person(site.link("  Adjudicator:"))
    assert adjudicator.start()
    adjudicator.enter_room()
    found += barriers(adjudicator.page)
    lead = person(site.link("  Lead:"))
    expect(lead.page.locator(".concern", has_text="Blurred")).to_be_visible()
    found += barriers(lead.page)
    assert (found, tablet.faults) == ([], [])
