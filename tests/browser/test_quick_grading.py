"""One key an answer, through many cases."""

import pytest
from playwright.sync_api import expect

from adjudication.purge.purging import purge
from adjudication.results.plans import choose_plan
from adjudication.review import queue
from adjudication.review.models import Answer, Ruling
from projects.models import Role
from tests.factories import case_entry, complete, member, result_entry
from tests.site import wait_until

pytestmark = pytest.mark.browser
KEYS = ("c1", "c2", "c3")
HISTORY = "Three weeks of headache, worse on waking, with nausea and a change in behaviour. " * 40


@pytest.fixture
def graded(team):
    team.set_protocol(accept_reference=True)
    team.import_cases([case_entry("c2", clinical_history=HISTORY), case_entry("c3")])
    team.import_run([result_entry(key, final=f"Glioma of {key}") for key in KEYS])
    choose_plan(team.lead, 1, depth="diagnosis")
    return team


def begin(visit, member):
    person = visit(member)
    assert person.start()
    person.page.wait_for_selector("#trail[data-ready]")
    return person


def answer(person, text, *keys):
    """Looks at it for a moment first, as anybody must."""
    expect(person.step.locator(".subject")).to_have_text(text)
    person.page.wait_for_timeout(270)
    person.press(*keys)


def stored(person, model=Answer):
    expect(person.page.locator("#save-state")).to_have_text("Saved")
    return list(model.objects.order_by("pk").values_list("question__case__key", "value", "flags"))


def test_one_key_an_answer_with_undo_across_cases_and_no_grade_unseen(graded, visit):
    reader = begin(visit, graded.first)
    page = reader.page
    expect(page.locator("#count")).to_have_text("3 left")
    assert not page.evaluate("performance.getEntriesByType('resource').some(it => /viewer.js/.test(it.name))")
    reader.press("z")
    page.wait_for_selector(".viewer .frame[data-status=ready]")
    answer(reader, "Glioma of c1")
    page.keyboard.down("2")
    answer(reader, "Glioma of c2")
    page.keyboard.down("2")
    page.keyboard.up("2")
    expect(page.locator("#previous")).to_have_text("2Glioma of c1")
    assert page.locator(".case").evaluate("it => it.scrollHeight <= it.clientHeight")
    reader.press("h", "f")
    page.keyboard.type("Case 2 is odd.")
    reader.press("Enter")
    # A bounce, which is too quick for a test's round trips on a busy machine.
    page.evaluate("""for (const key of "00") {
      document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    }""")
    answer(reader, "Glioma of c3", "1")
    expect(page.get_by_text("Nothing more to grade now")).to_be_visible()
    first = [("c1", 2, []), ("c2", 0, ["harmful"]), ("c3", 1, [])]
    assert stored(reader) == first
    assert graded.case("c2").concerns.get().text == "Case 2 is odd."

    reader.press("u", "u", "u")
    answer(reader, "Glioma of c1", "3")
    answer(reader, "Glioma of c2", "Enter")
    answer(reader, "Glioma of c3", "1")
    assert stored(reader) == [*first, ("c1", 3, [])]
    assert Answer.objects.last().supersedes == Answer.objects.first()
    page.wait_for_timeout(270)
    with page.expect_navigation():
        reader.press("Enter")
    assert not reader.in_room


def test_a_stream_of_keys_and_a_late_harmful_do_not_reach_the_next_answer(graded, visit):
    reader = begin(visit, graded.first)
    wait_until(lambda: reader.page.title() and graded.first.reads.count() == 2, 30)
    answer(reader, "Glioma of c1")
    # Struck 0.1 s apart, as a remote desktop repeats them, and handled by a page that has fallen behind.
    reader.page.evaluate("""async () => {
      const start = performance.now();
      for (const [index, key] of [..."0h000000"].entries()) {
        const event = new KeyboardEvent("keydown", {key, bubbles: true});
        document.body.dispatchEvent(Object.defineProperty(event, "timeStamp", {value: start + 100 * index}));
        await new Promise((done) => setTimeout(done, index ? 100 : 300));
      }
    }""")
    answer(reader, "Glioma of c2", "3")
    assert stored(reader) == [("c1", 0, []), ("c2", 3, [])]


def test_a_refused_change_of_grade_is_not_shown_as_given(graded, visit):
    reader = begin(visit, graded.first)
    answer(reader, "Glioma of c1", "n")
    reader.page.keyboard.type("Ask Zebedee Quux")
    reader.press("Enter", "2")
    assert stored(reader) == [("c1", 2, [])]
    purge(graded.project, text="Zebedee Quux", reason="A name", by=graded.lead)
    answer(reader, "Glioma of c2", "u")
    answer(reader, "Glioma of c1", "3")
    expect(reader.page.get_by_text("this change was not saved")).to_be_visible()
    expect(reader.page.locator("#previous")).to_be_empty()
    assert list(Answer.objects.values_list("value", "note")) == [(2, "Ask [removed]")]


