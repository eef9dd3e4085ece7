"""Results, the editor, the draft queue and the doctor's room on a tablet and on a phone."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from adjudication.episodes.baselines import enrol
from tests.drafted import arrive
from tests.factories import result_entry

SIZES = ({"width": 768, "height": 1024}, {"width": 390, "height": 844})


def fits(page, *selectors, at_least=0):
    """The page does not scroll sideways, and what the selectors find is within it, and so wide."""
    for size in SIZES:
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url
        for selector in selectors:
            boxes = [each.bounding_box() for each in page.locator(f"{selector}:visible").all()]
            assert boxes, selector
            for box in boxes:
                assert 0 <= box["x"] <= size["width"] - box["width"], selector
                assert box["width"] >= at_least, selector


@pytest.mark.django_db(transaction=True)
def test_pages_fit_and_a_wide_table_scrolls_beside_its_first_column(visit, team, live_server):
    for model in ("first", "a-model-with-a-very-long-name-such-as-providers-give-2026-01-01"):
        team.import_run([result_entry(final="Ependymoma")], model=model)
    lead = visit(team.lead)
    page = lead.page
    for route, *more in (
        ["run-results", 1],
        ["compare-runs"],
        ["result-slices"],
        ["result-flags"],
        ["results"],
    ):
        page.goto(live_server.url + reverse(route, args=["bench", *more]))
        fits(page)

    row = page.locator("[data-run=first]")
    expect(row.locator("[data-metric=S_dx]")).to_have_text("0.33* no interval", use_inner_text=True)
    page.get_by_label("Details", exact=True).press("Space")
    expect(row.locator("[data-metric=S_dx]")).to_contain_text("n = 1", use_inner_text=True)
    row.locator("td").last.scroll_into_view_if_needed()
    expect(row.locator("[data-metric=S_dx]")).not_to_be_in_viewport()
    expect(row.locator("th")).to_be_in_viewport()

    page.goto(live_server.url + reverse("case", args=["bench", team.project.cases.get().pk]))
    lead.click("Edit")
    fits(page, ".evidence .field > :is(input, select)", at_least=120)

    arrive(team.project, {})
    page.goto(live_server.url + reverse("draft-queue", args=["bench"]))
    page.set_viewport_size(SIZES[0])
    assert page.locator("#stage img").first.bounding_box()["height"] > 200
    expect(page.locator("#panel")).to_be_in_viewport()

    enrol(team.first, by=team.lead)
    doctor = visit(team.first)
    doctor.click("Start working up")
    doctor.page.wait_for_selector("#turn[data-ready]")
    doctor.page.get_by_label("Diagnosis 1").fill("Zebra tumour")
    doctor.page.get_by_label("Next examination").fill("CT of the head")
    doctor.click("Request Enter")
    fits(doctor.page, ".room .bar :is(a, button)", "#ask", "#stop")
    fits(doctor.page, ".frame", ".history", ".candidate input:first-child", at_least=200)
