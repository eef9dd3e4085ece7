import io
import re

import pytest
from django.core.management import call_command
from django.urls import reverse

from adjudication.benchmarks.workup.metrics.trajectory import ROUTE_METRICS
from adjudication.review import queue
from adjudication.trajectories.importing import import_runs
from adjudication.trajectories.runs import published_trajectories
from projects.models import Project, Role
from scoring.errors import InputError
from tests.factories import Team, case_entry

LONG = "case_id,model,diagnosis\nc1,a,Glioblastoma\nc2,a,Abscess\nc1,b,Abscess\n"
WIDE = f"""id,Diagnosis,Leak,Age in days,Why,a,b
c1,Gout,no,4,{"x " * 200},Glioblastoma,Abscess
c2,Gout,yes,#N/A,,Abscess,
"""
ANSWERS = {("a", "c1"): "Glioblastoma", ("a", "c2"): "Abscess", ("b", "c1"): "Abscess"}


@pytest.fixture
def team(db, tmp_path):
    return Team.create(tmp_path, cases=[case_entry("c1"), case_entry("c2")])


def load(team, text, **options):
    (team.folder / "answers.csv").write_text(text, encoding="utf-8")
    return import_runs(team.project, team.folder / "answers.csv", **options)


def answers(team):
    found = published_trajectories(team.project)
    return {(each.run.name, each.case.key): " | ".join(each.record.final.diagnoses) for each in found}


@pytest.mark.parametrize("text", [LONG, WIDE], ids=["long", "wide"])
def test_each_model_becomes_a_run_and_repeating_changes_nothing(team, text):
    assert load(team, text)["runs"] == ["a", "b"]
    assert load(team, text)["unchanged"] == 2
    assert answers(team) == ANSWERS


def test_columns_without_diagnoses_are_reported(team):
    warnings = " ".join(load(team, WIDE)["warnings"])
    for left_out in ("“Leak” (yes or no)", "“Age in days” (numbers", "“Why” (long prose)", "1 empty answer"):
        assert left_out in warnings


def test_only_the_diagnosis_is_asked_and_what_was_not_given_is_null(team, command):
    team.set_protocol(depth="full", accept_reference=True)
    load(team, LONG)
    assert [key for key in team.labels() if key[0].endswith("grade") or key[0] == "stopping"] == [
        ("diagnosis_grade", "abscess")
    ]
    team.import_reads([("c2", reader, "diagnosis_grade", "Abscess", "1") for reader in ("R1", "R2")])
    metrics = command("score", "bench")["runs"][0]["metrics"]
    assert metrics["S_dx"]["mean"] == pytest.approx((3 + 1) / 6)
    for name in ("S_loc", "S_ddx", "S_conf", *ROUTE_METRICS):
        assert (metrics[name]["mean"], metrics[name]["ungraded"]) == (None, 0), name


def test_screens_show_only_the_diagnosis_of_final_answers_and_json_keeps_the_rest(team, client, command):
    def page(route, *arguments, **query):
        return client.get(reverse(route, args=["bench", *arguments]), query).text

    load(team, LONG)
    client.force_login(team.lead.user)
    for html in (page("results"), page("run-results", 1), page("compare-runs", metric="S_traj")):
        assert set(re.findall(r'data-metric="(\w+)"', html)) == {"S_dx"}
    assert "S_traj" not in page("run-results", 1) + page("result-slices")
    assert "<th>Outcome</th>" not in page("run-results", 1)
    call_command("score", "bench", stdout=(printed := io.StringIO()))
    assert ("S_dx" in printed.getvalue(), "S_traj" in printed.getvalue()) == (True, False)
    metrics = command("score", "bench")["runs"][0]["metrics"]
    assert metrics["S_traj"]["mean"] == metrics["S_dx"]["mean"] > 0

    team.import_run()
    assert "<th>Outcome</th>" in page("run-results", 3)
    for html in (page("results"), page("result-slices", metric="S_traj")):
        cells = re.findall(r"results/(\d)/\?metric=S_traj[^>]*>\s*<(\w+)", html)
        assert {number for number, tag in cells if tag == "strong"} == {"3"}


def test_a_reader_gets_a_final_answer_to_grade_as_it_was_written(team, client):
    team.set_protocol(accept_reference=True)
    # The file's name names the run, but is no model's name to be masked.
    (team.folder / "glioma.csv").write_text("id,diagnosis\nc1,Pontine glioma\n")
    assert import_runs(team.project, team.folder / "glioma.csv")["runs"] == ["glioma"]
    read = queue.next_read(team.first, Role.READER)
    assert [question.kind for question in read.questions.all()] == ["diagnosis_grade"]
    client.force_login(team.first.user)
    assert "Pontine glioma" in client.get(reverse("read", args=["bench", read.pk])).text


def test_a_release_with_final_answers_verifies(team, command, tmp_path):
    load(team, LONG)
    command("release", "bench", "v1", "--out", tmp_path / "out", "--provisional")
    assert "summary" in command("verify_release", tmp_path / "out")
    assert "final-answer" in (tmp_path / "out" / "runs.jsonl").read_text()


def test_a_fuller_sheet_completes_a_run_and_a_contradicting_one_is_refused(team):
    load(team, WIDE)
    load(team, LONG + "c2,b,Gout\n")
    assert answers(team) == ANSWERS | {("b", "c2"): "Gout"}
    with pytest.raises(InputError, match="another name"):
        load(team, LONG.replace("Abscess", "Gout"))


