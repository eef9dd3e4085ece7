"""A lead starts the language-model judge, reads both judges' reasons, and tries an answer."""

from playwright.sync_api import expect

from adjudication.judges.llm import judge_project
from adjudication.judges.tasks import import_grades_job
from cases.formats.spreadsheet import write_sheet
from tests.factories import case_entry, result_entry, write_cases, write_run
from tests.fake_endpoint import FakeEndpoint
from tests.homes import empty_home
from tests.judges.test_llm_judge import gives_two
from tests.site import running_site, workup


def test_from_the_results_page_to_the_reason_for_each_grade(tmp_path, person):
    home = empty_home(tmp_path)
    with (
        FakeEndpoint("No JSON here.", then=gives_two) as fake,
        running_site(home, **fake.variables()) as site,
    ):
        lead = person(site.link("Create the lead's account")).sign_up("Lead")
        page = lead.page
        workup(home, "import_cases", "bench", write_cases(tmp_path, [case_entry()])).check_returncode()
        workup(home, "import_run", "bench", write_run(tmp_path, [result_entry()])).check_returncode()
        page.goto(f"{site.url}/p/bench/results/")
        expect(page.locator("#headline")).to_contain_text("6 by rules (version")

        page.get_by_text("Grade with a language model").click()
        page.get_by_role("textbox", name="Model").fill("marker")
        lead.click("Grade what is missing")
        assert "The reply is not JSON." in lead.job_outcome()
        page.locator("#job").get_by_role("link", name="Results").click()
        expect(page.locator("#headline")).to_contain_text("1 ungraded")
        lead.click("Grade what is missing")
        assert "(100 tokens in, 20 out)" in lead.job_outcome()
        page.locator("#job").get_by_role("link", name="Results").click()
        expect(page.locator("#headline")).to_contain_text("6 llm (marker, prompt")

        page.get_by_role("link", name="secret-model", exact=True).click()
        page.get_by_role("link", name="c1", exact=True).click()
        final = page.locator(".graded", has_text="Final diagnosis")
        expect(final).to_contain_text("2 Language model sure Close: High-grade glioma")
        expect(final).to_contain_text("2 Rules")
        labels = page.get_by_role("link", name="The labels, and where they come from")
        final.hover()
        page.mouse.wheel(0, 2000)
        expect(labels).to_be_in_viewport()
        expect(page.get_by_role("heading", level=1)).to_be_in_viewport()
        labels.click()

        page.get_by_label("Kind of answer").select_option("Location")
        page.get_by_label("Answer to grade").fill("right | temporal lobe | white matter")
        lead.press("Enter")
        expect(page.locator("#trial-grade kbd")).to_have_text("1")


def test_a_sheet_of_grades_joins_the_jury_and_the_ranking(team, visit, tmp_path, monkeypatch):
    team.set_protocol(accept_reference=True)
    team.import_cases([case_entry("c2")])
    team.import_run([result_entry("c1"), result_entry("c2")])
    read = {"High-grade glioma": 2, "Abscess": 0, "Metastasis": 1}
    rows = [(case, text, grade) for case in ("c1", "c2") for text, grade in read.items()]
    team.import_reads([(case, who, "diagnosis_grade", *rest) for case, *rest in rows for who in ("A", "B")])
    with FakeEndpoint(then=gives_two) as fake:
        fake.configure(monkeypatch)
        for name in ("strict", "lenient"):
            judge_project(team.project, endpoint="", model=name, name=name, instructions=f"Be {name}.")
    (sheet := tmp_path / "grades.xlsx").write_bytes(
        write_sheet([("Case ID", "Diagnosis", "Grade"), *rows], "xlsx")
    )
    page = visit(team.lead).page
    page.get_by_role("link", name="Results").first.click()
    page.get_by_role("link", name="Add a judge").click()
    page.get_by_label("Sheet").set_input_files(sheet)
    page.get_by_label("Judge's name").fill("theirs")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("main")).to_contain_text("6 grades of 2 cases")
    page.get_by_role("button", name="Import", exact=True).click()
    import_grades_job(team.project.jobs.get().pk)
    page.reload()
    page.locator("#job").get_by_role("link", name="Results").click()
    expect(page.locator("#headline")).to_contain_text("imported:theirs (sheet")

    page.get_by_role("link", name="Add a judge").click()
    page.get_by_label("imported:theirs sits on the jury").check()
    page.get_by_role("button", name="Save the jury").click()
    expect(page.get_by_label("imported:theirs sits on the jury")).to_be_checked()
    page.get_by_role("link", name="Check the judges against physicians").click()
    expect(page.locator(".ranking tbody tr").first).to_contain_text("imported:theirs")
