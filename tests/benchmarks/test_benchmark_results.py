"""The other benchmarks' results as people get them: by command, on pages and through the API."""

import html
import io
import json
import re

import pytest
from django.core.management import call_command
from django.urls import reverse

from adjudication.benchmarks.explained.formats.open_xddx import OPEN_XDDX
from adjudication.benchmarks.explained.records import Claim, ExplainedTrajectory, Round
from adjudication.releases.contents.manifest import SCORES
from cases.case_files import read_known_table
from cases.formats.whole_table import read_whole_table
from projects.authentication.tokens import create_token
from tests.benchmarks import samples
from tests.benchmarks.test_benchmark_scores import NO_CTR_ON_AP, case_data, counts, scored
from tests.cases.bad_input import refused
from tests.fake_endpoint import FakeEndpoint
from tests.open_form import OpenForm
from tests.release_files import document


@pytest.fixture
def page(client, crew):
    client.force_login(crew.lead.user)

    def get(route, *arguments, status=200, **query):
        response = client.get(reverse(route, args=["bench", *arguments]), query, follow=True)
        assert response.status_code == status, route
        return html.unescape(response.content.decode())

    return get


def follow_every_link(client, text):
    links = set(re.findall(r'href="(/p/bench/results/[^"]+)"', text))
    assert len(links) > 8
    for link in links - {each for each in links if ".xlsx" in each}:
        assert client.get(link).status_code == 200, link


