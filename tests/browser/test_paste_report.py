"""From a pasted report to its draft, with the real worker."""

from base64 import b64encode

import pytest
from playwright.sync_api import expect

from tests.drafting.test_drafting import GOOD, HISTORY, REPORT
from tests.fake_endpoint import FakeEndpoint, refuse
from tests.homes import empty_home
from tests.labelled_pictures import encoded, labelled
from tests.site import running_site

pytestmark = pytest.mark.browser

PASTE = """(data) => {
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "image.png"));
  document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""


def test_a_report_is_redacted_drafted_and_opened_in_the_queue(person, tmp_path):
    with (
        FakeEndpoint(refuse(), then=GOOD) as fake,
        running_site(empty_home(tmp_path), **fake.variables()) as site,
    ):
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        page = lead.page
        page.get_by_role("link", name="New project").click()
        page.get_by_label("Name", exact=True).fill("Bench")
        lead.click("Create project")
        lead.go("Import")
        page.get_by_role("link", name="paste a case report").click()
        page.get_by_label("The report").fill(f"{REPORT}\nHis MRN is 4471234.")
        for seed in (1, 2):
            page.evaluate(PASTE, b64encode(encoded(labelled(seed))).decode())
        page.get_by_label("Model", exact=True).fill("small")
        page.get_by_role("button", name="Draft with the model").click()
        expect(page.locator("#refusal")).to_contain_text("4471234")
        expect(page.locator("#pictures img")).to_have_count(2)
        assert fake.requests == []

        page.get_by_role("button", name="Redact it, and go on").click()
        expect(page.locator("#job")).to_contain_text("The model declined", timeout=60_000)
        page.get_by_role("link", name="Ask a model again").click()
        page.get_by_role("button", name="Draft with the model").click()
        expect(page.get_by_text("Drafted case-1 with a model.")).to_be_visible(timeout=60_000)
        expect(page.locator("[name=history]")).to_have_value(HISTORY)
        assert [("4471234" in each.text, each.images) for each in fake.requests] == [(False, [])] * 2
