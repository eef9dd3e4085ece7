"""What commands work out in several processes, or while importing reads, is what the record gives."""

import json

import pytest
from django.core.management import CommandError

from adjudication.episodes.withdrawals import withdraw
from adjudication.gold.agreement import agreement_by_kind
from adjudication.gold.labels import current_gold, derive, label_rows
from adjudication.results import project_scores
from adjudication.results.cutoffs import cutoffs_of
from adjudication.results.slices import scores_document
from adjudication.review import refreshing, stored_gold
from adjudication.review.loading import case_gold, project_gold
from adjudication.review.models import Answer
from cases.models import CachedResult
from projects import cores
from scoring import parallel
from scoring.protocol import DEPTHS
from tests.factories import Team, case_entry, result_entry, write_reads
from tests.results.fresh import fresh_board

KEYS = ("c1", "c2", "c3", "c4")
ROWS = [
    row
    for key, grade in zip(KEYS, (1, 2, 1, 1), strict=True)
    for row in (
        (key, "Reader A", "diagnosis_grade", "High-grade glioma", 1),
        (key, "Reader B", "diagnosis_grade", "High-grade glioma", grade),
        (key, "Reader A", "stopping", "first", "late"),
        (key, "Reader A", "stopping", "first", "timely"),
    )
]


@pytest.fixture(params=[1, 2], ids=["one core", "two cores"])
def many(request, transactional_db, tmp_path, monkeypatch):
    """Four cases count as many."""
    team = Team.create(tmp_path, cases=[case_entry(key) for key in KEYS])
    team.import_run([result_entry(key) for key in KEYS], "first")
    team.import_run([result_entry(key, final="Migraine") for key in KEYS], "second")
    withdraw(team.project, 2, reason="A mistake.", by=team.lead)
    for module in (cores, refreshing):
        monkeypatch.setattr(module, "CASES_IN_A_PART", 2)
    for module in (cores, parallel):
        monkeypatch.setattr(module, "processes_for", lambda count: min(count, request.param))
    return team


def test_gold_and_scores_are_ready_after_an_import_and_equal_a_fresh_derivation(many, command, monkeypatch):
    report = command("import_reads", "bench", write_reads(many.folder / "reads.csv", ROWS))
    assert report["answers"] == 16
    assert [each for each in report["warnings"] if "supersedes" in each] == [
        f"reads.csv, row {number} supersedes an earlier answer." for number in (5, 9, 13, 17)
    ]
    cases = project_gold(many.project)
    scores = scores_document(fresh_board(many.project, "best"), cutoffs_of(many.project))

    def assert_as_fresh():
        assert command("gold", "bench")["labels"] == label_rows(cases)
        assert command("agreement", "bench")["questions"] == agreement_by_kind(cases)
        assert json.dumps(command("score", "bench")["runs"]) == json.dumps(scores["runs"])

    with monkeypatch.context() as nothing_is_derived:
        nothing_is_derived.delattr(stored_gold, "current_gold")
        nothing_is_derived.delattr(stored_gold, "_new_tally")
        nothing_is_derived.delattr(project_scores, "score_cases")
        assert_as_fresh()
    CachedResult.objects.all().delete()
    assert_as_fresh()


def test_the_first_bad_row_is_named_and_nothing_is_imported(many, command):
    bad = [(key, "Reader B", "stopping", "first", "never") for key in ("c2", "c4")]
    with pytest.raises(CommandError, match="row 18, column “value”"):
        command("import_reads", "bench", write_reads(many.folder / "reads.csv", [*ROWS, *bad]))
    assert not Answer.objects.exists()


@pytest.mark.parametrize("depth", DEPTHS)
def test_no_current_question_is_lost_by_not_listing_what_is_not_asked(team, depth):
    team.import_run([result_entry(requests=("Figure 1", None))])
    team.set_protocol(depth=depth)
    whole = derive(data := case_gold(team.case()).data)
    assert label_rows([current_gold(data)]) == label_rows([whole])
    for label in whole.labels.values():
        depths = [DEPTHS.index(each.depth) for each in label.subjects if each.depth]
        assert all(each >= DEPTHS.index(label.kind.least_depth) for each in depths)