def printed(*arguments):
    call_command("score", "bench", *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


def test_liveclin_scores_as_its_own_summary_says(shared, command):
    command("import_cases", "bench", shared / "liveclin/demo.jsonl")
    command("import_run", "bench", path := shared / "liveclin/results-scripted.json")
    summary, (run,) = json.loads(path.read_text())["summary"], command("score", "bench")["runs"]
    assert [run["metrics"][name]["mean"] for name in ("case_accuracy", "question_accuracy")] == [0.2, 34 / 46]
    by_position = [each["question_accuracy"]["mean"] for each in run["slices"]["position"].values()]
    assert by_position == [0.9, 0.7, 0.8, 0.7, 0.5]
    for facet, stated in (("rarity", summary["by_rarity"]), ("section", summary["by_chapter"])):
        assert {value: counts(each) for value, each in run["slices"][facet].items()} == {
            value: {
                "case_accuracy": (each["correct_cases"], each["cases"]),
                "question_accuracy": (each["correct_mcqs"], each["mcqs"]),
            }
            for value, each in stated.items()
        }


def test_the_reference_of_open_xddx_scores_one_against_itself(shared):
    def as_answer(case):
        claims = [
            Claim(diagnosis=e.diagnosis, findings=[f.text for f in e.findings]) for e in case.explanations
        ]
        return ExplainedTrajectory(rounds=[Round(claims=claims)])

    data = (shared / "open-xddx/Open-XDDx.xlsx").read_bytes()
    file, _ = read_known_table(OPEN_XDDX, read_whole_table(data, name="Open-XDDx.xlsx", usual=[]), None)
    run = scored(*(case_data(case, as_answer(case), key=key) for key, case in file.cases.items()))
    assert list(counts(run["metrics"]).values()) == [
        *[(2619, 2619)] * 2,
        *[(8245, 8245)] * 2,
        *[(0, 570)] * 3,
    ]
    assert run["metrics"]["interpretation_accuracy"]["mean"] == 1


def test_staged_results_open_their_cases_and_slices(staged, page, client):
    second = samples.add_case(staged.project, samples.staged_case(staged.project, published="2025-03"), "c2")
    played = {"c2": samples.staged_trajectory(second.revision.record)}
    samples.add_run(staged.project, played, "other", failures={"c1": "Refused"})
    staged.project.runs.filter(name="other").update(own_failures=["c1"])
    text = page("results")
    assert text.index('id="chart-runs"') < text.index('id="headline"')
    assert "2 of 4" in text
    follow_every_link(client, text)
    assert "Wrong: Q2" in page("run-results", 1)
    assert "Failed, counted as wrong: Refused" in page("run-results", 2, by="modality", value="CTA")
    assert "It chose B. The key is A" in page("trajectory-grades", staged.case().pk, 1)
    OpenForm(client, reverse("result-slices", args=["bench"], query={"by": "cutoff"}), "run-2").send(
        run__2="2024-06-30"
    )
    assert re.search(r"published after +1.00  1/1 +1.00  2/2", printed())
    page("result-flags", status=404)


def test_flagged_trajectories_are_listed_with_the_reason(tools, page, client):
    tools.set_protocol(measurement_rules=NO_CTR_ON_AP)
    follow_every_link(client, page("results"))
    shown = (
        page("result-flags"),
        page("run-results", 1),
        page("trajectory-grades", tools.case().pk, 1),
        printed(),
    )
    assert all("The image is AP." in text for text in (*shown, page("result-table", "flags", "csv")))


def test_what_suits_only_workups_is_refused_in_words(tools, page, client, command, tmp_path):
    headers = {"Authorization": f"Bearer {create_token(tools.lead.user, 'test')}"}
    for path, body in {
        "results/outcomes/": None,
        "results/trajectories/?outcome=out_of_budget": None,
        "scores/?by=position": None,
        "plans/": {"run": 1, "kind": "sample", "size": 9},
        "judge/": {"model": "m"},
    }.items():
        url = f"/api/v1/projects/bench/{path}"
        given = {"data": body, "content_type": "application/json"} if body else {}
        assert (client.post if body else client.get)(url, headers=headers, **given).status_code == 400, path
    (file := tmp_path / "answers.jsonl").write_text('{"case_id": "c1", "diagnosis": "Flu"}')
    with refused("is for diagnostic workups"):
        command("grade", "bench", file)


def answers_of(request):
    return json.loads(request.json["messages"][-1]["content"])["answers"]


def matches(request):
    meant = {"SAH": "Subarachnoid haemorrhage", "thunderclap headache": "Sudden severe headache"}

    def choice(answer):
        wanted = meant.get(answer.get("finding", answer["diagnosis"]))
        return next((key for key, words in answer["options"].items() if words == wanted), "no_match")

    return {
        k: {"reason": "So.", "choice": choice(each), "sure": True} for k, each in answers_of(request).items()
    }


def test_the_language_model_matches_diagnoses_and_then_their_findings(
    explained, command, page, client, monkeypatch, tmp_path
):
    def judge():
        report = command("judge", "bench", "--model", "marker")
        return report["graded"], report["reused"], report["ungraded"]

    def accuracies(judge):
        metrics = counts(command("score", "bench", "--judge", judge)["runs"][0]["metrics"])
        return metrics["diagnostic_accuracy"], metrics["interpretation_accuracy"]

    unoffered = {"answer_1": {"reason": "So.", "choice": "no_match", "sure": True}}
    with FakeEndpoint(matches, unoffered, then=matches) as endpoint:
        endpoint.configure(monkeypatch, retries=1)
        assert (judge(), accuracies("llm"), accuracies("best")) == (
            (2, 0, 1),
            ((1, 2), False),
            ((1, 2), (1, 5)),
        )
        assert (judge(), accuracies("llm"), judge()) == ((1, 2, 0), ((1, 2), (2, 5)), (0, 3, 0))
        assert [samples.NOTE in json.dumps(each.json) for each in endpoint.requests] == [False, True, True]
    command("release", "bench", "1.0", "--out", tmp_path / "out", "--provisional")
    frozen = document(tmp_path / "out", SCORES)["llm"]["runs"][0]["metrics"]
    assert frozen == command("score", "bench", "--judge", "llm", "--release", "1.0")["runs"][0]["metrics"]
    assert counts(frozen)["interpretation_accuracy"] == (2, 5)
    assert "Matches “Sudden severe headache”" in page("trajectory-grades", explained.case().pk, 1)
    follow_every_link(client, page("results"))
