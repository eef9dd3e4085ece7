"""A lead's own questions, from the form to a verified release."""

import json
from urllib.parse import urljoin

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from adjudication.review import amendments
from projects.protocols import current_protocol
from scoring.own_questions import parse_questions
from tests.browser.test_room_controls import barriers

pytestmark = pytest.mark.browser

LOBES = [f"Region {letter}" for letter in "ABCDEFGHIJKL"]
# Its name, subject and type, and what else is typed.
QUESTIONS = [
    ("mass_effect", "case", "yes_no", {"Criteria": "Any shift of the midline counts."}),
    ("shift", "case", "number", {"Measured in": "mm", "agree within": "1"}),
    ("where", "case", "choice", {"Options": "\n".join(LOBES)}),
    ("faults", "trajectory", "multiple", {"Options": "Invented a finding\nMissed a finding\nToo many tests"}),
    ("comment", "trajectory", "text", {}),
]


def define(lead):
    page = lead.page
    lead.go("Protocol")
    page.get_by_role("link", name="Add or change questions").click()
    for name, about, type_, typed in QUESTIONS:
        lead.click("Add a question")
        card = page.locator(".own-question").last
        card.get_by_label("What the reader is asked").fill(f"What of the {name}?")
        card.get_by_label("Name in sheets").fill(name)
        card.get_by_label("Asked about").select_option(about)
        card.get_by_label("Answer", exact=True).select_option(type_)
        for label, text in typed.items():
            card.locator(".field").get_by_label(label).fill(text)
        if name == "shift":
            card.get_by_label("Asked", exact=True).select_option("mass_effect=yes")
            expect(card.locator(".previewed .amount")).to_have_text("mm")
    lead.click("Potential harm")
    with page.expect_navigation():
        page.locator(".own-question").last.get_by_role("button", name="Move up").click()
    expect(page.locator("#effects")).to_contain_text("“potential_harm” is added. That takes 2 answers")
    assert barriers(page) == []
    page.get_by_label("Reason for this change").fill("Our own reading.")
    lead.click("Save as a new version")


def fits_the_screen(page):
    return page.locator(".steps").evaluate("steps => steps.scrollHeight <= steps.clientHeight + 1")


def test_one_question_of_each_type_is_read_disputed_reworded_and_released(team, visit, release, command):
    team.set_protocol(accept_reference=True, depth="final")
    team.import_run()
    lead = visit(team.lead)
    define(lead)
    names = [each.name for each in current_protocol(team.project).settings.questions]
    assert names == ["mass_effect", "shift", "where", "faults", "potential_harm", "comment"]

    for member, shift, region, harm in ((team.first, "4,5", "Shift+A", "0"), (team.second, "5.5", "2", "2")):
        reader = visit(member)
        page = reader.page
        assert reader.start()
        reader.enter_room()
        expect(reader.step.get_by_text("Any shift of the midline counts.")).to_be_visible()
        follow_up = page.locator(".checklist li", has_text="Shift")
        reader.press("2")
        expect(follow_up).to_be_hidden()
        assert reader.kind == "where"
        assert fits_the_screen(page)
        reader.press("ArrowUp", "1")
        expect(follow_up).to_be_visible()
        page.keyboard.type(shift)
        reader.press("Enter", region)
        reader.submit()
        reader.enter_room()
        keys = {"faults": ["1", "2", "3", "2", "Enter"], "potential_harm": [harm]}
        reader.answer_all(lambda kind, *_, keys=keys: keys.get(kind))
        assert reader.kind == "comment"
        if member == team.first:
            reader.press("2")
            page.keyboard.type("Hasty, but right.")
            reader.press("Enter")
        reader.submit()

    adjudicator = visit(team.adjudicator)
    assert adjudicator.start()
    for kind, key in (("where", "Shift+A"), ("potential_harm", "1")):
        adjudicator.enter_room()
        assert adjudicator.kind == kind
        assert fits_the_screen(adjudicator.page)
        adjudicator.press(key)
        adjudicator.page.keyboard.type("The images show this.")
        adjudicator.press("Enter")
        adjudicator.submit()

    def gold():
        return {
            kind: (row["value"], row["answers"]) for (kind, _), row in team.labels().items() if kind in names
        }

    before, page = gold(), lead.page
    assert {kind: value for kind, (value, _) in before.items()} == {
        "mass_effect": "yes",
        "shift": 5,
        "where": "Region L",
        "faults": ["Invented a finding", "Too many tests"],
        "potential_harm": "1 - Mild",
    }
    page.get_by_label("What the reader is asked").first.fill("Is there mass effect?")
    page.get_by_label("Reason for this change").fill("Plainer words.")
    lead.click("Save as a new version")
    expect(page.get_by_role("alert")).to_contain_text("Say whether it is still the same question")
    page.get_by_label("Same question, reworded: keep its 2 answers").check()
    lead.click("Save as a new version")
    assert gold() == before

    lead.go("Results")
    expect(page.locator("[data-column=potential_harm] strong")).to_have_text("1.00")
    expect(page.locator("[data-column='faults: Missed a finding'] strong")).to_have_text("0.00")
    assert barriers(page) == []

    release = release("--provisional")
    command("verify_release", release)
    (run,) = json.loads((release / "scores.json").read_text())["best"]["runs"]
    assert run["questions"]["potential_harm"]["columns"]["potential_harm"]["mean"] == 1
    assert "Hasty, but right." in (release / "answers.jsonl").read_text()
    assert "Is there mass effect?" in (release / "protocol.jsonl").read_text()


def test_an_amendment_opens_a_follow_up_and_a_ruling_takes_a_readers_options(team, visit):
    of_case = {"prompt": "Well?", "about": "case"}
    questions = [
        of_case | {"name": "mass_effect", "type": "yes_no"},
        of_case | {"name": "shift", "type": "number", "only_if": ["mass_effect", "yes"]},
        of_case | {"name": "signs", "type": "multiple", "options": ["Oedema", "Blood"]},
    ]
    team.set_protocol(accept_reference=True, questions=parse_questions(questions))
    read = team.read(team.first, {"mass_effect": "no", "shift": None, "signs": []})
    team.read(team.second, {"mass_effect": "yes", "shift": 9, "signs": ["Blood"]})
    amendments.begin(read, "I looked again.")
    reader = visit(team.first)
    reader.page.goto(urljoin(reader.page.url, reverse("amendment", args=["bench", read.pk])))
    reader.enter_room()
    reader.page.locator(".checklist button", has_text="Mass effect").click()
    reader.press("1")
    assert reader.kind == "shift"
    reader.press("3", "Enter")
    reader.submit()

    adjudicator = visit(team.adjudicator)
    assert adjudicator.start()
    adjudicator.enter_room()
    blood = adjudicator.page.locator(".answer", has_text="Blood").get_attribute("data-key")
    for keys in (["4", "Enter"], [blood]):
        adjudicator.press(*keys)
        adjudicator.page.keyboard.type("The images show this.")
        adjudicator.press("Enter")
    adjudicator.submit()
    labels = team.labels()
    assert labels["shift", None]["value"] == 4
    assert labels["signs", None]["value"] == ["Blood"]
