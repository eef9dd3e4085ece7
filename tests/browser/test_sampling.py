"""A lead chooses a sample, the worker opens more of it unprompted, and the results are corrected."""

import json

from playwright.sync_api import expect

from tests.factories import case_entry, result_entry, write_cases, write_reads, write_run
from tests.homes import empty_home
from tests.site import running_site, wait_until, workup


def test_a_sample_grows_by_itself_and_corrects_the_score(tmp_path, person):
    home, keys = empty_home(tmp_path), [f"c{number}" for number in range(32)]
    with running_site(home) as site:
        lead = person(site.link("Create the lead's account")).sign_up("Lead")
        page = lead.page
        cases = write_cases(tmp_path, list(map(case_entry, keys)))
        workup(home, "import_cases", "bench", cases).check_returncode()
        workup(
            home, "import_run", "bench", write_run(tmp_path, list(map(result_entry, keys)))
        ).check_returncode()
        page.goto(f"{site.url}/p/bench/runs/")
        page.get_by_role("link", name="Reading plans").click()
        page.get_by_label("Plan for run 1", exact=True).select_option("until_narrow")
        expect(page.get_by_label("Size")).to_be_hidden()
        lead.click("Save the plan for run 1")
        expect(page.locator("#plan-1")).to_contain_text("20 of 32 trajectories")

        def drawn():
            return json.loads(workup(home, "score", "bench", "--json").stdout)["runs"][0]["sample"]["drawn"]

        rows = [
            (key, reader, "diagnosis_grade", "High-grade glioma", 3 if place % 4 else 0)
            for place, key in enumerate(drawn())
            for reader in ("Reader A", "Reader B")
        ]
        workup(home, "import_reads", "bench", write_reads(tmp_path / "reads.csv", rows)).check_returncode()
        wait_until(lambda: len(drawn()) == 30)
        lead.go("Results")
        expect(page.locator("[data-corrected=S_dx]")).to_contain_text("n = 20 of 32")
        expect(page.locator("[data-corrected=S_dx] strong")).to_have_text("0.75")
        page.get_by_role("link", name="Check the judges against physicians").click()
        expect(page.locator("#bias")).to_contain_text("A random sample of 20")
        page.locator("#worst a").first.click()
        expect(page.locator("main")).to_contain_text("High-grade glioma")
