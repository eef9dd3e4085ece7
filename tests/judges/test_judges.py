import io

import pytest
from django.core.management import CommandError, call_command

from tests.factories import case_entry, result_entry


@pytest.fixture
def score(command):
    return lambda judge="best": command("score", "bench", "--judge", judge)["runs"][0]


def graded(*rows, case="c1"):
    return [(case, reader, *row) for reader in ("One", "Two") for row in rows]


def test_the_physicians_judge_gives_null_and_not_zero_until_grades_settle(team, score):
    team.import_run()
    team.import_reads([("c1", "One", "diagnosis_grade", "High-grade glioma", 2)])
    run = score("physicians")
    assert [run["cases"]["c1"][name] for name in ("S_dx", "S_loc", "S_traj", "S_conf")] == [None] * 4
    assert run["metrics"]["S_dx"] == {"mean": None, "low": None, "high": None, "n": 0, "ungraded": 1}
    assert (run["metrics"]["S_ER"]["mean"], run["metrics"]["S_ER"]["n"]) == (0, 1)
    assert run["reliability"] == []


def test_grades_from_the_reading_room_make_the_physicians_score(team, score):
    team.import_run()
    team.read_twice()
    team.read_twice({("diagnosis_grade", "high-grade glioma"): 2, ("diagnosis_grade", "abscess"): 0})
    run = score("physicians")
    expected = {"S_dx": 2 / 3, "S_loc": 2 / 3, "S_ddx": 2 / 3, "S_traj": 15 / 24, "S_conf": 0.6 + 0.3 - 0.1}
    assert {name: run["metrics"][name]["mean"] for name in expected} == pytest.approx(expected)
    assert run["grade_sources"] == {"by_definition": 2, "physicians": 6}
    assert (set(run["reference_sources"]), run["provisional"]) == ({"physicians"}, False)


def test_the_physicians_mean_waits_for_every_trajectory(team, score):
    team.import_cases([case_entry("c2")])
    team.import_run([result_entry("c1"), result_entry("c2")])
    team.import_reads(graded(("diagnosis_grade", "High-grade glioma", 2)))
    run = score("physicians")
    assert (run["cases"]["c1"]["S_dx"], run["metrics"]["S_dx"]["mean"]) == (2 / 3, None)

    team.import_reads(graded(("diagnosis_grade", "High-grade glioma", 1), case="c2"))
    mean = score("physicians")["metrics"]["S_dx"]
    assert (mean["mean"], mean["n"]) == (0.5, 2)
    assert 0 <= mean["low"] < 1 / 3 < 2 / 3 < mean["high"] <= 1


def test_best_takes_settled_grades_and_falls_back_for_the_rest_and_shows_the_mix(team, score):
    team.import_run()
    disputed = [
        ("c1", who, "location_grade", "right | temporal lobe", n) for who, n in (("One", 2), ("Two", 3))
    ]
    team.import_reads([*graded(("diagnosis_grade", "high-grade  GLIOMA", 2)), *disputed])
    run = score()
    assert (run["cases"]["c1"]["S_dx"], run["cases"]["c1"]["S_loc"]) == (2 / 3, 1 / 3)
    assert run["grade_sources"] == {"by_definition": 2, "imported": 2, "rules": 4}
    assert (set(run["reference_sources"]), run["provisional"]) == ({"proposed"}, True)
    assert score("imported:rule")["cases"]["c1"]["S_dx"] == 0


def test_best_prefers_the_language_model_unless_the_protocol_names_a_judge(team, score):
    result = result_entry()
    result["judge"]["by_mode"]["llm"] = {"final_scores": {"diagnosis": {"score": 2}}}
    team.import_run([result])
    assert score()["cases"]["c1"]["S_dx"] == 2 / 3
    team.set_protocol(fallback_judge="imported:rule")
    assert score()["cases"]["c1"]["S_dx"] == 0


def test_an_imported_judges_missing_label_is_u_and_its_missing_grade_follows_the_label(team, score):
    result = result_entry(requests=("Figure 1", "Figure 2"), final="Glioblastoma")
    result["turns"][1]["current_differential"][0]["diagnosis"] = "Unlabelled"
    result["judge"]["by_mode"]["rule"]["trajectory_labels"].append({"diagnosis": "METASTASIS", "label": "A"})
    team.import_run([result])
    found = score("imported:rule")["cases"]["c1"]
    # The final grade of 0 is used as given, although the same text is labelled E.
    assert (found["S_traj_dx_actual"], found["S_conf"], found["S_dx"]) == pytest.approx((4 / 9, 0.8, 0))


def test_need_and_order_come_from_current_gold(team, score):
    team.import_run([result_entry(requests=("Figure 1", "Figure 3"))])
    assert [score()["cases"]["c1"][name] for name in ("S_ER", "B_opt", "S_order")] == [0, 1, 1]
    team.import_reads(
        graded(("evidence_need", "Figure 1", "essential"), ("reveal_order", "", "Figure 3 > Figure 1"))
    )
    assert [score()["cases"]["c1"][name] for name in ("S_ER", "B_opt", "S_order")] == [0.5, 0.5, 0]


def test_a_changed_reference_sets_grades_aside_and_marks_the_automatic_ones(team, score):
    team.import_run()
    team.import_reads(graded(("diagnosis_grade", "High-grade glioma", 2)))
    assert score("imported:rule")["graded_against_old_reference"] == 0
    team.import_reads([("c1", "Three", "diagnosis", "", "Lymphoma", "yes")])
    assert score("physicians")["cases"]["c1"]["S_dx"] is None
    assert [score(judge)["graded_against_old_reference"] for judge in ("imported:rule", "rules")] == [1, 0]


def test_an_unknown_judge_is_refused_with_the_choices(team, score):
    with pytest.raises(CommandError, match="Choose one of: best, physicians"):
        score("oracle")


def test_the_table_names_its_judge_and_shows_a_dash_for_null(team):
    team.import_run()
    call_command("score", "bench", "--judge", "llm", stdout=(out := io.StringIO()))
    assert "secret-model: judge llm, 0 failed, provisional" in out.getvalue()
    assert ["S_dx", "–", "0", "Diagnosis"] in [line.split() for line in out.getvalue().splitlines()]
