"""Stored scores, figures and verdicts are what the record gives, to the last bit."""

import json
import random
from collections import Counter
from dataclasses import fields, is_dataclass, replace
from unittest import mock

import pytest
from django.db import transaction
from django.db.models import F

from adjudication.benchmarks.workup.judges import RuleJudge
from adjudication.benchmarks.workup.results import analysis
from adjudication.episodes.withdrawals import restore, withdraw
from adjudication.gold.labels import gold_for_scoring
from adjudication.judges.audit import audit_judges
from adjudication.judges.models import LlmCall, LlmJudge
from adjudication.judges.verdicts import OWN_JUDGES, LlmGrades, with_verdicts
from adjudication.purge.purging import purge
from adjudication.releases import scores as release_scores
from adjudication.releases.freezing import freeze
from adjudication.results import agreement, agreement_shares
from adjudication.results import project_scores as live
from adjudication.results.agreement import statistics
from adjudication.results.leaderboard import compared_in, leaderboard
from adjudication.results.plans import choose_plan
from adjudication.results.preparing import QUIET, score_when_quiet
from adjudication.results.project_scores import board_of_release, live_board
from adjudication.results.score_json import case_from_json, case_to_json
from adjudication.results.slices import Slicer, slice_summaries
from adjudication.review import queue
from adjudication.review.blinding.visibility import Scope
from adjudication.review.loading import case_gold
from adjudication.review.models import Read
from cases.caching import delete_cached
from cases.models import CachedResult
from tests.benchmarks import samples
from tests.factories import Team, case_entry, result_entry
from tests.results.fresh import fresh_board

KEYS = ("c1", "c2", "c3")
TEXTS = ("High-grade glioma", "Migraine")
READERS = ("Reader A", "Reader B")


def exactly(value):
    """Equal only where types, the order of keys and every bit are. JSON has no sets or tuples."""
    if is_dataclass(value):
        own = {each.name: getattr(value, each.name) for each in fields(value) if each.name != "metric_set"}
        unordered = {name: sorted(own[name]) for name in own.keys() & {"lacking"}}
        by_judge = {"by_judge": sorted(own["by_judge"].items())} if "by_judge" in own else {}
        return type(value), exactly(own | unordered | by_judge)
    if isinstance(value, dict):
        return type(value), [(key, exactly(each)) for key, each in value.items()]
    return list(map(exactly, value)) if isinstance(value, list | tuple) else repr(value)


def assert_as_fresh(project, judge, *derived):
    stored, fresh = live_board(project, judge), fresh_board(project, judge)
    assert exactly(list(stored.cases)) == exactly(fresh.cases)
    assert json.dumps(stored.document()) == json.dumps(fresh.document())
    for derive in (leaderboard, *derived):
        assert exactly(stored.derived(derive)) == exactly(derive(fresh))


def play(team, model, finals):
    results = [result_entry(key, final=final) for key, final in zip(KEYS, finals, strict=True)]
    team.import_run(results, model)


def grade_by_llm(team, key, kind, subject, score):
    judge, case = team.project.llm_judges.last(), team.case(key)
    call = LlmCall.objects.create(
        case=case, model=judge.model, prompt_version=judge.prompt_version, input_tokens=1, output_tokens=1
    )
    basis = case_gold(case).bases[kind]
    call.grades.create(kind=kind, subject=subject, basis=basis, score=score, sure=True, reason="So.")


def choose_llm(team, model):
    LlmJudge.objects.create(project=team.project, model=model, prompt_version=1)


@pytest.fixture
def team(db, tmp_path):
    team = Team.create(tmp_path, cases=[case_entry(key, workup={"tags": ["Quillfeather"]}) for key in KEYS])
    play(team, "first", [*TEXTS, "Glioblastoma"])
    return team


def follow(team, steps, chance, judges, *derived):
    """Every step once, in a random order, with the rows of the step before in place."""
    for step in [lambda key: None, *chance.sample(steps, len(steps))]:
        step(chance.choice(KEYS))
        for judge in judges:
            assert_as_fresh(team.project, judge, *derived)
        stored = summaries(team)
        with transaction.atomic():
            delete_cached(team.project)
            assert stored == summaries(team)
            transaction.set_rollback(True)


def summaries(team):
    return audit_judges(team.project), statistics(Scope.of(team.lead))


