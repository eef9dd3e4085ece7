"""Failures, missing cases, ranks and verdicts."""

import csv
import io
import json
import re
import shutil
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from adjudication.releases.exporting import export_run
from adjudication.releases.verification import verify_release
from adjudication.results.plans import choose_plan
from adjudication.results.project_scores import project_scores
from adjudication.review.models import Draw
from adjudication.trajectories.importing import import_runs
from adjudication.trajectories.models import Run
from cases.revisions import set_retired
from projects.models import Project
from scoring.plans import drawn_order
from tests.benchmarks import file_samples, samples
from tests.benchmarks.released import written
from tests.factories import Team, case_entry
from tests.release_files import document
from tests.results.test_results import RIGHT, WRONG, Viewer, play

KEYS = [f"c{number}" for number in range(1, 13)]
EARLIER = Path(__file__).parents[1] / "compatibility" / "releases"


@pytest.fixture
def team(db, tmp_path):
    """Twelve cases, of which the last four are hard."""
    cases = [
        case_entry(key, difficulty="hard" if place > 7 else "normal", workup={"licence": "CC0"})
        for place, key in enumerate(KEYS)
    ]
    return Team.create(tmp_path, cases=cases)


def scored(project, judge="best"):
    return {run["name"]: run for run in project_scores(project, judge)["runs"]}


def ranks(project, judge="best"):
    return {name: (run["rank"], run["missing"]) for name, run in scored(project, judge).items()}


def fail(project, name, keys, *, own):
    failures = dict.fromkeys(keys, "It went wrong.")
    project.runs.filter(name=name).update(failures=failures, own_failures=list(keys) if own else [])


def verdict_in(lead, **query):
    row = lead.get("compare-runs", **query).text.partition('data-metric="S_dx"')[2]
    return re.search(r"<td><(?:strong|span.*?)>(.*?)<", row)[1]


def import_sheet(team, **answers):
    """None leaves the row out."""
    rows = [
        f"{key},{model},{answer}"
        for model, each in answers.items()
        for key, answer in zip(KEYS, each, strict=True)
        if answer is not None
    ]
    (team.folder / "answers.csv").write_text("\n".join(["case_id,model,diagnosis", *rows]))
    return import_runs(team.project, team.folder / "answers.csv")


def test_one_right_answer_of_twelve_is_listed_apart_everywhere(team):
    play(team, "scant", [RIGHT])
    play(team, "whole", [RIGHT] * 6 + [WRONG] * 6)
    assert ranks(team.project) == {"scant": (None, 11), "whole": (1, 0)}
    scant = scored(team.project)["scant"]
    assert scant["metrics"]["S_dx"] == {"mean": 1, "low": None, "high": None, "n": 1, "ungraded": 0}

    lead = Viewer(team.lead)
    ranked, _, apart = lead.get("results").text.partition('class="apart"')
    assert re.findall('data-run="(.*?)"', ranked) == ["whole"]
    assert all(text in apart for text in ('data-run="scant"', "1 of 12 cases", "no interval"))
    assert "None" not in apart
    for table in ("leaderboard", "outcomes", "turns", "reliability", "slices"):
        rows = list(
            csv.DictReader(io.StringIO(lead.get("result-table", table, "csv").content.decode("utf-8-sig")))
        )
        assert (rows[0]["run"], rows[0]["rank"], rows[-1]["run"], rows[-1]["rank"]) == (
            "whole",
            "1",
            "scant",
            "",
        )
    latex = lead.get("result-table", "leaderboard", "tex").text.partition("toprule")[2]
    assert (
        latex.index("whole") < latex.index("Not ranked") < latex.index("scant") < latex.index("1 of 12 cases")
    )
    for chart in ("recall", "outcomes", "turns", "reliability"):
        assert "scant (not ranked: 1 of 12 cases)" in lead.get("result-chart", chart).text
    assert "1 of 8 cases" in lead.get("result-slices").text.partition('class="apart"')[2]
    assert re.findall('data-missing="(.*?)"', lead.get("run-results", 1).text) == KEYS[1:]

    release = written(team, provisional=True)
    ranked, _, apart = (release / "README.md").read_text().partition("### Not ranked")
    assert "| 1 | whole | 0.50 | 12 of 12 cases | 0.50 |" in ranked
    assert "| scant | 1 of 12 cases | 1.00 |" in apart
    assert document(release, "scores.json")["best"]["runs"] == list(scored(team.project).values())


