"""Reading plans, the score from a sample, and the audit of the judges."""

import hashlib
import json
import math

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.judges.audit import audit_judges
from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from adjudication.releases.verification import verify_release
from adjudication.results.plans import choose_plan, follow_plans, plan_rows
from adjudication.results.project_scores import project_scores
from adjudication.review import queue
from adjudication.review.models import Draw, Question
from adjudication.review.refreshing import refresh_stale
from cases.revisions import mark_changed
from projects.authentication import tokens
from projects.membership import set_roles
from projects.models import Role
from scoring.errors import InputError
from tests.factories import Team, case_entry, result_entry
from tests.open_form import OpenForm

KEYS = [f"c{number}" for number in range(34)]
SEED = 7
ORDER = sorted(KEYS, key=lambda key: hashlib.sha256(f"{SEED}:{key}".encode()).hexdigest())


@pytest.fixture
def study(db, tmp_path):
    """One run, whose imported judge gives each final diagnosis 0, and each location and list 1."""
    team = Team.create(tmp_path, cases=[case_entry(key) for key in KEYS])
    team.set_protocol(accept_reference=True, readers=1, depth="final", fallback_judge="imported:rule")
    team.import_run([result_entry(key) for key in KEYS])
    Draw.objects.create(project=team.project, seed=SEED)
    return team


def asked(team):
    refresh_stale(team.project)
    return set(Question.objects.filter(asked=True, phase="trajectory").values_list("case__key", flat=True))


def grade(team, keys, value):
    team.import_reads([(key, "Reader A", "diagnosis_grade", "High-grade glioma", value) for key in keys])


def scored(team, judge="best"):
    return project_scores(team.project, judge)["runs"][0]


def signed_in(member):
    client = Client()
    client.force_login(member.user)
    return client


def test_a_sample_is_the_start_of_one_order_whatever_its_size(study):
    assert asked(study) == set(KEYS)
    for size in (10, 15, 12):
        choose_plan(study.lead, 1, kind="sample", size=size)
        assert asked(study) == set(ORDER[:size])
    assert [study.read(study.first).case.key for _ in range(3)] == ORDER[:3]
    choose_plan(study.lead, 1, kind="everything")
    assert asked(study) == set(KEYS)
    assert study.project.events.filter(action="plan.chosen").count() == 4


def test_only_the_settled_start_of_the_sample_corrects_and_a_release_agrees(study, tmp_path):
    choose_plan(study.lead, 1, kind="sample", size=10)
    assert scored(study, "physicians")["metrics"]["S_dx"]["mean"] is None
    grade(study, ORDER[:2], 3)
    grade(study, ORDER[2:4], 0)
    grade(study, ORDER[5:12], 3)
    sample = scored(study)["sample"]
    expected = {"mean": None, "low": None, "high": None, "n": 4, "of": 34, "uncorrected": 0}
    assert sample["metrics"]["S_dx"] == expected
    assert (sample["judge"], list(sample["metrics"])) == ("imported:rule", ["S_dx", "S_loc"])

    # The two graded beyond the sample stay out of the correction, and count as grades all the same.
    grade(study, ORDER[4:5], 3)
    run = scored(study, "physicians")
    assert (run["metrics"]["S_dx"]["mean"], run["metrics"]["S_dx"]["n"]) == (pytest.approx(0.8), 10)
    assert 0 < run["metrics"]["S_dx"]["low"] < 0.8 < run["metrics"]["S_dx"]["high"] <= 1
    assert run["cases"][ORDER[11]]["S_dx"] == 1
    assert run["metrics"]["S_loc"]["mean"] is None
    assert "n = 10 of 34" in signed_in(study.lead).get(reverse("results", args=["bench"])).text

    # A smaller size drops no grade.
    choose_plan(study.lead, 1, kind="sample", size=12)
    choose_plan(study.lead, 1, kind="sample", size=10)
    assert scored(study)["sample"]["metrics"]["S_dx"]["n"] == 12

    write_folder(freeze(study.project, "1", provisional=False), tmp_path / "release")
    verify_release(tmp_path / "release")
    frozen = json.loads((tmp_path / "release" / "scores.json").read_text())
    for judge in ("best", "physicians", "rules", "imported:rule"):
        assert frozen[judge]["runs"][0] == scored(study, judge)
    labels = map(json.loads, (tmp_path / "release" / "labels.jsonl").read_text().splitlines())
    assert {row["case_id"] for row in labels if row["question"] == "location_grade"} == set(ORDER[:10])


