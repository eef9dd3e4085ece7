"""After any submission the queue's caches are what deriving the whole case gives."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from adjudication.review import leases, queue, refresh_plan, refreshing_read
from adjudication.review.drafts import ReadClosedError
from adjudication.review.loading import gold_for_room
from adjudication.review.models import CaseStanding, Question, WorkItem
from adjudication.review.room_gold import gold_to_show
from projects.models import Role
from projects.versions import StaleError
from tests import factories
from tests.benchmarks import samples
from tests.factories import complete, result_entry

OTHER_ANSWERS = [
    *({kind: None} for kind in factories.USUAL),
    {"laterality": "right"},
    {"region": "Frontal lobe"},
    {"diagnosis": "glioblastoma"},
    {"usable": "no"},
    {"evidence_need": "essential"},
    {"alternatives": [["u1", "u2"]]},
    *({"diagnosis_grade": grade} for grade in range(4)),
    {"location_grade": 0},
    {"stopping": None, "diagnosis_grade": 3},
    {"call_needed": None, "measurement_valid": None},
    {"diagnosis_match": "meningitis"},
    {"finding_match": "wrong"},
]


@pytest.fixture
def derived(monkeypatch):
    """The cases that submissions have derived whole."""
    cases = []

    def plan_refresh(project, case_ids):
        cases.extend(case_ids)
        return refresh_plan.plan_refresh(project, case_ids)

    monkeypatch.setattr(refreshing_read, "plan_refresh", plan_refresh)
    return cases


def assert_fresh(team):
    fresh = refresh_plan.plan_refresh(team.project, [team.case().pk])
    assert (dict(fresh.changes.updates), fresh.new) == ({}, [])
    items = WorkItem.objects.values_list("case", "phase", "wanted", "answered_by", "questions")
    assert sorted(items) == sorted((*key, count) for key, count in fresh.changes.work_items.items())
    standings = [(each.status, each.grading) for each in fresh.standings]
    assert list(CaseStanding.objects.values_list("status", "grading")) == standings


def assert_shows_what_the_whole_case_gives(read):
    questions = [each for each in read.load_questions() if each.in_force]
    shown, whole = gold_to_show(read, questions), gold_for_room(read.case, with_trajectories=True)
    assert shown.reference == whole.reference
    for key in ((each.kind, each.subject) for each in questions):
        assert shown.labels[key].subjects == whole.labels[key].subjects


@pytest.mark.parametrize(
    ("kind", "seed"),
    [*(("workup", seed) for seed in range(4)), ("staged", 0), ("explained", 0), ("tools", 0)],
)
def test_any_sequence_of_submissions(db, tmp_path, derived, kind, seed):
    chance, done = random.Random(seed), Counter()
    if kind == "workup":
        (team := factories.Team.create(tmp_path)).import_run()
    else:
        samples.add_case_and_run((team := samples.empty_team(tmp_path)).project, kind)
    team.set_protocol(depth="full", readers=2 + seed % 2, adjudicators_answer_first=seed == 2)
    readers = [team.first, team.second, factories.member(team.project, "Third", Role.READER)]
    late = []
    for step in range(24):
        if (luck := chance.random()) < 0.06:
            team.set_protocol(
                readers=chance.choice([2, 3]), consensus=chance.choice(["unanimous", "majority"])
            )
        elif luck < 0.2 and kind == "workup":
            team.import_run([result_entry(final=f"Tumour {step}")], model=f"model-{step}")
        person = chance.choice([*readers, team.adjudicator])
        read = queue.next_read(person, person.roles[0]) or (late.pop() if late else None)
        if read:
            assert_shows_what_the_whole_case_gives(read)
        if read and chance.random() < 0.15:
            leases.set_aside(read)
            late.append(read)
        elif read:
            with suppress(ReadClosedError, StaleError):
                complete(read, chance.choice(OTHER_ANSWERS) if chance.random() < 0.5 else {})
                assert_fresh(team)
                done[read.phase] += 1
    assert len(derived) < done.total()


@pytest.fixture
def derives(team, derived):
    team.import_run()

    def derives(act, *arguments):
        derived.clear()
        act(*arguments)
        assert_fresh(team)
        return bool(derived)

    return derives


def test_answers_that_settle_or_dispute_questions_and_raise_none_need_no_whole_derivation(team, derives):
    assert not derives(team.read, team.first)
    assert not derives(team.read, team.second, {"evidence_need": "essential"})
    assert not derives(team.read, team.first)
    assert not derives(team.read, team.second, {"diagnosis_grade": 3, "stopping": "late"})
    assert set(Question.objects.filter(state="disputed").values_list("phase", "moves_score")) >= {
        ("case", True),
        ("trajectory", True),
        ("trajectory", False),
    }
    assert [derives(team.rule), derives(team.rule)] == [False, False]


def test_a_corrected_reference_raises_its_questions_at_once(team, derives):
    assert [derives(team.read, each, {"laterality": "right"}) for each in (team.first, team.second)] == [
        False,
        True,
    ]
    assert Question.objects.filter(kind="location_grade", in_force=False).exists()


def test_one_reader_who_finds_a_case_unusable_holds_it(team):
    team.read(team.first, {"usable": "no"})
    assert_fresh(team)
    assert team.case().standing.status == "sent_back"
