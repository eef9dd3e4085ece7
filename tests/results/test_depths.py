"""A depth for each run, and what each would cost."""

import pytest
from django.urls import reverse

from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from adjudication.releases.verification import verify_release
from adjudication.results import costs, plans
from adjudication.results.costs import basis_in_words, run_costs
from adjudication.results.plans import choose_plan, plan_rows
from adjudication.results.project_scores import project_scores
from adjudication.review.models import Question, Read
from adjudication.review.refreshing import is_behind, refresh_stale
from projects.membership import set_roles
from projects.models import Role
from scoring.own_questions import parse_questions
from tests.factories import Team, case_entry, result_entry, write_run


@pytest.fixture
def study(team):
    team.set_protocol(accept_reference=True)
    team.import_run()
    return team


def asked(team):
    refresh_stale(team.project)
    return sorted(Question.objects.filter(asked=True).values_list("kind", "subject"))


def answers(team, number=1):
    return {each["depth"]: each["answers"] for each in run_costs(team.project, number)["choices"]}


def test_the_diagnosis_alone_gives_an_exact_score_and_can_be_deepened(study, tmp_path):
    standard = asked(study)
    choose_plan(study.lead, 1, depth="diagnosis")
    assert asked(study) == [("diagnosis_grade", "high-grade glioma")]
    study.read_twice({"diagnosis_grade": 2})

    (run,) = project_scores(study.project, "physicians")["runs"]
    assert (run["rank"], run["metrics"]["S_dx"]["mean"]) == (1, pytest.approx(2 / 3))
    assert [run["metrics"][name]["mean"] for name in ("S_loc", "S_ddx", "S_traj", "S_conf")] == [None] * 4
    sources = project_scores(study.project, "best")["runs"][0]["metric_sources"]
    assert (sources["S_dx"], sources["S_loc"]) == ({"physicians": 1}, {"rules": 1})
    assert study.project.events.filter(summary__contains="depth “diagnosis”").count() == 1

    write_folder(freeze(study.project, version="1.0", provisional=False, by=study.lead), tmp_path / "release")
    verify_release(tmp_path / "release")
    assert "`diagnosis`\n" in (tmp_path / "release/README.md").read_text()

    choose_plan(study.lead, 1, depth="")
    assert asked(study) == standard
    assert study.labels()["diagnosis_grade", "high-grade glioma"]["value"] == 2


def test_a_depth_and_a_sample_keep_each_other(db, tmp_path):
    keys = [f"c{number}" for number in range(12)]
    team = Team.create(tmp_path, cases=[case_entry(key) for key in keys])
    team.set_protocol(accept_reference=True)
    team.import_run([result_entry(key) for key in keys])
    choose_plan(team.lead, 1, depth="diagnosis")
    choose_plan(team.lead, 1, kind="sample", size=10)
    assert (len(asked(team)), answers(team)["diagnosis"]) == (10, 20)
    choose_plan(team.lead, 1, depth="final")
    assert len(asked(team)) == 20
    assert [(row["kind"], row["opened"]) for row in plan_rows(team.project)] == [("sample", 10)]


def test_a_large_run_is_estimated_from_some_cases(db, tmp_path, monkeypatch):
    monkeypatch.setattr(costs, "_MOST_COUNTED", 1)
    team = Team.create(tmp_path, cases=[case_entry(key) for key in "abc"])
    team.import_run([result_entry(key) for key in "abc"])
    assert answers(team)["diagnosis"] == 6
    assert "Estimated from 1 of the cases" in basis_in_words(run_costs(team.project, 1))


def test_each_cost_is_what_the_depth_then_asks_less_what_another_run_asks(study):
    for depth, count in answers(study).items():
        choose_plan(study.lead, 1, depth=depth)
        assert count == 2 * len(asked(study))
    choose_plan(study.lead, 1, depth="diagnosis")
    study.import_run(model="same")
    study.import_run([result_entry(final="Glioblastoma")], model="right")
    assert [answers(study, number)["diagnosis"] for number in (1, 2, 3)] == [2, 0, 0]