def test_a_sample_follows_retired_cases_and_a_run_that_grows(study):
    study.import_run([result_entry(key, final="Tuberculoma") for key in ORDER[5:]], model="second")
    choose_plan(study.lead, 1, kind="sample", size=10)
    choose_plan(study.lead, 2, kind="sample", size=10)
    assert asked(study) == set(ORDER[:15])
    study.import_run([result_entry(key, final="Tuberculoma") for key in ORDER], model="second")
    study.project.cases.filter(key=ORDER[0]).update(is_retired=True)
    mark_changed(study.project, [study.case(ORDER[0]).pk])
    follow_plans({})
    assert asked(study) == set(ORDER[1:11])
    assert [(row["selected"], row["trajectories"]) for row in plan_rows(study.project)] == [(10, 33)] * 2


def test_a_sample_grows_in_steps_until_it_is_narrow_enough(study):
    choose_plan(study.lead, 1, kind="until_narrow", half_width=0.05)
    seen = {}
    for keys, opened in ((ORDER[:19], 20), (ORDER[19:20], 30), (ORDER[20:30], 30)):
        grade(study, keys, 1)
        follow_plans(seen)
        assert asked(study) == set(ORDER[:opened])
    found = scored(study)["sample"]["metrics"]["S_dx"]
    assert found["n"] == 30
    assert found["high"] - found["mean"] <= 0.05

    # A changed reference reopens that case's grades. Nothing closes, and the estimate stops short of it.
    study.import_cases([case_entry(ORDER[3], final_diagnosis="Lymphoma")])
    follow_plans(seen)
    assert asked(study) == set(ORDER[:30])
    assert scored(study)["sample"]["metrics"]["S_dx"]["n"] == 3


def test_a_case_whose_reference_is_unsettled_keeps_its_place(study):
    study.set_protocol(accept_reference=False)
    choose_plan(study.lead, 1, kind="sample", size=10)
    assert plan_rows(study.project)[0]["awaiting_reference"] == 10
    read = queue.next_read(study.first, Role.READER)
    assert (read.case.key, read.phase) == (ORDER[0], "case")


def test_the_unsure_plan_asks_just_what_the_judge_doubts(team):
    team.set_protocol(accept_reference=True)
    team.import_run([result_entry(final="Zorbic glioblastoma-like flurm")])
    choose_plan(team.lead, 1, kind="unsure")
    page = signed_in(team.lead).post(
        reverse("try-grade", args=["bench", team.case().pk]),
        {"kind": "diagnosis", "answer": "Zorbic glioblastoma-like flurm"},
    )
    assert "not sure" in page.text
    subjects = {each.subject for each in queue.next_read(team.first, Role.READER).questions.all()}
    assert "zorbic glioblastoma-like flurm" in subjects
    assert subjects.isdisjoint({"metastasis", "abscess"})
    assert not Question.objects.filter(asked=True, kind="stopping").exists()
    assert "sample" not in scored(team)


@pytest.mark.parametrize(
    ("number", "options"),
    [
        (2, {"kind": "unsure"}),
        (1, {"kind": "some"}),
        (1, {"kind": "sample"}),
        (1, {"kind": "sample", "size": 9}),
        (1, {"kind": "until_narrow", "half_width": math.nan}),
    ],
)
def test_a_bad_plan_changes_nothing(team, number, options):
    team.import_run()
    with pytest.raises(InputError):
        choose_plan(team.lead, number, **options)
    assert not team.project.reading_plans.exists()


