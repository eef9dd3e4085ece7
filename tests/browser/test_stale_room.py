"""What the room stores after a dropped connection, a reload, a second tab or a key pressed once too often."""

import json

import pytest
from playwright.sync_api import expect

from adjudication.review import amendments, drafts, leases, queue, submitting
from adjudication.review.models import Answer, Read, Ruling
from cases.revisions import revise, set_retired
from projects.models import Role
from tests import factories
from tests.browser.people import Person
from tests.factories import case_entry
from tests.review.test_stale_reads import sides, timed
from tests.review.test_stale_rulings import amend
from tests.site import wait_until

pytestmark = pytest.mark.browser
RIGHT, MIDLINE = "4", "6"


def answered(reader):
    """The reader confirms all that is proposed, and the server has that as a draft."""
    assert reader.start()
    reader.enter_room()
    reader.answer_all(lambda *_: None)
    saved(reader)
    return reader


def saved(reader):
    expect(reader.page.locator("#save-state")).to_have_text("Draft saved")


def side_line(reader):
    return reader.page.locator(".checklist li:visible", has_text="Side")


def change_side(reader, key, note=""):
    side_line(reader).click()
    if note:
        reader.press("n", *note, "Escape")
    reader.press(key)


def second_tab(reader):
    tab = Person(reader.page.context, reader.page.url)
    tab.faults = reader.faults
    tab.enter_room()
    return tab


def hold(page, pattern):
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def wait_on(page, condition):
    """Asking the page lets Playwright deliver its events."""
    wait_until(lambda: page.evaluate("true") and condition(), 30)


def drafted_sides():
    return [reply["value"] for reply in Read.objects.get().draft.values() if reply["note"]]


def test_what_was_changed_offline_is_stored_when_the_reads_address_is_reopened_with_slow_scripts(team, visit):
    reader = answered(visit(team.first))
    context, address = reader.page.context, reader.page.url
    context.set_offline(True)
    change_side(reader, RIGHT, "Flipped")
    expect(reader.page.locator("#save-state")).to_contain_text("No connection")
    reader.page.close()
    context.set_offline(False)

    # The page is drawn from the old draft, and the outbox delivers the new one before the room starts.
    reader.page = page = context.new_page()
    slow = hold(page, "**/js/room.js")
    page.goto(address, wait_until="commit")
    wait_on(page, lambda: slow and drafted_sides() == ["right"])
    page.wait_for_function("() => !Object.keys(localStorage).some((name) => name.includes(':outbox:'))")
    # The room's question to the server is slower than the reader, too.
    hold(page, "**/draft/")
    slow[0].continue_()
    reader.enter_room()
    reader.submit()
    assert sides() == [("right", "Flipped")]


def test_a_reload_while_it_is_saving_loses_nothing(team, visit):
    reader = answered(visit(team.first))
    page = reader.page
    old_page, saving = page.request.get(page.url), hold(page, "**/draft/")
    change_side(reader, RIGHT, "Flipped")
    expect(page.locator("#save-state")).to_have_text("Saving…")
    # The save ends between the server's drawing of the new page and the old page's end.
    wait_on(page, lambda: saving)
    page.unroute("**/draft/")
    saved(reader)
    hold(page, "**/draft/")
    page.route(page.url, lambda route: route.fulfill(response=old_page), times=1)
    page.reload()
    reader.enter_room()
    reader.submit()
    assert sides() == [("right", "Flipped")]


@pytest.mark.parametrize("has_next", [False, True], ids=["last read", "next read fetched ahead"])
def test_an_older_tabs_submit_shows_the_newer_tabs_answers_and_stores_them_only_then(team, visit, has_next):
    if has_next:
        team.import_cases([case_entry(), case_entry("c2")])
    older = answered(visit(team.first))
    if has_next:
        older.page.wait_for_selector("main[data-ahead]")
    newer = second_tab(older)
    change_side(newer, RIGHT, "Flipped")
    saved(newer)
    older.press("Enter")
    expect(older.page.locator("#problem")).to_contain_text("another tab")
    expect(side_line(older)).to_contain_text("Right")
    expect(older.page.locator("#outbox")).to_be_empty()
    expect(older.page.locator("#news")).to_have_text("Changed in another tab or on another device: Side.")
    expect(older.step).to_contain_text("Which side")
    assert sides() == []
    # Long enough that it is no second press.
    older.page.wait_for_timeout(1500 if has_next else 0)
    older.submit()
    wait_until(sides, 30)
    assert sides() == [("right", "Flipped")]


