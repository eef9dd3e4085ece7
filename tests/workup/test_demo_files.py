import json
import os
import re
import subprocess
import sys
from statistics import mean

import pytest
from PIL import Image

from workup.demo import scripts
from workup.demo.files import simulated_grades, write_demo_files


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo")
    write_demo_files(path)
    return path


@pytest.fixture(scope="module")
def cases(folder):
    return {case["case_id"]: case for case in json.loads((folder / "cases.json").read_bytes())}


@pytest.fixture(scope="module")
def runs(folder):
    return {
        path.parent.name: json.loads(path.read_bytes()) for path in folder.glob("runs/*/benchmark_full.json")
    }


@pytest.fixture(scope="module")
def results(runs):
    found = [result for run in runs.values() for result in run["case_results"]]
    assert len(found) == 29
    return found


def texts(turn):
    return [entry["diagnosis"] for entry in turn["current_differential"]]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_another_process_writes_the_same_bytes_without_django(folder, tmp_path):
    program = (
        "import sys, pathlib; from workup.demo.files import write_demo_files;"
        "write_demo_files(pathlib.Path(sys.argv[1])); sys.exit('django' in sys.modules)"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True, env=environment)
    assert contents(tmp_path) == contents(folder)


def test_there_are_ten_cases_that_say_they_are_synthetic(cases):
    assert list(cases) == [f"demo-{number:02}" for number in range(1, 11)]
    for case in cases.values():
        assert case["case_title"].startswith("Synthetic: ")
        assert case["source"] == "Synthetic phantom drawn by Workup"


def test_every_case_has_a_differential_rubrics_and_graded_evidence(cases):
    for case in cases.values():
        options = case["item"]["mcq"]["options"].values()
        needs = [step["essential"] for step in case["diagnostic_steps"]]
        assert case["final_diagnosis"] in options
        assert 4 <= len(options) <= 5
        assert all(rubric[grade] for rubric in case["rubric_0_to_3"].values() for grade in "0123")
        assert 4 <= len(needs) <= 6
        assert 1 <= needs.count("essential") <= 3
        assert all(1 <= len(unit["image_paths"]) <= 3 for unit in case["imaging_examinations"])


def test_no_history_uses_a_word_of_its_diagnosis(cases):
    for case in cases.values():
        words = set(re.findall(r"\w+", case["final_diagnosis"].lower()))
        assert not words & set(re.findall(r"\w+", case["clinical_history"].lower()))


def test_the_pictures_written_are_those_that_the_cases_name(folder, cases):
    units = [unit for case in cases.values() for unit in case["imaging_examinations"]]
    named = {folder / path for unit in units for path in unit["image_paths"]}
    assert named == set(folder.glob("images/*/*"))
    for path in named:
        with Image.open(path) as picture:
            assert (picture.format, picture.mode, picture.size) == ("PNG", "L", (448, 448))


@pytest.mark.parametrize(
    ("case_id", "picture"),
    [
        ("01", "f3_a"),
        ("02", "f1_b"),
        ("03", "f2_a"),
        ("04", "f4_a"),
        ("05", "f3_a"),
        ("07", "f4_a"),
        ("08", "f1_a"),
        ("09", "f2_b"),
    ],
)
def test_the_brighter_half_is_the_side_that_reference_and_caption_state(folder, cases, case_id, picture):
    case = cases[f"demo-{case_id}"]
    with Image.open(folder / f"images/demo-{case_id}/{picture}.png") as image:
        right, left = (sum(image.crop((x, 0, x + 224, 448)).histogram()[190:]) for x in (0, 224))
    side = "left" if left > right else "right"
    assert case["rubric_0_to_3"]["Localisation"]["reference_answer"]["Laterality"].lower() == side
    caption = case["imaging_examinations"][int(picture[1]) - 1]["image_caption"]
    assert re.findall("left|right", caption)[0] == side


