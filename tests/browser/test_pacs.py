"""From an accession number to a draft, against Orthanc."""

import pytest
from playwright.sync_api import expect

from cases.tasks import import_pacs_job
from tests.fake_pacs import ACCESSION, PRIOR, orthanc_with, write_study

pytestmark = pytest.mark.browser


def test_a_curator_pulls_a_study_and_then_its_prior(team, visit, tmp_path):
    folder = write_study(tmp_path / "pacs", series=2, SeriesDescription="t2_tse_tra <b>")
    write_study(folder, series=1, slices=3, SeriesDescription="localizer")
    write_study(folder, PRIOR, series=3, study=2, StudyDate="20230501", PatientID="Elsewhere")
    page, addresses = visit(team.curator).page, []
    page.on("request", lambda request: addresses.append(request.url))

    def search(number):
        page.get_by_label("Accession numbers").fill(number)
        page.keyboard.press("Enter")

    def pull():
        page.get_by_role("button", name="Pull the ticked series").click()
        page.wait_for_selector("#job")
        import_pacs_job(team.project.jobs.latest("pk").pk)
        page.get_by_role("link", name="Open the draft").click()
        page.wait_for_selector("#editor[data-ready]")

    with orthanc_with(folder):
        page.get_by_role("link", name="Import", exact=True).click()
        search(ACCESSION)
        expect(page.get_by_label("2. t2_tse_tra <b>")).to_be_checked()
        expect(page.get_by_label("1. localizer")).not_to_be_checked()
        pull()
        expect(page.locator("[data-card][data-stack]")).to_have_count(1)

        page.get_by_label("History").fill("Two years of hearing loss.")
        page.get_by_role("link", name="From the PACS").click()
        search(PRIOR)
        page.get_by_role("button", name="Pull the ticked series").click()
        expect(page.get_by_role("alert")).to_contain_text("are of two patients")
        page.get_by_label("They are one person").check()
        pull()

    expect(page.get_by_label("Time point").last).to_have_value("prior")
    expect(page.get_by_label("History")).to_have_value("Two years of hearing loss.")
    assert [address for address in addresses if "Planted" in address] == []
