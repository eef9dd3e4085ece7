import hashlib
import io
import json
import re
import zipfile
from pathlib import Path

import pytest

from adjudication.releases.stored import zip_stream
from cases.revisions import set_retired
from tests.cases.bad_input import refused
from tests.factories import case_entry
from tests.release_files import document, files_in, update_checksums
from tests.site import workup

CORRECTED = {
    "diagnosis": "Lymphoma",
    "laterality": "right",
    "region": "Frontal lobe",
    ("evidence_need", "u1"): "unnecessary",
    ("evidence_need", "u2"): "optional",
    ("evidence_need", "u3"): "essential",
    "reveal_order": [["u3"], ["u1", "u2"]],
}


@pytest.fixture
def folder(team, release):
    team.import_run()
    team.read_twice()
    team.read_twice()
    return release()


def test_unsettled_cases_need_the_provisional_flag_and_are_then_marked_as_proposed(team, release, tmp_path):
    with refused("1 case is not settled: c1.*--provisional"):
        release(out="new/out")
    assert not (tmp_path / "new").exists()

    manifest = document(release("--provisional"), "manifest.json")
    assert (manifest["provisional"], manifest["unsettled_cases"]) == (True, ["c1"])
    assert list(manifest["reference_provenance"]) == ["proposed"]
    with refused("was frozen as provisional"):
        release(out="again")


def test_an_accepted_reference_and_a_relaxed_protocol_are_declared(team, release):
    team.set_protocol(accept_reference=True, readers_may_rule=True)
    manifest = document(release(), "manifest.json")
    assert list(manifest["reference_provenance"]) == ["accepted"]
    assert manifest["relaxations"] == ["A reader may rule on a question that they answered."]


def test_a_retired_case_is_left_out_with_its_reason(team, release):
    team.read_twice()
    team.import_cases([case_entry("c2")])
    set_retired(team.case("c2"), True, by=team.curator, reason="A duplicate.")
    out = release()
    assert [case["case_id"] for case in document(out, "cases.json")] == ["c1"]
    assert document(out, "manifest.json")["left_out"] == {"c2": "A duplicate."}


def test_gold_is_written_into_the_case_file(team, release):
    team.read_twice(CORRECTED)
    out = release()
    (case,) = document(out, "cases.json")
    assert case["final_diagnosis"] == case["rubric_0_to_3"]["Diagnosis"]["reference_answer"] == "Lymphoma"
    assert case["rubric_0_to_3"]["Localisation"]["reference_answer"] == {
        "Laterality": "Right",
        "Organ/Region": "Frontal lobe",
        "Specific Substructure/Segment": "White matter",
    }
    assert [step["source"] for step in case["diagnostic_steps"] if step["essential"] == "essential"] == [
        "Figure 3"
    ]
    assert json.dumps([exam["preferred_order"] for exam in case["imaging_examinations"]]) == "[2, 2, 1]"
    assert case["workup"] == {"unnecessary": ["Figure 1"]}
    for (path,) in (exam["image_paths"] for exam in case["imaging_examinations"]):
        assert (out / path).read_bytes() == (team.folder / path).read_bytes()


def test_labels_agreement_and_scores_are_those_of_the_commands(folder, command):
    assert document(folder, "labels.jsonl") == command("gold", "bench")["labels"]
    assert document(folder, "agreement.json") == command("agreement", "bench")
    scores = document(folder, "scores.json")
    assert list(scores) == ["best", "physicians", "imported:rule", "rules"]
    for judge, scored in scores.items():
        assert scored["runs"] == command("score", "bench", "--judge", judge)["runs"]


def test_a_release_gives_the_same_bytes_again_whatever_has_happened_since(team, folder, release):
    team.rule_again("laterality", "right")
    assert files_in(release(out="again")) == files_in(folder)
    assert files_in(release(version="1.1", out="next"))["cases.json"] != files_in(folder)["cases.json"]

    first, second = (b"".join(zip_stream(team.project.releases.get(version="1.0"))) for _ in range(2))
    with zipfile.ZipFile(io.BytesIO(first)) as archive:
        unpacked = {name.removeprefix("bench-1.0/"): archive.read(name) for name in archive.namelist()}
    assert (first, unpacked) == (second, files_in(folder))


def test_readers_names_and_notes_stay_out(team, release):
    team.import_reads([("c1", "Outside reader", "laterality", "", "left", "", "A private remark")])
    team.read_twice()
    everything = b"".join(files_in(out := release()).values())
    for secret in ("Outside reader", "A private remark", team.first.name, team.first.user.username):
        assert secret.encode() not in everything
    assert team.first.pseudonym in {answer["person"] for answer in document(out, "answers.jsonl")}


def test_the_checksums_cover_every_other_file_in_the_format_of_sha256sum(folder):
    files = files_in(folder)
    lines = [
        re.fullmatch(r"([0-9a-f]{64})  (.+)", line) for line in files.pop("SHA256SUMS").decode().splitlines()
    ]
    assert {line[2]: line[1] for line in lines} == {
        path: hashlib.sha256(data).hexdigest() for path, data in files.items()
    }


