"""Starting a project from a release."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from adjudication.releases.stored import zip_stream
from adjudication.review import queue
from projects.membership import create_project
from projects.models import Project, Role
from tests.cases.bad_input import refused
from tests.factories import Team, member, result_entry
from tests.release_files import document, files_in, update_checksums
from tests.releases.test_publishing import edit, licensed


@pytest.fixture
def team(db, tmp_path):
    """With a ruling, a second that supersedes it, graded trajectories, and a case that changed since."""
    team = Team.create(tmp_path, cases=[licensed()])
    team.import_run()
    team.read(team.first)
    team.read(team.second, {"supported": "no"})
    team.rule()
    team.rule_again("supported", "as_differential")
    team.read_twice()
    team.set_protocol(depth="final")
    team.import_cases([licensed("c2")])
    team.import_run([result_entry("c2", final="Glioblastoma")], model="later")
    edit(team.case("c2"), team.curator, history="Another history.")
    return team


def gold(command, slug):
    labels = command("gold", slug)["labels"]
    return {
        (each["case_id"], each["question"], each["subject"]): (each["state"], each["value"])
        for each in labels
    }


def metrics(command, slug, *options):
    return [(run["name"], run["metrics"]) for run in command("score", slug, *options)["runs"]]


@pytest.mark.parametrize("flags", [(), ("--public",)])
def test_an_imported_release_has_the_same_gold_scores_and_bytes(team, release, command, tmp_path, flags):
    out = release("--provisional", *flags)
    report = command("import_release", "copy", out)
    assert (report["cases"], report["runs"], report["rulings"]) == (2, 2, 2)
    assert gold(command, "copy") == gold(command, "bench")
    assert command("agreement", "copy")["questions"]["supported"]["percent"] == 0
    for judge in ("best", "physicians", "imported:rule"):
        expected = metrics(command, "bench", "--judge", judge)
        assert metrics(command, "copy", "--judge", judge) == expected
        assert metrics(command, "copy", "--judge", judge, "--release", "1.0") == expected
    sources = command("score", "copy", "--release", "1.0")["runs"][0]
    assert "physicians" not in sources["reference_sources"] | sources["grade_sources"]
    command("release", "copy", "1.0", "--out", tmp_path / "again", "--provisional", *flags)
    assert files_in(tmp_path / "again") == files_in(out)

    command("release", "copy", "2.0", "--out", tmp_path / "next", "--provisional")
    assert command("verify_release", tmp_path / "next")["labels"] > 0
    assert set(document(tmp_path / "next", "manifest.json")["reference_provenance"]) == {
        "imported",
        "proposed",
    }


def test_a_zip_imports_once_and_its_open_case_can_be_read(team, release, command, tmp_path):
    release("--provisional")
    (archive := tmp_path / "release.zip").write_bytes(b"".join(zip_stream(team.project.releases.get())))
    assert [command("import_release", "copy", archive)["cases"] for _ in range(2)] == [2, 0]
    reader = member(Project.objects.get(slug="copy"), "New reader", Role.READER)
    assert queue.next_read(reader, Role.READER).case.key == "c2"


def test_a_project_with_cases_and_a_damaged_release_are_refused(team, release, command, tmp_path):
    out = release("--provisional")
    Team.create(tmp_path, slug="other")
    with refused("other has cases already"):
        command("import_release", "other", out)
    with refused("has no manifest.json"):
        command("import_release", "copy", out / "images")
    (out / "labels.jsonl").write_text((out / "labels.jsonl").read_text().replace('"left"', '"right"'))
    update_checksums(out)
    with refused("labels.jsonl does not follow"):
        command("import_release", "copy", out)
    assert not Project.objects.filter(slug="copy").exists()


def test_any_damage_to_the_manifest_is_harmless_or_explained_and_leaves_nothing(team, release, command):
    out = release("--provisional")
    manifest = document(out, "manifest.json")
    for name in ("version", "title", "statement", "canary", "qualifications", "synthetic", "provisional"):
        for value in (None, 7, ["../x"], {"licence": 1}, "../x\0"):
            (out / "manifest.json").write_text(json.dumps(manifest | {name: value}))
            update_checksums(out)
            if isinstance(value, type(manifest[name])) and name in ("title", "canary"):
                continue
            with refused("manifest.json"):
                command("import_release", "copy", out)
    assert not Project.objects.filter(slug="copy").exists()


def test_a_release_uploaded_as_an_empty_projects_cases_is_not_stripped_of_its_labels(team, release, client):
    release("--provisional")
    upload = SimpleUploadedFile("1.0.zip", b"".join(zip_stream(team.project.releases.get())))
    project = create_project(slug="copy", name="Copy", lead=team.lead.user)
    client.force_login(team.lead.user)
    page = client.post(reverse("imports", args=["copy"]), {"what": "cases", "file": upload})
    assert "1.0.zip is a release. A lead imports it under Releases" in page.text
    assert not project.jobs.exists()
