"""Seeded damage to valid files. Each must be taken, or refused in words. `make stress` does more rounds."""

import copy
import csv
import io
import json
import os
import random
import shutil
from contextlib import suppress

import pytest
from django.db import transaction

from adjudication.curation.imports.cases import import_with_impact
from adjudication.episodes.replies import reply_in
from adjudication.results.project_scores import project_scores
from adjudication.review.reads_import import import_reads
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.importing import import_runs
from cases.formats.spreadsheet import write_sheet
from cases.intake.importing import import_images
from projects import audit
from scoring.errors import InputError
from tests import factories
from tests.benchmarks import file_samples, samples
from tests.imaging_files import image

ROUNDS = int(os.environ.get("WORKUP_TEST_FUZZ_ROUNDS", "12"))
TEXTS = [
    "",
    " ",
    "\0",
    "a\0b",
    "\ud800",
    "\u202e",
    "x" * 5000,
    "../..",
    "NaN",
    "-1",
    "1e999",
    "|",
    "=1",
    "١٢",
    "\r\n",
]
VALUES = [*TEXTS, None, True, -1, 2**70, 1e308, float("nan"), 0.5, [], {}, [[]], [None], {"": {}}]
CASES = [
    ["id", "history", "diagnosis", "age", "tags", "laterality"],
    ["n1", "Headache.", "Glioma", "40", "a; b", "left"],
]
ANSWERS = [["case_id", "model", "diagnosis"], ["c1", "a-model", "Glioma"]]
READS = [
    ["case_id", "reader", "question", "subject", "value", "ruling", "note"],
    ["c1", "A", "evidence_need", "Figure 1", "essential", "", "A note"],
    ["c1", "A", "reveal_order", "", "Figure 1 > Figure 2 = Figure 3", "", ""],
    ["c1", "B", "diagnosis_grade", "Glioma", "2", "yes", "A reason"],
]


def damaged_bytes(data, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 1, 1, 4, 50])
        data = (
            data[:start]
            + chance.choice([b"", chance.randbytes(end - start), data[start:end] * 9, b"\xff" * 4])
            + data[end:]
        )
    return data


