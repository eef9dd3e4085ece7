"""After a large change, readers go on while the worker prepares the rest."""

import pytest
from django.utils import timezone

from adjudication.review import queue, refreshing
from adjudication.review.models import Question
from adjudication.review.worklist import available, waiting_for
from projects.models import Role, WorkerPulse
from projects.protocols import current_protocol
from projects.transactions import while_locked
from tests.factories import Team, case_entry, complete, member, result_entry

KEYS = ["c0", "c1", "c2"]


@pytest.fixture
def team(db, tmp_path, monkeypatch):
    monkeypatch.setattr(refreshing, "_LITTLE", 1)
    WorkerPulse.objects.create(seen_at=timezone.now())
    return Team.create(tmp_path, cases=[case_entry(key) for key in KEYS])


def ask_also(team, kind):
    team.set_protocol(case_kinds=(*current_protocol(team.project).settings.case_kinds, kind))


def test_a_reader_waits_for_their_own_case_alone(team):
    refreshing.refresh_stale(team.project)
    ask_also(team, "difficulty")
    read = queue.next_read(team.first, Role.READER)
    assert read.questions.filter(kind="difficulty").exists()
    assert Question.objects.filter(kind="difficulty").count() == 1
    refreshing.refresh_stale_everywhere()
    assert Question.objects.filter(kind="difficulty").count() == len(KEYS)


def test_work_in_cases_that_the_worker_has_not_come_to_is_offered(team, client):
    client.force_login(team.first.user)
    assert "3 cases to read" in client.get("/p/bench/").text
    team.import_cases([case_entry(key, clinical_history="Changed.") for key in KEYS])
    Question.objects.update(wanted=0)
    assert queue.next_read(team.first, Role.READER)


def test_a_case_read_that_a_new_protocol_adds_still_comes_before_the_trajectories(team):
    for _ in KEYS:
        team.read_twice()
    team.import_run([result_entry(key) for key in KEYS])
    refreshing.refresh_stale(team.project)
    ask_also(team, "difficulty")
    assert queue.next_read(team.first, Role.READER).phase == "case"


def test_an_adjudicator_who_reads_gets_no_dispute_that_a_new_protocol_makes_them_blind_to(team):
    for _ in KEYS:
        team.read(team.first)
        team.read(team.second, {"laterality": "right"})
    both = member(team.project, "Both", Role.READER, Role.ADJUDICATOR)
    ask_also(team, "difficulty")
    assert queue.next_read(both, Role.ADJUDICATOR) is None


def test_a_refresh_that_a_submission_overtakes_does_not_undo_it(team, monkeypatch):
    read, plan = queue.next_read(team.first, Role.READER), refreshing.plan_refresh
    ask_also(team, "difficulty")

    def overtaken(project, case_ids):
        monkeypatch.setattr(refreshing, "plan_refresh", plan)
        planned = plan(project, case_ids)
        complete(read)
        return planned

    monkeypatch.setattr(refreshing, "plan_refresh", overtaken)
    WorkerPulse.objects.all().delete()
    refreshing.refresh_stale(team.project)
    assert [
        each.questions for each in waiting_for(team.first, Role.READER) if each.case_id == read.case_id
    ] == [1]


def test_no_case_is_derived_under_the_lock_though_a_submission_overtakes_a_refresh(team, monkeypatch):
    read, plan, is_locked = queue.next_read(team.first, Role.READER), refreshing.plan_refresh, []
    ask_also(team, "difficulty")

    def noted(project, case_ids):
        is_locked.append(while_locked(project) is not None)
        planned = plan(project, case_ids)
        if len(case_ids) > 1:
            complete(read)
        return planned

    monkeypatch.setattr(refreshing, "plan_refresh", noted)
    assert queue.hold_next(queue.next_read(team.second, Role.READER))
    team.import_run([result_entry(key) for key in KEYS])
    refreshing.refresh_stale_everywhere()
    assert set(is_locked) == {False}
    assert not refreshing.is_behind(team.project)


def test_while_the_worker_catches_up_readers_take_fresh_cases_and_hold_up_nobody(team, monkeypatch):
    refreshing.refresh_stale(team.project)
    ask_also(team, "difficulty")
    monkeypatch.setattr(refreshing, "_stale_past_a_few", lambda project_id: True)
    monkeypatch.setattr(queue, "writing", lambda project: pytest.fail("It locked the whole project."))
    read = queue.next_read(team.first, Role.READER)
    held = queue.hold_next(read)
    assert held.case != read.case
    assert all(each.questions.filter(kind="difficulty").exists() for each in (read, held))
    assert refreshing.is_behind(team.project)


def test_the_counted_vacancies_are_the_questions_that_are_available(team):
    team.read(team.first)
    third = member(team.project, "Third", Role.READER)
    queue.next_read(team.second, Role.READER)
    team.case("c2").authors.add(third)
    for reader in (team.first, team.second, third):
        counted = {each.case_id: each.questions for each in waiting_for(reader, Role.READER)}
        questions = list(available(reader, Role.READER).values_list("case", flat=True))
        assert counted == {case: questions.count(case) for case in questions} != {}