def test_an_empty_cell_is_wrong_and_an_omitted_row_is_missing(team):
    report = import_sheet(
        team,
        blank=[RIGHT] + [""] * 11,
        omits=[RIGHT] + [None] * 11,
        half=[RIGHT, WRONG] * 6,
        unplayed=[""] * 12,
    )
    assert report["warnings"] == [
        "answers.csv: left out unplayed, whose answers are all empty or errors.",
        "answers.csv: 11 empty answers will be counted as wrong.",
    ]
    assert ranks(team.project) == {"blank": (2, 0), "omits": (None, 11), "half": (1, 0)}
    blank = scored(team.project)["blank"]
    assert (blank["trajectories"], blank["failed"], blank["own_failures"]) == (1, 11, 11)
    assert (blank["metrics"]["S_dx"]["mean"], blank["metrics"]["S_dx"]["n"]) == (pytest.approx(1 / 12), 12)
    assert blank["metrics"]["S_loc"]["mean"] is None
    # A judge that has graded none of its answers must not be left with its failures alone.
    unjudged = scored(team.project, "imported:llm")["blank"]
    assert (unjudged["metrics"]["S_dx"]["mean"], unjudged["rank"]) == (None, None)


def test_a_run_with_nothing_to_grade_says_so(team):
    play(team, "cut", [RIGHT])
    fail(team.project, "cut", KEYS, own=False)
    assert "Grades: none. Reference labels: none." in Viewer(team.lead).get("run-results", 1).text


def test_a_failed_workup_has_grades_of_0_and_no_route(team):
    play(team, "refuses", [RIGHT] * 9)
    fail(team.project, "refuses", KEYS[9:], own=True)
    run = scored(team.project)["refuses"]
    assert {name: value for name, value in run["cases"]["c12"].items() if value is not None} == {
        **dict.fromkeys(("S_dx", "S_loc", "S_ddx", "S_traj", "S_traj_dx_actual"), 0),
        **dict.fromkeys(("S_conf", "S_traj_conf_actual", "S_traj_conf_Tmax"), -1),
        **{"time_to_hit4": 8, "time_to_diagnostic_guess": 9, "time_to_clinically_acceptable_diagnosis": 9},
    }
    assert (run["rank"], run["metrics"]["S_dx"]["mean"], run["metrics"]["S_ER"]["n"]) == (1, 0.75, 9)
    assert Viewer(team.lead).get("run-results", 1).text.count("Failed, counted as wrong") == 3

    fail(team.project, "refuses", KEYS[9:], own=False)
    run = scored(team.project)["refuses"]
    assert (run["rank"], run["missing"], run["metrics"]["S_dx"]["mean"]) == (None, 3, 1)


def test_runs_are_ordered_on_the_cases_that_all_ranked_runs_have(team):
    play(team, "skips the hard one", [RIGHT] * 9 + [WRONG] * 2)
    play(team, "same", [RIGHT] * 9 + [WRONG] * 3)
    play(team, "worse on the rest", [RIGHT] * 8 + [WRONG] * 3 + [RIGHT])
    play(team, "too few", [None, None] + [RIGHT] * 10)
    runs = scored(team.project)
    assert [run["rank"] for run in runs.values()] == [1, 1, 3, None]
    assert runs["same"]["ranked_on"] == {"metric": "S_dx", "mean": 9 / 11, "n": 11, "corrected": False}
    assert runs["same"]["metrics"]["S_dx"]["mean"] == 0.75


def test_coverage_is_of_the_cases_in_view(team):
    play(team, "easy only", [RIGHT] * 8 + [None, RIGHT])
    lead = Viewer(team.lead)

    def seen(**query):
        [run] = lead.get("api-scores", **query).json()["runs"]
        return run["rank"], run["missing"], run["scorable"]

    assert seen() == (None, 3, 12)
    assert (seen(by="difficulty", value="normal"), seen(by="difficulty", value="hard")) == (
        (1, 0, 8),
        (None, 3, 4),
    )
    for key in KEYS[10:]:
        set_retired(team.case(key), True, by=team.curator, reason="A duplicate.")
    assert seen() == (1, 1, 10)


def test_a_release_and_its_held_out_part_are_each_ranked_on_their_own_cases(team, command):
    play(team, "public only", [RIGHT] * 8 + [None, RIGHT])
    play(team, "refuses", [RIGHT] * 7)
    fail(team.project, "refuses", KEYS[7:], own=True)
    command("place_cases", "bench", "held_out", *KEYS[8:], "--reason", "For later.")
    version = written(team, provisional=True).name

    def seen(*flags):
        runs = command("score", "bench", "--release", version, *flags)["runs"]
        return [
            (run["rank"], run["missing"], run["own_failures"], run["metrics"]["S_dx"]["mean"]) for run in runs
        ]

    assert seen() == [(1, 0, 0, 1), (2, 0, 1, 7 / 8)]
    assert seen("--held-out") == [(None, 3, 0, 1), (1, 0, 4, 0)]


