"""Synthetic, model-labelled releases with lesions, or with what is now derived otherwise."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.cases.bad_input import refused
from tests.release_files import document, update_checksums
from tests.site import workup

FOLDER = Path(__file__).with_name("releases")


@pytest.mark.parametrize("release", sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def test_it_verifies_and_imports(release, command):
    assert command("verify_release", release)["labels"]
    assert command("import_release", "again", release)["cases"]


def test_every_kind_verifies_without_the_site_or_a_data_folder(tmp_path):
    script = """import sys, workup.cli
for release in sys.argv[1:]:
    sys.argv = ["workup", "verify_release", release]
    workup.cli.main()
print(*sys.modules, file=sys.stderr)"""
    releases = [*FOLDER.glob("failures-*.zip"), FOLDER.with_name("kept") / "4/release.zip"]
    done = workup(tmp_path / "home", *releases, program=[sys.executable, "-c", script])
    assert done.stdout.count("Verified ") == 5, done.stderr
    assert "django.db.models" not in done.stderr.split()
    assert not (tmp_path / "home").exists()


def test_marks_in_gold_are_still_checked_but_are_not_gold_once_imported(command, tmp_path):
    shutil.unpack_archive(FOLDER / "marks.zip", tmp_path)
    [label] = [row for row in document(tmp_path, "labels.jsonl") if "marks" in row]
    assert [mark["x"] for mark in label["marks"]] == [40.5, 6, 51]
    command("import_release", "again", tmp_path)
    assert [row for row in command("gold", "again")["labels"] if "marks" in row] == []

    (tmp_path / "labels.jsonl").write_text((tmp_path / "labels.jsonl").read_text().replace("40.5", "20.5"))
    update_checksums(tmp_path)
    with refused("labels.jsonl does not follow"):
        command("verify_release", tmp_path)


def test_agreement_is_checked_the_old_way_but_is_todays_once_imported(command, tmp_path):
    shutil.unpack_archive(FOLDER / "agreement.zip", tmp_path)
    old = document(tmp_path, "agreement.json")["questions"]
    assert old["usable"]["intervals"]["percent"] == [1, 1]
    command("import_release", "again", tmp_path)
    new = command("agreement", "again")["questions"]
    assert new["usable"]["intervals"]["percent"][0] < 0.5
    assert (new["region"]["confirmed"], new["region"]["identical"]) == (7 / 8, old["region"]["percent"])
