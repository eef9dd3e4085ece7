"""Cases of the other kinds with every field of a workup filled. The releases are format 2 of these files."""

import json
import shutil
from pathlib import Path

import pytest
from pydantic import ValidationError

from cases.models import Revision
from cases.records import load_case
from projects.append_only import overwrite_for_purge
from tests.benchmarks.file_samples import liveclin_case, mcq, question, write_lines
from tests.release_files import document

FORMER = {
    "title": "A title",
    "area": "Head",
    "difficulty": "hard",
    "rarity": "rare",
    "age": 61,
    "licence": "CC0",
    "diagnosis": "Bell palsy",
    "diagnosis_code": "G51.0",
    "proof": "surgery",
    "site": {"region": "Face"},
    "other_sites": ["Ear"],
    "differential": ["Stroke", "Ramsay Hunt syndrome"],
    "option_letters": ["A", "B"],
    "diagnosis_rubric": {"3": "Just that."},
    "location_rubric": {"0": "Elsewhere."},
    "diagnosis_examples": {"2": ["Facial palsy"]},
    "location_examples": {"3": ["Face"]},
}
ENTRIES = {
    "staged": liveclin_case(
        exam_creation={"final_policy": {"scenario": "A weak face.", "mcqs": [mcq("Assess")]}}, workup=FORMER
    ),
    "explained": {
        "Index": "1",
        "patient_info": "A weak face.",
        "interpretation": {"Stroke": ["weak face"]},
        "specialty": "Neurology",
        "workup": FORMER,
    },
    "tools": question(images=[], workup=FORMER | {"section": "Chest"}),
}


def unpacked(kind, folder):
    shutil.unpack_archive(Path(__file__).with_name("releases") / f"former-fields-{kind}.zip", folder)
    return folder


@pytest.mark.parametrize("kind", ENTRIES)
def test_a_record_loses_nothing_and_still_refuses_what_no_kind_had(kind, tmp_path):
    [stored] = (row["record"] for row in document(unpacked(kind, tmp_path), "cases.jsonl"))
    assert load_case(stored).model_dump(mode="json") | {"alternatives": []} == stored
    assert "Ramsay Hunt syndrome" in load_case(stored).written_texts()["differential"]
    for wrong in ({"colour": "red"}, {"proof": "hearsay"}):
        with pytest.raises(ValidationError, match=next(iter(wrong))):
            load_case(stored | wrong)


@pytest.mark.parametrize("kind", ENTRIES)
def test_its_file_changes_nothing_and_a_new_release_says_the_same(kind, command, release, tmp_path):
    old = unpacked(kind, tmp_path / "old")
    command("import_release", "bench", old)
    [stored] = (row["record"] for row in document(old, "cases.jsonl"))
    overwrite_for_purge(Revision, Revision.objects.get().pk, data=stored)
    assert command("import_cases", "bench", write_lines(tmp_path / "in.jsonl", [ENTRIES[kind]]))["unchanged"]

    new = release("--provisional", version="2")
    assert document(new, "labels.jsonl") == document(old, "labels.jsonl")
    [name] = (path.name for path in old.glob("*.jsonl") if '"workup": {' in path.read_text())
    assert json.loads((new / name).read_text()) == json.loads((old / name).read_text())
