import json
import re
import shutil
from datetime import timedelta
from io import StringIO

import pytest
from celery import current_app
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from adjudication.review.models import ExposureType
from cases.models import HeldUpload
from cases.revisions import revise
from projects.models import Job, Project, Role
from tests.factories import case_entry, member, write_cases
from tests.teaching_files import teaching_file, write_files, zip_bytes

# A job renews its lease from a thread, which would wait for a transaction around the test.
pytestmark = pytest.mark.django_db(transaction=True)

NEW = b"case_id,history,diagnosis\nc2,Toe pain.,Gout\n"
CHANGED = b"case_id,history,diagnosis\nc1,A new history.,Gliosarcoma\n"
WIDE = b"case_id,Leak,secret-model,other-model\nc1,no,Sarcoid,Tuberculoma\n"


@pytest.fixture
def curator(client, team):
    client.force_login(team.curator.user)
    return client


def upload(client, data, what="cases", name="sheet.csv"):
    file = SimpleUploadedFile(name, data)
    return client.post(reverse("imports", args=["bench"]), {"what": what, "file": file}, follow=True)


def press(client, page, action, **fields):
    fields |= {"action": action, "fingerprint": page.context.get("fingerprint", "")}
    return client.post(page.request["PATH_INFO"], fields, follow=True)


def finish_job():
    job = Job.objects.latest("pk")
    current_app.tasks[job.task](job.pk)
    job.refresh_from_db()
    assert job.state == "done", job.error
    return job.result


def zipped(tmp_path, entry):
    write_cases(tmp_path / "zip", [entry])
    shutil.make_archive(tmp_path / "cases", "zip", tmp_path / "zip")
    return (tmp_path / "cases.zip").read_bytes()


def held_page(client, result):
    return client.get(reverse("import-preview", args=["bench", result["held"]]))


def test_a_sheet_is_imported_only_when_confirmed(curator, team):
    page = upload(curator, NEW)
    assert "Toe pain." in page.text
    assert (team.project.cases.count(), Job.objects.count()) == (1, 0)
    stored = HeldUpload.objects.get().stored
    press(curator, page, "confirm")
    assert finish_job()["created"] == 1
    assert not HeldUpload.objects.exists()
    assert not default_storage.exists(stored)


def test_a_corrected_mapping_is_previewed_before_it_is_used(curator, team):
    page = upload(curator, b"Which,title,Truth\nc2,Toe pain.,Gout\n")
    assert "no column for the id" in page.text
    page = press(curator, page, "confirm", **{"column-id": 0, "column-history": 1, "column-diagnosis": 2})
    assert "1 new case" in page.text
    assert not Job.objects.exists()
    press(curator, page, "confirm")
    finish_job()
    record = team.case("c2").revision.record
    assert (record.title, record.history, record.diagnosis) == ("", "Toe pain.", "Gout")


def test_a_change_shows_its_diff_and_cost_and_records_the_exposure(curator, team):
    team.read_twice()
    team.import_run()
    page = upload(curator, CHANGED)
    assert "<ins>Gliosarcoma</ins>" in page.text
    assert "<strong>24 answers</strong>" in page.text
    assert page.context["impact"].runs == (1,)
    assert team.curator.exposures.filter(of=ExposureType.REFERENCE, case=team.case()).exists()
    press(curator, page, "confirm")
    assert finish_job()["answers_reopened"] == 24


def test_a_curator_who_reads_sees_no_diagnosis_and_no_models_name(client, team):
    client.force_login(member(team.project, "Both", Role.CURATOR, Role.READER).user)
    page = upload(client, CHANGED)
    assert "1 changed" in page.text
    assert "Glio" not in page.text
    page = upload(client, WIDE, "runs")
    assert "2 runs" in page.text
    press(client, page, "confirm", **{"lists-models": "yes", "model": [2]})
    press(client, page, "confirm")
    seen = page.text + str(finish_job())
    assert [word for word in ("secret-model", "other-model", "Sarcoid") if word in seen] == []


def test_a_models_column_can_be_unticked(curator):
    page = upload(curator, WIDE, "runs")
    page = press(curator, page, "preview", **{"lists-models": "yes", "model": [3]})
    press(curator, page, "confirm")
    assert finish_job()["runs"] == ["other-model"]


def test_a_zip_of_new_cases_goes_straight_through(curator, tmp_path):
    upload(curator, zipped(tmp_path, case_entry("c2")), name="cases.zip")
    assert finish_job()["created"] == 1
    assert not HeldUpload.objects.exists()


def test_a_zip_that_changes_a_case_waits_for_confirmation(curator, team, tmp_path):
    upload(curator, zipped(tmp_path, case_entry(final_diagnosis="Gliosarcoma")), name="cases.zip")
    page = held_page(curator, finish_job())
    assert "<ins>Gliosarcoma</ins>" in page.text
    assert team.case().revision.number == 1
    press(curator, page, "confirm")
    assert finish_job()["updated"] == 1
    assert team.case().revision.record.diagnosis == "Gliosarcoma"


