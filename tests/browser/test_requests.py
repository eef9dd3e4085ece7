"""A curator finds an unmatched request, makes it an alias, and tries others in the editor."""

import pytest
from playwright.sync_api import expect

from tests import factories
from tests.homes import empty_home
from tests.site import running_site, workup

pytestmark = pytest.mark.browser


def test_a_curator_teaches_the_matcher_a_wording(person, tmp_path):
    result = factories.result_entry(requests=(None, None, None))
    texts = ("Tumour protocol", "MR spectroscopy of the mass, to tell a tumour from an abscess", "MRS")
    for request, text in zip(result["requests"], texts, strict=True):
        request["request_text"] = text
    with running_site(empty_home(tmp_path)) as site:
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        page = lead.page
        page.get_by_role("link", name="New project").click()
        page.get_by_label("Name", exact=True).fill("Own")
        lead.click("Create project")
        cases = factories.write_cases(tmp_path / "cases", [factories.case_entry()])
        assert workup(site.home, "import_cases", "own", cases).returncode == 0
        assert workup(site.home, "import_run", "own", factories.write_run(tmp_path, [result])).returncode == 0

        page.goto(f"{site.url}/p/own/checks/")
        page.get_by_role("link", name="Unmatched requests").click()
        row = page.get_by_role("row").filter(has_text="Tumour protocol")
        row.get_by_role("combobox").select_option("u2")
        row.get_by_role("button", name="Add alias").click()
        expect(page.get_by_text("that request now gets Figure 2")).to_be_visible()

        page.get_by_role("link", name="c1").first.click()
        page.get_by_role("button", name="Edit").click()
        expect(page.locator("#editor[data-ready]")).to_be_visible()
        box, answer = page.get_by_label("Try a request"), page.locator("#try-request [role=status]")
        for text, outcome in (("tumor protocol", "Reveals Figure 2"), ("MRS", "Reveals nothing")):
            box.fill(text)
            box.press("Enter")
            expect(answer).to_contain_text(outcome)
        card = page.get_by_role("article", name="Figure 3")
        card.get_by_text("Label, time point").click()
        card.get_by_label("Aliases").fill("MRS")
        box.press("Enter")
        expect(answer).to_contain_text("Reveals Figure 3")
