"""The reading room, on the demo as `workup up --demo` serves it."""

import json
import re
import sqlite3
import zipfile
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.people import Person, rest_needs
from tests.homes import demo_home
from tests.site import running_site, wait_until, workup

pytestmark = pytest.mark.browser


@pytest.fixture
def site(tmp_path):
    with running_site(demo_home(tmp_path), "--demo") as site:
        yield site


@pytest.fixture
def reader(site, person):
    reader = person(site.link("  Reader:"))
    assert reader.start()
    return reader


def gold(site, case_id):
    labels = json.loads(workup(site.home, "gold", "demo", "--json").stdout)["labels"]
    return {(each["question"], each["subject"]): each for each in labels if each["case_id"] == case_id}


def given(reader):
    return reader.page.locator(".checklist .done .given").all_inner_texts()


def fits_one_screen(page):
    return page.evaluate(
        "document.documentElement.scrollHeight <= innerHeight && document.body.scrollWidth <= innerWidth"
    )


def unsent(page):
    return page.evaluate("Object.keys(localStorage).filter((name) => name.includes(':outbox:')).length")


def test_nothing_is_lost_to_a_dropped_connection_a_reload_a_dead_server_or_a_lost_login(tmp_path, person):
    home = demo_home(tmp_path)
    with running_site(home, "--demo") as site:
        reader = person(site.link("  Reader:"))
        page, context = reader.page, reader.page.context
        assert reader.start()
        page.wait_for_selector("#impression[data-ready]")
        page.keyboard.type("Tumefactive plaque")
        page.reload()
        expect(page.get_by_label("Diagnosis")).to_have_value("Tumefactive plaque")
        context.set_offline(True)
        reader.press("Enter")
        expect(page.locator("#save-state")).to_contain_text("No connection")
        context.set_offline(False)
        page.wait_for_selector("#read[data-ready]")

        case = reader.case
        reader.press("2")
        page.keyboard.type("Baló sclerosis")
        reader.press("Enter")
        expect(page.locator("#save-state")).to_have_text("Draft saved")
        page.evaluate("localStorage.clear()")
        page.reload()
        reader.enter_room()
        assert given(reader) == ["Baló sclerosis"]

        # The tab is reloaded before the server has heard of these.
        page.route("**/draft/", lambda route: route.abort())
        reader.press("2", "x")
        expect(page.locator("#save-state")).to_contain_text("No connection")
        page.reload()
        reader.enter_room()
        assert given(reader) == ["Baló sclerosis", "Only as one of a differential", "Cannot judge"]

    reader.answer_all(lambda *question: None)
    reader.press("Enter")
    expect(page.locator("#outbox")).to_contain_text("No connection")
    page.close()
    context.clear_cookies(name="sessionid")

    with running_site(home, "--demo", port=urlsplit(site.url).port) as site:
        # A colleague at the same browser neither sees it nor sends it.
        colleague = Person(context, site.link("  Lead:"))
        colleague.page.wait_for_load_state("networkidle")
        assert (colleague.page.inner_text("#outbox"), unsent(colleague.page)) == ("", 1)
        assert gold(site, case)["diagnosis", None]["state"] == "open"
        colleague.page.close()

        reader = Person(context, site.link("  Reader:"))
        page = reader.page
        wait_until(lambda: unsent(page) == 0, 30)
        labels = gold(site, case)
        states = [labels[kind, None]["state"] for kind in ("usable", "diagnosis", "laterality")]
        assert states == ["agreed", "disputed", "open"]
        with closing(sqlite3.connect(next(home.glob("*.sqlite3")))) as database:
            latest = "SELECT active_seconds FROM review_read ORDER BY submitted_at DESC LIMIT 1"
            assert database.execute(latest).fetchone()[0] > 0

        # The login expires during an amendment, and is renewed in another tab.
        page.reload()
        page.get_by_role("link", name="See or amend your reads").click()
        page.get_by_role("link", name=case).first.click()
        expect(page.locator("table")).to_contain_text("Tumefactive plaque")
        reader.click("Amend")
        reader.enter_room()
        page.get_by_label("Reason for amending").fill("I can tell the side after all.")
        context.clear_cookies(name="sessionid")
        page.locator(".checklist button", has_text="Cannot judge").click()
        reader.press("1", "Enter")
        expect(page.locator("#outbox")).to_contain_text("Signed out")
        Person(context, site.link("  Reader:")).page.close()
        expect(page.locator("table")).to_contain_text("Before: Cannot judge")
        expect(page.get_by_text("Before:")).to_have_count(1)

        # A refusal leads back to the read, with its answers.
        assert reader.start()
        reader.enter_room()
        reader.answer_all(lambda *question: None)
        answered, address = given(reader), page.url
        page.route("**/submit/", lambda route: route.continue_(post_data='{"replies": {}}'))
        reader.press("Enter")
        expect(page.locator("#outbox")).to_contain_text("still to answer")
        page.goto(site.url)
        page.get_by_role("link", name="Open that read").click()
        reader.enter_room()
        assert (page.url.startswith(address), given(reader)) == (True, answered)
        page.unroute("**/submit/")
        reader.submit()
        expect(page.locator("#outbox")).to_be_empty()
        assert colleague.faults + reader.faults == []


