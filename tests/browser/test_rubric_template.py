"""The template of rubrics, and the proposals that follow it in the editor."""

from django.urls import reverse
from playwright.sync_api import expect

from tests.editor_tab import Tab


def test_a_rubric_follows_the_template_and_then_the_diagnosis(team, visit):
    tab = Tab(team.curator)
    tab.save("template", history="Fever.", diagnosis="Abscess", side="left", region="Pons")
    page = visit(team.curator).page
    site = page.url.removesuffix(reverse("project", args=["bench"]))
    page.goto(site + reverse("rubric-template", args=["bench"]))
    page.get_by_label("Diagnosis grade 3", exact=True).fill("Names {diagnosis}.")
    expect(page.locator("#template-preview")).to_contain_text("Names Glioblastoma.")
    page.get_by_role("button", name="Save the template").click()
    expect(page.get_by_text("The template is saved")).to_be_visible()

    page.goto(site + tab.url("editor", tab.draft_id))
    page.locator("#id_diagnosis").fill("Glioma")
    expect(page.locator("#id_diagnosis_3")).to_have_value("Names Glioma.")
    mark = page.locator("[data-note=proposed-diagnosis_rubric]")
    expect(mark).to_be_visible()
    page.locator("#id_diagnosis_2").fill("A tumour of the brain.")
    expect(mark).to_be_hidden()
