"""An adjudicator's day by keyboard: instructions, a blind answer, a flag, and a case sent back."""

import pytest
from playwright.sync_api import expect

from adjudication.review import queue
from cases.revisions import set_retired
from projects.models import Role
from tests import factories
from tests.factories import case_entry
from tests.site import wait_until

pytestmark = pytest.mark.browser


def test_an_adjudicator_answers_blind_then_flags_and_sends_back_by_keyboard(team, visit):
    team.set_protocol(adjudicators_answer_first=True, instructions="Sides are the patient's.")
    team.import_run()
    team.read(team.first)
    team.read(team.second, {"laterality": "right", "supported": "no"})
    adjudicator = visit(team.adjudicator)
    page = adjudicator.page
    assert adjudicator.start()
    expect(page.get_by_text("Sides are the patient's.")).to_be_visible()
    adjudicator.submit()
    adjudicator.enter_room()
    expect(page.locator("h1")).to_contain_text("Your own answer first")
    assert page.locator(".answer").count() == 0
    adjudicator.press("1", "5", "Enter")
    expect(adjudicator.step.get_by_text("You, blind")).to_be_visible()
    adjudicator.enter_room()

    adjudicator.press("e", "3")
    page.keyboard.type("Which of 2 sides?")
    adjudicator.press("Enter")
    expect(page.get_by_text("The lead has your flag.")).to_be_visible()
    assert team.case().concerns.values_list("text", "question__kind").get() == (
        "Which of 2 sides?",
        "laterality",
    )
    adjudicator.press("c")
    expect(adjudicator.step.get_by_label("Bilateral")).to_be_checked()
    adjudicator.press("Escape", "e", "1")
    page.keyboard.type("The images are flipped.")
    adjudicator.submit()
    expect(page.get_by_text("Case c1 went back to its curator.")).to_be_visible()
    assert team.case().decisions.get().reason == "The images are flipped."


def test_the_next_dispute_is_drawn_ahead_and_shown_only_once_the_server_confirms_it(team, visit):
    team.import_cases([case_entry("c2")])
    for _ in range(2):
        team.read(team.first)
        team.read(team.second, {"laterality": "right"})
    adjudicator = visit(team.adjudicator)
    page, held_up = adjudicator.page, []
    assert adjudicator.start()
    page.wait_for_selector("main[data-ahead]")
    first = page.url
    adjudicator.press("a")
    page.keyboard.type("The images show this.")
    adjudicator.press("Enter")
    page.wait_for_selector(".behind .frame[data-status=ready]", state="attached")
    page.locator(".behind").evaluate("it => it.dataset.wasBehind = ''")
    page.route("**/submit/", lambda route: held_up.append(route))
    adjudicator.press("Enter")
    wait_until(lambda: page.title() and held_up, 30)
    assert page.url == first
    held_up[0].continue_()
    expect(page.locator("[data-was-behind] h1")).to_be_visible()
    page.unroute("**/submit/")
    adjudicator.press("a")
    page.keyboard.type("The images show this.")
    adjudicator.press("Enter")
    adjudicator.submit()
    assert team.adjudicator.rulings.count() == 2


def test_on_a_small_screen_the_reason_and_every_button_stay_in_view(team, visit):
    entry = case_entry("c2")
    series = entry["imaging_examinations"]
    for number in range(4, 11):
        facts = {
            "modality": "MRI",
            "acquisition": f"Echo {number}",
            "view": "axial",
            "imaged_region": "brain",
        }
        series.append(series[-1] | {"figure": f"Figure {number}", "meta_info": facts})
    team.set_protocol(instructions="Sides are the patient's.")
    team.import_cases([entry])
    set_retired(team.case(), True, by=team.lead, reason="Not needed here.")
    order = [[f"u{number}"] for number in range(1, 11)]
    for reader, groups, steps in ((team.first, [["u3", "u4"]], order), (team.second, [], order[::-1])):
        team.read(reader, {"evidence_need": "essential", "alternatives": groups, "reveal_order": steps})
    adjudicator = visit(team.adjudicator)
    page = adjudicator.page
    assert adjudicator.start()
    adjudicator.submit()
    adjudicator.enter_room()
    page.locator(".bar > .spacer").evaluate(
        """it => it.insertAdjacentHTML("beforebegin", `<p class="notice info">A dispute on case c1 has ended
        meanwhile. Your draft is kept wherever it still applies.</p>`)"""
    )
    for width, height in ((1280, 800), (1366, 650)):
        page.set_viewport_size({"width": width, "height": height})
        for kind, words in (
            ("alternatives", "Either of these is enough MRI · DWI MRI · Echo 4 axial"),
            ("reveal_order", "Step 1 CT · non-contrast"),
        ):
            id_ = page.locator(f".step[data-kind={kind}]").get_attribute("data-id")
            page.locator(f"[data-step='{id_}']").click()
            expect(adjudicator.step.locator(".answers")).to_contain_text(words)
            expect(adjudicator.step.locator("h2")).to_be_in_viewport(ratio=0.99)
            controls = ".bar button, .tools button, .extras > *, .right > footer > button"
            for control in page.locator(controls).filter(visible=True).all():
                expect(control).to_be_in_viewport(ratio=0.99, timeout=2000)