def test_a_case_edited_since_the_preview_is_previewed_again(curator, team):
    page = upload(curator, CHANGED)
    edited = team.case().revision.record.model_copy(update={"diagnosis": "Lymphoma"})
    revise(team.case(), edited, based_on=1, by=team.lead, reason="")
    press(curator, page, "confirm")
    assert "a curator have changed “Diagnosis”" in held_page(curator, finish_job()).text
    assert team.case().revision.record == edited


def test_a_held_upload_is_its_uploaders_alone(curator, team):
    path = upload(curator, NEW).request["PATH_INFO"]
    curator.force_login(team.lead.user)
    assert curator.get(path).status_code == curator.post(path, {"action": "cancel"}).status_code == 404
    assert HeldUpload.objects.exists()


@pytest.mark.parametrize("how", ["cancel", "a day passes"])
def test_a_held_upload_is_deleted(curator, how):
    page = upload(curator, NEW)
    stored = HeldUpload.objects.get().stored
    assert default_storage.exists(stored)
    if how != "cancel":
        HeldUpload.objects.update(created_at=timezone.now() - timedelta(hours=25))
    press(curator, page, "cancel" if how == "cancel" else "confirm")
    assert (HeldUpload.objects.count(), Job.objects.count(), default_storage.exists(stored)) == (0, 0, False)


def test_a_file_that_is_no_table_is_refused_and_not_kept(curator):
    assert "old .xls workbook" in upload(curator, b"\xd0\xcf\x11\xe0 old", name="old.xls").text
    assert not HeldUpload.objects.exists()


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_the_templates_import(curator, command, tmp_path, ending):
    def template(what):
        path = tmp_path / f"{what}.{ending}"
        path.write_bytes(curator.get(reverse("import-template", args=["bench", what, ending])).content)
        return path

    assert command("import_cases", "bench", template("cases"))["created"] == 1
    assert command("import_run", "bench", template("answers"))["trajectories"] == 2
    assert command("import_reads", "bench", template("reads"))["answers"] == 2


def test_a_dry_run_reports_the_cost_and_stores_nothing(team, command, tmp_path):
    team.read_twice()
    team.import_run()
    (tmp_path / "c.csv").write_text("id,Story,diagnosis\nc1,A new history.,Glioblastoma\n")
    arguments = (tmp_path / "c.csv", "--column", "history=Story")
    dry = command("import_cases", "bench", *arguments, "--dry-run")
    assert dry["changed"] == [{"case_id": "c1", "answers_reopened": 24, "runs_concerned": [1]}]
    assert team.case().revision.number == 1
    assert command("import_cases", "other", *arguments, "--dry-run")["created"] == 1
    assert Project.objects.count() == 1
    assert command("import_cases", "bench", *arguments)["changed"] == dry["changed"]
    assert team.case().revision.number == 2


@pytest.mark.parametrize("dry_run", [True, False])
def test_the_api_takes_columns_and_a_dry_run(curator, team, dry_run):
    file = SimpleUploadedFile("c.csv", b"id,Story\nc1,A new history.\n")
    sent = {"file": file, "column": ["history=Story"]} | ({"dry_run": "true"} if dry_run else {})
    assert curator.post("/api/v1/projects/bench/imports/cases/", sent).status_code == 202
    assert finish_job()["updated"] == 1
    assert (team.case().revision.record.history == "A new history.") is not dry_run


def test_the_count_of_reopened_answers_is_kept_from_a_blind_reader(client, team):
    team.read(team.first, {"usable": "no"})
    client.force_login(member(team.project, "Both", Role.CURATOR, Role.READER).user)
    page = upload(client, CHANGED)
    assert "Their number is hidden" in page.text
    assert "This reopens" not in page.text
    press(client, page, "confirm")
    report = finish_job()
    assert (report["answers_reopened"], report["changed"][0]["answers_reopened"]) == (None, None)
    assert "reopened" not in report["summary"]


def test_a_preview_that_reopened_no_answer_is_shown_again_after_a_read(curator, team):
    page = upload(curator, CHANGED)
    assert "reopens no answer" in page.text
    team.read(team.first)

    press(curator, page, "confirm")
    page = held_page(curator, finish_job())

    assert ("This reopens <strong>" in page.text, team.case().revision.number) == (True, 1)
    press(curator, page, "confirm")
    assert finish_job()["updated"] == 1