def test_a_lead_who_reads_plans_by_number_and_is_kept_from_the_audit(team):
    team.import_run()
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    client, address = signed_in(team.lead), reverse("reading-plans", args=["bench"])
    page = OpenForm(client, address, "kind").send(kind="sample", size=20)
    assert "A random sample of 20" in page.text
    assert "secret-model" not in page.text
    api = Client(headers={"Authorization": f"Bearer {tokens.create_token(team.lead.user, 'test')}"})
    seed = Draw.objects.get().seed
    plans = api.post(
        reverse("api-reading-plans", args=["bench"]), {"run": 1, "kind": "until_narrow", "half_width": 0.1}
    ).json()["plans"]
    assert (plans[0]["kind"], plans[0]["seed"], plans[0]["selected"]) == ("until_narrow", seed, 1)
    assert client.get(reverse("judge-audit", args=["bench"])).status_code == 403
    assert api.get(reverse("api-judge-audit", args=["bench"])).status_code == 403
    assert not team.lead.exposures.exists()


def test_the_audit_compares_each_judge_with_settled_grades(study):
    study.import_run([result_entry(key, final="Glioblastoma") for key in KEYS[:2]], model="right")
    grade(study, ORDER[:1], 3)
    grade(study, ORDER[1:3], 0)
    grade(study, ORDER[20:21], 2)

    def audited(judge):
        return next(each for each in audit_judges(study.project)["judges"] if each["judge"] == judge)

    imported = audited("imported:rule")
    (diagnoses,) = imported["kinds"]
    assert (diagnoses["n"], diagnoses["exact"], diagnoses["kappa"]) == (4, 0.5, pytest.approx(0))
    assert [row[0] for row in diagnoses["confusion"]] == [2, 0, 1, 1]
    assert [(each["case_id"], each["physicians"]) for each in imported["worst"]] == [
        (ORDER[0], 3),
        (ORDER[20], 2),
    ]
    bias = imported["bias"][0]["kinds"]["diagnosis_grade"]
    assert (bias["mean"], bias["n"], bias["basis"]) == (-1.25, 4, "not_random")
    assert -3 <= bias["low"] < -1.25 < 0 < bias["high"] <= 3
    assert diagnoses["intervals"]["exact"] == pytest.approx([0.07, 0.93], abs=0.01)
    assert diagnoses["intervals"]["kappa"][0] < 0 < diagnoses["intervals"]["kappa"][1]
    rules = audited("rules")["kinds"][0]
    assert (rules["sure"], rules["unsure"]["n"]) == ({"n": 4, "exact": 0.25}, 0)

    choose_plan(study.lead, 1, kind="sample", size=10)
    bias = audited("imported:rule")["bias"][0]["kinds"]["diagnosis_grade"]
    assert (bias["mean"], bias["n"], bias["basis"]) == (-1, 3, "sample")
    page = signed_in(study.lead).get(reverse("judge-audit", args=["bench"]), {"judge": "imported:rule"})
    assert reverse("trajectory", args=["bench", study.case(ORDER[0]).pk, 1]) in page.text


@pytest.mark.parametrize("page", ["reading-plans", "judge-audit", "results"])
def test_queries_do_not_grow_with_the_data(team, page):
    client, counts = signed_in(team.lead), []
    for number, keys in enumerate((KEYS[:2], KEYS[:5]), 1):
        team.import_cases([case_entry(key) for key in keys])
        team.import_run([result_entry(key) for key in keys], model=f"model-{number}")
        grade(team, keys, 1)
        choose_plan(team.lead, number, kind="sample", size=10)
        client.get(reverse(page, args=["bench"]))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(reverse(page, args=["bench"])).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_choosing_the_plan_that_a_new_run_has_anyway_changes_nothing(team, client):
    team.import_run()
    client.force_login(team.lead.user)
    response = client.post("/api/v1/projects/bench/plans/", {"run": 1, "kind": "everything"})
    assert (response.json()["plans"][0]["kind"], team.project.reading_plans.count()) == ("everything", 0)
