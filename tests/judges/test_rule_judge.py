"""The rule judge within a project. tests/scoring has its grades."""

import json

import pytest
from django.urls import reverse
from django.utils.html import escape

from adjudication.benchmarks.workup import judges
from adjudication.curation import decisions
from adjudication.gold.standing import rubrics_basis
from adjudication.releases.verification import verify_release
from adjudication.review.loading import case_gold
from adjudication.trajectories.models import Verdict
from projects.authentication.tokens import create_token
from projects.models import Role
from scoring.judging.reference import VERSION
from tests import factories
from tests.cases.bad_input import refused
from tests.factories import case_entry, result_entry
from tests.release_files import document, update_checksums

LEFT = {"laterality": "left", "region": "temporal lobe", "substructure": "white matter"}


@pytest.fixture
def score(command):
    return lambda judge="rules": command("score", "bench", "--judge", judge)["runs"][0]


@pytest.fixture
def grade(command, tmp_path):
    def run(*lines, encoding="utf-8", end="\n"):
        text = end.join(line if isinstance(line, str) else json.dumps(line) for line in lines)
        (tmp_path / "answers.jsonl").write_bytes(text.encode(encoding))
        return command("grade", "bench", tmp_path / "answers.jsonl")["results"]

    return run


def scores(results):
    return [result["score"] for result in results]


def test_it_grades_a_run_names_its_version_and_stores_nothing(team, score):
    team.import_run([result_entry(final="Glioblastoma with necrosis")])
    run = score()
    expected = {"S_dx": 1, "S_loc": 1 / 3, "S_traj_dx_actual": 2 / 3, "S_conf": 1}
    assert {name: run["metrics"][name]["mean"] for name in expected} == pytest.approx(expected)
    assert run["grade_sources"] == {"by_definition": 2, "rules": 6}
    assert run["judge_versions"] == {"rules": VERSION}
    assert list(Verdict.objects.values_list("judge", flat=True)) == ["imported:rule"]


def test_it_follows_gold_and_ignores_a_rubric_that_gold_has_overtaken(team, grade):
    entry = case_entry()
    entry["rubric_0_to_3"]["Diagnosis"]["3"] = 'Also "butterfly glioma".'
    team.import_cases([entry])
    answers = [{"case_id": "c1", "diagnosis": text} for text in ("Butterfly glioma", "Cerebral lymphoma")]
    assert scores(grade(*answers)) == [3, 1]

    team.read_twice({"diagnosis": "Lymphoma"})
    overtaken, right = scores(grade(*answers))
    assert overtaken < 2
    assert right == 3
    shown = {"revision": 2, "reference": rubrics_basis(case_gold(team.case()).reference)}
    decisions.reconfirm(
        team.case(), by=team.curator, **shown, ask_again=False, differential=["Lymphoma", "Abscess"]
    )
    assert scores(grade(*answers)) == [3, 3]


def test_it_is_not_run_where_another_judge_serves(team, score, monkeypatch):
    result = result_entry()
    result["judge"]["by_mode"]["llm"] = {"final_scores": {"diagnosis": {"score": 2}}}
    team.import_run([result])
    monkeypatch.setattr(judges.RuleJudge, "answers", lambda *_: pytest.fail("The rules were run."))
    assert [score(judge)["judge_versions"] for judge in ("best", "physicians", "imported:rule")] == [{}] * 3


def test_a_release_verifies_after_the_rules_have_changed(team, command, tmp_path, monkeypatch):
    team.import_run([result_entry(final="Glioblastoma with necrosis")])
    command("release", "bench", "1.0", "--out", out := tmp_path / "out", "--provisional")
    (run,) = document(out, "scores.json")["rules"]["runs"]
    assert run == command("score", "bench", "--judge", "rules")["runs"][0]
    (row,) = document(out, "trajectories.jsonl")
    assert row["verdicts"]["rules"]["version"] == VERSION

    monkeypatch.setattr(judges, "VERSION", "later")
    monkeypatch.setattr(judges.RuleJudge, "remark", lambda *_: pytest.fail("The rules were run."))
    assert verify_release(out)["files"]

    row["verdicts"]["rules"]["remarks"][0]["score"] = 0
    (out / "trajectories.jsonl").write_text(json.dumps(row) + "\n")
    update_checksums(out)
    with refused("scores.json does not follow"):
        command("verify_release", out)