def test_two_offline_tabs_keep_both_answers_and_the_reader_chooses(team, visit):
    one = answered(visit(team.first))
    other = second_tab(one)
    one.page.context.set_offline(True)
    change_side(other, RIGHT, "Flipped")
    change_side(one, MIDLINE)
    other.page.close()
    one.press("Enter")
    one.page.context.set_offline(False)
    expect(one.step).to_contain_text("you gave “Right”, with the note “Flipped”")
    one.press("Enter")
    assert sides() == []
    one.page.get_by_role("button", name="Show the other").click()
    expect(one.step).to_contain_text("you gave “Midline”")
    one.page.get_by_role("button", name="Keep the one below").click()
    one.submit()
    assert sides() == [("right", "Flipped")]


def test_answering_again_by_key_settles_two_tabs_answers(team, visit):
    one = answered(visit(team.first))
    other = second_tab(one)
    one.page.context.set_offline(True)
    change_side(other, RIGHT)
    change_side(one, MIDLINE)
    other.page.close()
    one.press("Enter")
    one.page.context.set_offline(False)
    expect(one.step).to_contain_text("you gave “Right”")
    one.press("5")
    one.submit()
    assert sides() == [("bilateral", "")]


def test_a_device_whose_clock_is_behind_still_has_the_last_word(team, visit):
    desk, tablet = answered(visit(team.first)), visit(team.first)
    tablet.page.add_init_script("Date.now = () => 1e12")
    tablet.page.goto(desk.page.url)
    tablet.enter_room()
    change_side(tablet, RIGHT)
    saved(tablet)
    desk.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(desk.page.locator("#news")).to_have_text("Changed in another tab or on another device: Side.")
    desk.submit()
    assert sides() == [("right", "")]


def test_a_parcel_left_by_a_page_from_before_replies_had_versions_is_delivered(team, visit):
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, "A mass")
    Read.objects.update(draft=timed(read, 100))
    reader, address = visit(team.first), f"/p/bench/reads/{read.pk}/"
    body = {"replies": timed(read, 200, laterality="right"), "active_seconds": 1}
    parcel = {"kind": "draft", "url": f"{address}draft/", "body": body, "stamp": "200:0.5"}
    owner = reader.page.locator("meta[name=outbox-owner]").get_attribute("content")
    entry = [f"workup:outbox:{owner}:{parcel['url']}", json.dumps(parcel)]
    reader.page.evaluate("(entry) => localStorage.setItem(...entry)", entry)
    reader.page.goto(f"http://{reader.host}{address}")
    expect(side_line(reader)).to_contain_text("Right")
    reader.submit()
    assert sides() == [("right", "")]


def test_a_ruling_is_refused_on_a_page_that_an_amendment_has_overtaken(team, visit):
    team.read(team.first)
    team.read(team.second, {"laterality": "right"})
    adjudicator = visit(team.adjudicator)
    page = adjudicator.page
    assert adjudicator.start()
    adjudicator.enter_room()
    amend(team.second, "midline")
    adjudicator.press(RIGHT, *"Shifted", "Enter", "Enter")
    expect(page.locator("#problem")).to_contain_text("The answers on “Side” have changed")

    page.reload()
    expect(adjudicator.step.locator(".answers")).to_contain_text("Midline")
    expect(adjudicator.step.get_by_label("Reason")).to_have_value("Shifted")
    adjudicator.press("Enter")
    expect(page.locator("#problem")).to_have_text("Say first which answer stands.")
    page.get_by_role("button", name="Keep the one below").click()
    amend(team.second, "left")
    adjudicator.press("Enter")
    expect(page.locator("#problem")).to_contain_text("the readers now agree")
    page.reload()
    expect(page.get_by_text("has ended meanwhile")).to_be_visible()
    assert (Ruling.objects.count(), team.labels()["laterality", None]["value"]) == (0, "left")