POLISH = "case_id,history,diagnosis\nc2,Ból głowy.,Oponiak złośliwy\n".encode("cp1250")
RUSSIAN = {
    "cases": "case_id,history,diagnosis\nc2,Headache.,глиома\n",
    "runs": "case_id,model,diagnosis\nc1,alpha,глиома\n",
    "reads": "case_id,reader,question,value\nc1,Someone New,diagnosis,глиома\n",
}


def test_the_preview_names_the_encoding_and_takes_another(curator, team):
    page = upload(curator, POLISH)
    assert '<option value="windows-1250" selected>' in page.text
    assert page.context["preview"].sample == ["Ból", "głowy", "złośliwy"]
    page = press(curator, page, "preview", encoding="utf-8")
    assert "line 2: this is not text in the encoding utf-8" in page.text
    page = press(curator, page, "confirm", encoding="windows-1252")
    assert "z³oœliwy" in page.context["preview"].sample
    assert not Job.objects.exists()
    press(curator, page, "confirm", encoding="windows-1252")
    assert finish_job()["encoding"] == "windows-1252"
    assert team.project.cases.get(key="c2").revision.record.diagnosis == "Oponiak z³oœliwy"


@pytest.mark.parametrize("what", RUSSIAN)
def test_the_api_and_the_commands_take_an_encoding(curator, what, tmp_path):
    data, address = RUSSIAN[what].encode("koi8-r"), f"/api/v1/projects/bench/imports/{what}/"
    refused = curator.post(address, {"file": SimpleUploadedFile("a.csv", data), "encoding": "klingon"})
    assert refused.status_code == 400
    (tmp_path / "a.csv").write_bytes(data)
    command, out = f"import_{what}".replace("runs", "run"), StringIO()
    call_command(command, "bench", tmp_path / "a.csv", "--encoding=koi8-r", "--json", stdout=out)
    report = json.loads(out.getvalue())
    assert (report["encoding"], report["encoding_sample"]) == ("koi8-r", ["глиома"])
    assert report["warnings"][0].startswith("a.csv: read as koi8-r, which gives “глиома”.")
    curator.post(address, {"file": SimpleUploadedFile("a.csv", data), "encoding": "koi8-r"})
    assert finish_job()["encoding"] == "koi8-r"


def test_a_zip_of_own_files_is_mapped_before_its_job(curator, team, tmp_path):
    page = upload(curator, zip_bytes(teaching_file(tmp_path / "file")), name="file.zip")
    assert "2 cases, with 4 pictures" in page.text
    assert not Job.objects.exists()
    titles = page.context["cards"][0]["table"].titles
    page = press(
        curator, page, "preview", **{"column-history": [titles.index("Story.Presenting complaint"), ""]}
    )
    press(curator, page, "confirm")
    assert finish_job()["drafts"] == 2
    record = team.project.drafts.get(key="T1").record
    assert (record.history, len(record.evidence)) == ("A 61 year old man with headache.", 2)


def test_a_reader_who_maps_own_files_sees_no_answer_caption_or_model(client, team, tmp_path):
    folder = teaching_file(tmp_path / "file")
    cases = [each | {"secret-model": "Sarcoid"} for each in json.loads((folder / "topics.json").read_text())]
    client.force_login(member(team.project, "both", Role.LEAD, Role.READER).user)
    page = upload(client, zip_bytes(write_files(folder, {"topics.json": cases})), name="file.zip")
    assert "Presenting complaint" in page.text
    assert not re.search("Glioblastoma|Caption 1|temporal|biopsy|secret-model|Sarcoid", page.text)


def test_a_second_upload_remembers_the_columns_and_changes_no_history(curator):
    sheet = b"case_id,OriginalDescription,PostDescription,FinalDiagnosis\nc2,Pain (Figure 1).,Pain.,Gout\n"
    page = press(curator, upload(curator, sheet), "preview", **{"column-history": 1, "drafting": "blocked"})
    press(curator, page, "confirm")
    assert finish_job()["created"] == 1
    assert "0 new cases, 0 changed, 1 unchanged." in upload(curator, sheet).text


def test_the_template_of_the_evidence_sheet_imports_through_the_api(curator, team, tmp_path):
    def template(what):
        return curator.get(reverse("import-template", args=["bench", what, "csv"])).content.decode()

    files = dict.fromkeys(("images/ct-1.png", "images/ct-2.png", "dicom/t1-post/1.png"))
    folder = write_files(
        tmp_path / "file", files | {f"{what}.csv": template(what) for what in ("cases", "evidence")}
    )
    curator.post(
        reverse("api-import-cases", args=["bench"]), {"file": SimpleUploadedFile("a.zip", zip_bytes(folder))}
    )
    assert finish_job()["created"] == 1
    units = team.case("example-1").revision.record.evidence
    assert [(unit.modality, len(unit.pictures), unit.need) for unit in units] == [
        ("CT", 2, "optional"),
        ("MRI", 1, "essential"),
    ]
