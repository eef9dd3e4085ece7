"""The lead's own questions in Results."""

import csv
import io

import pytest
from django.urls import reverse

from adjudication.review.question_lists import set_questions
from scoring.own_questions import parse_questions
from tests.benchmarks.samples import add_case_and_run, empty_team
from tests.factories import case_entry, result_entry

OF_RUNS = {"prompt": "Well?", "about": "trajectory"}
QUESTIONS = [
    OF_RUNS | {"name": "unsafe", "type": "yes_no"},
    OF_RUNS
    | {"name": "harm", "type": "scale", "options": ["0 - None", "2 - Grave"], "only_if": ["unsafe", "yes"]},
    OF_RUNS | {"name": "tone", "type": "choice", "options": ["Warm", "Cold"], "about": "turn"},
    {"name": "hard", "prompt": "Is it hard?", "about": "case", "type": "yes_no"},
]
CASES = ["c1", "c2", "c3"]


@pytest.fixture
def rated(team):
    team.import_cases([case_entry(key) for key in CASES[1:]])
    team.set_protocol(readers=1)
    set_questions(team.project, parse_questions(QUESTIONS), by=None, reason="Ours.")
    for run in "abc":
        team.import_run([result_entry(key, final=f"Tumour {run}") for key in CASES], model=run)
    said = [
        *(("c1", "unsafe", "a", "yes"), ("c2", "unsafe", "a", "no"), ("c3", "unsafe", "a", "no")),
        *(("c1", "unsafe", "b", "no"), ("c2", "unsafe", "b", "no")),
        *(("c1", "harm", "a", "2"), ("c1", "tone", "a | 1", "Warm"), ("c1", "tone", "a | 2", "Cold")),
        ("c1", "hard", "", "yes"),
    ]
    team.import_reads([(case, "Rater 1", *rest) for case, *rest in said])
    return team


def test_runs_are_compared_on_shared_cases_and_a_release_says_the_same(rated, command, release):
    runs = command("score", "bench")["runs"]
    a, b, c = (run["questions"] for run in runs)
    assert [
        (each["unsafe"]["columns"]["unsafe"]["mean"], each["unsafe"]["settled"]) for each in (a, b, c)
    ] == [
        (0.5, 3),
        (0, 2),
        (None, 0),
    ]
    assert a["unsafe"]["on_own_cases"]["unsafe"]["mean"] == pytest.approx(1 / 3)
    assert a["unsafe"]["sources"] == {"imported": 2}
    assert a["harm"]["columns"]["harm"] == {"mean": 2, "low": None, "high": None, "n": 1}
    assert [(each["harm"]["settled"], each["harm"]["of"]) for each in (a, b, c)] == [(1, 1), (0, 1), (0, 3)]
    assert a["tone"]["columns"]["tone: Warm"]["mean"] == 0.5
    assert {value: each["S_dx"]["n"] for value, each in runs[0]["slices"]["question:unsafe"].items()} == {
        "yes": 1,
        "no": 2,
    }
    assert list(runs[2]["slices"]["question:hard"]) == ["yes", "not stated"]
    command("verify_release", release("--provisional"))
    assert [run["questions"] for run in command("score", "bench", "--release", "1.0")["runs"]] == [a, b, c]


def test_a_question_on_turns_counts_each_turn_that_is_unsettled(team, command):
    team.set_protocol(readers=1, questions=parse_questions(QUESTIONS[2:3]))
    team.import_run(model="a")
    team.import_reads([("c1", "Rater 1", "tone", "a | 1", "Warm")])
    tone = command("score", "bench")["runs"][0]["questions"]["tone"]
    assert (tone["settled"], tone["of"]) == (1, len(result_entry()["turns"]))


def test_pages_and_downloads_have_the_columns(rated, client):
    client.force_login(rated.lead.user)

    def get(route, *arguments, **query):
        response = client.get(reverse(route, args=["bench", *arguments]), query)
        assert response.status_code == 200
        return response.content.decode("utf-8-sig")

    def table(name, **query):
        return list(csv.DictReader(io.StringIO(get("result-table", name, "csv", **query))))

    assert {row["run"]: row["question unsafe"] for row in table("leaderboard")} == {
        "a": "0.5",
        "b": "0.0",
        "c": "",
    }
    rows = table("trajectories", by="question:unsafe", value="yes")
    assert [(row["run"], row["case_id"], row["question harm"]) for row in rows] == [("a", "c1", "2.0")]
    assert "<td>Warm; Cold</td>" in get("run-results", 1)
    own = get("results").partition('id="own-questions"')[2].partition("</table>")[0]
    assert "Some answers were imported, not read here." in own
    assert '<small class="hint detail">n = 2</small>' in own
    assert 'data-column="tone: Cold"' in get("results", by="question:hard", value="yes")
    assert "Question hard</option>" in get("result-slices", by="question:unsafe")
    assert client.get(reverse("results", args=["bench"]), {"by": "question:other"}).status_code == 404


def test_without_own_questions_a_run_has_no_such_field(team, command):
    team.import_run()
    assert not {"questions", "slices"} & command("score", "bench")["runs"][0].keys()


@pytest.mark.parametrize("kind", ["staged", "explained", "tools"])
def test_every_kind_has_the_columns(kind, db, tmp_path, client, command):
    team = empty_team(tmp_path)
    add_case_and_run(team.project, kind)
    team.set_protocol(readers=1, questions=parse_questions([OF_RUNS | {"name": "delay", "type": "number"}]))
    team.import_reads([("c1", "Rater 1", "delay", "secret-model", "-2.5")])
    (run,) = command("score", "bench")["runs"]
    assert run["questions"]["delay"]["columns"]["delay"]["mean"] == -2.5
    client.force_login(team.lead.user)
    for route, *arguments in (["results"], ["run-results", 1], ["result-table", "trajectories", "csv"]):
        assert b"-2.5" in client.get(reverse(route, args=["bench", *arguments])).content


def test_numbers_slice_by_their_first_digit(team, command):
    sizes = [100, 0, 9.99, 25, 20, 0.3, -25, 0.95]
    team.import_cases([case_entry(f"n{at}") for at, _ in enumerate(sizes)])
    size = {"name": "大きさ", "prompt": "Size?", "about": "case", "type": "number", "unit": "mm"}
    team.set_protocol(readers=1, questions=parse_questions([size]))
    team.import_run([result_entry(f"n{at}") for at, _ in enumerate(sizes)])
    team.import_reads([(f"n{at}", "Rater 1", "大きさ", "", str(each)) for at, each in enumerate(sizes)])
    slices = command("score", "bench")["runs"][0]["slices"]["question:大きさ"]
    assert [(band, each["S_dx"]["n"]) for band, each in slices.items()] == [
        ("-20 to over -30 mm", 1),
        ("0 mm", 1),
        ("0.3 to under 0.4 mm", 1),
        ("0.9 to under 1 mm", 1),
        ("9 to under 10 mm", 1),
        ("20 to under 30 mm", 2),
        ("100 to under 200 mm", 1),
    ]
