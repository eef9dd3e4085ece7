from playwright.sync_api import expect

from adjudication.curation.imports.tasks import import_cases_job
from tests.teaching_files import teaching_file, zip_bytes


def test_a_curator_corrects_the_mapping_of_a_teaching_file(team, visit, tmp_path):
    curator = visit(team.curator)
    page = curator.page
    curator.go("Import")
    file = {
        "name": "file.zip",
        "mimeType": "application/zip",
        "buffer": zip_bytes(teaching_file(tmp_path / "file")),
    }
    page.get_by_label("File of cases").set_input_files(file)
    curator.click("Import cases")
    expect(page.get_by_text("2 cases, with 4 pictures")).to_be_visible()
    page.get_by_label("History, further column").first.select_option("")
    expect(page.get_by_label("History, further column")).to_have_count(1)
    curator.click("Confirm import")
    import_cases_job(team.project.jobs.get().pk)
    assert "2 drafts" in curator.job_outcome()
    assert team.project.drafts.get(key="T2").record.history == "A 62 year old man with headache."
