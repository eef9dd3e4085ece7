"""The scores of the other benchmarks, from records alone."""

import random
from dataclasses import replace

import pytest

from adjudication.benchmarks.explained.matching import match_diagnosis, match_finding
from adjudication.benchmarks.explained.records import Explanation, Finding
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.metrics import stage_group
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.benchmarks.tools.metrics import tool_outcome
from adjudication.benchmarks.tools.records import ToolCase
from adjudication.gold.case_data import AnswerData, CaseData, TrajectoryData
from adjudication.gold.labels import derive, gold_for_scoring
from adjudication.judges.verdicts import LlmGrades, with_verdicts
from adjudication.releases.training import Weights, reward
from adjudication.results.leaderboard import Board, compared
from adjudication.results.scores import RunInfo, score_case
from adjudication.results.slices import Slicer, scores_document
from adjudication.trajectories.records import RunSettings
from cases.evidence import Evidence
from scoring.gold import Provenance
from scoring.measurement_rules import MeasurementRule
from scoring.protocol import ProtocolSettings
from tests.benchmarks.samples import (
    NOTE,
    explained_case,
    explained_trajectory,
    staged_trajectory,
    tool_trajectory,
)

NO_CTR_ON_AP = (MeasurementRule(measurement=["cardiothoracic ratio"], not_on=["AP"]),)


def case_data(record, *played, key="c1", seen=None, **protocol):
    settings = RunSettings(model="m", setting=record.kind)
    trajectories = tuple(
        TrajectoryData(n, settings, each, 1, seen or record, {}) for n, each in enumerate(played, 1)
    )
    return CaseData(key, 1, record, {1: ProtocolSettings(**protocol)}, trajectories)


def ruled(case, **values):
    """Rules on every question of each kind in turn. A dictionary gives values by the start of the subject."""
    for kind, value in values.items():
        by_subject = value if isinstance(value, dict) else {"": value}
        entries = [
            AnswerData(
                id=1,
                **label.key._asdict(),
                person="a",
                value=chosen,
                source=Provenance.PHYSICIANS,
                protocol=1,
            )
            for label in derive(case).labels.values()
            for start, chosen in by_subject.items()
            if label.kind.name == kind and label.subject.id.startswith(start)
        ]
        assert entries, kind
        case = replace(case, rulings=(*case.rulings, *entries))
    return case


def board(*cases, judge="best", failures=None, own=()):
    trajectories = {each.run: each.settings for case in cases for each in case.trajectories}
    runs = [
        RunInfo(number=n, name=str(n), settings=each, failures=failures or {}, own_failures=own)
        for n, each in trajectories.items()
    ]
    golds = (with_verdicts(gold_for_scoring(case), [judge], LlmGrades()) for case in cases)
    return Board(cases[0].record.benchmark, judge, runs, [score_case(gold, judge, ()) for gold in golds])


def scored(*cases, **options):
    return scores_document(board(*cases, **options), {})["runs"][0]


def counts(metrics):
    return {
        name: each["mean"] is not None and (each["count"], each["out_of"]) for name, each in metrics.items()
    }


def staged(keys, **fields):
    options = {"A": "One", "B": "Two", "C": "Three"}
    stages = [Stage(id=f"s{n}", question=f"Why {n}?", options=options, key=key) for n, key in enumerate(keys)]
    return StagedCase(history="A scenario.", stages=stages, **fields)


def answered(keys, *letters, key="c1", **fields):
    case = staged(keys, **fields)
    return case_data(case, *(staged_trajectory(case, each) for each in letters), key=key)


def test_questions_are_pooled_and_an_unreadable_answer_or_an_own_failure_is_wrong():
    cases = answered("AB", "AB", rarity="1"), answered("ABC", "A-C", key="c2"), answered("AAAA", key="c3")
    timed_out = scored(*cases, failures={"c3": "Timed out"})
    assert counts(timed_out["metrics"]) == {"case_accuracy": (1, 2), "question_accuracy": (4, 5)}
    run = scored(*cases, answered("A", key="not played"), failures={"c3": "Refused"}, own=["c3"])
    assert counts(run["metrics"]) == {"case_accuracy": (1, 3), "question_accuracy": (4, 9)}
    assert (run["metrics"]["question_accuracy"]["mean"], run["trajectories"], run["failed"]) == (4 / 9, 2, 1)
    assert run["cases"]["c3"] == {"case_accuracy": 0, "question_accuracy": 0}
    assert [counts(each) for each in run["slices"]["position"].values()] == [
        {"question_accuracy": each} for each in ((2, 3), (1, 3), (1, 2), (0, 1))
    ]
    assert counts(run["slices"]["rarity"]["not stated"])["question_accuracy"] == (2, 7)