def test_one_examination_is_earlier_and_one_later(cases, results):
    dated = {
        case_id: (unit["figure"], unit["meta_info"]["time_past"] > 0, unit["preferred_order"])
        for case_id, case in cases.items()
        for unit in case["imaging_examinations"]
        if unit["meta_info"]["time_past"]
    }
    assert dated == {"demo-01": ("Figure 5", False, None), "demo-06": ("Figure 5", True, 2)}
    for result in results:
        pool = [unit["exam_id"] for unit in result["debug"]["official_exam_pool"]]
        assert len(cases[result["case_id"]]["diagnostic_steps"]) - len(pool) == (
            result["case_id"] == "demo-01"
        )


def test_every_turn_has_four_ranked_diagnoses_that_sum_to_one(results):
    for turn in (turn for result in results for turn in result["turns"]):
        shares = [entry["probability"] for entry in turn["current_differential"]]
        assert len(set(texts(turn))) == 4
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1)


def test_only_the_last_turn_stops_and_gives_a_location(results):
    for result in results:
        *earlier, last = result["turns"]
        assert all(turn["action"] == "request_exam" and not turn["final_location"] for turn in earlier)
        assert last["action"] == "stop"
        assert all(last["final_location"].values())
        assert len(result["requests"]) == len(earlier) <= 6


def test_a_match_brings_that_figure_in_the_next_turn(cases, results):
    for result in results:
        units = {
            unit["figure"]: unit["image_paths"] for unit in cases[result["case_id"]]["imaging_examinations"]
        }
        hidden = {unit["exam_id"] for unit in result["debug"]["official_exam_pool"]}
        for request in result["requests"]:
            figure = request["matched_exam_id"]
            attached = result["turns"][request["originating_turn_index"]]["attached_images"]
            assert [image["path"] for image in attached] == units.get(figure, [])
            assert all(image["label"].startswith(f"{figure}::") for image in attached)
            assert (figure in hidden) == (request["outcome"] == "matched")
            hidden.discard(figure)


def test_the_careful_model_runs_out_of_budget_once(runs):
    forced = [
        (name, turn["turn_index"])
        for name, run in runs.items()
        for result in run["case_results"]
        for turn in result["turns"]
        if turn["prompt_kind"] == "forced_stop"
    ]
    assert forced == [("simulated-careful", 7)]


def test_the_mirror_model_wastes_requests_and_fails_once(runs):
    run = runs["simulated-mirror"]
    requests = [request for result in run["case_results"] for request in result["requests"]]
    reasons = {request["invalid_reason"] for request in requests}
    assert reasons == {None, "no_match_above_threshold", "already_revealed_exam_requested"}
    assert sum(request["ambiguity_resolved"] for request in requests) == 1
    assert [failure["case_id"] for failure in run["failures"]] == ["demo-10"]


def test_the_literal_judge_ranks_the_careful_model_below_the_hasty_one_wrongly(runs):
    grades = simulated_grades()

    def judged_and_deserved(name):
        results = runs[name]["case_results"]
        return (
            mean(
                result["judge"]["by_mode"]["rule"]["final_scores"]["diagnosis"]["score"] for result in results
            ),
            mean(grades[result["case_id"]].diagnoses[texts(result["turns"][-1])[0]] for result in results),
        )

    careful, hasty = judged_and_deserved("simulated-careful"), judged_and_deserved("simulated-hasty")
    assert careful[0] < hasty[0]
    assert careful[1] > hasty[1]


def test_the_simulated_grades_cover_exactly_what_the_runs_said(results):
    for case_id, grades in simulated_grades().items():
        workups = [result["turns"] for result in results if result["case_id"] == case_id]
        assert set(grades.diagnoses) == {text for turns in workups for turn in turns for text in texts(turn)}
        assert set(grades.locations) == {
            " | ".join([*turns[-1]["final_location"].values()][:3]) for turns in workups
        }
        assert set(grades.lists) == {" | ".join(texts(turns[-1])) for turns in workups}
        assert {*grades.diagnoses.values(), *grades.locations.values(), *grades.lists.values()} <= {
            0,
            1,
            2,
            3,
        }


def test_an_answer_that_two_models_share_has_one_grade():
    for case_id, grades in simulated_grades().items():
        script = scripts.workups(case_id)
        for trajectory in script.trajectories.values():
            assert grades.locations[str(trajectory.location)] == trajectory.location_grade
            assert (
                grades.lists[" | ".join(script.differential(trajectory.turns[-1]))] == trajectory.list_grade
            )
