import json
import shutil
from collections import Counter

import pytest
from celery import current_app
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from adjudication.benchmarks.explained.formats.open_xddx import OPEN_XDDX
from adjudication.benchmarks.workup.formats.case_sheet import read_case_table
from adjudication.trajectories.formats import RunSource, find_runs
from adjudication.trajectories.importing import import_runs
from cases.benchmark_types import benchmark_type
from cases.case_files import read_case_file, read_known_table
from cases.formats.spreadsheet import write_sheet
from cases.importing import import_cases
from projects.models import Job
from projects.progress import silent
from scoring.errors import InputError
from tests.benchmarks import file_samples as files
from tests.benchmarks.file_samples import liveclin_case, liveclin_results, mcq, write_lines
from tests.factories import case_entry, write_cases


def current(crew, key):
    return crew.project.cases.get(key=key).revision.record


def test_a_zip_of_liveclin_imports_once_and_keeps_the_date_that_it_was_given(crew, command, tmp_path):
    files.write_pictures(tmp_path / "set/image", "f1.png", "f2.png")
    write_lines(tmp_path / "set/h1.jsonl", [liveclin_case(), liveclin_case(pmc="78", year=2020)])
    write_lines(tmp_path / "set/results.json", [liveclin_results()])
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "set")
    report = command("import_cases", "bench", archive, "--published", "2025-06")
    assert (report["created"], report["questions"], report["warnings"]) == (2, 4, [])
    assert report["summary"].endswith("The file has 4 questions.")
    assert command("import_cases", "bench", archive)["unchanged"] == 2
    assert (current(crew, "77").published, current(crew, "78").published) == ("2025-06", "2020")
    assert crew.project.images.count() == 2
    assert [command("import_run", "bench", archive)["unchanged"] for _ in range(2)] == [0, 1]


def test_a_workup_keeps_its_date_when_an_import_gives_none(crew, tmp_path):
    path = write_cases(tmp_path / "cases", [case_entry()])
    import_cases("bench", path, published="2025-06")
    assert import_cases("bench", path)["unchanged"] == 1
    crew.import_cases([case_entry() | {"clinical_history": "A new history."}])
    assert (current(crew, "c1").history, current(crew, "c1").published) == ("A new history.", "2025-06")
    import_cases("bench", path, published="2024")
    assert current(crew, "c1").published == "2024"


def test_a_case_with_nothing_to_score_against_is_pointed_out(crew, tmp_path):
    (tmp_path / "x.csv").write_bytes(write_sheet([files.XDDX[0], ["1", "A cough.", "", "", "{}", ""]], "csv"))
    assert "case 1 has no diagnoses" in import_cases("bench", tmp_path / "x.csv")["warnings"][0]
    path = write_lines(tmp_path / "q.jsonl", [files.question(answer=None, images=[])])
    assert "case q1 has no answer" in import_cases("other", path)["warnings"][0]
    assert import_cases("logged", write_lines(path, [files.conversation()]))["warnings"] == []


def test_a_run_stays_pinned_to_the_stages_that_it_saw(crew, tmp_path):
    stages = [mcq("One"), mcq("Two")]
    cases = write_lines(tmp_path / "c.jsonl", [liveclin_case(stages), liveclin_case(stages, pmc="78")])
    import_cases("bench", cases)
    results = liveclin_results()
    import_runs(crew.project, write_lines(tmp_path / "r.json", [results]))
    import_cases("bench", write_lines(cases, [liveclin_case([mcq("New"), *stages])]))
    results["cases"] += liveclin_results(case_id="78")["cases"]
    assert import_runs(crew.project, write_lines(tmp_path / "r.json", [results]))["trajectories"] == 2
    seen = crew.project.runs.get(state="published").trajectories.get(case__key="77")
    assert (seen.revision.number, [reply.stage for reply in seen.record.replies]) == (1, ["s1", "s2"])


def test_a_project_takes_one_kind(crew, tmp_path):
    import_cases("bench", write_lines(tmp_path / "c.jsonl", [liveclin_case()]))
    write_cases(tmp_path / "workups", [case_entry()])
    (tmp_path / "sheet.csv").write_text("id,history,diagnosis\n1,Pain.,Gout\n")
    (tmp_path / "xddx.csv").write_bytes(write_sheet(files.XDDX, "csv"))
    for name in ("workups", "sheet.csv", "xddx.csv"):
        with pytest.raises(InputError, match=f"{name}: This project holds staged questions"):
            import_cases("bench", tmp_path / name)
    assert crew.project.cases.count() == 1


def test_a_project_of_workups_names_the_kind_of_a_foreign_run(team, tmp_path):
    (tmp_path / "dual.csv").write_bytes(write_sheet(files.DUAL_INF, "csv"))
    write_lines(tmp_path / "log.json", [files.conversation()])
    for name, kind in (("dual.csv", "explained differentials"), ("log.json", "tool-using agents")):
        with pytest.raises(InputError, match=f"{name} is a run of {kind}"):
            import_runs(team.project, tmp_path / name)


