"""A run that answered two cases of twelve neither leads nor wins."""

from playwright.sync_api import expect

from tests.browser.test_room_controls import barriers
from tests.factories import case_entry, write_cases
from tests.homes import empty_home
from tests.site import running_site, workup


def test_a_run_with_few_cases_is_listed_apart_and_is_not_called_better(tmp_path, person):
    home, keys = empty_home(tmp_path), [f"c{number}" for number in range(12)]
    rows = [f"{key},scant,Glioblastoma" for key in keys[:2]]
    rows += [f"{key},whole,{'Glioblastoma' * (key in keys[6:])}" for key in keys]
    (sheet := tmp_path / "answers.csv").write_text("\n".join(["case_id,model,diagnosis", *rows]))
    with running_site(home) as site:
        lead = person(site.link("Create the lead's account")).sign_up("Lead")
        page = lead.page
        workup(
            home, "import_cases", "bench", write_cases(tmp_path, list(map(case_entry, keys)))
        ).check_returncode()
        workup(home, "import_run", "bench", sheet).check_returncode()
        page.goto(f"{site.url}/p/bench/results/")
        expect(page.locator("#headline tbody tr")).to_contain_text(
            ["1. whole", "Not ranked", "2 of 12 cases"]
        )
        expect(page.locator("[data-run=whole] [data-metric=S_dx] strong")).to_have_text("0.50")
        assert barriers(page) == []
        page.get_by_role("navigation", name="Results").get_by_role("link", name="Compare").click()
        expect(page.locator("#comparison [data-metric=S_dx]")).to_contain_text("Unclear")