def test_pressing_1_throughout_confirms_a_bilateral_proposal_and_its_other_sites(team, visit):
    case = team.case()
    site = case.revision.record.site.model_copy(update={"side": "bilateral"})
    record = case.revision.record.model_copy(update={"site": site, "other_sites": ("Pons",)})
    revise(case, record, based_on=1, by=None, reason="Both sides")
    answered(visit(team.first)).submit()
    assert sides() == [("bilateral", "")]
    assert Answer.objects.get(question__kind="other_sites").value == ["Pons"]

    second = answered(visit(team.second))
    second.page.locator(".checklist li:visible", has_text="Other sites").click()
    second.press("3")
    second.page.reload()
    second.enter_room()
    second.submit()
    assert team.second.answers.get(question__kind="other_sites").value == []


def test_a_second_enter_gives_no_empty_impression_however_late(team, visit):
    team.import_cases([case_entry(), case_entry("c2")])
    reader = answered(visit(team.first))
    page, impressions = reader.page, Answer.objects.filter(question__kind="first_impression").order_by("pk")
    reader.submit()
    page.wait_for_timeout(700)
    reader.press("Enter")
    page.get_by_role("button", name="Show the proposal").click()
    expect(page.get_by_text("Type a diagnosis")).to_be_visible()
    slow = hold(page, "**/js/look.js")
    # In Firefox, `page.reload` waits for the script that is held.
    with page.expect_navigation(wait_until="commit"):
        page.evaluate("setTimeout(() => location.reload())")
    page.get_by_label("Diagnosis").press("Enter")
    wait_on(page, lambda: slow)
    slow[0].continue_()
    page.wait_for_selector("#impression[data-ready]")
    assert impressions.count() == 1
    reader.press("Shift+Enter")
    page.wait_for_selector("#read[data-ready]")
    assert [answer.value for answer in impressions] == ["A mass", ""]


@pytest.mark.parametrize(("by_button", "stored"), [(True, ""), (False, "GBM")])
def test_i_have_none_drops_what_is_typed_but_a_shift_still_held_does_not(team, visit, by_button, stored):
    reader = visit(team.first)
    assert reader.start()
    page = reader.page
    page.wait_for_selector("#impression[data-ready]")
    page.get_by_label("Diagnosis").fill("GBM")
    page.get_by_role("button", name="I have none").click() if by_button else reader.press("Shift+Enter")
    page.wait_for_selector("#read[data-ready]")
    assert Answer.objects.get().value == stored


def test_a_second_enter_neither_submits_a_read_that_returns_answered_nor_accepts_new_instructions(
    team, visit
):
    team.import_cases([case_entry(), case_entry("c2"), case_entry("c3")])
    for _ in range(2):
        skipped = queue.next_read(team.first, Role.READER)
        submitting.give_impression(skipped, "A mass")
        drafts.save_draft(skipped, factories.replies(skipped))
        leases.set_aside(skipped)
    reader = answered(visit(team.first))
    reader.submit()
    reader.press("Enter", "Enter")
    expect(reader.page.locator("#problem")).to_contain_text("You gave these answers earlier")
    assert len(sides()) == 1

    reader.page.reload()
    reader.enter_room()
    team.set_protocol(instructions="Sides are the patient's.")
    reader.press("Enter")
    button = reader.page.get_by_role("button", name="I have read them")
    expect(button).to_be_visible()
    reader.page.wait_for_load_state()
    reader.press("Enter")
    expect(button).to_be_focused()
    assert not team.first.acknowledgements.exists()


def test_a_read_that_submit_puts_on_screen_counts_as_seen_though_the_queue_lets_it_go(team, visit):
    settled, _ = team.read_twice()
    team.import_run()
    team.import_cases([case_entry(), case_entry("c2")])
    reader = answered(visit(team.first))
    reader.page.wait_for_selector("main[data-ahead]")
    assert not amendments.is_informed(settled)
    set_retired(team.case(), True, by=team.lead, reason="A duplicate.")
    reader.submit()
    assert amendments.is_informed(settled)
