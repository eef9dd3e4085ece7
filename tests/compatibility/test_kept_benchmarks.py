"""Staged, explained and tool-using projects, and their releases, as earlier versions stored them."""

import shutil
from pathlib import Path
from unittest.mock import ANY

import pytest

from tests.compatibility.make_kept import OTHER_KINDS
from tests.release_files import document
from tests.site import workup

KEPT = sorted(Path(__file__).with_name("kept").glob("*/other-benchmarks.zip"))


@pytest.fixture(params=KEPT, ids=lambda path: path.parent.name)
def kept(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path / "kept")
    return tmp_path / "kept"


def test_each_release_verifies_and_imports(kept, command):
    for kind in OTHER_KINDS:
        assert command("verify_release", kept / kind)["labels"] == len(document(kept / kind, "labels.jsonl"))
        answers = document(kept / kind, "answers.jsonl")
        assert command("import_release", kind, kept / kind)["answers"] == len(answers) > 0


def test_the_stored_projects_still_give_the_labels_that_were_released(kept, tmp_path):
    script = (
        "from django.core.management import call_command\n"
        f"for kind in {OTHER_KINDS!r}:\n"
        f"    call_command('release', kind, '2', '--provisional', '--out', {str(tmp_path)!r} + '/' + kind)"
    )
    result = workup(kept / "home", "shell", "--no-imports", "-c", script)
    assert result.returncode == 0, result.stderr
    for kind in OTHER_KINDS:
        assert document(tmp_path / kind, "labels.jsonl") == document(kept / kind, "labels.jsonl")
        then, now = (document(folder / kind, "answers.jsonl") for folder in (kept, tmp_path))
        # Version 2 did not say whether an answer confirmed the proposal.
        assert [{"confirms": ANY} | row for row in then] == [{"confirms": None} | row for row in now]