def test_a_run_without_a_mean_has_no_rank_and_takes_no_case_from_the_others(team):
    play(team, "graded", [RIGHT] * 12)
    play(team, "waiting", [WRONG] * 11)
    runs = scored(team.project, "physicians")
    assert (runs["graded"]["rank"], runs["graded"]["ranked_on"]["n"]) == (1, 12)
    assert (runs["waiting"]["rank"], runs["waiting"]["not_ranked"]) == (None, "ungraded")


def test_runs_with_no_case_in_common_have_no_order(team):
    import_sheet(
        team, **{f"without {key}": [None if each == key else RIGHT for each in KEYS] for key in KEYS}
    )
    assert {(run["rank"], run["not_ranked"]) for run in scored(team.project).values()} == {
        (None, "no_shared_case")
    }


def test_a_sampled_run_is_ranked_by_its_corrected_score_from_ten_settled_cases(team):
    team.set_protocol(accept_reference=True, readers=1, depth="final")
    Draw.objects.create(project=team.project, seed=7)
    import_sheet(team, sampled=[WRONG] * 11 + [""], half=[RIGHT, "Gout"] * 6)
    choose_plan(team.lead, 1, kind="sample", size=10)
    drawn = drawn_order(7, KEYS[:11])

    def settle(keys):
        team.import_reads([(key, "Reader A", "diagnosis_grade", WRONG, 3) for key in keys])
        return scored(team.project, "rules")["sampled"]

    run = settle(drawn[:9])
    assert (run["rank"], run["sample"]["metrics"]["S_dx"]["mean"]) == (2, None)
    assert "9 settled so far" in Viewer(team.lead).get("results").text
    run = settle(drawn[9:10])
    corrected = run["sample"]["metrics"]["S_dx"]
    # The empty cell stays wrong, whatever physicians make of the rest.
    assert (corrected["mean"], corrected["high"], corrected["of"]) == pytest.approx((11 / 12, 11 / 12, 12))
    assert 0 < corrected["low"] < 11 / 12
    assert (run["rank"], run["metrics"]["S_dx"]["mean"], run["ranked_on"]["corrected"]) == (1, 0, True)

    # The rules alone would call the other run better.
    import_sheet(team, near=[RIGHT] * 10 + ["Gout"] * 2)
    lead = Viewer(team.lead)
    assert lead.rows("comparison", a=1, b=3, judge="rules")[0]["difference"]["high"] < 0
    assert verdict_in(lead, a=1, b=3, judge="rules") == "Unclear"

    # With one of its sample no longer shared, all ten still correct it.
    import_sheet(team, third=[None if key == drawn[0] else "Gout" for key in KEYS])
    run = scored(team.project, "rules")["sampled"]
    assert (run["rank"], run["ranked_on"]["n"], run["ranked_on"]["corrected"]) == (1, 11, True)


@pytest.mark.parametrize(("cases", "verdict"), [(1, "One case"), (2, "Unclear"), (12, "A")])
def test_a_winner_needs_an_interval(team, cases, verdict):
    play(team, "right", [RIGHT] * cases)
    play(team, "wrong", [WRONG] * cases)
    assert verdict_in(Viewer(team.lead), a=1, b=2) == verdict


@pytest.mark.parametrize("cases", [1, 2, 12])
def test_a_bottleneck_needs_an_interval(team, cases):
    play(team, "m", [WRONG] * cases)
    play(team, "m", [WRONG] * cases, (), setting="gold-order-reveal")
    play(team, "m", [RIGHT] * cases, setting="oracle-findings")
    named = re.findall("Bottleneck: (.*?)<", Viewer(team.lead).get("results").text)
    assert named == (["reading the images"] if cases == 12 else [])


@pytest.mark.parametrize(
    ("kind", "metric"),
    [("staged", "case_accuracy"), ("explained", "diagnostic_accuracy"), ("tools", "accuracy")],
)
def test_the_other_kinds_count_failures_and_rank_alike(db, tmp_path, kind, metric):
    team = samples.empty_team(tmp_path)
    project = team.project
    if kind == "explained":
        case = samples.explained_case()
        right = samples.explained_trajectory({"Meningitis": ["Fever"], "Subarachnoid haemorrhage": []})
    elif kind == "staged":
        right = samples.staged_trajectory(case := samples.staged_case(project))
    else:
        right = samples.tool_trajectory(case := samples.tool_case(project), "A")
    for key in KEYS:
        samples.add_case(project, case.model_copy(update={"section": "Chest"}), key)
    for name in ("omits", "endpoint", "refuses"):
        samples.add_run(project, {"c1": right}, name)
    lead = Viewer(team.lead)
    [sliced, *_] = lead.rows("slices", by="section")
    assert (sliced["rank"], sliced["coverage"]) == (None, "1 of 12 cases")

    fail(project, "endpoint", KEYS[1:], own=False)
    fail(project, "refuses", KEYS[1:], own=True)
    assert ranks(project) == {"omits": (None, 11), "endpoint": (None, 11), "refuses": (1, 0)}
    assert lead.means(metric) == {"refuses": pytest.approx(1 / 12), "omits": 1, "endpoint": 1}
    assert "not ranked: 1 of 12 cases" in lead.get("result-chart", "runs").text
    assert re.findall('data-run="(.*?)"', lead.get("results").text.partition('class="apart"')[2]) == [
        "omits",
        "endpoint",
    ]
    assert lead.get("run-results", 3).text.count("Failed, counted as wrong") == 11
    team.folder.mkdir(exist_ok=True)
    verify_release(written(team, provisional=True))


