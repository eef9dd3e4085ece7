"""Releases of staged questions, explained differentials and tool-using agents."""

import json
import re
import zipfile
from pathlib import Path

import jsonschema
import pytest

from adjudication.benchmarks.explained.formats.open_xddx import write_workbook
from adjudication.benchmarks.multiple_choice.questions import stage_subjects
from adjudication.releases.contents.public_fields import allowed_case
from adjudication.releases.contents.schemas import SCHEMA_PATHS, schema_documents
from adjudication.releases.importing import import_release
from adjudication.releases.placements import place
from adjudication.releases.verification import verify_release
from adjudication.results.project_scores import project_scores
from cases.benchmark_types import benchmark_type
from cases.formats.json_file import as_json
from projects.models import Project
from scoring.errors import InputError
from tests.benchmarks import samples
from tests.benchmarks.released import RULE, change, holding, passage, read_all, start, with_overlay, written
from tests.release_files import document, update_checksums


def figures(project):
    return [run["cases"] for run in project_scores(project, "best")["runs"]]


def check_whole(team, folder, kind):
    """It verifies, fits its schemas, has the project's scores, and imports as the same project."""
    manifest = document(folder, "manifest.json")
    assert (manifest["format_version"], manifest["benchmark"]) == (3, kind)
    for name, path in SCHEMA_PATHS.items():
        validator = jsonschema.Draft202012Validator(document(folder, path))
        for row in document(folder, f"{name}.jsonl"):
            validator.validate(row)
    case = document(folder, "cases.jsonl")[0]
    schema = jsonschema.Draft202012Validator(document(folder, SCHEMA_PATHS["cases"]))
    assert not schema.is_valid(case | {"record": case["record"] | {"kind": "workup"}})
    assert [run["cases"] for run in document(folder, "scores.json")["best"]["runs"]] == figures(team.project)
    card = (folder / "README.md").read_text()
    assert not [word for word in ("workups", "DDx-TRACE", "S_dx", "reveal order", "rubric") if word in card]

    import_release("copy", folder)
    copy = Project.objects.get(slug="copy")
    assert figures(copy) == figures(team.project)
    return copy


def check_noticed(folder, name, old, new):
    original = (folder / name).read_bytes()
    assert old.encode() in original
    (folder / name).write_bytes(original.replace(old.encode(), new.encode()))
    update_checksums(folder)
    with pytest.raises(InputError, match="does not follow"):
        verify_release(folder)
    (folder / name).write_bytes(original)


def test_staged_questions_go_out_with_the_corrected_key(crew):
    case = samples.staged_case(crew.project)
    start(crew, case, samples.staged_trajectory(case, "BB"))
    written(crew, provisional=True)
    read_all(crew, {("answer_key", stage_subjects(case)[1].id): "B"})
    folder = written(crew)

    questions = document(folder, "liveclin.jsonl")[0]["exam_creation"]["final_policy"]["mcqs"]
    assert [each["correct_answer"] for each in questions] == ["B", "B"]
    rows = document(folder, "tables/questions.jsonl")
    assert [(row["proposed_key"], row["key"]) for row in rows] == [("B", "B"), ("A", "B")]
    assert "differs from the proposed one | 1 |" in (folder / "README.md").read_text()
    moved = document(folder, "changes.json")["runs"]["rescored"][0]["metrics"]
    assert moved["question_accuracy"] == {"before": 0.5, "after": 1.0}
    copy = check_whole(crew, folder, "staged")
    assert copy.cases.get().revision.record == crew.case().revision.record
    check_noticed(folder, "liveclin.jsonl", '"correct_answer": "B"', '"correct_answer": "A"')
    check_noticed(folder, "scores.json", '"mean": 1.0', '"mean": 0.5')
    check_noticed(folder, "manifest.json", '"staged"', '"tools"')


def test_explained_differentials_go_out_with_the_settled_highlights(crew):
    start(crew, samples.explained_case(), samples.explained_trajectory())
    highlight = passage(samples.NOTE, "Fever of 38.5")
    read_all(
        crew, {("support", "meningitis"): [highlight], ("diagnosis_match", "sah"): "subarachnoid haemorrhage"}
    )
    folder = written(crew, public=True)

    assert document(folder, "open-xddx.jsonl")[0]["interpretation"]["Meningitis"] == ["Fever of 38.5"]
    assert document(folder, "tables/findings.jsonl")[-1]["start"] == highlight["start"]
    assert not (folder / "images").exists()
    assert "images/" not in (folder / "README.md").read_text()
    with zipfile.ZipFile(folder / "open-xddx.xlsx") as book:
        assert any(b"Workup canary" in book.read(part) for part in book.namelist())
    check_whole(crew, folder, "explained")
    check_noticed(folder, "open-xddx.jsonl", '["Fever of 38.5"]', '["No weakness"]')
    (folder / "open-xddx.xlsx").write_bytes(write_workbook([("c1", crew.case().revision.record)]))
    update_checksums(folder)
    with pytest.raises(InputError, match=r"open-xddx\.xlsx does not follow"):
        verify_release(folder)