def test_hours_and_rulings_are_unknown_until_measured(study):
    choose_plan(study.lead, 1, depth="diagnosis")
    before = run_costs(study.project, 1)
    assert before["choices"][0] == {"depth": "diagnosis", "answers": 2, "rulings": None, "hours": None}
    assert "No grading has been timed yet" in basis_in_words(before)
    study.read(study.first, {"diagnosis_grade": 2})
    study.read(study.second, {"diagnosis_grade": 1})
    study.rule({"diagnosis_grade": 1})
    Read.objects.update(active_seconds=9)
    Read.objects.filter(role=Role.ADJUDICATOR).update(active_seconds=18)
    done, final, *_ = run_costs(study.project, 1)["choices"]
    assert (done["answers"], done["hours"]) == (0, 0)
    assert final == {"depth": "final", "answers": 2, "rulings": 1, "hours": pytest.approx(36 / 3600)}


OF_RUNS = {"prompt": "Well?", "about": "trajectory", "type": "yes_no"}
GRADES = {"diagnosis_grade": 2, "location_grade": 2}


@pytest.mark.parametrize("unsafe", ["yes", "no"])
def test_a_follow_up_costs_no_more_than_its_parent_and_tells_nothing_of_its_answer(study, unsafe):
    own = [OF_RUNS | {"name": "unsafe"}, OF_RUNS | {"name": "grave", "only_if": ["unsafe", "yes"]}]
    study.set_protocol(depth="final", questions=parse_questions(own))
    left = [answers(study)["final"]]
    for reader in (study.first, study.second):
        study.read(reader, GRADES | {"unsafe": unsafe, "grave": "yes"})
        left.append(answers(study)["final"])
    assert left == [8, 4, 0]


def test_remarks_are_no_part_of_the_disputes(study):
    study.set_protocol(depth="final", questions=parse_questions([OF_RUNS | {"name": "say", "type": "text"}]))
    study.read(study.first, GRADES | {"say": "Fine."})
    study.read(study.second, dict.fromkeys(GRADES, 1) | {"say": "Poor."})
    study.import_run([result_entry(final="Abscess")], model="later")
    found = run_costs(study.project, 2)
    assert (found["dispute_rate"], found["choices"][1]["answers"], found["choices"][1]["rulings"]) == (
        1,
        4,
        1,
    )


def test_a_lead_who_reads_chooses_blind_and_leaves_the_rest_to_the_worker(study, client, monkeypatch):
    set_roles(study.lead, [Role.LEAD, Role.READER], by=study.lead)
    client.force_login(study.lead.user)
    page = client.get(reverse("depth-costs", args=["bench"])).text
    assert "How deeply to read run 1" in page
    assert "secret-model" not in page
    assert not study.lead.exposures.exists()

    monkeypatch.setattr(plans, "has_worker", lambda: True)
    sent = {"run": 1, "depth": "diagnosis", "seen": plan_rows(study.project)[0]["version"]}
    client.post(reverse("reading-plans", args=["bench"]), sent)
    assert is_behind(study.project)
    stale = client.post(reverse("reading-plans", args=["bench"]), sent | {"depth": "full"}, follow=True)
    assert "Yours was not saved" in stale.text
    assert len(asked(study)) == 1
    assert "How deeply" not in client.get(reverse("depth-costs", args=["bench"])).text


def test_commands_choose_a_depth(team, command, tmp_path):
    team.set_protocol(accept_reference=True)
    command(
        "import_run", "bench", str(write_run(tmp_path / "m", [result_entry()], "m")), "--depth", "diagnosis"
    )
    assert (len(asked(team)), command("depth", "bench", "1")["depth"]) == (1, "diagnosis")
    assert command("depth", "bench", "1", "protocol")["depth"] == "standard"
