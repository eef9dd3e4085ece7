"""Two curators type in one draft."""

import pytest
from playwright.sync_api import expect

from tests.browser.people import Person
from tests.browser.test_authoring import saved
from tests.homes import empty_home
from tests.site import running_site

pytestmark = pytest.mark.browser

TOLD = "Ten days of headache."


def new_project(lead, name):
    lead.page.get_by_role("link", name="New project").click()
    lead.page.get_by_label("Name", exact=True).fill(name)
    lead.click("Create project")


@pytest.fixture(scope="module")
def curators(browser, tmp_path_factory):
    def arrive(link, name):
        return Person(browser.new_context(viewport={"width": 1366, "height": 768}), link).sign_up(name)

    with running_site(empty_home(tmp_path_factory.mktemp("together"))) as site:
        lead = arrive(site.link("Create the lead's account"), "The lead")
        new_project(lead, "Own")
        both = lead, arrive(lead.invite("Curator"), "The curator")
        for each in both:
            each.page.on("dialog", lambda dialog: dialog.accept())
        yield both
        assert [fault for each in both for fault in each.faults] == []


@pytest.fixture
def pages(curators):
    """Both are in the same new draft."""
    curators[1].go("Cases")
    curators[0].page.goto(curators[1].page.url)
    curators[0].click("New case")
    one, other = (each.page for each in curators)
    one.wait_for_selector("#editor[data-ready]")
    one.get_by_label("History").fill(TOLD)
    one.locator("[name=diagnosis]").fill("Abscess")
    one.get_by_role("button", name="Add text or a table").click()
    one.locator("[name=u1-text]").fill("CRP | 120")
    one.locator("[name=u1-need]").select_option("essential")
    saved(one)
    other.goto(one.url)
    other.wait_for_selector("#editor[data-ready]")
    return one, other


def type_in(page, name, text):
    field = page.locator(f"[name={name}]").last
    field.wait_for(state="attached")
    if not field.is_visible():
        page.locator("details", has=page.locator(f"[name={name}]")).locator("summary").click()
    field.focus()
    page.keyboard.press("Control+End")
    page.keyboard.type(text)


def stored(page, name):
    saved(page)
    page.reload()
    page.wait_for_selector("#editor[data-ready]")
    return page.locator(f"[name={name}]").evaluate_all("(all) => all.map((field) => field.value)")


def finish(page):
    page.get_by_role("link", name="Finish").click()
    page.get_by_role("button", name="Open for reading").click()
    expect(page.get_by_text("is open for reading")).to_be_visible()


def test_a_diagnosis_keeps_its_typing_when_the_one_above_it_is_removed(curators):
    one = curators[0].page
    other = one.context.new_page()
    one.goto(f"http://{curators[0].host}/")
    new_project(curators[0], "Notes")
    curators[0].go("Cases")
    one.locator("[name=kind]").select_option("explained")
    curators[0].click("New case")
    one.wait_for_selector("#editor[data-ready]")
    type_in(one, "d1-diagnosis", "Flu")
    one.get_by_role("button", name="Add a diagnosis").click()
    type_in(one, "d2-diagnosis", "Meningitis")
    saved(one)
    other.goto(one.url)
    other.wait_for_selector("#editor[data-ready]")
    one.get_by_role("button", name="Remove diagnosis 1").click()
    saved(one)

    type_in(other, "d2-findings", "Stiff neck\n")
    saved(other)
    other.keyboard.type("Fever")
    other.get_by_role("button", name="Add a diagnosis").click()
    saved(other)
    other.keyboard.type("Migraine")

    assert stored(other, "d1-findings") == ["Stiff neck\nFever"]
    assert stored(other, "d2-diagnosis") == ["Migraine"]


