"""A doctor is enrolled, and works a case up by keyboard."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.people import PASSWORD
from tests.factories import Team
from tests.homes import empty_home
from tests.site import running_site, workup

pytestmark = pytest.mark.browser


def seed(folder):
    """Runs in the site's own process."""
    team = Team.create(Path(folder))
    for name, member in (("lead", team.lead), ("doctor", team.first)):
        member.user.username = name
        member.user.set_password(PASSWORD)
        member.user.save()


def arrive(person, site, name):
    someone = person(f"{site.url}/p/bench/")
    someone.page.get_by_label("Username").fill(name)
    someone.page.get_by_label("Password").fill(PASSWORD)
    someone.click("Sign in")
    return someone


def write(someone, *lines):
    """Types each line, and presses Enter between them."""
    someone.page.keyboard.type("\n".join(lines))


def send(someone, key):
    with someone.page.expect_navigation():
        someone.press(key)


def test_a_doctor_works_a_case_up_by_keyboard(person, tmp_path):
    script = f"from tests.browser.test_baseline import seed; seed({str(tmp_path)!r})"
    seeded = workup(empty_home(tmp_path), "shell", "-c", script)
    assert seeded.returncode == 0, seeded.stderr
    with running_site(tmp_path / "home") as site:
        lead = arrive(person, site, "lead")
        lead.go("Runs")
        lead.page.get_by_role("heading", name="A doctor's baseline").click()
        lead.page.get_by_label("Doctor").select_option(label="First reader")
        lead.click("Enrol")

        doctor = arrive(person, site, "doctor")
        page = doctor.page
        expect(page.get_by_role("button", name="Start working up")).to_be_focused()
        send(doctor, "Enter")
        page.wait_for_selector("#turn[data-ready]")
        write(doctor, "Zebra tumour", "50", "Zebra stroke", "", "Zebra abscess", "", "", "CT of the head")
        expect(page.locator("output")).to_have_text(["50%", "25%", "25%", ""])
        page.reload()
        expect(page.get_by_label("Diagnosis 3")).to_have_value("Zebra abscess")
        page.get_by_label("Next examination").focus()
        send(doctor, "Enter")

        expect(page.locator(".frame:visible")).to_have_attribute("data-status", "ready")
        expect(page.get_by_label("Probability 2")).to_have_value("25")
        expect(page.get_by_label("Next examination")).to_have_value("")
        doctor.press("Tab", "ArrowUp", "ArrowUp", "Enter", "Enter")
        write(doctor, "MRI of the knee")
        send(doctor, "Enter")

        expect(page.get_by_text("Your request revealed nothing.")).to_be_visible()
        expect(page.locator("output")).to_have_text(["55%", "23%", "23%", ""])
        expect(page.get_by_role("button", name="Full stack")).to_be_hidden()
        for scrolling in (page.locator("html"), page.locator("#turn .step")):
            assert scrolling.evaluate("each => each.scrollHeight <= each.clientHeight")
        page.get_by_label("Region").fill("Temporal lobe")
        send(doctor, "Control+Enter")
        expect(page.get_by_text("Your baseline is complete, with 1 case.")).to_be_visible()

        lead.go("Results")
        expect(lead.page.locator("#headline tbody th")).to_contain_text("Doctor (member-3) Human baseline")