def test_an_empty_folder_is_filled_in_place_and_a_full_one_is_refused(folder, command, tmp_path, monkeypatch):
    with refused("is not empty"):
        command("release", "bench", "2.0", "--out", folder)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    command("release", "bench", "1.0", "--out", ".")
    assert files_in(Path()) == files_in(folder)


def test_a_release_verifies_without_a_data_folder(folder, tmp_path):
    result = workup(tmp_path / "no-home", "verify_release", folder, "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["labels"] == len(document(folder, "labels.jsonl"))
    assert not (tmp_path / "no-home").exists()


def test_a_zip_is_verified_with_or_without_its_folder(folder, command, tmp_path):
    def zipped(files):
        with zipfile.ZipFile(tmp_path / "release.zip", "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return tmp_path / "release.zip"

    bare, verified = files_in(folder), command("verify_release", folder)
    nested = {f"bench-1.0/{name}": data for name, data in bare.items()}
    assert [command("verify_release", zipped(files)) for files in (bare, nested)] == [verified] * 2
    for files, message in (
        (nested | {"bench-1.0/labels.jsonl": b""}, "labels.jsonl has been changed"),
        (nested | {"labels.jsonl": b""}, "labels.jsonl has been added"),
        ({"cases.json": b"[]"}, "release.zip has no manifest.json"),
    ):
        with refused(message):
            command("verify_release", zipped(files))
    with refused("does not exist"):
        command("verify_release", tmp_path / "absent")


def test_a_changed_byte_or_a_missing_or_added_file_is_named(folder, command):
    for path, data in files_in(folder).items():
        (folder / path).write_bytes(data + b" ")
        with refused(path):
            command("verify_release", folder)
        (folder / path).unlink()
        with refused(path):
            command("verify_release", folder)
        (folder / path).write_bytes(data)
    (folder / "images" / "extra.png").write_bytes(b"")
    with refused("images/extra.png has been added"):
        command("verify_release", folder)
    update_checksums(folder)
    with refused("images/extra.png has been added"):
        command("verify_release", folder)


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("labels.jsonl", b'"left"', b'"right"', "labels.jsonl does not follow"),
        ("cases.json", b'"essential": "optional"', b'"essential": "essential"', "cases.json does not follow"),
        ("scores.json", b'"S_ER": 0.0', b'"S_ER": 1.0', "scores.json does not follow"),
        ("answers.jsonl", b'"left"', b'"right"', "labels.jsonl does not follow"),
        ("answers.jsonl", b'"physicians"', b'"proposed"', "answers.jsonl.* do not fit together"),
        ("labels.jsonl", b'"value": "left"', b'"value": "right", "value": "left"', "labels.jsonl does not"),
        ("labels.jsonl", b'"value": 1,', b'"value": true,', "labels.jsonl does not follow"),
        pytest.param("labels.jsonl", b"{", b"[" * 100_000, "labels.jsonl does not follow", id="deep"),
        ("answers.jsonl", b"{", b'{"case_id": "c9"}\n{', "answers.jsonl has a line .* belongs to nothing"),
        ("answers.jsonl", b'"supersedes": null', b'"supersedes": 9999', "answers.jsonl has a line"),
        ("manifest.json", b'"held_out": 0', b'"held_out": "x"', "manifest.json: “held_out”"),
        ("answers.jsonl", b"{", b"", "answers.jsonl is missing or damaged"),
        ("manifest.json", b'"physicians"', b'"imported"', "manifest.json: “reference_provenance”"),
        ("images/c1/tumour-1.png", b"PNG", b"png", "tumour-1.png is not the image"),
    ],
)
def test_an_edit_is_found_although_the_checksums_were_updated(folder, command, path, old, new, message):
    update_checksums(folder)
    assert command("verify_release", folder)["labels"] > 0
    data = (folder / path).read_bytes()
    (folder / path).write_bytes(data.replace(old, new, -1 if b"physicians" in old else 1))
    update_checksums(folder)
    with refused(message):
        command("verify_release", folder)


@pytest.mark.parametrize("updated", [["manifest.json"], ["SHA256SUMS"], ["manifest.json", "SHA256SUMS"]])
def test_an_edited_label_is_named_whichever_sums_were_updated(folder, command, updated):
    old = (folder / "labels.jsonl").read_bytes()
    (folder / "labels.jsonl").write_bytes(new := old.replace(b'"left"', b'"right"'))
    sums = [hashlib.sha256(data).hexdigest() for data in (old, new)]
    for name in updated:
        (folder / name).write_text((folder / name).read_text().replace(*sums))
    with refused("labels.jsonl"):
        command("verify_release", folder)


def test_a_linked_folder_and_a_malformed_manifest_are_refused(folder, command, tmp_path):
    (folder / "images" / "more").symlink_to(tmp_path / "bench")
    with refused("images/more has been added"):
        command("verify_release", folder)
    for text in ('{"format_version": 1, "files": [[1, "x"]]}', "[" * 100_000, "7"):
        (folder / "manifest.json").write_text(text)
        with refused("manifest.json is damaged"):
            command("verify_release", folder)


def test_a_provisional_release_cannot_pass_for_a_final_one(team, release, command):
    out = release("--provisional")
    (out / "manifest.json").write_text(json.dumps(document(out, "manifest.json") | {"provisional": False}))
    update_checksums(out)
    with refused("manifest.json: “provisional”"):
        command("verify_release", out)