def test_the_board_takes_the_mouse_and_whole_examinations_and_alternatives_follow_need(site, reader, person):
    page = reader.page
    assert fits_one_screen(page)
    reader.enter_room()
    assert fits_one_screen(page)
    reader.press("Enter")
    expect(page.locator("#problem")).to_have_text("This question still needs an answer.")

    # With one essential unit, there are no alternatives to ask about.
    reader.press(*"111111", *"12222")
    assert reader.kind == "reveal_order"
    page.locator(".checklist button", has_text="Need: MRI · T2-weighted").click()
    reader.press("1")
    assert reader.kind == "alternatives"
    reader.press("2")
    selects = reader.step.locator("select:visible")
    expect(selects).to_have_count(2)
    for select in selects.all():
        select.select_option("A")
    reader.press("Enter")

    tier = reader.step.locator(".tier")
    reader.press("Shift+Digit2")
    expect(tier.nth(2).locator(".unit")).to_have_count(4)
    rest_needs("drag and drop")
    reader.step.locator(".unit", has_text="DWI").drag_to(tier.nth(3))
    reader.step.locator(".unit", has_text="(prior)").drag_to(tier.nth(1))
    assert reader.kind == "usable"
    expect(reader.step.get_by_role("note", name="Criteria")).to_contain_text("gives the answer away")
    reader.press("1")
    assert reader.kind == "lesion"
    reader.press("3")
    case = reader.case
    reader.submit()

    lead = person(site.link("  Lead:"))
    lead.open_case(case)
    for kind, answer in (
        ("alternatives", "Either of these is enough: [1]; [2]"),
        ("reveal_order", "Step 1: [5]Step 2: [1]; [2]; [3]Step 3: [4]"),
    ):
        # Each number stands for a title, which its figure follows.
        words = re.compile(re.sub(r"\[(\d)\]", r"[^;:]+ \\(Figure \1\\)", answer))
        expect(lead.page.locator(f"[data-kind={kind}] .said", has_text="Demo reader")).to_contain_text(words)


def test_a_trajectory_read_steps_through_what_the_model_saw(reader):
    page = reader.page
    while "Trajectory" not in page.inner_text("h1"):
        reader.click("Skip this case")
    reader.enter_room()
    expect(page.locator(".timeline:visible")).to_have_count(0)
    reader.press("h", "0")
    while reader.kind == "diagnosis_grade":
        reader.press("2")
    assert fits_one_screen(page)

    while reader.kind != "stopping":
        reader.press("1")
    turns = page.locator(".timeline:visible li")
    for number in range(1, turns.count() + 1):
        expect(page.locator(".pane:visible header")).to_contain_text(f"Turn {number}: what the model saw")
        expect(turns.nth(number - 1)).to_have_attribute("aria-current", "true")
        images = page.locator(".pane:visible img")
        assert (images.count() > 0) == (number > 1)
        for image in images.all():
            expect(image).to_have_js_property("naturalWidth", 448)
        reader.press("j")

    reader.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Cannot judge")
    expect(page.get_by_role("dialog")).to_contain_text("Acting on it would be harmful")
    answered = given(reader)
    reader.press("3", "Escape")
    assert given(reader) == answered