def test_a_dispute_fetched_ahead_is_shown_only_if_it_still_stands(graded, visit):
    for _ in KEYS:
        graded.read(graded.first, {"diagnosis_grade": 2})
        graded.read(graded.second, {"diagnosis_grade": 0})
    adjudicator = visit(graded.adjudicator)
    page = adjudicator.page
    with page.expect_response("**/ahead/") as fetched:
        adjudicator.start()
    version = fetched.value.json()["version"]
    with page.expect_response("**/ahead/") as fetched, page.expect_response("**/submit/") as submitted:
        answer(adjudicator, "Glioma of c1", "2")
    assert (submitted.value.json()["version"], "html" in submitted.value.json()) == (version, False)
    assert "Glioma of c3" in fetched.value.json()["html"]
    another = member(graded.project, "Another adjudicator", Role.ADJUDICATOR)
    complete(queue.rule_again(another, graded.case("c3").questions.get(asked=True)), {"diagnosis_grade": 1})
    answer(adjudicator, "Glioma of c2", "0")
    expect(page.get_by_text("Nothing more to grade now")).to_be_visible()
    assert stored(adjudicator, Ruling) == [("c1", 2, []), ("c3", 1, []), ("c2", 0, [])]


def test_grades_outlast_a_lost_connection_a_reload_and_a_second_tab(graded, visit):
    reader = visit(graded.first)
    page = reader.page
    with page.expect_response("**/ahead/") as fetched:
        reader.start()
    fetched.value.finished()
    other = page.context.new_page()
    other.goto(page.url)
    other.wait_for_selector("#trail[data-ready]")
    page.context.route("**/{submit,regrade}/", lambda route: route.abort())
    answer(reader, "Glioma of c1", "2")
    answer(reader, "Glioma of c2", "u")
    answer(reader, "Glioma of c1", "1")
    answer(reader, "Glioma of c2", "0")
    expect(page.locator("#save-state")).to_contain_text("No connection")
    page.reload()
    expect(page.get_by_text("Fetching the next answer")).to_be_visible()
    assert not Answer.objects.exists()
    page.context.unroute("**/{submit,regrade}/")
    page.evaluate("dispatchEvent(new Event('online'))")
    answer(reader, "Glioma of c3")
    expected = [("c1", 2, []), ("c2", 0, []), ("c1", 1, [])]
    assert stored(reader) == expected

    other.keyboard.press("3")
    expect(other.get_by_text("has been submitted already")).to_be_visible()
    expect(other.locator(".subject")).to_have_text("Glioma of c3")
    assert Answer.objects.count() == len(expected)


def test_several_answers_of_a_case_by_touch_with_a_skip_and_then_other_work(graded, visit):
    graded.import_run([result_entry("c1", final="Glioma, grade 2")], model="another")
    graded.import_run([result_entry("c3")], model="read-in-depth")
    choose_plan(graded.lead, 2, depth="diagnosis")
    reader = begin(visit, graded.first)
    page = reader.page

    def tap(name):
        page.wait_for_timeout(270)
        page.get_by_role("button", name=name).click()

    first = reader.step.locator(".subject").inner_text()
    tap("High-grade glioma.")
    wait_until(lambda: page.title() and graded.first.reads.exclude(draft={}).exists(), 30)
    page.reload()
    expect(page.locator("#previous")).to_have_text(f"2{first}")
    tap("Unrelated or absent.")
    answer(reader, "Glioma of c2")
    tap("Skip this case")
    expect(page.get_by_text("Other work comes next")).to_be_visible()
    assert dict(Answer.objects.values_list("value", "question__subject"))[2] == first.lower()
    assert sorted(stored(reader)) == [("c1", 0, []), ("c1", 2, [])]
    page.get_by_role("link", name="Continue").click()
    page.wait_for_selector("#read[data-ready]")


def test_one_key_a_ruling_after_a_blind_answer_with_the_rubric_as_its_reason(graded, visit):
    graded.set_protocol(adjudicators_answer_first=True)
    for key in KEYS:
        graded.read(graded.first, {"diagnosis_grade": 2})
        graded.read(graded.second, {"diagnosis_grade": 0 if key == "c1" else 2})
    adjudicator = begin(visit, graded.adjudicator)
    page = adjudicator.page
    assert "Reader 1" not in page.content()
    answer(adjudicator, "Glioma of c1", "1")
    expect(page.locator(".option", has_text="You, blind")).to_have_attribute("data-key", "1")
    expect(page.locator("#undo")).to_be_disabled()
    assert "First reader" not in page.content()
    answer(adjudicator, "Glioma of c1", "2")
    assert stored(adjudicator, Ruling) == [("c1", 2, [])]
    adjudicator.press("u")
    answer(adjudicator, "Glioma of c1", "0")
    assert stored(adjudicator, Ruling) == [("c1", 2, []), ("c1", 0, [])]
    assert Ruling.objects.first().reason == "By the rubric, 2: High-grade glioma."
    assert graded.labels()["diagnosis_grade", "glioma of c1"]["value"] == 0


def test_a_and_b_take_a_readers_grade_in_a_quick_dispute(graded, visit):
    for _ in KEYS:
        graded.read(graded.first, {"diagnosis_grade": 2})
        graded.read(graded.second, {"diagnosis_grade": 0})
    adjudicator = begin(visit, graded.adjudicator)
    shown = []
    for case, key in (("c1", "a"), ("c2", "b")):
        expect(adjudicator.page.locator(".subject:visible")).to_have_text(f"Glioma of {case}")
        grade = adjudicator.page.locator(f".option:has([data-key={key}])").get_attribute("data-key")
        shown.append((case, int(grade), []))
        answer(adjudicator, f"Glioma of {case}", key)
    assert stored(adjudicator, Ruling) == shown