def test_additions_merge_under_the_caret_and_typing_goes_on(pages):
    one, other = pages
    for name, text in (("history", " No fever."), ("differential", "Glioma"), ("tags", "adult")):
        type_in(one, name, text)
    saved(one)
    for name, text in (("differential", "Cyst"), ("tags", "acute"), ("history", " He has ")):
        type_in(other, name, text)
    saved(other)
    expect(other.get_by_label("History")).to_have_value(f"{TOLD} No fever. He has ")
    other.keyboard.type("a cough.")
    saved(other)

    type_in(one, "differential", "Lymph")
    saved(one)
    one.keyboard.type("oma")

    assert stored(one, "history") == [f"{TOLD} No fever. He has a cough."]
    assert stored(one, "differential") == ["Glioma", "Cyst", "Lymphoma", ""]
    assert stored(one, "tags") == ["adult; acute"]


def test_both_type_a_sentence_at_the_end_word_by_word(pages):
    one, other = pages
    type_in(one, "history", " He fell.")
    saved(one)
    other.reload()
    other.wait_for_selector("#editor[data-ready]")
    type_in(one, "history", " No")
    saved(one)
    type_in(other, "history", " He")
    saved(other)
    for page, words in ((one, " fever"), (other, " smokes"), (one, " today."), (other, " daily.")):
        page.keyboard.type(words)
        saved(page)

    assert stored(one, "history") == [f"{TOLD} He fell. He smokes daily.\nNo fever today."]


def test_the_caret_stays_in_a_sentence_that_starts_like_an_earlier_one(pages):
    one, other = pages
    type_in(one, "history", " He fell. He is deaf.")
    saved(one)
    type_in(other, "history", " He")
    saved(other)
    other.keyboard.type(" smokes.")

    assert stored(other, "history") == [f"{TOLD} He fell. He is deaf. He smokes."]


def test_keys_pressed_while_a_merge_is_on_its_way_are_kept(pages):
    one, other = pages
    type_in(one, "history", " No fever.")
    saved(one)

    def type_meanwhile(route):
        answer = route.fetch()
        other.keyboard.type("ll.")
        route.fulfill(response=answer)

    other.route("**/autosave/", type_meanwhile, times=1)
    type_in(other, "history", " He fe")
    assert stored(other, "history") == [f"{TOLD} No fever. He fell."]


def test_a_save_whose_answer_was_lost_is_not_taken_for_a_colleagues(pages):
    one, _ = pages
    one.route("**/autosave/", lambda route: (route.fetch(), route.abort()), times=1)
    type_in(one, "title", "Head")
    expect(one.locator("#save-state")).to_contain_text("no connection")
    one.keyboard.type("ache")
    assert stored(one, "title") == ["Headache"]


def test_a_clash_shows_both_texts_and_a_typed_space_chooses_nothing(pages):
    one, other = pages
    one.locator("[name=diagnosis]").fill("Lymphoma")
    saved(one)
    other.locator("[name=diagnosis]").fill("Glioma")
    expect(other.locator("#conflict")).to_contain_text("Lymphoma")
    other.keyboard.type(" grade 2")
    expect(other.locator("#conflict")).to_contain_text("Glioma grade 2")
    assert stored(one, "diagnosis") == ["Lymphoma"]

    other.reload()
    other.get_by_role("button", name="Keep mine").click()
    expect(other.locator("#conflict")).to_be_empty()
    assert stored(other, "diagnosis") == ["Glioma grade 2"]


def test_typing_goes_on_after_a_colleagues_finish(pages):
    one, other = pages
    finish(one)
    type_in(other, "history", " He has ")
    expect(other.locator("#carried")).to_be_visible()
    other.keyboard.type("a cough.")
    saved(other)
    other.get_by_role("link", name="Finish").click()
    expect(other.locator(".diff ins")).to_have_text("He has a cough.")


def test_typing_that_was_never_sent_outlives_the_draft(pages):
    one, other = pages
    other.route("**/autosave/", lambda route: route.abort())
    type_in(other, "history", " He fell.")
    expect(other.locator("#save-state")).to_contain_text("no connection")
    address = other.url
    other.get_by_role("link", name="Cases").click()
    other.unroute("**/autosave/")
    type_in(one, "history", " No fever.")
    finish(one)

    other.goto(address)
    other.wait_for_selector("#editor[data-ready]")
    assert stored(other, "history") == [f"{TOLD} No fever. He fell."]
