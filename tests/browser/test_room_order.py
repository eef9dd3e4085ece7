"""What the room spares a reader, and what it holds back until they have answered."""

import pytest
from playwright.sync_api import expect

from adjudication.review.models import Answer
from tests.factories import result_entry

pytestmark = pytest.mark.browser
LONG = "High-grade glioma with necrosis, most likely an IDH-wildtype glioblastoma of the temporal lobe"


def enter(reader):
    assert reader.start()
    reader.enter_room()
    return reader, reader.page


def test_an_unnecessary_series_needs_no_step_and_agrees_with_a_reader_who_ranked_it_last(team, visit):
    team.read(team.first, {"reveal_order": [["u2"], ["u3"], ["u1"]]})
    reader, page = enter(visit(team.second))
    while reader.kind != "evidence_need":
        reader.press("1")
    reader.press("3", "1", "2")
    aside, pool = page.locator(".set-aside .unit"), page.locator(".pool .unit")
    assert (reader.kind, aside.get_attribute("data-unit"), pool.count()) == ("reveal_order", "u1", 2)
    reader.press("1", "2")
    assert reader.kind == "usable"
    reader.press("1")

    # A change of mind brings it back, and takes it out again from wherever it was put.
    need = page.locator(".checklist button", has_text="Need:").first
    need.click()
    reader.press("2")
    assert (reader.kind, aside.count(), pool.count()) == ("reveal_order", 0, 1)
    reader.press("1")
    need.click()
    reader.press("3")
    expect(page.locator("#save-state")).to_have_text("Draft saved")
    page.evaluate("localStorage.clear()")
    page.reload()
    reader.enter_room()
    assert (aside.get_attribute("data-unit"), pool.count()) == ("u1", 0)
    reader.submit()
    assert [each.value for each in Answer.objects.filter(question__kind="reveal_order")] == [
        [["u2"], ["u3"], ["u1"]]
    ] * 2


def test_later_turns_come_with_the_answer_about_a_request_and_the_reader_keeps_their_place(team, visit):
    team.import_run([result_entry(requests=("Figure 1", "Figure 2"), final=LONG)])
    team.set_protocol(accept_reference=True, depth="full")
    reader, page = enter(visit(team.first))
    while reader.kind != "request_match":
        reader.press("1")
    turns, header = page.locator(".timeline li"), page.locator(".pane:visible header")
    assert (turns.count(), "Turn 2" in page.content()) == (1, False)

    page.context.set_offline(True)
    reader.press("1")
    expect(page.locator("#outbox")).to_contain_text("No connection")
    assert (turns.count(), Answer.objects.count()) == (1, 0)
    page.context.set_offline(False)
    expect(turns).to_have_count(2)
    assert (reader.kind, Answer.objects.get().value) == ("image_reading", "appropriate_but_unavailable")
    expect(page.locator("#undo")).to_be_disabled()

    while reader.kind != "location_grade":
        reader.press("1")
    reader.press("k")
    for kind in ("location_grade", "differential_grade", "stopping"):
        assert (reader.kind, turns.count(), "Turn 2:" in header.inner_text()) == (kind, 3, True)
        reader.press("1")
    for place in (turns.last, page.locator(".checklist li").filter(has_not_text="Final list")):
        assert place.locator(".text", has_text=LONG).evaluate("it => it.scrollWidth <= it.clientWidth")
    reader.submit()
    assert (
        Answer.objects.count()
        == team.case().questions.filter(asked=True, phase="trajectory", wanted=1).count()
        > 8
    )


def test_beside_a_trajectory_the_history_takes_the_room_that_the_reference_leaves(team, visit):
    team.import_run([result_entry()])
    team.set_protocol(accept_reference=True)
    reader, page = enter(visit(team.first))
    while reader.kind != "location_grade":
        reader.press("1")

    def cut_off(sentences):
        return page.locator(".history:visible").evaluate(
            """(history, count) => {
              history.firstElementChild.textContent = "He has had a headache for weeks. ".repeat(count);
              return [history, history.parentElement].map((it) => it.scrollHeight > it.clientHeight);
            }""",
            sentences,
        )

    assert (cut_off(7), cut_off(60)) == ([False, False], [True, False])