@pytest.mark.parametrize("odd", ["BIG-1", "big-1.", "\uff42\uff49\uff47-1", "big\u20131", "big 1", "big_1"])
def test_an_odd_spelling_of_a_model_does_not_split_its_run(db, tmp_path, odd):
    team = Team.create(tmp_path, cases=[case_entry(key) for key in ("c1", "c2", "c3")])
    report = load(team, f"id,model,diagnosis\nc1,{odd},Gout\nc2,big-1,Gout\nc3,big-1,Gout\n")
    assert set(answers(team)) == {("big-1", "c1"), ("big-1", "c2"), ("big-1", "c3")}
    assert report["warnings"] == [
        "answers.csv: took the model's name in row 2 for its usual spelling in the sheet."
    ]


def test_a_later_sheet_completes_a_run_that_it_spells_another_way(team):
    load(team, "id,gpt-5.1\nc1,Gout\n")
    assert load(team, "id,GPT 5.1\nc1,Gout\nc2,Abscess\n")["runs"] == ["gpt-5.1"]
    assert answers(team) == {("gpt-5.1", "c1"): "Gout", ("gpt-5.1", "c2"): "Abscess"}


def test_a_sheet_of_many_models_is_reported_without_a_table_for_each(team):
    def printed(text):
        (path := team.folder / "answers.csv").write_text(text)
        call_command("import_run", "bench", path, stdout=(out := io.StringIO()))
        return out.getvalue()

    assert printed(LONG).count("is read at the depth") == 2
    many = printed("case_id,x,y,z\nc1,Abscess,Glioma,Gout\nc2,Gout,Abscess,Glioma\n")
    assert ("3 runs" in many, "is read at the depth" in many, "`workup depth`" in many) == (True, False, True)


def test_models_with_similar_names_stay_apart(team):
    names = ["m-4.1", "m-41", "m-r", "m-r+"]
    assert load(team, "id,model,diagnosis\n" + "".join(f"c1,{n},Gout\n" for n in names))["runs"] == names
    assert load(team, "id,m r,m-r\nc1,Abscess,Gout\n")["runs"] == ["m r", "m-r"]


def test_a_prediction_is_preferred_to_the_reference_beside_it(team):
    load(team, "id,model,diagnosis,prediction\nc1,a,Glioblastoma,Gout\n")
    assert answers(team) == {("a", "c1"): "Gout"}


def test_columns_can_be_chosen_and_a_lone_model_named(team):
    load(team, "Nr,Who,What\nc1,a,Gout\n", columns={"id": "Nr", "model": "Who", "diagnosis": "What"})
    load(team, WIDE, models=["b"])
    load(team, "id,diagnosis\nc2,Nailâ€“patella or SjÃ¶gren\n", name="lone")
    expected = {("a", "c1"): "Gout", ("b", "c1"): "Abscess", ("lone", "c2"): "Nail\u2013patella or Sjögren"}
    assert answers(team) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "c9,a,Gout\n", r"row 5, column A \(case_id\): .* unknown to the project: c9"),
        (LONG + "c1,A,Gout\n", "row 5, column C .* row 2 too"),
        (LONG + "c2,,Gout\n", r"row 5, column B \(model\)"),
        (LONG + "c2,b,#NAME?\n", "row 5, column C .* #NAME"),
        ("id,history,diagnosis\nc1,Pain.,Gout\n", "no column of models' answers"),
        ("Nr,a\nc1,Gout\n", "no column for the id"),
    ],
)
def test_a_bad_sheet_is_refused_whole(team, text, message):
    with pytest.raises(InputError, match=message):
        load(team, text)
    assert not answers(team)


def test_eurorad_imports_as_207_cases_and_61_runs(shared, command):
    file = shared / "eurorad" / "Eurorad.csv"
    assert command("import_cases", "eu", file)["created"] == 207
    case = Project.objects.get().cases.get(key="18812").revision.record
    assert (len(case.differential), set(case.extra)) == (5, {"OriginalDescription", "DiseaseLeak"})
    report = command("import_run", "eu", file)
    assert (len(report["runs"]), report["trajectories"]) == (61, 12_624)
    asked = [row["question"] for row in command("gold", "eu")["labels"]]
    assert 0 < asked.count("diagnosis_grade") <= 471
    assert not {"location_grade", "differential_grade", "stopping"} & set(asked)


@pytest.mark.parametrize(
    "cell",
    ["ERROR: timeout", "[Error] 429", "Error code: 500", "RateLimitError(...)", "Timed out.", "skipped"],
)
def test_a_cell_with_a_scripts_error_is_missing_and_not_wrong(team, command, cell):
    report = load(team, f"case_id,model,diagnosis\nc1,a,Glioblastoma\nc2,a,{cell}\n")
    assert "counted as missing" in report["warnings"][0]
    [run] = command("score", "bench")["runs"]
    assert (run["metrics"]["S_dx"]["mean"], run["missing"], run["rank"]) == (1, 1, None)


@pytest.mark.parametrize("cell", ["Error of metabolism", "Failed back surgery syndrome", "Night terrors"])
def test_a_diagnosis_that_sounds_like_an_error_is_an_answer(team, cell):
    load(team, f"case_id,model,diagnosis\nc1,a,{cell}\n")
    assert answers(team) == {("a", "c1"): cell}


def test_the_runs_page_says_how_many_cases_a_file_omits(team, client):
    load(team, "case_id,model,diagnosis\nc1,a,Glioblastoma\n")
    client.force_login(team.lead.user)
    assert "1 of the project's cases is not in it" in client.get(reverse("runs", args=["bench"])).text


def test_a_scripts_error_is_stored_without_identifiers(team):
    load(team, "case_id,model,diagnosis\nc1,m,Glioma\nc2,m,Error: no study for MRN 44712345\n")
    error = team.project.runs.get().failures["c2"]
    assert error.startswith("Error: no study for")
    assert "44712345" not in error