def common_steps(team):
    return [
        lambda key: choose_plan(team.lead, 1, kind="sample", size=10),
        lambda key: withdraw(team.project, 2, reason="A mistake.", by=team.lead),
        lambda key: restore(team.project, 2, by=team.lead),
        lambda key: purge(team.project, text="Quillfeather", reason="A name."),
        lambda key: team.set_protocol(accept_reference=True),
        lambda key: choose_llm(team, "another"),
    ]


def test_a_new_answer_costs_agreement_only_its_own_case_and_kind(team):
    for key in KEYS:
        team.import_reads([(key, each, "diagnosis_grade", TEXTS[0], 2) for each in READERS])
    team.import_reads([("c1", each, "laterality", "", "left") for each in READERS])
    statistics(Scope.of(team.lead))

    team.import_reads(
        [("c2", READERS[0], "laterality", "", "left"), ("c2", READERS[1], "laterality", "", "right")]
    )
    with (
        mock.patch.object(agreement_shares, "compare", wraps=agreement_shares.compare) as compared,
        mock.patch.object(agreement, "measure", wraps=agreement.measure) as measured,
    ):
        kinds = statistics(Scope.of(team.lead))["agreement"]
    assert {each["kind"]: each["percent"]["value"] for each in kinds} == {
        "laterality": 0.5,
        "diagnosis_grade": 1,
    }
    assert {call.args[1] for call in compared.call_args_list} == {str(team.case("c2").pk)}
    assert [call.args[0].name for call in measured.call_args_list] == ["laterality"]

    # What is stored for one person is left out for another.
    blind = Scope(team.lead, whole=frozenset({team.case("c2").pk}), grades=frozenset({team.case("c1").pk}))
    assert {each["kind"]: each["n"] for each in statistics(blind)["agreement"]} == {
        "laterality": 1,
        "diagnosis_grade": 1,
    }


def test_stored_scores_of_workups_follow_any_change(team):
    chance = random.Random(1)
    play(team, "second", ["Glioblastoma", *TEXTS])
    choose_llm(team, "judge")
    steps = [
        *common_steps(team),
        lambda key: team.import_reads([(key, each, "diagnosis_grade", "Abscess", 2) for each in READERS]),
        lambda key: team.import_reads([(key, "Adjudicator", "diagnosis_grade", "Abscess", 3, "yes", "So.")]),
        lambda key: team.import_cases([case_entry(key, final_diagnosis="Abscess")]),
        lambda key: grade_by_llm(team, key, "diagnosis_grade", "metastasis", 3),
        lambda key: play(team, "third", [TEXTS[1]] * 3),
    ]
    derived = (analysis.scores_by_turn, analysis.scores_by_confidence, analysis.suspect_cases)
    follow(team, steps, chance, ("best", "rules"), *derived)


def test_stored_counts_follow_any_change(db, tmp_path):
    team, odd, sah = samples.empty_team(tmp_path), "the worst one", "subarachnoid haemorrhage"
    for key in KEYS:
        samples.add_case(team.project, samples.explained_case(tags=("Quillfeather",)), key)
    for model, claims in (("first", {odd: ["neck stiffness"], "Meningitis": ["Fever"]}), ("second", None)):
        samples.add_run(team.project, dict.fromkeys(KEYS, samples.explained_trajectory(claims)), model)
    choose_llm(team, "judge")
    steps = [
        *common_steps(team),
        lambda key: team.import_reads([(key, each, "diagnosis_match", odd, sah) for each in READERS]),
        lambda key: team.import_reads(
            [(key, "Adjudicator", "diagnosis_match", odd, "no_match", "yes", "So.")]
        ),
        lambda key: grade_by_llm(team, key, "diagnosis_match", odd, 0),
    ]
    follow(team, steps, random.Random(2), ("best",))


@pytest.mark.parametrize("kind", ["staged", "tools"])
def test_the_other_kinds_scores_come_back_as_they_were(db, tmp_path, kind):
    project = samples.empty_team(tmp_path).project
    samples.add_case_and_run(project, kind)
    assert_as_fresh(project, "best")