def test_a_log_stores_its_pictures_and_leaves_known_cases_alone(crew, tmp_path):
    import_cases("bench", write_lines(tmp_path / "q.jsonl", [files.question(images=[])]))
    log = write_lines(tmp_path / "log.json", [files.conversation(), files.conversation(question_id="q2")])
    assert (import_cases("bench", log)["created"], current(crew, "q1").stages[0].key) == (1, "B")
    assert [import_runs(crew.project, log)["unchanged"] for _ in range(2)] == [0, 1]
    shown = crew.project.runs.get().trajectories.first().record.pictures
    assert shown == [crew.project.images.get().sha256]


def upload(client, what, rows, **fields):
    file = SimpleUploadedFile("gpt.xlsx", write_sheet(rows, "xlsx"))
    return client.post(reverse("imports", args=["bench"]), {"what": what, "file": file, **fields})


def finish_job():
    job = Job.objects.latest("pk")
    current_app.tasks[job.task](job.pk)
    job.refresh_from_db()
    assert job.state == "done", job.error
    return job.result


# A job renews its lease from a thread, which would wait for a transaction around the test.
@pytest.mark.django_db(transaction=True)
def test_the_page_takes_open_xddx_and_dual_inf_without_a_column_preview(crew, client):
    client.force_login(crew.curator.user)
    assert "is not a date" in upload(client, "cases", files.XDDX, published="June").text
    upload(client, "cases", files.XDDX, published="2024")
    assert (finish_job()["findings"], current(crew, "2").published) == (4, "2024")
    upload(client, "runs", files.DUAL_INF)
    assert finish_job()["runs"] == ["gpt"]

    changed = [files.XDDX[0], [*files.XDDX[2][:4], "{'COPD': ['cough']}", "Chest"]]
    upload(client, "cases", changed, published="2025")
    page = client.get(reverse("import-preview", args=["bench", finish_job()["held"]]))
    assert "1 changed" in page.text
    assert "column-id" not in page.text
    client.post(page.request["PATH_INFO"], {"action": "confirm", "fingerprint": page.context["fingerprint"]})
    assert (finish_job()["updated"], current(crew, "2").headline) == (1, "COPD")
    assert current(crew, "2").published == "2025"

    sent = {"file": SimpleUploadedFile("x.csv", write_sheet(changed, "csv")), "published": "2026"}
    assert client.post(reverse("api-import-cases", args=["bench"]), sent).status_code == 202
    assert (finish_job()["updated"], current(crew, "2").published) == (1, "2026")


def test_the_liveclin_sample_is_written_as_it_came_and_its_results_add_up(shared):
    cases = read_case_file(shared / "liveclin", None, silent)[0].cases
    written = [
        benchmark_type("staged").case_format.entry_of(key, case, lambda each: each.name)
        for key, case in cases.items()
    ]
    assert written == list(map(json.loads, (shared / "liveclin/demo.jsonl").read_text().splitlines()))
    (found,) = find_runs(RunSource(shared / "liveclin", benchmark_type("staged"))).runs
    right = [
        [
            reply.letter == stage.key
            for reply, stage in zip(read.record.replies, cases[key].stages, strict=True)
        ]
        for key, read in found.read(cases).trajectories.items()
    ]
    assert (len(right), sum(map(all, right)), sum(map(len, right)), sum(map(sum, right))) == (10, 2, 46, 34)


def test_the_whole_of_open_xddx(shared):
    table = read_case_table((shared / "open-xddx/Open-XDDx.xlsx").read_bytes(), name="Open-XDDx.xlsx")
    file = read_known_table(OPEN_XDDX, table, None)[0]
    counts = sum((Counter(case.own_counts()) for case in file.cases.values()), Counter())
    assert (len(file.cases), counts["diagnoses"], counts["findings"]) == (570, 2619, 8245)
    assert counts["anchored"] >= 7094
    assert ["case 136" in warning for warning in file.warnings] == [True]


def test_every_call_of_the_real_logs_is_paired(shared):
    cases = read_case_file(shared / "tool-logs", None, silent)[0].cases
    skipped, talks = (
        found.read(cases)
        for found in find_runs(RunSource(shared / "tool-logs", benchmark_type("tools"))).runs
    )
    assert (len(cases), len(skipped.failures), skipped.trajectories, talks.warnings) == (25, 20, {}, [])
    paired = {
        key: sum(call.result is not None for call in read.record.calls)
        for key, read in talks.trajectories.items()
    }
    assert paired == {"0": 8, "2": 7, "3": 20, "4": 6, "5": 6}
