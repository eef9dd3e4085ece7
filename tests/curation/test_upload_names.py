"""An uploaded file is often named for its patient. Every name here is made up."""

import io
import zipfile

import pytest
from celery import current_app
from django.core.files.uploadedfile import SimpleUploadedFile

from adjudication.curation.imports.tasks import start_import
from adjudication.purge.text_fields import cells_of
from adjudication.releases.tasks import start_importing
from adjudication.trajectories.importing import import_runs
from cases.identifiers.file_names import title_name, upload_name
from cases.uploads import hold

NAMED = "Kowalczyk_Anna_MRN1234567"


def places_naming(team):
    return [
        cell.place for cell in cells_of(team.project, lambda text: "Kowalczyk" in text or "MRN123" in text)
    ]


def finished(job):
    current_app.tasks[job.task](job.pk)
    job.refresh_from_db()
    return job


def test_no_job_or_held_upload_stores_the_name(team):
    data, zipped = b"colour,size\nred,1\n", io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr(f"{NAMED}/{NAMED}.csv", data)
    for what in ("cases", "runs", "reads"):
        hold(team.lead, what, SimpleUploadedFile("a.csv", data), f"{NAMED}.csv")
        for ending, content in (("csv", data), ("zip", zipped.getvalue())):
            job = finished(start_import(team.lead, what, SimpleUploadedFile(f"{NAMED}.{ending}", content)))
            assert job.state == "failed"
    assert finished(start_importing(team.lead, SimpleUploadedFile(f"{NAMED}.zip", data))).state == "failed"
    assert places_naming(team) == []


def test_a_run_is_not_called_after_a_patient_and_is_known_again(team, tmp_path):
    path = tmp_path / f"{NAMED}.csv"
    path.write_text(f"case_id,diagnosis\n{team.project.cases.first().key},Glioma\n")
    (name,) = import_runs(team.project, path)["runs"]
    again = finished(start_import(team.lead, "runs", SimpleUploadedFile(path.name, path.read_bytes())))
    assert (name[:5], again.result["unchanged"], places_naming(team)) == ("file-", 1, [])


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("Oyelaran.xlsx", "[name withheld].xlsx"),
        ("cases.Oyelaran", "[name withheld]"),
        ("4471234.jsonl", "[name withheld].jsonl"),
        ("[name withheld].csv", "[name withheld].csv"),
        ("chestagentbench-skipped-run.json", "chestagentbench-skipped-run.json"),
        ("chestagentbench-oyelaran.json", "[name withheld].json"),
        ("liveclin-4471234.json", "[name withheld].json"),
        ("Teaching cases (final) 2.csv", "Teaching cases (final) 2.csv"),
    ],
)
def test_an_upload_keeps_only_a_name_of_known_words(name, stored):
    assert upload_name(name) == stored


def test_a_model_keeps_its_name_and_a_person_does_not():
    models = [
        "claude-sonnet-4-20250514",
        "Claude Opus",
        "gemma_medqa",
        "Qwen-VL-Max",
        "gpt-4o-2024-08-06",
        "RadLex",
    ]
    assert [title_name(f"{each}.csv") for each in models] == [f"{each}.csv" for each in models]
    for name in ("kowalczyk_anna.csv", "AnnaKowalczyk.json", "answers MRN1234567.csv", "smith_4471234.csv"):
        assert title_name(name).startswith("file-")
        assert title_name(title_name(name)) == title_name(name)