def test_a_release_says_what_the_rules_left_unjudged(crew):
    claims = {"SAH": ["nuchal rigidity", "thunderclap onset"], "Brain fever": ["pyrexia"]}
    start(crew, samples.explained_case(), samples.explained_trajectory(claims))
    folder = written(crew, provisional=True)

    rows = document(folder, "tables/unjudged.jsonl")
    assert [(row["diagnosis"], row["finding"]) for row in rows] == [
        ("SAH", "thunderclap onset"),
        ("Brain fever", None),
    ]
    assert "| 0.50 up to 1.00 |" in (folder / "README.md").read_text()
    assert verify_release(folder)["labels"]


def test_conversations_go_out_with_their_pictures_and_rules_but_held_out_ones_stay(crew):
    case = samples.tool_case(crew.project)
    trajectory, overlay = with_overlay(crew.project, samples.tool_trajectory(case))
    start(crew, case, trajectory, measurement_rules=(RULE,))
    read_all(crew)
    folder = written(crew)

    assert (folder / f"images/_tools/{overlay}.png").is_file()
    call = document(folder, "tables/calls.jsonl")[0]
    assert (call["admissible"], call["valid"], call["pictures"]) == ("no", "valid", [overlay])
    card = (folder / "README.md").read_text()
    assert "| cardiothoracic ratio, CTR | – | AP, supine |" in card
    assert "overruled: 1." in card
    copy = check_whole(crew, folder, "tools")
    assert copy.images.filter(sha256=overlay).exists()
    assert copy.runs.get().trajectories.get().record == trajectory
    (folder / f"images/_tools/{overlay}.png").unlink()
    update_checksums(folder)
    with pytest.raises(InputError, match=r"trajectories\.jsonl names"):
        verify_release(folder)

    samples.add_case(crew.project, case, "c2")
    place(crew.project, "held_out", cases=["c1"])
    later = written(crew, provisional=True)
    assert not holding(later, overlay)
    assert not holding(later, "measure_ctr")


def test_an_earlier_question_and_its_picture_are_withheld_and_the_calls_keep_their_gold(crew):
    case = samples.tool_case(crew.project)
    stage = case.stages[0]
    options = stage.options | {"B": "Yes, in Quillfeather"}
    old = case.with_stage(
        stage.model_copy(update={"question": "Is Quillfeather's large?", "options": options})
    )
    trajectory, overlay = with_overlay(crew.project, samples.tool_trajectory(old))
    start(crew, old, trajectory)
    film = case.evidence[0].model_copy(update={"pictures": (samples.picture(crew.project, 7),)})
    change(crew, stages=case.stages, evidence=(film,))
    read_all(crew, {"call_needed": "not_needed"})
    folder = written(crew)

    assert not holding(folder, "Quillfeather")
    assert not list(folder.rglob(f"{overlay}*"))
    assert [row["needed"] for row in document(folder, "tables/calls.jsonl")] == ["not_needed"] * 2
    check_whole(crew, folder, "tools")


def test_highlights_on_an_earlier_note_do_not_quote_what_was_redacted(crew):
    note = f"Quillfeather has this. {samples.NOTE}"
    start(crew, samples.explained_case(history=note), samples.explained_trajectory())
    diagnosis = "subarachnoid haemorrhage"
    highlights = [passage(note, text) for text in ("Quillfeather has", "Fever")]
    read_all(crew, {"support": highlights, ("diagnosis_match", "sah"): diagnosis})
    crew.import_reads([("c1", "Reader", "finding_match", f"{diagnosis} | a name", "quillfeather has")])
    assert "finding_missing" in [question for question, _ in crew.labels()]
    change(crew, history=samples.NOTE)
    folder = written(crew, provisional=True)
    assert not holding(folder, "Quillfeather")
    assert verify_release(folder)["labels"]


