"""Recusal in the room, and the lead's hand in the queue."""

import pytest
from playwright.sync_api import expect

from tests.homes import demo_home
from tests.site import running_site

pytestmark = pytest.mark.browser


def test_a_reader_recuses_and_the_lead_sees_it_and_releases_a_lease(tmp_path, person):
    with running_site(demo_home(tmp_path), "--demo") as site:
        reader, lead = person(site.link("  Reader:")), person(site.link("  Lead:"))
        assert reader.start()
        reader.enter_room()
        case, answered = reader.case, reader.page.locator("#count").inner_text()
        reader.page.get_by_role("button", name="Recuse", exact=True).click()
        # Typing a reason answers no question, and Enter submits no read.
        reader.page.keyboard.type("Known to me from ward 12.")
        assert reader.page.locator("#count").inner_text() == answered
        with reader.page.expect_navigation():
            reader.press("Enter")
        expect(reader.page.get_by_text(f"You are recused from case {case}")).to_be_visible()

        lead.go("Cases")
        lead.page.get_by_label(f"Tick {case}").check()
        lead.page.get_by_label("Action").select_option("assign")
        people = lead.page.get_by_label("Assign to")
        people.select_option(people.locator("[value^=adjudicator]").first.get_attribute("value"))
        lead.click("Apply")
        expect(lead.page.get_by_text("Assigned 1 case")).to_be_visible()

        lead.go("Team")
        lead.page.get_by_role("link", name="Assignments").click()
        expect(lead.page.get_by_text("Known to me from ward 12.")).to_be_visible()
        lead.page.get_by_role("button", name="End the reservation").first.click()
        expect(lead.page.get_by_text("Ended 1 reservation")).to_be_visible()
        lead.click("Take back all")
        expect(lead.page.get_by_text("No case is assigned")).to_be_visible()

        lead.go("Releases")
        lead.page.get_by_text("Hold cases out, or leave them out").click()
        lead.page.get_by_label("Case ids").fill(case)
        lead.click("Apply")
        lead.go("Cases")
        warning = lead.page.get_by_text("the export will lack them")
        lead.page.get_by_label("Action").select_option("csv")
        expect(warning).to_be_hidden()
        lead.page.get_by_label(f"Tick {case}").check()
        expect(warning).to_be_visible()
