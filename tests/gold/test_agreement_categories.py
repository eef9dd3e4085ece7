"""Agreement is measured on categories that mean the same in every case."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection, models
from django.db.migrations.loader import MigrationLoader

from adjudication.benchmarks.workup.records import Site, WorkupCase
from adjudication.gold.agreement import agreement_by_kind, intra_reader_agreement
from adjudication.results.agreement import statistics
from adjudication.review.blinding.visibility import Scope
from adjudication.review.loading import project_gold
from adjudication.review.models import Answer
from cases.benchmark_types import benchmark_types
from scoring.values import Choice
from tests.benchmarks import samples
from tests.benchmarks.released import change
from tests.factories import Team, case_entry
from tests.release_files import document
from tests.results.test_progress import behind, get

FIGURES = ("percent", "alpha", "fleiss", "ac1", "confirmed", "identical")


def agreement(team, kind="diagnosis"):
    """The command's figures. Progress reads them from other rows, and must have the same."""
    found = agreement_by_kind(project_gold(team.project))[kind]
    get(team.lead, "project")
    [shown] = [row for row in statistics(Scope.of(team.lead))["agreement"] if row["kind"] == kind]
    for name in FIGURES:
        assert list(shown[name].values()) == [found[name], *found["intervals"][name]]
    return found | {"kappa": found["pairs"][0]["kappa"], "confusion": shown["confusion"]}


def diagnosed(folder, answers):
    """Each case has a diagnosis of its own, and a pair of answers."""
    cases = [
        case_entry(f"c{n}", final_diagnosis=f"Disease {n}", rubric_0_to_3={}) for n in range(len(answers))
    ]
    team = Team.create(folder, cases=cases)
    team.import_reads(
        (f"c{number}", reader, "diagnosis", "", value)
        for number, pair in enumerate(answers)
        for reader, value in zip(("R1", "R2"), pair, strict=True)
    )
    return team


def test_a_reader_who_confirms_everything_agrees_only_by_chance(db, tmp_path, command):
    team = diagnosed(tmp_path, [("confirmed", f"Other {n}") for n in range(3)] + [("confirmed",) * 2] * 17)
    found = agreement(team)
    assert (found["percent"], found["kappa"]["value"], found["confirmed"]) == (0.85, 0, 37 / 40)
    assert found["kappa"]["low"] < 0 < found["kappa"]["high"]
    # Three of the 40 answers are corrections, and each meets a confirmation.
    assert found["alpha"] == pytest.approx(1 - 39 * 3 / (3 * 37))
    assert found["confusion"] == [[17, None], [3, 0]]
    cell = {"figure": "agreement", "kind": "diagnosis", "row": "corrected", "column": "confirmed"}
    assert behind(team.lead, **cell) == {"c0": 1, "c1": 1, "c2": 1}
    assert "92%" in get(team.lead, "progress-statistics").text

    command("release", "bench", "1", "--provisional", "--out", tmp_path / "out")
    assert "| Diagnosis | 0.93 (" in (tmp_path / "out/README.md").read_text()


def test_two_different_corrections_are_not_passed_off_as_the_same_answer(db, tmp_path):
    answers = [
        ("Abscess", "Lymphoma"),
        ("Abscess", "ABSCESS"),
        ("confirmed", "disease 2"),
        ("confirmed",) * 2,
    ]
    found = agreement(diagnosed(tmp_path, answers))
    assert [found[name] for name in ("percent", "fleiss", "confirmed", "identical")] == [1, 1, 0.5, 0.75]


def test_adopting_a_correction_does_not_make_it_a_confirmation(team, command, tmp_path):
    team.read_twice({"diagnosis": "Gliosarcoma"})
    change(team, diagnosis="Gliosarcoma")
    assert agreement(team)["confirmed"] == 0

    command("release", "bench", "1", "--provisional", "--out", tmp_path / "out")
    assert document(tmp_path / "out", "agreement.json")["questions"]["diagnosis"]["confirmed"] == 0
    command("import_release", "again", tmp_path / "out")
    assert command("agreement", "again")["questions"]["diagnosis"]["confirmed"] == 0


@pytest.mark.parametrize(("first", "percent", "confirmed"), [("Gliosarcoma", 1, 0), ("Glioblastoma", 0, 0.5)])
def test_readers_of_different_proposals_are_held_against_the_first(team, first, percent, confirmed):
    team.read(team.first, {"diagnosis": first})
    change(team, diagnosis="Gliosarcoma")
    team.read(team.second, {"diagnosis": "Gliosarcoma"})
    found = agreement(team)
    assert (found["percent"], found["confirmed"]) == (percent, confirmed)