def test_a_public_release_has_no_raw_reply_and_an_internal_one_no_members_name(crew):
    crew.first.name = "Ottoline Marsh"
    crew.first.save()
    case = samples.staged_case(crew.project, extra={"pmc": "c1", "referrer": "Ward nine"})
    data = samples.staged_trajectory(case).model_dump()
    data["replies"][0].update(response="As Ottoline Marsh reckons, B.", error="Quota of acme spent")
    start(crew, case, samples.StagedTrajectory.model_validate(data))
    internal, public = (written(crew, provisional=True, public=each) for each in (False, True))

    assert holding(internal, "reckons")
    assert not holding(internal, "Ottoline")
    assert not [text for text in ("reckons", "acme", "Ward nine") if holding(public, text)]
    assert document(public, "tables/scores.jsonl")[0]["question_accuracy"] == 0.5
    assert "canary" in document(public, "liveclin.jsonl")[0]


@pytest.mark.parametrize(
    ("result", "objection"),
    [("Measured by Ottoline Marsh: 0.5", "member's name"), ("Ratio 0.5, MRN 48213377", "a record number")],
)
def test_a_tools_result_can_block_a_public_release(crew, result, objection):
    crew.first.name = "Ottoline Marsh"
    crew.first.save()
    case = samples.tool_case(crew.project)
    start(crew, case, samples.tool_trajectory(case, result=result))
    with pytest.raises(InputError, match=objection):
        written(crew, provisional=True, public=True)


def test_a_public_case_keeps_all_that_questions_rest_on():
    case = samples.explained_case()
    assert allowed_case(case.model_copy(update={"extra": {"ward": "nine"}})) == case


_OF_A_JUDGEMENT = ("confirms", "placement", "proposal_hidden", "$Placement", "$InStack", "$Plane", "$Midline")
# A field, one of a part as "Part.field", or a whole part as "$Part".
ADDED_SINCE_VERSION_1 = {
    "cases": (
        *("CaseRecord.lesion_images", "$LesionImage", "Picture.reformat", "$Reformat", "impression_grades"),
        *("CaseRecord.proposed", "CaseRecord.drafted_by", "$ModelDraft", "Evidence.examination"),
    ),
    "labels": ("mode",),
    "answers": _OF_A_JUDGEMENT,
    "rulings": _OF_A_JUDGEMENT,
    "runs": ("own_failures", "RunSettings.points", "RunSettings.reveal", "Plan.depth"),
    "trajectories": (
        *("TrajectoryRecord.point", "$LesionPoint", "TrajectoryRecord.conversation", "$Said"),
        "ExamRequest.along",
    ),
    "protocol": (
        *("ProtocolSettings.ask_lesion", "ProtocolSettings.lesion_overlap", "ProtocolSettings.reveal"),
        *("ProtocolSettings.questions", "$Questions", "$OnlyIf"),
        *("ProtocolSettings.grade_impressions", "ProtocolSettings.hide_proposal"),
    ),
}


def test_the_schemas_of_a_workup_release_are_those_of_version_1_but_for_the_fields_added_since():
    additions = {SCHEMA_PATHS[name]: added for name, added in ADDED_SINCE_VERSION_1.items()}
    with zipfile.ZipFile(Path(__file__).parents[1] / "compatibility/kept/2/release.zip") as kept:
        for path, schema in schema_documents(benchmark_type("workup")).items():
            name = next(each for each in kept.namelist() if each.endswith(path))
            then, now = json.loads(kept.read(name)), json.loads(as_json(schema))
            for added in additions.get(path, ()):
                part, _, field = added.rpartition(".")
                if field.startswith("$"):
                    del now["$defs"][field[1:]]
                else:
                    del (now["$defs"][part] if part else now)["properties"][field]
            if path == SCHEMA_PATHS["labels"]:
                del then["properties"]["marks"]
                then["$defs"] = {name: then["$defs"][name] for name in now["$defs"]}
            if path == SCHEMA_PATHS["protocol"]:
                before, settings = (each["$defs"]["ProtocolSettings"]["properties"] for each in (then, now))
                settings["depth"]["enum"].remove("diagnosis")
                for kind in ("differential", "diagnosis_rubric", "location_rubric", "findings"):
                    settings["case_kinds"]["items"]["enum"].remove(kind)
                judges, pattern = (each["fallback_judge"]["anyOf"].pop(0) for each in (before, settings))
                assert all(re.fullmatch(pattern["pattern"], judge) for judge in judges["enum"])
            assert now == then
