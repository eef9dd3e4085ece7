"""A release as others' tools read it, and what its card says."""

import json
import os
import subprocess
import sys

import jsonschema
import numpy as np
import pydicom
import pytest
import yaml
from django.urls import reverse

from adjudication.releases.contents.schemas import SCHEMA_PATHS
from adjudication.review.models import Qualification
from tests.cases.bad_input import refused
from tests.factories import Team, case_entry, result_entry
from tests.release_files import document, files_in, update_checksums
from tests.releases.test_publishing import LICENSED, edit, licensed
from tests.results.test_results import Viewer
from tests.stacks import ramp, stack_unit

# In a process of its own, since these libraries are large and change logging and warnings.
LOAD = """
import json, logging, sys
import datasets, mlcroissant

folder = sys.argv[1]
tables = ("cases", "evidence", "labels", "scores", "lesions")
# It only logs what it finds wrong with the context.
logging.warning, warn = sys.exit, logging.warning
described = mlcroissant.Dataset(f"{folder}/croissant.json")
logging.warning = warn
assert not (described.metadata.issues.errors or described.metadata.issues.warnings)
assert described.metadata.url and described.metadata.creators[0].name and described.metadata.license[0].url
records = {name: list(described.records(name)) for name in (*tables, "images")}
print(json.dumps({
    "counts": {name: len(rows) for name, rows in records.items()},
    "diagnoses": [row["cases/diagnosis"].decode() for row in records["cases"]],
    "pictures": {row["images/path"].decode(): row["images/picture"].size for row in records["images"]},
    "default": datasets.load_dataset(folder)["test"].to_list(),
    "loaded": {name: datasets.load_dataset(folder, name)["test"].to_list() for name in tables},
}))
"""


@pytest.fixture
def team(db, tmp_path):
    """One ruling settles c1, and c2 is open."""
    cases = [licensed(workup=LICENSED | {"age": 70, "sex": "female"})]
    team = Team.create(tmp_path, cases=cases)
    team.read(team.first)
    team.read(team.second, {"laterality": "right"})
    team.rule()
    team.import_cases([licensed("c2", workup=LICENSED | {"age": 17.5, "sex": "male"})])
    team.import_run([result_entry(), result_entry("c2", ())])
    return team


def test_mlcroissant_and_datasets_read_the_folder_offline(team, release, tmp_path):
    said = {"Figure 1": "1,2,3.5,4", "Figure 2": "none"}
    team.import_reads([("c1", reader, "lesion", *each) for each in said.items() for reader in ("Ada", "Ben")])
    out = release("--public", "--provisional", version="2025-h1")
    offline = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hf"),
        "CROISSANT_CACHE": str(tmp_path / "cr"),
    }
    result = subprocess.run(
        [sys.executable, "-c", LOAD, str(out)], env=os.environ | offline, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    tables = {name: document(out, f"tables/{name}.jsonl") for name in found["loaded"]}
    assert (found["loaded"], found["default"]) == (tables, tables["cases"])
    assert found["counts"] == {name: len(rows) for name, rows in tables.items()} | {"images": 6}
    assert found["diagnoses"] == ["Glioblastoma"] * 2
    assert found["pictures"] == {path: [8, 8] for unit in tables["evidence"] for path in unit["images"]}


@pytest.mark.parametrize("flags", [(), ("--public",)])
def test_every_line_fits_its_published_schema(team, release, flags):
    out = release("--provisional", *flags)
    assert {path.stem for path in out.glob("*.jsonl")} == SCHEMA_PATHS.keys()
    for name, path in SCHEMA_PATHS.items():
        jsonschema.Draft202012Validator.check_schema(schema := document(out, path))
        validator, lines = jsonschema.Draft202012Validator(schema), document(out, f"{name}.jsonl")
        assert lines, name
        for line in lines:
            validator.validate(line)
        assert not validator.is_valid({key: [1] for key in lines[0]}), name


def test_the_card_is_written_from_the_record(team, release, command):
    Qualification.objects.create(member=team.first, speciality="Neuroradiology", years=12)
    team.set_protocol(instructions="Judge the | images\n# first.", depth="full")
    team.import_cases([licensed("c3"), licensed("c4")])
    command("place_cases", "bench", "left_out", "c3", "--reason", "A duplicate.")
    command("place_cases", "bench", "held_out", "c4")
    stated = {"ethics": "Consent was waived.", "licence": "CC BY 4.0"}
    Viewer(team.lead).client.patch(reverse("api-statement", args=["bench"]), stated, "application/json")
    out = release("--provisional")
    _, header, card = (out / "README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(header)["license"] == "cc-by-4.0"
    settled = sum(label["state"] in ("agreed", "ruled") for label in document(out, "labels.jsonl"))
    for said in (
        "![2 in these files, 1 held out, 1 excluded](flow.svg)",
        "- c3: A duplicate.",
        "| Under 18 | 0 | 1 | 0 | 0 |",
        "| 65 and over | 1 | 0 | 0 | 0 |",
        "> Consent was waived.",
        f"- {team.first.pseudonym}: speciality Neuroradiology; level not stated; years of practice 12",
        "> Judge the",
        "A question needs 2 answers, and is agreed when\nall of them are equal.",
        "has 1 amendment.",
        "depth to full",
        f"a ruling settled 1 of the {settled} settled labels",
        "| Laterality | 0 | 1 | 0 | 1 |",
        "| `physicians` | 10 | 50.0% |",
        "| `proposed` | 10 | 50.0% |",
        "Agreement within readers is not known",
    ):
        assert said in card
    assert "\n# first" not in card


def test_the_changes_since_the_previous_release_are_listed(team, release, command):
    first = release("--provisional")
    assert document(first, "changes.json") == {"previous": None}
    team.rule_again("laterality", "right")
    team.import_cases([licensed("c3")])
    command("place_cases", "bench", "left_out", "c2", "--reason", "A duplicate.")
    team.import_run(model="later")
    changes = document(release("--provisional", version="1.1", out="next"), "changes.json")
    assert changes["cases"] == {"added": ["c3"], "removed": ["c2"], "now_held_out": 0, "revised": []}
    (label,) = (each for each in changes["labels"]["changed"] if each["question"] == "laterality")
    assert (label["case_id"], label["before"]["value"], label["after"]["value"]) == ("c1", "left", "right")
    assert (changes["previous"], changes["runs"]["added"]) == ("1.0", ["later"])
    assert changes["runs"]["rescored"][0]["metrics"]["S_loc"] == {"before": 1 / 3, "after": 2 / 3}


def test_dicom_has_each_stacks_pixels_and_is_verified(db, tmp_path, release, command):
    team, volume = Team.create(tmp_path, cases=[case_entry()]), ramp()
    edit(team.case(), team.curator, evidence=(stack_unit(team.project, volume),))
    assert not (release("--provisional", version="plain", out="plain") / "dicom").exists()
    out = release("--provisional", "--dicom")
    slices = [pydicom.dcmread(path) for path in sorted((out / "dicom/c1/u1").iterdir())]
    assert np.array_equal([each.pixel_array for each in slices], volume)
    assert {each.PatientIdentityRemoved for each in slices} == {"YES"}
    assert files_in(release("--provisional", "--dicom", out="again")) == files_in(out)
    assert command("verify_release", out)["files"] > len(slices)
    (out / "dicom/c1/u1/00003.dcm").unlink()
    update_checksums(out)
    with refused("dicom/c1/u1/00003.dcm is missing"):
        command("verify_release", out)
