"""Joining through a provider, two-step sign-in, and the lead's pages of jobs and of the audit trail."""

import time

import pyotp
import pytest
from playwright.sync_api import expect

from tests import factories
from tests.browser.test_room_controls import barriers
from tests.fake_provider import FakeProvider
from tests.homes import empty_home
from tests.site import running_site

pytestmark = pytest.mark.browser


def test_a_lead_joins_by_provider_requires_two_steps_and_cancels_a_job(person, tmp_path):
    with FakeProvider() as provider:
        variables = {f"WORKUP_OIDC_{name.upper()}": value for name, value in provider.settings.items()}
        with running_site(empty_home(tmp_path), WORKUP_WORKERS="0", **variables) as site:
            lead = person(site.link("Create the lead's account"))
            page = lead.page
            page.get_by_role("button", name="Join with the hospital").click()
            expect(page.get_by_role("link", name="Outside reader")).to_be_visible()
            page.goto(f"{site.url}/projects/new/")
            page.get_by_label("Name", exact=True).fill("Bench")
            lead.click("Create project")

            page.get_by_role("link", name="Outside reader").click()
            page.get_by_role("link", name="Set up").click()
            assert barriers(page) == []
            app = pyotp.TOTP(page.locator("#key").inner_text())
            page.get_by_label("Code", exact=True).fill(app.now())
            lead.click("Turn on")
            expect(page.locator(".codes li")).to_have_count(8)
            page.goto(f"{site.url}/p/bench/team/")
            lead.click("Require")

            lead.click("Sign out")
            page.get_by_role("button", name="Sign in with the hospital").click()
            page.get_by_label("Code", exact=True).fill(app.at(time.time() + 30))
            lead.click("Sign in")

            page.get_by_role("link", name="Bench").click()
            lead.go("Import")
            page.get_by_label("File of cases").set_input_files(factories.write_cases(tmp_path, []))
            lead.click("Import cases")
            page.get_by_role("link", name="All jobs").click()
            expect(page.get_by_text("No worker is running")).to_be_visible()
            lead.click("Cancel job 1")
            expect(page.locator("#jobs")).to_contain_text("The job was cancelled.")
            assert barriers(page) == []
            lead.click("Retry job 1")
            expect(page.locator("#jobs")).to_contain_text("queued", ignore_case=True)

            lead.go("Audit")
            page.get_by_label("What").select_option("job.cancelled")
            lead.click("Filter")
            expect(page.locator("tbody tr")).to_have_count(1)
            assert barriers(page) == []
            lead.click("Verify the chain")
            expect(page.get_by_text("The chain is whole")).to_be_visible()
        lead.faults[:] = [fault for fault in lead.faults if not fault.startswith(provider.issuer)]
