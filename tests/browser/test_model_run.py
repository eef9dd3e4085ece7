"""Model runs from the Runs page, with the real worker, which is killed part way."""

import os
import signal
import subprocess
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.factories import case_entry, result_entry, write_cases, write_run
from tests.fake_endpoint import KEY, FakeEndpoint, hang, refuse, reply
from tests.homes import empty_home
from tests.model_player import asks_for, case_of, turn_of
from tests.site import running_site, wait_until, workup

pytestmark = pytest.mark.browser


def worker_of(site):
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
    rows = (line.split(None, 2) for line in listing.splitlines())
    (pid,) = (int(row[0]) for row in rows if int(row[1]) == site.process.pid and "celery" in row[-1])
    return pid


def test_runs_leave_the_worker_free_and_survive_its_death_without_paying_twice(person, tmp_path):
    phase, answered = "hanging", Counter()

    def model(request):
        asked = (request.json["model"], case_of(request), turn_of(request))
        if phase == "hanging" and asked[2] == 2:
            return hang()
        if phase == "refusing" and asked[:2] == ("first", "c3"):
            return refuse("Not this one.")
        if asked[:2] == ("second", "c3") and "max_tokens" not in request.json:
            return reply("", finish_reason="length")
        answered[asked] += 1
        return asks_for("CT head")(request)

    home, cases = empty_home(tmp_path), [case_entry(f"c{number}") for number in (1, 2, 3)]
    with (
        FakeEndpoint(then=model) as fake,
        running_site(home, WORKUP_JOB_LEASE_SECONDS="3", **fake.variables()) as site,
    ):
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        page = lead.page
        page.get_by_role("link", name="New project").click()
        page.get_by_label("Name", exact=True).fill("Bench")
        lead.click("Create project")
        assert workup(home, "import_cases", "bench", write_cases(tmp_path / "cases", cases)).returncode == 0
        lead.go("Runs")
        for name in ("first", "second"):
            page.locator("#start-run").get_by_label("Model", exact=True).fill(name)
            page.get_by_text("More options").click()
            page.get_by_label("Cases at once").fill("2")
            lead.click("Start")
        wait_until(lambda: len(fake.requests) == 8)

        # As many runs are waiting as the worker has threads.
        assert "Done" in lead.upload("runs", write_run(tmp_path / "run", [result_entry()]))
        lead.go("Runs")
        first, second = page.locator("#run-1"), page.locator("#run-2")
        expect(first.get_by_role("cell", name="200", exact=True)).to_be_visible()
        second.get_by_role("button", name="Cancel").click()
        expect(second).to_have_attribute("data-state", "cancelling")

        phase = "refusing"
        os.kill(worker_of(site), signal.SIGKILL)
        expect(first).to_contain_text("2 of 3, 1 failed", timeout=120_000)
        expect(first).to_have_attribute("data-state", "finished")
        expect(second).to_have_attribute("data-state", "cancelled")

        phase = "well"
        first.get_by_role("link", name="1 failed").click()
        expect(page.locator("#failures")).to_contain_text("Not this one.")
        page.once("dialog", lambda dialog: dialog.accept())
        lead.click("Retry failed")
        lead.click("Resume")
        expect(second).to_contain_text("2 of 3, 1 missing")
        expect(page.locator("#runs")).to_contain_text("cut the reply off")
        second.get_by_label("Most tokens in a reply").fill("9000")
        lead.click("Resume")
        for run in (first, second):
            expect(run).to_contain_text("3 of 3")

    assert (len(answered), set(answered.values())) == (12, {1})
    assert not any(secret in site.log.read_text() for secret in (KEY, fake.url))
