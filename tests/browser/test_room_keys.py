"""Which keys the room leaves to the browser."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_a_stray_character_cannot_open_firefoxs_quick_find_and_is_still_typed_in_a_field(team, visit):
    reader = visit(team.first)
    assert reader.start()
    reader.enter_room()
    presses = reader.page.evaluate_handle(
        "() => { const all = []; addEventListener('keydown', (event) => all.push(event)); return all; }"
    )
    reader.press("/", "'", ";", "Control+/", "Space", "n", "/", "'")
    left = presses.evaluate("all => all.filter((each) => !each.defaultPrevented).map((each) => each.key)")
    assert left == ["Control", "/", " ", "/", "'"]
    expect(reader.step.locator("[data-note]")).to_have_value("/'")
