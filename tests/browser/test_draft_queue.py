"""Drafts are corrected and accepted by keyboard."""

import json

import pytest
from playwright.sync_api import expect

from cases.models import BurnedInText, Draft
from cases.text_search.searching import store_results
from tests.drafted import arrive

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_a_curator_works_the_queue_by_keyboard_and_loses_nothing(team, visit):
    arrive(team.project, {"history": "Headache. A known meningioma."}, {}, {})
    curator = visit(team.curator)
    page, keyboard = curator.page, curator.page.keyboard
    page.on("dialog", lambda dialog: dialog.accept())

    def showing(key, left):
        expect(page.locator("#editor[data-keys] h1")).to_have_text(key)
        expect(page.locator("#left")).to_have_text(f"{left} left")

    page.get_by_role("link", name="Review drafts").click()
    showing("d1", 3)
    assert page.evaluate("document.documentElement.scrollHeight") <= 768
    expect(page.locator("#series-title")).to_contain_text("proposed")
    curator.press("Enter")
    expect(page.locator("#refused")).to_contain_text("needs a site")
    expect(page.locator("#id_region")).to_be_focused()
    keyboard.type("Falx")
    # Without waiting for the server between them.
    curator.press("Enter", "c", "l", "p", "s")
    keyboard.type("Falx cerebri")
    curator.press("Enter", "ArrowDown", "ArrowDown", "Shift+ArrowUp")
    expect(page.locator("[data-series]")).to_have_count(3)
    expect(page.locator("[data-series=u2]")).to_contain_text("Step 1")
    expect(page.locator("#id_history")).not_to_have_value("Headache. A known meningioma.")
    curator.press("v")
    expect(page.locator("#images")).to_be_visible()
    curator.press("Escape")

    page.route("**/autosave/*", lambda route: route.abort())
    curator.press("3", "Enter")
    expect(page.locator("#refused")).to_contain_text("not saved yet")
    page.reload()
    page.unroute("**/autosave/*")
    showing("d1", 3)
    expect(page.locator("[data-series=u3] .need")).to_have_attribute("aria-pressed", "true")
    curator.press("Enter", "Enter")
    showing("d2", 2)
    curator.press("Enter")
    expect(page.locator("#refused")).to_be_hidden()
    record = team.case("d1").revision.record
    assert (record.site.side, record.site.region, record.evidence[2].need) == (
        "left",
        "Falx cerebri",
        "essential",
    )
    assert "Falx cerebri" in str(record.rubric("location"))

    curator.press("ArrowRight")
    showing("d3", 2)
    curator.press("ArrowLeft")
    showing("d2", 2)
    curator.press("Delete")
    showing("d3", 1)
    curator.press("o")
    page.wait_for_selector("#editor.editor[data-ready]")
    expect(page.get_by_label("Aliases").first).to_be_hidden()
    assert Draft.objects.get().key == "d3"


def test_a_blackout_shows_its_boxes_first_and_a_choice_is_not_stored_as_its_letter(team, visit):
    (draft,) = arrive(team.project, {"extra": {"findings": "A mass in the frontal lobe and the pons."}})
    original = draft.record.evidence[0].images[0].sha256
    line = BurnedInText(text="DOE^JANE", kind="patient", what="a name", box=[4, 4, 20, 6])
    store_results(team.project, {original: [line]})
    curator = visit(team.curator)
    page = curator.page
    page.get_by_role("link", name="Review drafts").click()
    page.wait_for_selector("#editor[data-keys]")

    preview = page.get_by_role("dialog", name="Black out text")
    curator.press("z")
    expect(preview.locator(f"img[src*='{original}']")).to_be_visible()
    expect(preview.locator("rect")).to_be_visible()
    curator.press("Escape")
    assert Draft.objects.get().record.evidence[0].images[0].sha256 == original
    curator.press("z")
    expect(preview).to_be_visible()
    curator.press("Enter")
    expect(page.locator(f"#stage img[src*='{original}']")).to_have_count(0)
    assert Draft.objects.get().record.evidence[0].images[0].sha256 != original

    offered = json.loads(page.locator("[data-key=q]").get_attribute("data-set"))["region"]
    curator.press("Enter")
    expect(page.locator("#id_region")).to_be_focused()
    curator.press("q", "Enter")
    expect(page.locator("#id_region")).to_have_value(offered)
