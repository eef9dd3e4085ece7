"""Reading plans, and the score from a sample, where metrics are counts."""

import json

import numpy as np
import pytest
from django.urls import reverse

from adjudication.benchmarks.multiple_choice.records import Chosen
from adjudication.releases.importing import import_release
from adjudication.releases.verification import verify_release
from adjudication.results.plans import choose_plan, follow_plans, plan_rows
from adjudication.results.project_scores import project_scores
from adjudication.results.samples import corrected_share, share_size
from adjudication.review.models import Draw, Question
from adjudication.review.refreshing import refresh_stale
from projects.authentication.tokens import create_token
from projects.models import Project
from scoring.errors import InputError
from scoring.intervals import SHARE
from scoring.plans import drawn_order
from tests.benchmarks import samples
from tests.benchmarks.released import RULE, read_all, written

SEED = 7
ORDER = drawn_order(SEED, [f"c{number}" for number in range(22)])
SAH, ODD = "subarachnoid haemorrhage", "the worst one"


def study(team, cases, trajectories, **protocol):
    """One run on the first cases of the drawn order. Only its trajectories are left to read."""
    team.set_protocol(accept_reference=True, readers=1, **protocol)
    for key, case in zip(ORDER, cases, strict=False):
        samples.add_case(team.project, case, key)
    samples.add_run(team.project, dict(zip(ORDER, trajectories, strict=False)))
    Draw.objects.create(project=team.project, seed=SEED)


def explained_study(team, count, claims=None, depth="final"):
    """Of two diagnoses the run names one, and words the other so that only physicians can match it."""
    trajectory = samples.explained_trajectory(claims or {ODD: ["neck stiffness"], "Meningitis": ["Fever"]})
    study(team, [samples.explained_case()] * count, [trajectory] * count, depth=depth)


def match(team, keys, value):
    team.import_reads([(key, "Reader A", "diagnosis_match", ODD, value) for key in keys])


def asked(team, *fields):
    refresh_stale(team.project)
    questions = Question.objects.filter(asked=True, phase="trajectory")
    return set(questions.values_list(*fields or ["case__key"], flat=not fields[1:]))


def scored(team, judge="best"):
    return project_scores(team.project, judge)["runs"][0]


def test_a_sample_limits_the_reading_corrects_the_score_and_is_released(crew, client):
    explained_study(crew, 13)
    assert (asked(crew), "sample" in scored(crew)) == (set(ORDER[:13]), False)
    client.force_login(crew.lead.user)
    url = reverse("reading-plans", args=["bench"])
    client.post(url, {"run": 1, "kind": "sample", "size": 10, "seen": plan_rows(crew.project)[0]["version"]})
    assert asked(crew) == set(ORDER[:10])
    # The case beyond the sample is no random one, and stays out.
    match(crew, [*ORDER[:6], ORDER[12]], SAH)
    assert scored(crew)["sample"]["metrics"]["diagnostic_accuracy"]["mean"] is None
    match(crew, ORDER[6:10], "no_match")

    run = scored(crew, "physicians")
    found = run["sample"]["metrics"]["diagnostic_accuracy"]
    assert list(run["sample"]["metrics"]) == ["diagnostic_accuracy", "diagnostic_precision"]
    assert (found["mean"], found["uncorrected"], found["n"], found["of"]) == (pytest.approx(0.8), 0.5, 10, 13)
    assert 0.5 < found["low"] < 0.8 < found["high"] <= 1
    assert run["metrics"]["diagnostic_accuracy"]["mean"] == run["ranked_on"]["mean"] == found["mean"]
    assert run["slices"]["section"]["Neurology"]["diagnostic_accuracy"]["mean"] == found["mean"]
    assert run["metrics"]["interpretation_accuracy"]["mean"] is None
    assert "n = 10 of 13" in client.get(reverse("results", args=["bench"]), {"judge": "physicians"}).text
    assert (
        "secret-model, corrected"
        in client.get(reverse("result-table", args=["bench", "leaderboard", "csv"])).text
    )

    folder = written(crew)
    verify_release(folder)
    frozen = json.loads((folder / "scores.json").read_text())
    assert frozen["physicians"]["runs"][0] == {name: each for name, each in run.items() if name != "slices"}
    import_release("copy", folder)
    copy = project_scores(Project.objects.get(slug="copy"), "physicians")["runs"][0]
    assert copy["sample"] == run["sample"]


def test_a_sample_grows_until_the_share_is_narrow_enough(crew):
    explained_study(crew, 22)
    choose_plan(crew.lead, 1, kind="until_narrow", half_width=0.1)
    match(crew, ORDER[:20], SAH)
    follow_plans({})
    assert asked(crew) == set(ORDER[:20])
    choose_plan(crew.lead, 1, kind="until_narrow", half_width=0.05)
    assert asked(crew) == set(ORDER)


def test_an_unsure_finding_brings_the_diagnosis_that_it_rests_on(crew):
    claims = {"SAH": ["an odd feeling"], "Acute meningitis": ["Fever"], ODD: []}
    explained_study(crew, 1, claims, depth="standard")
    choose_plan(crew.lead, 1, kind="unsure")
    assert {"sah", ODD} <= asked(crew, "subject")
    read_all(crew, {"diagnosis_match": SAH, "finding_match": "wrong"})
    assert f"{SAH} | an odd feeling" in asked(crew, "subject")
    assert "sample" not in scored(crew)