def test_a_results_files_error_is_wrong_and_a_question_that_it_omits_is_missing(db, tmp_path):
    project = samples.empty_team(tmp_path).project
    for key in KEYS[:3]:
        samples.add_case(project, samples.staged_case(project), key)
    first, error = {"mcq_index": 0, "extracted_answer": "B"}, {"mcq_index": 1, "error": "Gateway error"}
    cases = [{"case_id": "c1", "mcqs": [first, error]}, {"case_id": "c2", "mcqs": [first]}]
    (tmp_path / "r.json").write_text(json.dumps(file_samples.liveclin_results() | {"cases": cases}))
    import_runs(project, tmp_path / "r.json")

    def figures():
        run = scored(project)["m"]
        return (
            run["errors"],
            run["missing"],
            run["metrics"]["question_accuracy"]["out_of"],
            list(run["cases"]),
        )

    assert figures() == (1, 2, 2, ["c1"])
    project.runs.update(failures={})
    migrate("mark_omitted_replies")
    assert figures() == (1, 2, 2, ["c1"])


def migrate(step):
    module = import_module("adjudication.trajectories.migrations.0002_own_failures")
    getattr(module, step)(apps, SimpleNamespace(connection=connection))


def test_stored_sheets_failures_become_the_models_own_and_other_imports_stay_missing(team):
    import_sheet(team, sheet=[RIGHT] * 11 + [""])
    play(team, "file", [RIGHT] * 11)
    for name in ("sheet", "file"):
        fail(team.project, name, ["c12"], own=False)
    migrate("classify_imported")
    assert dict(Run.objects.values_list("name", "own_failures")) == {"sheet": ["c12"], "file": []}


@pytest.mark.parametrize("public", [False, True])
def test_an_export_and_a_release_keep_which_failures_are_the_models_own(team, command, public):
    play(team, "m", [RIGHT] * 10)
    team.project.runs.update(failures={"c11": "Refused.", "c12": "Time-out."}, own_failures=["c11"])
    command("import_release", "again", written(team, provisional=True, public=public))
    (team.folder / "benchmark_full.json").write_bytes(export_run(team.project.runs.get())[0])
    import_runs(team.project, team.folder / "benchmark_full.json", name="exported")
    for run in (scored(Project.objects.get(slug="again"))["m"], scored(team.project)["exported"]):
        assert (run["own_failures"], run["missing"], run["metrics"]["S_dx"]["mean"]) == (1, 1, 10 / 11)


def test_purging_a_cases_id_keeps_its_failure_the_models_own(db, tmp_path, command, monkeypatch):
    team = Team.create(tmp_path, cases=[case_entry("c1"), case_entry("Zebedee-7")])
    play(team, "m", [RIGHT])
    fail(team.project, "m", ["Zebedee-7"], own=True)
    monkeypatch.setattr("sys.stdin", io.StringIO("Zebedee"))
    command("purge", "bench", "--text", "--reason", "A patient's name.", "--confirm")
    run = team.project.runs.get()
    assert run.own_failures == list(run.failures) != ["Zebedee-7"]
    assert scored(team.project)["m"]["metrics"]["S_dx"]["mean"] == 0.5


def test_an_earlier_release_keeps_its_figures_and_is_scored_todays_way_once_imported(db, tmp_path, command):
    shutil.unpack_archive(EARLIER / "failures-workup.zip", tmp_path)
    frozen = {run["name"]: run for run in document(tmp_path, "scores.json")["best"]["runs"]}
    assert frozen["failing"]["metrics"]["S_dx"] == {"mean": 1, "low": 1, "high": 1, "n": 1, "ungraded": 0}
    assert frozen["sampled 2"]["sample"]["metrics"]["S_dx"]["low"] < 0
    command("import_release", "again", tmp_path)
    own = dict(Run.objects.exclude(own_failures=[]).values_list("name", "own_failures"))
    assert own == {"failing": ["c2"], "sheet": ["c1"]}
    for options in ((), ("--release", "failures-workup")):
        runs = {run["name"]: run for run in command("score", "again", *options)["runs"]}
        assert (runs["failing"]["rank"], runs["failing"]["metrics"]["S_dx"]["mean"]) == (None, 0.5)