def places_in(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places_in(node[key])


def as_json(document):
    def damage(chance):
        changed = copy.deepcopy(document)
        holder, key = chance.choice(list(places_in(changed)))
        if (roll := chance.random()) < 0.15:
            return damaged_bytes(json.dumps(changed).encode(), chance)
        if roll < 0.3:
            del holder[key]
        else:
            holder[key] = chance.choice(VALUES)
        return json.dumps(changed).encode()

    return damage


def as_csv(rows):
    def damage(chance):
        changed, text = copy.deepcopy(rows), io.StringIO()
        row = chance.choice(changed)
        row[chance.randrange(len(row))] = chance.choice(TEXTS)
        csv.writer(text).writerows(changed)
        data = text.getvalue().encode(chance.choice(["utf-8", "utf-8", "utf-16"]), "surrogatepass")
        return damaged_bytes(data, chance) if chance.random() < 0.3 else data

    return damage


def as_bytes(data):
    return lambda chance: damaged_bytes(data, chance)


def readers(team, folder):
    """For each kind of file: its name, how to make a damaged one, and how to take it in."""
    project = team.project
    image().save_as(dicom := io.BytesIO(), enforce_file_format=True)
    run = json.loads(factories.write_run(folder / "run", [factories.result_entry()]).read_text())
    entry = factories.case_entry("new")
    factories.write_cases(folder, [entry])
    archive = shutil.make_archive(folder / "packed", "zip", team.folder)
    reply = {
        "action": "stop",
        "current_differential": run["case_results"][0]["turns"][0]["current_differential"],
    }

    def cases(path):
        import_with_impact("bench", path)

    with open(archive, "rb") as packed:  # noqa: PTH123
        return {
            "cases.json": (as_json([entry]), cases),
            "cases.csv": (as_csv(CASES), cases),
            "cases.xlsx": (as_bytes(write_sheet(CASES, "xlsx")), cases),
            "cases.zip": (as_bytes(packed.read()), cases),
            "run.json": (as_json(run), lambda path: import_runs(project, path)),
            "answers.csv": (as_csv(ANSWERS), lambda path: import_runs(project, path)),
            "reads.csv": (as_csv(READS), lambda path: import_reads(project, path)),
            "slice.dcm": (as_bytes(dicom.getvalue()), lambda path: import_images(project, "c1", path)),
            "trail.jsonl": (
                as_bytes(b"".join(audit.exported(audit.events(project), "jsonl"))),
                audit.verify_file,
            ),
            "reply.json": (as_json(reply), lambda path: reply_in(path.read_text(errors="replace"))),
        }


@pytest.mark.parametrize(
    "name",
    [
        "cases.json",
        "cases.csv",
        "cases.xlsx",
        "cases.zip",
        "run.json",
        "answers.csv",
        "reads.csv",
        "slice.dcm",
        "trail.jsonl",
        "reply.json",
    ],
)
def test_a_damaged_file_is_taken_or_refused_cleanly(team, tmp_path, name):
    assert crashes_of(team, tmp_path / name, *readers(team, tmp_path)[name]) == {}


OURS = {"tags": ["a"], "published": "2025", "evidence": [{"key": "Film", "view": "AP", "images": ["f1.png"]}]}
EXPLAINED = {
    "Index": 1,
    "patient_info": "A cough.",
    "interpretation": {"Asthma": ["cough", "Film"]},
    "workup": OURS | {"findings": [{"diagnosis": "Asthma", "evidence": "Film"}]},
}
# For each kind of benchmark: a sound file of cases, and how to damage files of cases and of runs.
BENCHMARKS = {
    "staged": (
        file_samples.liveclin_case(),
        [as_json(file_samples.liveclin_case(workup={"order": ["Table 1"], "age": 4}))],
        [as_json(file_samples.liveclin_results())],
    ),
    "explained": (
        EXPLAINED,
        [as_json(EXPLAINED), as_csv(file_samples.XDDX)],
        [as_csv(file_samples.DUAL_INF)],
    ),
    "tools": (
        file_samples.question(),
        [
            as_json(file_samples.question(workup=OURS | {"question": {"evidence": ["Film"]}})),
            as_json(file_samples.conversation(question_id="q2")),
        ],
        [as_json(file_samples.conversation(trial=1, status="ok", model_answer="A"))],
    ),
}


@pytest.mark.parametrize("kind", BENCHMARKS)
def test_a_damaged_file_of_another_benchmark_is_taken_or_refused_cleanly(db, tmp_path, kind):
    team, (sound, of_cases, of_runs) = samples.empty_team(tmp_path), BENCHMARKS[kind]
    file_samples.write_pictures(tmp_path / "images", "f1.png", "f2.png")
    path = file_samples.write_lines(tmp_path / "file.json", [sound])
    import_with_impact("bench", path)
    for damage in of_cases:
        assert crashes_of(team, path, damage, lambda path: import_with_impact("bench", path)) == {}
    for damage in of_runs:
        assert crashes_of(team, path, damage, lambda path: import_runs(team.project, path)) == {}


def crashes_of(team, path, damage, take):
    """Each error that is no refusal, with the first seed that gave it."""
    crashes = {}
    refresh_stale(team.project)
    for seed in range(ROUNDS):
        path.write_bytes(damage(random.Random(seed)))
        try:
            with transaction.atomic():
                with suppress(InputError):
                    take(path)
                    # What was taken must not break the project afterwards.
                    refresh_stale(team.project)
                    project_scores(team.project, "best")
                transaction.set_rollback(True)
        except Exception as error:
            crashes.setdefault(repr(error)[:150], seed)
    return crashes
