"""Two tabs of the protocol, in a browser."""

import pytest
from playwright.sync_api import expect

from projects.protocols import current_protocol

pytestmark = pytest.mark.browser


def test_a_second_tab_keeps_the_first_tabs_changes_and_shows_a_clash(team, visit):
    first, second = visit(team.lead), visit(team.lead)
    for tab, readers in ((first, "3"), (second, "4")):
        tab.go("Protocol")
        tab.page.get_by_label("Readers per question").fill(readers)
        tab.page.get_by_label("Reason for this change").fill("More readers.")
    first.page.get_by_label("Instructions for readers").fill("Read every series.")
    first.click("Save as a new version")
    second.page.get_by_label("Request budget").fill("9")
    second.click("Save as a new version")
    expect(second.page.get_by_text("This has meanwhile become: “3”")).to_be_in_viewport()
    second.click("Save as a new version")
    now = current_protocol(team.project).settings
    assert (now.readers, now.budget, now.instructions) == (4, 9, "Read every series.")
