"""Rule 4: what is stored of gold is only a cache, whatever happens to a project."""

import json
import random
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from adjudication.episodes import withdrawals
from adjudication.gold.agreement import agreement_by_kind
from adjudication.gold.case_data import AnswerData
from adjudication.gold.labels import label_rows
from adjudication.purge.purging import purge
from adjudication.results.plans import choose_plan
from adjudication.results.preparing import store_gold_when_quiet
from adjudication.review import queue, same_person, stored_gold
from adjudication.review.loading import project_gold
from adjudication.review.models import Answer, Read
from adjudication.review.refreshing import refresh_stale
from adjudication.review.stored_gold import gold_rows, project_agreement
from cases.models import CachedResult
from cases.revisions import active_cases, revise, set_retired
from projects.models import Role
from scoring.errors import InputError
from tests.factories import Team, case_entry, complete, result_entry

KEYS = ("c1", "c2")
# Each takes a project, and returns what is stored and what is derived afresh.
COMPARISONS = [
    lambda project: (gold_rows(project), label_rows(project_gold(project))),
    lambda project: (project_agreement(project), agreement_by_kind(project_gold(project))),
]


def opinions(chance):
    return {
        "laterality": chance.choice(["left", "left", "right"]),
        "other_sites": chance.choice([[], ["Left | Pons"]]),
        "reveal_order": chance.choice([[["u1"], ["u2", "u3"]], [["u2"], ["u1", "u3"]]]),
        "diagnosis_grade": chance.choice([1, 2]),
    }


def any_case(team, chance):
    return team.case(chance.choice(KEYS))


def answer(team, chance):
    for reader in (team.first, team.second):
        reader.refresh_from_db()
        if reader.is_reader and (read := queue.next_read(reader, Role.READER)):
            complete(read, opinions(chance))


def rule(team, chance):
    if read := queue.next_read(team.adjudicator, Role.ADJUDICATOR):
        complete(read, opinions(chance))
    else:
        team.rule_again(
            "laterality", chance.choice(["right", "midline"]), key=active_cases(team.project)[0].key
        )


def import_answers(team, chance):
    key, readers = chance.choice(KEYS), ("Dr A", "Dr B")
    team.import_reads([(key, each, "diagnosis_grade", "Glioma", chance.randrange(4)) for each in readers])


def edit(team, chance):
    case = any_case(team, chance)
    changed = case.revision.record.model_copy(update={"history": f"Quillfeather {chance.random()}."})
    revise(case, changed, based_on=case.revision.number, by=team.curator, reason="More.")


def ask_again(team, chance):
    """Only the decision's row, which a case takes long to be ready for."""
    any_case(team, chance).decisions.create(member=team.curator, kind="reconfirmed", ask_again=True)


def change_protocol(team, chance):
    team.set_protocol(readers=chance.choice([1, 2, 3]), depth=chance.choice(["standard", "full"]))


def add_run(team, chance):
    said = chance.choice(["Glioma", "Quillfeather's tumour"])
    team.import_run([result_entry(key, final=said) for key in KEYS], model=f"model-{chance.random()}")


def withdraw_or_restore(team, chance):
    run = team.project.runs.get(number=1)
    action = withdrawals.restore if run.is_withdrawn else withdrawals.withdraw
    action(team.project, 1, reason="So.", by=None)


def plan(team, chance):
    choose_plan(team.lead, team.project.runs.last().number, kind=chance.choice(["sample", "unsure"]), size=50)


def link_or_unlink(team, chance):
    team.first.refresh_from_db()
    is_same = team.first.same_as is None
    same_person.declare(team.second, team.first, is_same=is_same, reason="So.", by=team.lead)


def retire_or_restore(team, chance):
    case = team.case("c2")
    set_retired(case, not case.is_retired, by=team.curator, reason="So.")


def purge_a_name(team, chance):
    purge(team.project, text="Quillfeather", reason="A name.")


STEPS = [
    *(answer, answer, rule, rule, import_answers, edit, ask_again, change_protocol, add_run, plan),
    *(withdraw_or_restore, link_or_unlink, retire_or_restore, purge_a_name),
    *(withdraw_or_restore, link_or_unlink, retire_or_restore),
]


@pytest.fixture
def team(db, tmp_path):
    team = Team.create(tmp_path, cases=[case_entry(key) for key in KEYS])
    team.import_run([result_entry(key) for key in KEYS])
    refresh_stale(team.project)
    return team


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.lengthy) for n in range(2, 8))])
def test_what_is_stored_equals_a_fresh_derivation_after_any_steps(team, seed):
    chance, seen, taken = random.Random(seed), set(), set()
    for step in (answer, *chance.sample(STEPS, len(STEPS))):
        # Some steps are refused in some orders.
        with suppress(InputError):
            step(team, chance)
            taken.add(step)
        # Before the queue has caught up, as it need not have.
        results = [json.dumps(each, default=str) for pair in COMPARISONS for each in pair(team.project)]
        assert results[::2] == results[1::2], step.__name__
        seen.add(tuple(results))
        refresh_stale(team.project)
    assert len(seen) > len(STEPS) // 2
    assert seed > 1 or taken == set(STEPS)


@pytest.fixture
def derived(monkeypatch):
    """The ids of the cases that are derived for storing."""
    ids, derive = [], stored_gold.current_gold
    monkeypatch.setattr(stored_gold, "current_gold", lambda data: ids.append(data.case_id) or derive(data))
    return ids


def test_a_ruling_costs_one_case_and_an_idle_worker_pays_it(team, derived):
    rows = gold_rows(team.project)
    assert (project_agreement(team.project), gold_rows(team.project), derived) == ({}, rows, ["c1", "c2"])
    team.rule_again("laterality", "right", key="c2")
    store_gold_when_quiet(seen := {})
    assert derived[2:] == []
    Read.objects.update(lease_until=timezone.now() - timedelta(hours=1))
    store_gold_when_quiet(seen)
    assert derived[2:] == ["c2"]
    ruled = [(row["case_id"], row["value"]) for row in gold_rows(team.project) if row["ruling"]]
    assert (ruled, derived[3:]) == ([("c2", "right")], [])
    CachedResult.objects.all().delete()
    assert gold_rows(team.project) == label_rows(project_gold(team.project))


def test_an_answer_is_loaded_as_its_row_has_it(team):
    team.read(team.first, {"laterality": None, "other_sites": ["Left | Pons"]})
    loaded = [each for case in project_gold(team.project) for each in case.data.answers]
    rows = Answer.objects.order_by("pk")
    assert [(each.value, each.at) for each in loaded] == [
        (row.value, row.created_at.isoformat(timespec="seconds")) for row in rows
    ]
    assert [AnswerData.checked(each.document()) for each in loaded] == loaded