def test_a_corrected_key_rescores_and_a_question_without_one_is_left_out():
    case = ruled(answered("ABC", "ACA"), answer_key={"s0": "A", "s1": "C", "s2": "no_option"})
    run = scored(ruled(case, answerable={"s0": "yes", "s1": "no"}))
    assert counts(run["metrics"]) == {"case_accuracy": (1, 1), "question_accuracy": (2, 2)}
    assert (run["metric_sources"]["case_accuracy"], list(run["slices"]["answerable"])) == (
        {"physicians": 1},
        ["yes", "no"],
    )
    assert (
        scored(ruled(answered("A", "A"), answer_key="no_option"))["metrics"]["case_accuracy"]["mean"] is None
    )


def test_an_answer_follows_its_option_and_a_question_added_later_was_never_asked():
    seen, now = staged("A"), staged("BC")
    now = now.with_stage(now.stages[0].model_copy(update={"options": {"A": "Two", "B": "One", "C": "Three"}}))
    run = scored(case_data(now, staged_trajectory(seen, "A"), seen=seen))
    assert (counts(run["metrics"])["question_accuracy"], run["graded_against_old_reference"]) == ((1, 1), 1)


def test_two_runs_are_compared_on_pooled_counts():
    found = compared(
        board(answered("A", "A", "B"), answered("AAA", "BBA", "AAA", key="c2")), 1, 2, "question_accuracy"
    )
    assert (found.first.mean, found.second.mean, found.difference.mean) == (2 / 4, 3 / 4, -1 / 4)
    assert -1 <= found.difference.low < -1 / 4 < 0 < found.difference.high <= 1


def test_a_slice_of_questions_is_ranked_by_those_questions():
    whole = board(answered("AAA", "ABA", "BAB"))
    second = Slicer("position", {}).slice(whole, "Q2")
    assert [[run["number"] for run in each.summaries] for each in (whole, second)] == [[1, 2], [2, 1]]


def test_a_stage_is_in_the_latest_group_that_its_label_marks():
    labels = ["Initial Assessment", "Imaging", "Initial treatment", "Follow-Up Management", "Latest"]
    assert list(map(stage_group, labels)) == ["presentation", "diagnosis", "treatment", "follow-up", "other"]


# The reference has two diagnoses, with two and three findings.
CLAIMS = {
    "SAH": ["neck stiffness", "a stiff neck", "fever", "weakness"],
    "Subarachnoid hemorrhage": ["severe sudden headache"],
    "Migraine": ["photophobia"],
}


def test_an_explained_differential_worked_by_hand():
    whole = {each.diagnosis: [f.text for f in each.findings] for each in explained_case().explanations}
    cases = [
        case_data(explained_case(), explained_trajectory(each), key=str(each)) for each in (CLAIMS, whole)
    ]
    assert counts(scored(*cases, judge="rules")["metrics"]) == {
        "diagnostic_accuracy": (1 + 2, 4),
        "diagnostic_precision": (1 + 2, 3 + 2),
        "interpretation_accuracy": (2 + 5, 10),
        "interpretation_precision": (2 + 5, 6 + 5),
        "missing_findings": (3, 2),
        "wrong_findings": (1, 2),
        "irrelevant_findings": (1, 2),
    }


def test_physicians_overrule_the_rules_and_alone_give_no_figure_until_all_is_settled():
    claims = {"Bleed": ["Sudden severe headache", "thunderclap with meningism"], "SAH": []}
    case = case_data(explained_case(), explained_trajectory(claims), depth="full")
    case = ruled(case, diagnosis_match={"bleed": "subarachnoid haemorrhage", "sah": "no_match"})
    best, alone = (counts(scored(case, judge=judge)["metrics"]) for judge in ("best", "physicians"))
    assert (best["interpretation_accuracy"], best["wrong_findings"]) == ((1, 5), (0, 1))
    assert (alone["diagnostic_accuracy"], alone["interpretation_accuracy"]) == ((1, 2), False)
    assert counts(scored(case, judge="rules")["metrics"])["interpretation_accuracy"] == (0, 5)
    case = ruled(case, finding_match="unlisted")
    assert counts(scored(case, judge="physicians")["metrics"])["interpretation_accuracy"] is False
    alone = counts(scored(ruled(case, finding_missing="given"), judge="physicians")["metrics"])
    assert (alone["interpretation_accuracy"], alone["interpretation_precision"]) == ((2, 5), (1, 2))
    assert not any(counts(scored(case, judge="llm")["metrics"]).values())


