"""A lead uploads seven runs back to back, withdraws a wrong one, and restores it."""

import pytest
from playwright.sync_api import expect

from tests.browser.people import PASSWORD
from tests.factories import Team, result_entry, write_run
from tests.homes import empty_home
from tests.site import running_site, workup

pytestmark = pytest.mark.browser
MODELS = [f"model-{letter}" for letter in "gfedcba"]


def seed(folder):
    """Runs in the site's own process."""
    user = Team.create(folder).lead.user
    user.username = "lead"
    user.set_password(PASSWORD)
    user.save()


def test_runs_queue_and_a_wrong_one_is_withdrawn_and_restored(person, tmp_path):
    script = (
        f"from tests.browser.test_runs import seed; import pathlib; seed(pathlib.Path({str(tmp_path)!r}))"
    )
    seeded = workup(empty_home(tmp_path), "shell", "-c", script)
    assert seeded.returncode == 0, seeded.stderr
    with running_site(tmp_path / "home") as site:
        lead = person(f"{site.url}/p/bench/")
        page = lead.page
        page.get_by_label("Username").fill("lead")
        page.get_by_label("Password").fill(PASSWORD)
        lead.click("Sign in")
        for model in MODELS:
            lead.go("Import")
            page.get_by_label("File of runs").set_input_files(
                write_run(tmp_path / model, [result_entry()], model)
            )
            lead.click("Import runs")
        lead.job_outcome()
        lead.go("Runs")
        expect(page.locator(".runs tbody th a")).to_have_text(MODELS[::-1])

        page.locator("#withdraw-2").click()
        page.get_by_label("Reason").fill("The wrong file.")
        lead.click("Withdraw run 2")
        expect(page.locator("#withdrawn #run-2")).to_contain_text("The wrong file.")
        lead.go("Results")
        expect(page.locator("main")).to_contain_text("model-g")
        expect(page.locator("main")).not_to_contain_text("model-f")

        lead.upload("runs", write_run(tmp_path / "right", [result_entry(final="Abscess")], "model-f"))
        lead.go("Runs")
        page.locator("#restore-2").click()
        lead.click("Restore run 2")
        expect(page.locator("#open-8")).to_have_text("model-f")
        expect(page.locator("#open-2")).to_have_text("model-f (run 2)")