def test_what_is_written_without_a_proposal_has_no_chance_corrected_figure(db, tmp_path):
    team = Team.create(tmp_path, cases=[case_entry(f"c{n}", rubric_0_to_3={}) for n in range(3)])
    pairs = [("Pons", "pons"), ("Liver", "Liver"), ("Insula", "Sella")]
    team.import_reads(
        (f"c{number}", reader, kind, "", value)
        for number, pair in enumerate(pairs)
        for kind in ("first_impression", "region")
        for reader, value in zip(("R1", "R2"), pair, strict=True)
    )
    for kind in ("first_impression", "region"):
        found = agreement(team, kind)
        assert [found[name] for name in FIGURES[:5]] == [2 / 3, None, None, None, None]
        assert found["kappa"]["value"] is None
    assert behind(team.lead, figure="agreement", kind="region", row="pons") == {}


def test_a_repeat_is_compared_in_the_same_categories(db, tmp_path):
    team = Team.create(tmp_path, cases=[case_entry(f"c{number}") for number in range(3)])
    team.set_protocol(readers=1)
    for diagnosis in ("Glioblastoma", "Abscess", "Abscess"):
        team.read(team.first, {"diagnosis": diagnosis})
    team.set_protocol(repeat_share=1, repeat_after_days=0)
    for _ in range(3):
        team.read(team.first, {"diagnosis": "Lymphoma"})
    [row] = [row for row in intra_reader_agreement(project_gold(team.project)) if row.kind == "diagnosis"]
    assert (row.percent.value, row.kappa.value, row.identical.value) == (2 / 3, 0, 0)


def test_keys_are_confirmed_or_corrected_whatever_their_letters(db, tmp_path):
    team = samples.empty_team(tmp_path)
    for key in ("c1", "c2"):
        samples.add_case(team.project, samples.staged_case(team.project), key)
    team.read(team.first), team.read(team.first), team.read(team.second)
    team.read(team.second, {"answer_key": "B"})
    found = agreement(team, "answer_key")
    assert (found["percent"], found["kappa"]["value"], found["confirmed"]) == (0.75, 0, 7 / 8)


def test_support_is_confirmed_or_corrected_as_a_whole(db, tmp_path):
    team = samples.empty_team(tmp_path)
    samples.add_case(team.project, samples.explained_case())
    team.read_twice({("support", "meningitis"): [{"text": "Fever", "start": 44}]})
    found = agreement(team, "support")
    assert (found["percent"], found["kappa"]["value"], found["confirmed"]) == (1, 1, 0.5)


def test_a_cases_own_options_count_by_their_place(db, tmp_path):
    team, rows = samples.empty_team(tmp_path), []
    team.folder.mkdir()
    for number in range(4):
        options = [f"Abscess {number}", f"Bleed {number}"]
        explanations = [{"diagnosis": each, "findings": [{"text": "Fever"}]} for each in options]
        samples.add_case(team.project, samples.explained_case(explanations=explanations), f"c{number}")
        rows += [
            (f"c{number}", reader, "diagnosis_match", "Something", value)
            for reader, value in (("R1", options[0]), ("R2", options[number == 0]))
        ]
    team.import_reads(rows)
    found = agreement(team, "diagnosis_match")
    assert (found["percent"], found["kappa"]["value"], found["confirmed"]) == (0.75, 0, None)


def test_the_upgrade_finds_what_each_stored_answer_was_held_against(team, tmp_path):
    team.read(team.first, {"diagnosis": "Gliosarcoma", "other_sites": ["Liver"], "region": None})
    team.import_reads([("c1", "R1", "diagnosis", "", "confirmed")])
    change(team, diagnosis="Gliosarcoma")
    team.import_reads(
        [("c1", "R2", "diagnosis", "", "confirmed"), ("c1", "R3", "diagnosis", "", "Glioblastoma")]
    )
    for kind, answers in {
        "staged": {"answer_key": "B"},
        "explained": {("support", "meningitis"): [{"text": "Fever", "start": 44}]},
    }.items():
        other = samples.empty_team(tmp_path, kind)
        samples.add_case_and_run(other.project, kind)
        other.read(other.first, answers)
    stored = list(Answer.objects.order_by("pk").values_list("question__kind", "confirms"))
    assert [confirms for kind, confirms in stored if kind == "diagnosis"] == [False, True, True, False]
    assert {(kind, each) for kind in ("answer_key", "support") for each in (True, False)} <= set(stored)

    models.QuerySet(Answer).update(confirms=None)
    migration = import_module("adjudication.review.migrations.0004_answer_confirms")
    apps = MigrationLoader(None).project_state(("review", "0004_answer_confirms")).apps
    migration.fill(apps, SimpleNamespace(connection=connection))
    assert list(Answer.objects.order_by("pk").values_list("question__kind", "confirms")) == stored


def test_every_kind_with_a_proposal_and_no_scale_is_confirmed_or_corrected():
    workup = WorkupCase(history="", diagnosis="", site=Site(region="Pons"))
    for benchmark in benchmark_types():
        case = workup if benchmark.name == "workup" else benchmark.case_record.blank()
        proposing = {
            kind.name
            for kind in benchmark.questions
            if (kind.proposals or kind.proposal(case) is not None) and not isinstance(kind.value_type, Choice)
        }
        assert proposing == {kind.name for kind in benchmark.questions if kind.confirmed_or_corrected}