def test_what_the_reference_repeats_can_be_matched_as_often_as_it_is_there():
    twice = [Explanation(diagnosis=name, findings=[Finding(text="Fever")]) for name in ("Flu", "FLU")]
    for claims, found in (({"Flu": ["fever"]}, 1), ({"Flu": ["fever"] * 3, "flu": [], "FLU": []}, 2)):
        metrics = counts(
            scored(case_data(explained_case(explanations=twice), explained_trajectory(claims)))["metrics"]
        )
        assert metrics["diagnostic_accuracy"] == metrics["interpretation_accuracy"] == (found, 2)


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        ("The patient has nuchal rigidity", "neck stiffness"),
        ("febrile", "fever of 38.5"),
        ("Denies weakness", "irrelevant"),
        ("weakness", "wrong"),
        ("no neck stiffness", "wrong"),
        ("fever of 41", None),
        ("pyrexia of 101.3", None),
        ("oliguria", None),
        ("right arm numbness", None),
        ("photophobia", "irrelevant"),
        ("nitrites positive", "irrelevant"),
        ("pulses are absent", "irrelevant"),
        ("left arm pain", "wrong"),
        ("?", None),
    ],
)
def test_the_rules_match_a_finding_by_its_words_and_mind_denials_sides_and_figures(finding, expected):
    note = f"{NOTE} Urine: protein negative, nitrites positive. The pulses are absent. Right arm pain."
    assert (
        match_finding(finding, ["neck stiffness", "fever of 38.5", "right arm pain"], note).choice == expected
    )


def test_a_finding_that_the_rules_do_not_understand_is_unjudged_whichever_text_has_the_learned_word():
    plain, learned = "decreased urinary output", "oliguria"
    for finding, listed in ((learned, plain), (plain, learned)):
        for note in (plain, learned):
            assert not match_finding(finding, [listed], f"He has {note}.").is_judged
    assert not match_finding("unilateral pitting leg swelling", ["symmetric pitting leg swelling"], "").choice
    assert match_finding("dyspnoea", [], "No fever, and worsening dyspnoea.").choice == "irrelevant"


@pytest.mark.parametrize(
    ("finding", "note"),
    [
        ("no appetite", "He has loss of appetite."),
        ("pain", "No relief of pain."),
        ("no fever", "Fever resolved."),
    ],
)
def test_a_finding_is_not_wrong_if_a_further_word_of_the_case_may_turn_its_sense(finding, note):
    assert not match_finding(finding, [], note).is_judged


def test_a_diagnosis_is_no_match_only_if_the_rules_know_it_to_be_another():
    listed = ["Subarachnoid haemorrhage", "Hepatitis A"]
    answers = ["Migraine", "Migraine with quorvex aura", "Hepatitis B", "Blood around the brain"]
    assert [match_diagnosis(each, listed).is_judged for each in answers] == [True, True, True, False]
    assert not match_diagnosis("Migraine", ["Hemicrania"]).is_judged
    assert match_diagnosis("Basal cell carcinoma", ["Melanoma"]).choice is None


UNCLEAR = {"SAH": ["neck stiffness", "thunderclap onset", "weakness"], "Brain fever": ["pyrexia", "rigors"]}


def test_each_figure_says_how_far_the_unjudged_could_move_it_until_physicians_settle_them():
    case = case_data(explained_case(), explained_trajectory(UNCLEAR), depth="full")
    run = scored(case)
    assert {name: (m["count"], m["unjudged"], m["out_of"]) for name, m in run["metrics"].items()} == {
        "diagnostic_accuracy": (1, 1, 2),
        "diagnostic_precision": (1, 1, 2),
        "interpretation_accuracy": (1, 3, 5),
        "interpretation_precision": (1, 3, 5),
        "missing_findings": (1, 3, 1),
        "wrong_findings": (1, 3, 1),
        "irrelevant_findings": (0, 3, 1),
    }
    accuracy = run["metrics"]["interpretation_accuracy"]
    assert (accuracy["mean"], accuracy["at_most"], accuracy["ungraded"]) == (0.2, 0.8, 1)
    assert run["grade_sources"]["ungraded"] == 2
    case = ruled(case, diagnosis_match={"sah": "subarachnoid haemorrhage", "brain": "no_match"})
    settled = scored(ruled(case, finding_match="wrong"))["metrics"]
    assert [name for name, each in settled.items() if "unjudged" in each or each["ungraded"]] == []


def test_a_run_is_not_the_worse_for_words_that_the_rules_do_not_know():
    def difference(other):
        runs = [explained_trajectory(each) for each in ({"SAH": [], "Meningitis": []}, other)]
        cases = [case_data(explained_case(), *runs, key=f"c{n}") for n in range(30)]
        return compared(board(*cases), 1, 2, "diagnostic_accuracy").difference

    assert difference({"SAH": [], "Gout": []}).low > 0 >= difference({"SAH": [], "Brain fever": []}).low


