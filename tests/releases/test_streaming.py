"""A release is verified and imported a case at a time, whatever the order and layout of its lines."""

import json
import random
import re
import weakref

import pytest

from adjudication.releases import importing
from adjudication.releases.contents import comparing
from adjudication.releases.contents.manifest import encoded_member, list_of
from adjudication.releases.verification import verified
from cases.formats.json_file import as_json
from projects.models import Project
from tests.cases.bad_input import refused
from tests.factories import Team, case_entry, result_entry
from tests.release_files import update_checksums

KEYS = ("c1", "c2", "c3")
ANSWERS = {"usable": "yes", "laterality": "left"}


@pytest.fixture
def team(db, tmp_path):
    team = Team.create(tmp_path, cases=list(map(case_entry, KEYS)))
    team.import_run(list(map(result_entry, KEYS)))
    team.import_reads(
        [(key, who, kind, "", value) for kind, value in ANSWERS.items() for key in KEYS for who in "AB"]
    )
    return team


@pytest.fixture
def folder(team, release):
    return release("--provisional")


def rewrite(folder, name, change):
    """Returns the bytes that it had."""
    (folder / name).write_bytes(change(data := (folder / name).read_bytes()))
    assert (folder / name).read_bytes() != data
    update_checksums(folder)
    return data


def shuffled(data):
    lines = data.splitlines(keepends=True)
    return b"".join(random.Random(1).sample(lines, len(lines)))


def test_the_records_lines_may_lie_in_any_order_and_the_labels_may_not(folder, command):
    def keys_sorted(data):
        return b"\r".join(json.dumps(json.loads(line), sort_keys=True).encode() for line in data.splitlines())

    report = command("verify_release", folder)
    rewrite(folder, "answers.jsonl", shuffled)
    for name in ("trajectories.jsonl", "labels.jsonl", "scores.json"):
        rewrite(folder, name, keys_sorted)
    assert command("verify_release", folder) == report
    assert command("import_release", "copy", folder)["answers"] == 12
    states = [[each["state"] for each in command("gold", slug)["labels"]] for slug in ("bench", "copy")]
    assert states[0] == states[1]

    rewrite(folder, "labels.jsonl", shuffled)
    with refused("labels.jsonl does not follow"):
        command("verify_release", folder)


def test_a_fault_in_a_late_line_is_named_before_what_went_wrong_in_the_first_case(folder, command):
    rewrite(folder, "answers.jsonl", lambda data: data.replace(b'"imported"', b'"proposed"', 2))
    with refused("cases.jsonl do not fit together"):
        command("verify_release", folder)
    rewrite(folder, "trajectories.jsonl", lambda data: data + data.splitlines(keepends=True)[-1])
    with refused("trajectories.jsonl has a line that is repeated"):
        command("verify_release", folder)
    rewrite(folder, "answers.jsonl", lambda data: data + b'{"case_id": "c9", "case_id": "c1"}\n')
    with refused("answers.jsonl is missing or damaged"):
        command("verify_release", folder)


def test_scores_may_differ_in_their_last_digits_and_are_then_not_held_whole(folder, command, monkeypatch):
    def raised(by):
        return lambda data: re.sub(rb'(?<="S_ER": )[\d.e-]+', lambda m: b"%r" % (float(m[0]) + by), data)

    with monkeypatch.context() as patch:
        patch.delattr(comparing, "parsed")
        rewrite(folder, "scores.json", raised(1e-12))
        assert command("verify_release", folder)["labels"]
    for change in (raised(1e-6), lambda data: data.replace(b", ", b",\f", 1), lambda data: data + b"{}"):
        data = rewrite(folder, "scores.json", change)
        with refused("scores.json does not follow"):
            command("verify_release", folder)
        (folder / "scores.json").write_bytes(data)


def test_verification_lets_go_of_each_case(folder):
    seen, alive = [], []

    def note(case):
        seen.append([weakref.ref(each) for each in (case.data, case.reference, case.data.trajectories[0])])
        alive.append(sum(any(each() for each in own) for own in seen))

    verified(folder, note=note)
    assert alive == [1, 1, 1]


def test_a_record_that_changes_after_it_was_verified_is_not_imported(folder, command, monkeypatch):
    def late(*arguments):
        rewrite(folder, "answers.jsonl", lambda data: data.replace(b'"yes"', b'"no" '))
        store(*arguments)

    store = importing._store
    monkeypatch.setattr(importing, "_store", late)
    with refused("changed during the import"):
        command("import_release", "copy", folder)
    assert not Project.objects.filter(slug="copy").exists()


@pytest.mark.parametrize("items", [[], [{}], [{"é": [1, {"a": "\n]\n"}]}, [], "b"]])
def test_a_list_that_is_written_in_parts_has_the_bytes_of_the_whole(items):
    assert b"".join(list_of(map(encoded_member, items))) == as_json(items)