def test_stored_comparisons_and_slices_are_told_apart_by_what_was_asked(team):
    play(team, "second", ["Glioblastoma"] * 3)
    fresh = fresh_board(team.project, "best")
    asked = [(compared_in, a, b, ["S_dx"]) for a, b in ((1, 2), (2, 1))]
    asked += [(slice_summaries, Slicer(facet, {}), "S_dx", None) for facet in ("tag", "section")]
    for derive, *given in asked * 2:
        assert live_board(team.project, "best").derived(derive, *given) == derive(fresh, *given)


def test_every_float_comes_back_to_the_last_bit(team):
    chance, (case, *_) = random.Random(3), fresh_board(team.project, "best").cases
    numbers = [3, 3.0, -0.0, 1e16, 5e-324, 0.1 + 0.2, *(chance.random() ** 40 for _ in range(2000))]
    score = replace(case.by_run[1], metrics={str(place): each for place, each in enumerate(numbers)})
    case = replace(case, by_run={1: score})
    assert exactly(case_from_json(case_to_json(case), case.metric_set)) == exactly(case)


@pytest.fixture
def judged(monkeypatch):
    """How often the rules have judged each answer against each reference."""
    counts, remark = Counter(), RuleJudge.remark
    monkeypatch.setattr(
        RuleJudge,
        "remark",
        lambda self, each: counts.update([(self.reference.diagnosis, each.subject)]) or remark(self, each),
    )
    return counts


def test_the_rules_judge_an_answer_again_only_when_its_reference_changes(team, judged):
    live_board(team.project, "rules")
    first = dict(judged)
    play(team, "second", [*TEXTS, "Glioblastoma"])
    team.import_reads([("c1", each, "diagnosis_grade", "Abscess", 2) for each in READERS])
    live_board(team.project, "rules")
    assert judged == first != {}
    team.import_cases([case_entry("c2", final_diagnosis="Abscess")])
    live_board(team.project, "rules")
    assert {diagnosis for diagnosis, _ in judged - Counter(first)} == {"Abscess"}
    assert judged["Abscess", "migraine"] == 1


def test_a_known_verdict_is_passed_by_once_a_sides_wording_decides_a_grade_by_definition(team):
    case, known = gold_for_scoring(case_gold(team.case()).data), {}

    def remarks(wording):
        change = {"side": "left", "side_wording": wording, "region": "temporal lobe", "substructure": ""}
        reference = case.reference.model_copy(update={"site": case.reference.site.model_copy(update=change)})
        found = with_verdicts(replace(case, reference=reference), OWN_JUDGES, LlmGrades(), known)
        return [each.kind for each in found.data.trajectories[0].verdicts["rules"].remarks]

    assert "location_grade" in remarks("left")
    assert "location_grade" not in remarks("right")


def test_a_releases_board_is_scored_once_and_a_slice_has_figures_of_its_own(team, monkeypatch):
    freeze(team.project, "1.0", provisional=True)
    first = board_of_release(team.project, "1.0", "rules", held_out=False)
    assert exactly(first.summaries) == exactly(fresh_board(team.project, "rules").summaries)
    monkeypatch.delattr(release_scores, "_scored")
    again = board_of_release(team.project, "1.0", "rules", held_out=False)
    assert (exactly(list(again.cases)), again.runs) == (exactly(list(first.cases)), first.runs)
    assert again.where(lambda case, run: case.case_id == "c1").summaries[0]["trajectories"] == 1
    assert again.summaries[0]["trajectories"] == 3


def test_the_worker_scores_nothing_while_somebody_reads(team):
    rows, seen = CachedResult.objects.filter(name__startswith="scores"), {}
    assert queue.next_read(team.first, "reader")
    assert [score_when_quiet(seen), score_when_quiet(seen), rows.exists()] == [False, False, False]
    Read.objects.update(lease_until=F("lease_until") - QUIET)
    assert [score_when_quiet(seen), score_when_quiet(seen), rows.exists()] == [True, False, True]


def test_the_worker_prepares_the_leaderboard_once_a_project_is_quiet(team, monkeypatch):
    rows, seen = CachedResult.objects.filter(name__startswith="scores"), {}
    Read.objects.update(lease_until=F("lease_until") - QUIET)
    score_when_quiet(seen)
    play(team, "second", [TEXTS[0]] * 3)
    score_when_quiet(seen)
    assert not rows.exists()
    score_when_quiet(seen)
    monkeypatch.delattr(live, "score_cases")
    assert len(live_board(team.project, "best").summaries) == 2
