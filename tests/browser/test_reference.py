"""By keyboard: correcting the written reference, and giving the diagnosis and site without the proposal."""

import pytest
from playwright.sync_api import expect

from adjudication.gold.protocol import first_case_kinds
from tests.factories import PROPOSAL
from tests.review.test_reference import read_unaided

pytestmark = pytest.mark.browser


def test_a_reader_corrects_the_differential_in_place_and_the_dispute_shows_the_difference(team, visit):
    team.set_protocol(case_kinds=("differential", "diagnosis_rubric"))
    team.read(team.first, {"differential": PROPOSAL, "diagnosis_rubric": ["2: High-grade astrocytoma."]})
    reader = visit(team.second)
    assert reader.start()
    reader.enter_room()
    reader.press("2", "Control+End", "Shift+Enter")
    reader.page.keyboard.type("Tumefactive demyelination")
    reader.press("Enter", "1")
    reader.submit()

    adjudicator = visit(team.adjudicator)
    assert adjudicator.start()
    adjudicator.enter_room()
    expect(adjudicator.step.locator("mark")).to_have_text(["Tumefactive demyelination"])
    for choice in ("Added:", "[was: glioma.]"):
        key = adjudicator.step.locator(".answer", has_text=choice).get_attribute("data-key")
        adjudicator.press(key)
        adjudicator.page.keyboard.type("Usual practice.")
        adjudicator.press("Enter")
    adjudicator.submit()
    labels = team.labels()
    assert labels["differential", None]["value"][3:] == ["Lymphoma", "Tumefactive demyelination"]
    assert labels["diagnosis_rubric", None]["value"] == ["2: High-grade astrocytoma."]


def test_a_reader_answers_before_the_proposal_and_a_ruling_on_the_wording_needs_no_typing(team, visit):
    team.set_protocol(hide_proposal=True, case_kinds=first_case_kinds())
    read_unaided(team.first, diagnosis="Glioblastoma multiforme")
    reader = visit(team.second)
    page = reader.page
    assert reader.start()
    page.wait_for_selector("#impression[data-ready]")
    assert "glioblastoma" not in page.content().lower()
    page.wait_for_selector("#diagnosis[list]")
    page.keyboard.type("medullobl")
    expect(page.locator("datalist option[value=Medulloblastoma]")).to_be_attached()
    page.get_by_label("Diagnosis").clear()
    for typed in ("GBM", "l", "Temporal lobe", "white matter"):
        page.keyboard.type(typed)
        reader.press("Enter")
    assert not team.second.answers.exists()
    reader.submit()
    expect(page.locator(".facts")).to_contain_text("Glioblastoma")
    expect(page.locator("#locked")).to_contain_text("GBM · Left · Temporal lobe")
    page.reload()
    page.wait_for_selector("#read[data-ready]")
    assert page.locator("[data-kind=diagnosis], [data-kind=laterality]").count() == 0

    adjudicator = visit(team.adjudicator)
    assert adjudicator.start()
    adjudicator.enter_room()
    adjudicator.press("3", "Enter")
    adjudicator.submit()
    label = team.labels()["diagnosis", None]
    assert (label["value"], label["mode"]) == ("Glioblastoma", "proposal_hidden")
    assert team.labels()["laterality", None]["state"] == "agreed"