def test_a_plan_does_not_settle_an_omission_by_passing_it_over(crew):
    explained_study(crew, 1, {"Meningitis": ["Fever"]}, depth="full")
    choose_plan(crew.lead, 1, kind="unsure")
    assert asked(crew) == set()
    assert scored(crew, "physicians")["metrics"]["interpretation_accuracy"]["mean"] is None


def test_a_sample_of_tool_use_estimates_only_what_needs_readers(crew, client):
    case = samples.tool_case(crew.project)
    study(crew, [case] * 12, [samples.tool_trajectory(case, "A")] * 12, depth="standard")
    headers = {"Authorization": f"Bearer {create_token(crew.lead.user, 'test')}"}
    plan = {"run": 1, "kind": "sample", "size": 10}
    answer = client.post("/api/v1/projects/bench/plans/", plan, "application/json", headers=headers).json()
    assert (answer["plans"][0]["selected"], asked(crew)) == (10, set(ORDER[:10]))
    values = {"call_needed": "needed", "measurement_valid": "invalid", "measurement_used": "ignores"}
    rows = asked(crew, "case__key", "kind", "subject")
    crew.import_reads(
        [(key, "Reader A", kind, name, values[kind]) for key, kind, name in rows if kind in values]
    )

    run = scored(crew)
    found = run["sample"]["metrics"]
    # The key decides accuracy, and no rule judges the other two.
    assert (run["ranked_on"]["corrected"], "accuracy" in found, "invalid_used" in found) == (
        False,
        False,
        False,
    )
    assert [(found[name]["mean"], found[name]["uncorrected"]) for name in ("flagged", "calls_needed")] == [
        (0, None),
        (1, None),
    ]
    assert found["calls_needed"]["low"] < 1
    verify_release(written(crew))


@pytest.mark.parametrize(("unread", "low", "high"), [(0, 2 / 20, 2 / 20), (1, 2 / 20, 3 / 20)])
def test_a_corrected_figure_stays_within_what_the_key_leaves_open(crew, unread, low, high):
    """Only the answers that name no option can be right. The sample has two of them, and both are."""
    case = samples.tool_case(crew.project)
    wrong = samples.tool_trajectory(case)
    unkeyed = wrong.model_copy(update={"chosen": Chosen(), "answer": "Probably not."})
    study(crew, [case] * 20, [unkeyed] * 2 + [wrong] * (18 - unread) + [unkeyed] * unread, depth="final")
    choose_plan(crew.lead, 1, kind="sample", size=10)
    crew.import_reads([(key, "Reader A", "final_answer", "secret-model", "right") for key in ORDER[:2]])

    run = scored(crew, "physicians")
    found = run["sample"]["metrics"]["accuracy"]
    assert (found["low"], found["mean"], found["high"]) == pytest.approx((low, high, high))
    assert run["ranked_on"]["mean"] == pytest.approx(high)


def test_the_gate_leaves_open_answers_and_presumed_reliance_to_readers(crew):
    barred, fitting = (samples.tool_case(crew.project, view) for view in ("AP supine", "PA erect"))
    keyed = samples.tool_trajectory(barred)
    unkeyed = keyed.model_copy(update={"chosen": Chosen(), "answer": "Probably not."})
    study(crew, [barred, fitting, fitting], [keyed, keyed, unkeyed], measurement_rules=(RULE,))
    choose_plan(crew.lead, 1, kind="unsure")
    assert asked(crew, "case__key", "kind") == {(ORDER[0], "measurement_used"), (ORDER[2], "final_answer")}


def test_a_kind_without_questions_on_trajectories_has_no_plan(staged, client):
    with pytest.raises(InputError, match="holds staged questions"):
        choose_plan(staged.lead, 1, kind="sample", size=10)
    client.force_login(staged.lead.user)
    url = reverse("reading-plans", args=["bench"])
    assert all(url not in client.get(reverse(name, args=["bench"])).text for name in ("results", "progress"))
    assert "holds staged questions" in client.get(url, follow=True).text


def test_a_pooled_share_is_corrected_by_its_count():
    """Ten cases of 1 item and ten of 3. Physicians find one more in half of the sample."""
    keys, sizes = list("abcdefghijklmnopqrst"), [1, 3] * 10
    automatic = dict(zip(keys, [0, 1] * 10, strict=True))
    physician = dict(zip(keys[:10], [0, 2] * 5, strict=True))
    assert corrected_share(automatic, physician, keys[:10], sizes, SHARE).mean == (10 + 20 * 0.5) / 40
    assert corrected_share(automatic, physician, keys[:10], sizes, SHARE, [(0, 10)]).mean == 20 / 50


def test_the_interval_of_a_pooled_share_covers_although_a_few_cases_are_large():
    random, keys, covered = np.random.default_rng(1), list(map(str, range(100))), []
    for _ in range(200):
        sizes = np.where(random.random(100) < 0.05, 30, random.integers(1, 5, 100))
        truth = random.binomial(sizes, 0.7)
        # The judge misses all of every large case.
        automatic, physician = (
            dict(zip(keys, each.tolist(), strict=True)) for each in (truth * (sizes < 30), truth)
        )
        for size in (20, share_size(automatic, physician, keys, sizes.tolist(), SHARE, 0.2)):
            found = corrected_share(automatic, physician, keys[:size], sizes.tolist(), SHARE)
            covered.append(found.low - 1e-9 <= truth.sum() / sizes.sum() <= found.high + 1e-9)
    assert min(np.mean(covered[::2]), np.mean(covered[1::2])) >= 0.93