def test_on_neuro12_the_thorough_run_ranks_above_the_brisk_one(command, shared):
    command("import_cases", "p", shared / "neuro12/cases.json")
    for name in ("brisk", "thorough"):
        command("import_run", "p", shared / "neuro12/runs" / name, "--name", name)
    for judge, order in (("rules", ["brisk", "thorough"]), ("imported:rule", ["thorough", "brisk"])):
        means = {
            r["name"]: r["metrics"]["S_dx"]["mean"] for r in command("score", "p", "--judge", judge)["runs"]
        }
        assert means[order[0]] < means[order[1]], judge


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n\r\n"), ("utf-16", "\r")])
def test_grade_takes_each_form_of_an_answer(team, grade, encoding, end):
    team.import_cases([case_entry("7")])
    results = grade(
        {"case_id": "c1", "diagnosis": "glioblastoma", "note": "ignored"},
        {"Case_ID": 7, "diagnosis": "Migraine", "location": None},
        {"case_id": 7.0, "diagnosis": "", "location": LEFT},
        {"case_id": " c1", "location": "left|temporal lobe | white matter"},
        {"case_id": "c1", "location": "white matter of the left temporal lobe"},
        {"case_id": "c1", "location": "left | temporal lobe"},
        {"case_id": "c1", "location": {"side": "right", "region": "temporal lobe", "substructure": None}},
        {"case_id": "c1", "location": {}},
        {"case_id": "c1", "diagnosis": ""},
        encoding=encoding,
        end=end,
    )
    assert scores(results) == [3, 0, 3, 3, 3, 2, 1, 0, 0]
    assert all(result["reason"] and result["sure"] in (True, False) for result in results)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ({"case_id": "c9", "diagnosis": "Abscess"}, "no case “c9”"),
        ({"diagnosis": "Abscess"}, "case_id is missing"),
        ({"case_id": "c1"}, "nothing to grade"),
        ({"case_id": "c1", "diagnosis": ["Abscess"]}, "not text"),
        ({"case_id": "c1", "diagnosis": "Abscess", "location": "pons"}, "both"),
        ({"case_id": "c1", "location": {"lobe": "temporal"}}, "no part called “lobe”"),
        ({"case_id": "c1", "location": {"region": 4}}, "not text"),
        ({"case_id": "c1", "location": "a | b | c | d"}, "too many bars"),
        ("{'case_id': 'c1'}", "double quotation marks"),
    ],
)
def test_grade_names_a_bad_line(team, grade, line, problem):
    with refused(f"answers.jsonl, line 3.*{problem}"):
        grade({"case_id": "c1", "diagnosis": "Abscess"}, "", line)


def test_grades_reach_a_curator_by_page_and_api_and_nobody_who_is_blind(team, client):
    team.import_run()
    both = factories.member(team.project, "Reads too", Role.CURATOR, Role.READER)
    team.read_twice()
    case = team.case().pk

    def responses(member):
        client.force_login(member.user)
        answers = {"answers": [{"case_id": "c1", "diagnosis": "High-grade glioma"}]}
        return (
            client.get(reverse("trajectory-grades", args=["bench", case, 1])),
            client.post(
                reverse("try-grade", args=["bench", case]),
                {"kind": "diagnosis", "answer": "High-grade glioma"},
            ),
            client.post(
                reverse("api-grade", args=["bench"]), answers, "application/json", headers=bearer(member)
            ),
        )

    page, box, api = responses(team.curator)
    (result,) = api.json()["results"]
    assert result["score"] == 2
    assert escape(result["reason"]) in page.text
    assert escape(result["reason"]) in box.text

    page, box, api = responses(both)
    assert (page.status_code, api.status_code) == (403, 403)
    assert "You may still be asked" in box.text
    assert not any(escape(result["reason"]) in response.text for response in (page, box, api))


def bearer(member):
    return {"Authorization": f"Bearer {create_token(member.user, 'test')}"}