def open_dispute(team, visit):
    adjudicator = visit(team.adjudicator)
    assert adjudicator.start()
    adjudicator.enter_room()
    return adjudicator


def rule(adjudicator, key, reason):
    adjudicator.press(key)
    adjudicator.page.keyboard.type(reason)
    adjudicator.press("Enter")


def test_a_reason_is_never_taken_for_keys_even_where_the_ruling_has_one_already(team, visit):
    team.read(team.first, {"diagnosis": "Brain abscess"})
    team.read(team.second, {"diagnosis": "Cerebral abscess", "supported": "no"})
    adjudicator = open_dispute(team, visit)
    rule(adjudicator, "=", "Same disease")
    assert adjudicator.kind == "supported"
    expect(adjudicator.step.locator(":checked")).to_have_count(0)
    rule(adjudicator, "1", "First thought")
    rule(adjudicator, "3", "A bad fit")
    adjudicator.press("ArrowUp", "2")
    rule(adjudicator, "Control+a", "Pyogenic abscess")
    adjudicator.page.keyboard.type("Both are vague")
    adjudicator.press("Enter")
    adjudicator.submit()
    assert set(team.adjudicator.rulings.values_list("value", "reason")) == {
        ("Pyogenic abscess", "Both are vague"),
        ("no", "A bad fit"),
    }


def test_no_refusal_lingers_after_another_adjudicator_ruled_first(team, visit):
    team.read(team.first)
    team.read(team.second, {"laterality": "right", "supported": "no"})
    adjudicator = open_dispute(team, visit)
    page = adjudicator.page
    rule(adjudicator, "3", "The images say so")
    rule(adjudicator, "3", "The images say so")
    other = factories.member(team.project, "Other", Role.ADJUDICATOR)
    question = team.case().questions.get(kind="laterality")
    factories.complete(queue.rule_again(other, question), {"laterality": "midline"})
    adjudicator.press("Enter")
    expect(page.locator("#problem")).to_contain_text("Someone else has ruled here")
    page.reload()
    adjudicator.enter_room()
    adjudicator.submit()
    assert team.labels()["supported", None]["value"] == "no"
    assert team.labels()["laterality", None]["value"] == "midline"
    expect(page.locator("#outbox")).to_be_empty(timeout=2000)

    adjudicator.open_case("c1")
    table = page.locator(".labels").first.bounding_box()
    button = page.get_by_role("button", name="Rule on this").first.bounding_box()
    assert button["x"] + button["width"] <= table["x"] + table["width"]


def test_a_dispute_on_how_a_trajectory_ended_opens_at_its_end(team, visit):
    team.import_run()
    for reader in (team.first, team.second):
        team.read(reader)
    team.read(team.first, {"location_grade": 3, "stopping": "timely"})
    team.read(team.second, {"location_grade": 1, "stopping": "late"})
    adjudicator = open_dispute(team, visit)
    page = adjudicator.page
    for kind in ("location_grade", "stopping"):
        assert adjudicator.kind == kind
        expect(page.locator(".timeline:visible li").last).to_have_attribute("aria-current", "true")
        expect(page.locator(".timeline:visible").get_by_text("Stopped.")).to_be_in_viewport()
        adjudicator.press("k")
        rule(adjudicator, "2", "By the rubric")


def test_a_dispute_on_the_final_list_shows_every_grade_without_scrolling(team, visit):
    team.import_run()
    team.read_twice()
    team.read(team.first, {"differential_grade": 3, "stopping": "timely"})
    team.read(team.second, {"differential_grade": 1, "stopping": "late"})
    adjudicator = open_dispute(team, visit)
    adjudicator.page.set_viewport_size({"width": 1366, "height": 768})
    adjudicator.step.locator(".subject li").evaluate_all(
        "(all, more) => all.forEach((it) => it.append(more))", " with haemorrhage, oedema and mass effect"
    )
    lowest, reason = (adjudicator.step.locator(it).last.bounding_box() for it in (".option", ".with-reason"))
    assert lowest["y"] + lowest["height"] <= reason["y"]
    rule(adjudicator, "a", "By the rubric")
    expect(adjudicator.step.get_by_text("Essential:")).to_be_in_viewport(ratio=0.99)


def test_a_request_says_that_its_answer_locks_and_offers_no_key_that_is_not_needed(team, visit):
    team.import_run()
    team.set_protocol(accept_reference=True, depth="full")
    reader = visit(team.first)
    assert reader.start()
    reader.enter_room()
    expect(reader.page.get_by_text("locked as soon as the other")).to_have_js_property("hidden", False)
    while reader.kind != "request_match":
        reader.press("1")
    expect(reader.step.get_by_text("Choosing an answer locks it and shows the next turn.")).to_be_visible()
    expect(reader.page.locator("#submit")).to_be_hidden()
    reader.press("1")
    expect(reader.page.locator(".timeline:visible").get_by_text("Turn 2")).to_be_visible()
    assert team.first.answers.get().question.kind == "request_match"