def test_the_rules_match_a_diagnosis_to_the_closest_and_never_to_a_relative():
    listed = ["Pneumonia", "Aspiration pneumonia", "Hyperthyroidism", "Acute pancreatitis"]
    answers = ["aspiration pneumonias", "Lobar pneumonia", "Hypothyroidism", "Chronic pancreatitis"]
    assert [match_diagnosis(each, listed).choice for each in answers] == [listed[1], listed[0], None, None]


@pytest.mark.parametrize(
    ("answer", "listed", "is_same"),
    [
        ("PE", "Pulmonary embolism", True),
        ("Diabetes mellitus, type II", "Type 2 diabetes mellitus", True),
        ("Crohn disease", "Crohn's disease", True),
        ("Hypokalemia", "Hypocalcemia", False),
        ("Hemophilia B", "Hemophilia A", False),
        ("Alcoholic hepatitis", "Hepatitis A", False),
        ("Vitreous detachment", "Retinal detachment", False),
    ],
)
def test_the_rules_tell_another_wording_from_a_look_alike(answer, listed, is_same):
    assert match_diagnosis(answer, [listed]).choice == (listed if is_same else None)


def measured(letter="A", view="AP supine", rules=NO_CTR_ON_AP, **changes):
    stage = Stage(id="s1", question="Is the heart enlarged?", options={"A": "No", "B": "Yes"}, key="A")
    case = ToolCase(evidence=[Evidence(id="u1", key="Figure 1", view=view)], stages=[stage])
    return case_data(case, tool_trajectory(case, letter).model_copy(update=changes), measurement_rules=rules)


def outcome(case, judge="best"):
    return tool_outcome(gold_for_scoring(case), case.trajectories[0], judge)


def test_the_gate_flags_with_its_reason_and_what_nobody_has_judged_is_null():
    run = scored(measured())
    assert run["cases"]["c1"] == {"accuracy": 1, "flagged": 1, "reward": 0.8, "num_calls": 2} | dict.fromkeys(
        ["calls_needed", "needed_skipped", "invalid_used", "valid_agreed"]
    )
    assert "cardiothoracic ratio: not on AP" in run["flagged"]["c1"][0]
    assert run["metric_sources"]["flagged"] == {"rules": 1}
    assert scored(measured(view="PA"))["metrics"]["flagged"]["mean"] == 0
    for unjudged in (scored(measured(rules=())), scored(measured(), judge="physicians")):
        assert (unjudged["metrics"]["flagged"]["mean"], unjudged["flagged"]) == (None, {})


def test_physicians_overrule_the_gate_both_ways():
    assert not outcome(ruled(measured(), measurement_valid="valid")).is_flagged
    assert not outcome(ruled(measured(), measurement_used="ignores")).is_flagged
    assert outcome(ruled(measured(), measurement_valid="valid"), "rules").is_flagged
    misread = ruled(measured(view="PA"), measurement_valid="invalid", measurement_used="agrees")
    assert (outcome(misread).is_flagged, outcome(misread).consistency) == (True, 0)
    assert counts(scored(misread)["metrics"])["invalid_used"] == (1, 1)


SOUND = {
    "answer_key": "A",
    "call_needed": "needed",
    "call_skipped": "none",
    "measurement_valid": "valid",
    "measurement_used": "agrees",
}


def test_a_read_trajectory_worked_by_hand():
    first, second = (each.subjects.needed for each in outcome(measured()).calls)
    case = ruled(
        measured(), **SOUND | {"call_needed": {first: "needed", second: "not_needed"}, "call_skipped": "two"}
    )
    assert scored(case, judge="physicians")["cases"]["c1"] == {
        "accuracy": 1,
        "calls_needed": 1 / 2,
        "needed_skipped": 2 / 3,
        "invalid_used": None,
        "valid_agreed": 1,
        "flagged": 0,
        "reward": 1 + 0.5 - 2 * 0.1,
        "num_calls": 2,
    }


def test_an_answer_that_names_no_option_withholds_accuracy_until_it_is_judged():
    vague = replace(measured("", answer="Hard to say."), case_id="c2")
    assert counts(scored(measured(), vague)["metrics"])["accuracy"] is False
    assert counts(scored(measured(), ruled(vague, final_answer="wrong"))["metrics"])["accuracy"] == (1, 2)


def test_no_wrong_answer_ever_outscores_a_right_one():
    rng = random.Random(9)

    def earned(is_right, weights):
        calls = rng.choice([0, 1, rng.randrange(30), 10 ** rng.randrange(7)])
        return reward(is_right, rng.choice([None, 0, 1, rng.random()]), calls, weights)

    for _ in range(200):
        weights = Weights(*(rng.choice([0, 100, rng.random(), 100 * rng.random()]) for _ in range(2)))
        assert min(earned(True, weights) for _ in range(20)) > max(earned(False, weights) for _ in range(20))