def test_the_next_read_is_on_screen_before_the_server_answers_and_back_leaves_the_room(reader):
    page = reader.page
    page.evaluate("window.isSamePage = true")
    reader.enter_room()
    first, held_up = page.url, []
    page.wait_for_selector("main[data-ahead]")
    reader.answer_all(lambda *question: None)
    # It is laid out and drawn, but out of reach.
    page.wait_for_selector(".behind .frame[data-status=ready]", state="attached")
    expect(page.locator(".behind :visible, .behind [id]")).to_have_count(0)
    page.locator(".behind").evaluate("it => it.querySelectorAll('*').forEach((each) => each.focus())")
    expect(page.locator(".behind :focus")).to_have_count(0)
    page.route("**/submit/", lambda route: held_up.append(route))
    reader.press("Enter")
    expect(page.locator(".pane:visible .frame[data-status=ready]").first).to_be_visible()
    expect(page).not_to_have_url(first)
    second = page.url
    wait_until(lambda: page.evaluate("isSamePage") and held_up, 30)
    held_up[0].continue_()
    page.wait_for_selector("main[data-settled]")

    # The rooms before this one no longer listen, so a key gives one answer.
    reader.enter_room()
    reader.press("1")
    assert (page.url, len(given(reader)), page.evaluate("isSamePage")) == (second, 1, True)
    assert fits_one_screen(page)
    page.go_back()
    assert not reader.in_room


def test_a_reader_can_send_a_case_back_in_three_keys(site, reader):
    reader.enter_room()
    case = reader.case
    reader.press("b", "3")
    reader.submit()
    assert gold(site, case)["usable", None]["state"] == "disputed"


def test_an_adjudicator_picks_an_answer_or_gives_another_always_with_a_reason(site, person):
    adjudicator = person(site.link("  Adjudicator:"))
    assert adjudicator.start()
    adjudicator.enter_room()
    page = adjudicator.page
    assert fits_one_screen(page)
    assert sorted(adjudicator.step.locator("mark").all_inner_texts()) == ["Bacterial", "Pyogenic"]
    adjudicator.press("=", "Enter")
    # The disputes that can move a score come before the one that cannot.
    assert adjudicator.kind == "evidence_need"
    adjudicator.press("x")
    assert adjudicator.kind == "reveal_order"
    first_order = adjudicator.step.locator(".answer").first.locator(".line").count()
    adjudicator.press("a")
    page.keyboard.type("Usual practice.")
    adjudicator.press("Enter")
    assert adjudicator.kind == "lesion"
    adjudicator.press("a")
    page.keyboard.type("The abscess alone.")
    adjudicator.press("Enter")
    assert adjudicator.kind == "supported"
    adjudicator.press("3", "Enter")
    expect(page.locator("#problem")).to_have_text("Give a reason first.")
    page.keyboard.type("Neither: the images do not show it.")
    adjudicator.press("Enter")
    adjudicator.submit()

    labels = gold(site, "demo-04")
    assert labels["diagnosis", None]["value"] == "Pyogenic brain abscess"
    assert labels["supported", None]["value"] == "no"
    assert labels["lesion", "Figure 3"]["state"] == "ruled"
    assert labels["evidence_need", "Figure 1"]["state"] == "disputed"
    assert (labels["reveal_order", None]["state"], len(labels["reveal_order", None]["value"])) == (
        "ruled",
        first_order,
    )


def test_every_page_of_the_demo_says_that_it_is_synthetic_and_a_bad_upload_says_why(site, person, tmp_path):
    lead = person(site.link("  Lead:"))
    for tab in lead.page.get_by_role("navigation", name="Project").get_by_role("link").all_inner_texts():
        lead.go(tab)
        expect(lead.page.get_by_text("Synthetic and simulated")).to_be_visible()
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("../cases.json", "[]")
    assert re.search(r"bad\.zip.*outside", lead.upload("cases", tmp_path / "bad.zip", outcome="failed"))
    assert list((site.home / "scratch").rglob("*")) == []


def test_the_next_read_has_its_pictures_though_the_worker_did_not_load(reader):
    page = reader.page
    page.add_init_script("Worker = class extends Worker { constructor() { super('/healthz'); } }")
    page.reload()
    reader.enter_room()
    page.wait_for_selector("main[data-ahead]")
    reader.answer_all(lambda *question: None)
    reader.submit()
    expect(page.locator(".pane:visible .frame[data-status=ready]").first).to_be_visible()
    # Firefox reports the worker that this test broke as an error of the page.
    reader.faults[:] = [fault for fault in reader.faults if "/healthz” was blocked" not in fault]
