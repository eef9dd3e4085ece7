import json
import zipfile

from playwright.sync_api import expect

from adjudication.curation.imports.ratings.tasks import import_ratings_job
from adjudication.review.models import Answer
from tests.rater_books import study
from tests.site import running_site, workup

PUBLISHED = {"Q1": (0.817, 0.6207, 11), "Q2": (0.8, 0.5833, 12), "Q3": (0.933, 0.4667, 4)}


def choose(lead, files):
    lead.go("Import")
    lead.page.get_by_label("Raters' workbooks").set_input_files(files)
    lead.click("Check the workbooks")


def test_a_real_studys_sheets_give_its_agreement_and_a_release(shared, person, tmp_path):
    home = tmp_path / "home"
    with running_site(home) as site:
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        lead.page.get_by_label("Name", exact=True).fill("Study")
        lead.click("Create project")
        choose(lead, sorted((shared / "rater-sheets").glob("*.xlsx")))
        lead.click("Confirm import")
        assert "45 cases, 180 trajectories, 3 questions, 720 answers, 27 rulings" in lead.job_outcome()

        agreement = json.loads(workup(home, "agreement", "study", "--json").stdout)["questions"]
        lead.go("Progress")
        for name, (share, kappa, rulings) in PUBLISHED.items():
            found, (pair,) = agreement[name], agreement[name]["pairs"]
            assert (found["n"], round(found["percent"], 3), round(pair["kappa"]["value"], 4)) == (
                60,
                share,
                kappa,
            )
            rows = lead.page.get_by_role("row").filter(has_text=name)
            expect(rows).to_have_count(2)
            counted, agreed = rows.all_inner_texts()
            assert counted.split() == [name, str(60 - rulings), str(rulings), "0", "120"]
            assert f"{share:.0%} (" in agreed

        lead.go("Releases")
        lead.click("Accept the references")
        lead.page.get_by_label("Version").fill("1.0")
        lead.click("Freeze")
        lead.job_outcome()
        with lead.page.expect_download() as download:
            lead.page.get_by_role("link", name="Download").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path)

    verified = workup(tmp_path / "unused", "verify_release", tmp_path / "study-1.0")
    assert verified.returncode == 0, verified.stderr
    labels = map(json.loads, (tmp_path / "study-1.0" / "labels.jsonl").read_text().splitlines())
    settled = [each for each in labels if each["question"] in PUBLISHED and each["provenance"]]
    assert (len(settled), {each["provenance"] for each in settled}) == (180, {"imported"})


def test_a_lead_corrects_the_mapping_and_a_reader_reads_the_conversations(team, visit, tmp_path):
    files, lead = study(tmp_path), visit(team.lead)
    files[1] = files[1].rename(tmp_path / "final v2.xlsx")
    choose(lead, files[2:])
    lead.page.get_by_label("More workbooks").set_input_files(files[:2])
    lead.click("Add files")
    expect(lead.page.get_by_role("alert")).to_contain_text("final v2.xlsx: say whose it is")
    expect(lead.page.get_by_role("button", name="Confirm import")).to_be_disabled()
    lead.page.get_by_label("final v2.xlsx: whose it is").fill("Outside reader")
    lead.page.get_by_label("Q1: type").select_option("Number")
    lead.click("Update the preview")
    expect(lead.page.get_by_role("alert")).to_contain_text("final v2.xlsx, tab “GPT-4”, cell F5")
    lead.page.get_by_label("Q1: type").select_option("Yes or no")
    lead.click("Update the preview")
    lead.click("Confirm import")
    import_ratings_job(team.project.jobs.get(task="import_ratings").pk)
    assert "8 answers, 1 ruling" in lead.job_outcome()
    assert {each.member.name for each in Answer.objects.all()} == {"rater-1", "Outside reader"}

    team.set_protocol(accept_reference=True)
    reader = visit(team.first)
    reader.start()
    reader.enter_room()
    reader.press("0")
    expect(reader.page.locator(".pane:visible")).to_contain_text("I am [model]. What is wrong?")
    assert "GPT" not in reader.page.content()
