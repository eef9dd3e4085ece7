"""A doctor is enrolled, works a case up by keyboard, and is asked before what cannot be undone."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from adjudication.episodes.baselines import enrol
from projects.models import Role
from tests.browser.people import PASSWORD
from tests.factories import Team, member
from tests.homes import empty_home
from tests.site import running_site, workup

pytestmark = pytest.mark.browser


def seed(folder):
    """Runs in the site's own process."""
    team = Team.create(Path(folder))
    cast = {"lead": team.lead, "doctor": team.first}
    settings = {"hasty": "official", "passive": "gold-order-reveal", "quitter": "official"}
    for name, setting in settings.items():
        cast[name] = member(team.project, name, Role.READER)
        enrol(cast[name], by=team.lead, setting=setting)
    for name, each in cast.items():
        each.user.username = name
        each.user.set_password(PASSWORD)
        each.user.save()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    script = f"from tests.browser.test_baseline import seed; seed({str(folder)!r})"
    seeded = workup(empty_home(folder), "shell", "-c", script)
    assert seeded.returncode == 0, seeded.stderr
    with running_site(folder / "home") as site:
        yield site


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


def test_a_doctor_works_a_case_up_by_keyboard(person, site):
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
    expect(page.locator("#ask")).to_be_enabled()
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
    expect(lead.page.locator("#headline tbody th", has_text="member-3")).to_contain_text(
        "Doctor (member-3) Human baseline"
    )


def start(person, site, name):
    doctor = arrive(person, site, name)
    doctor.click("Start working up")
    doctor.page.wait_for_selector("#turn[data-ready]")
    return doctor


def answer_next(page, how):
    """Accepts or dismisses the next question. Returns a list that then holds its words."""
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.message), getattr(dialog, how)()))
    return asked


def test_a_stop_with_a_request_still_typed_is_asked_about_and_an_old_tab_loses_nothing(person, site):
    doctor = start(person, site, "hasty")
    page, old = doctor.page, doctor.page.context.new_page()
    old.goto(page.url)
    write(doctor, "Zebra tumour", "", "", "CT of the head")
    for stop in (lambda: doctor.press("Control+Enter"), page.locator("#stop").click):
        asked = answer_next(page, "dismiss")
        stop()
        assert asked == ["Stop and answer without requesting “CT of the head”? That ends this case."]
    doctor.click("Request Enter")
    page.get_by_label("Next examination").fill("DWI")

    old.get_by_label("Diagnosis 1").fill("Old idea")
    old.get_by_label("Next examination").fill("")
    page.reload()
    expect(page.get_by_label("Next examination")).to_have_value("DWI")
    old.locator("#stop").click()
    expect(old.get_by_role("alert")).to_contain_text("answered that turn in another tab")
    expect(old.get_by_label("Diagnosis 1")).to_have_value("Old idea")

    answer_next(page, "accept")
    page.locator("#stop").click()
    expect(page.get_by_text("Your baseline is complete, with 1 case.")).to_be_visible()


def test_a_second_press_does_not_play_the_next_turn_unseen(person, site):
    doctor = start(person, site, "passive")
    page = doctor.page
    page.clock.install(time=0)
    page.clock.pause_at(60)
    write(doctor, "Zebra tumour")
    send(doctor, "Control+Enter")
    page.wait_for_selector("#turn[data-ready]")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    page.clock.run_for(700)
    doctor.press("Control+Enter")
    page.locator("#stop").click(force=True)

    page.clock.run_for(700)
    assert posts == []
    send(doctor, "Control+Enter")
    expect(page.locator("#turn h2").first).to_contain_text("Turn 3")


def test_giving_up_is_asked_about(person, site):
    page = arrive(person, site, "quitter").page
    asked = answer_next(page, "dismiss")
    page.get_by_role("button", name="Give up the rest").click()
    assert asked[0].startswith("Give up 1 case?")
    page.reload()
    answer_next(page, "accept")
    page.get_by_role("button", name="Give up the rest").click()
    expect(page.get_by_text("You have given up the rest")).to_be_visible()
