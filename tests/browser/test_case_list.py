"""The list of cases and the editor, under a finger."""

from django.urls import reverse
from playwright.sync_api import expect

from tests.editor_tab import Tab


def test_a_refused_action_keeps_the_ticks_and_fingers_have_room(transactional_db, team, visit, browser):
    desk = visit(team.curator).page
    context = browser.new_context(
        viewport={"width": 768, "height": 1024},
        has_touch=True,
        is_mobile=True,
        storage_state=desk.context.storage_state(),
        base_url=desk.url,
    )
    with context:
        page = context.new_page()
        page.goto(reverse("cases", args=["bench"]))
        tick, typed = page.get_by_label("Tick c1"), page.get_by_label("Tag, licence or reason")
        tick.check()
        page.get_by_label("Action").select_option("add_tag")
        typed.fill("brain, adult")
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_text("Add one tag at a time")).to_be_visible()
        expect(tick).to_be_checked()
        expect(typed).to_have_value("brain, adult")
        typed.fill("brain")
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_text("Changed 1 case")).to_be_visible()
        expect(tick).not_to_be_checked()

        sizes = [tick.bounding_box()]
        tab = Tab(team.curator, team.case())
        tab.save(history="A first fit.")
        page.goto(tab.url("editor", tab.draft_id))
        chips = page.locator("#order .unit, #order button").filter(visible=True)
        expect(chips.first).to_be_visible()
        sizes += [each.bounding_box() for each in chips.all()]
        assert min(min(each["width"], each["height"]) for each in sizes) >= 24
