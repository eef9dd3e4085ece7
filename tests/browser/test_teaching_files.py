from playwright.sync_api import expect

from tests.cases.test_case_folders import teaching_file, written
from tests.curation.test_arriving_as_drafts import SHEET
from tests.imaging_files import encoded, image
from tests.site import running_site
from tests.slide_decks import lecture


def test_a_folder_a_deck_and_a_sheet_lead_to_the_queue(person, tmp_path):
    # More files than a form takes.
    slices = {f"Müller/CT/{z}": encoded(image(z=z)) for z in range(101)}
    folder = written(teaching_file(tmp_path / "teaching"), slices)
    with running_site(tmp_path / "home") as site:
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        lead.page.get_by_label("Name", exact=True).fill("Study")
        lead.click("Create project")
        lead.go("Import")
        lead.page.get_by_label("Or a folder").set_input_files(folder)
        expect(lead.page.get_by_text("files are ready to import")).to_be_visible()
        assert lead.page.get_by_label("File of cases").input_value().endswith("teaching.zip")
        lead.click("Import cases")
        assert "3 drafts to review" in lead.job_outcome()
        assert "2 drafts to review" in lead.upload("cases", lecture().saved(tmp_path))

        lead.go("Import")
        lead.page.get_by_label("File of cases").set_input_files(written(tmp_path, {"a.csv": SHEET}) / "a.csv")
        lead.click("Import cases")
        lead.page.get_by_label("Make drafts of").select_option("blocked")
        expect(lead.page.get_by_text("2 will open, and 2 will be drafts")).to_be_visible()
        lead.click("Confirm import")
        assert "2 cases created" in lead.job_outcome()
        lead.page.get_by_role("link", name="Review the drafts").click()
        expect(lead.page.get_by_label("History", exact=True)).to_have_value("Toe pain.")
