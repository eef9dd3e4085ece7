"""What the quick-grading screen is sent, and its undo of a stored grade."""

import pytest
from django.urls import reverse

from adjudication.gold.agreement import intra_reader_agreement
from adjudication.results.plans import choose_plan
from adjudication.review import queue
from adjudication.review.blinding.visibility import EVERYTHING, give_up_blindness
from adjudication.review.loading import project_gold
from adjudication.review.models import Answer, Read, Ruling
from projects.models import Role
from tests.factories import case_entry, result_entry


@pytest.fixture
def graded(team):
    team.set_protocol(accept_reference=True)
    team.import_run()
    choose_plan(team.lead, 1, depth="diagnosis")
    return team


@pytest.fixture
def send(client):
    def to(route, read, value, note="", **version):
        client.force_login(read.member.user)
        question = read.questions.get()
        reply = {"basis": question.basis, "value": value, "note": note, "version": version}
        body = {"key": "key", "replies": {question.pk: reply}}
        return client.post(reverse(route, args=["bench", read.pk]), body, "application/json")

    return to


def values(model=Answer):
    return list(model.objects.order_by("pk").values_list("value", flat=True))


def test_a_change_of_grade_is_stored_once_in_whatever_order_it_arrives(graded, send):
    read = queue.next_read(graded.first, Role.READER)
    for route, value, edit in [("regrade", 1, 2), ("submit", 2, 1), ("regrade", 0, 4), ("regrade", 0, 4)]:
        assert send(route, read, value, tab=edit).status_code == 200
    assert send("regrade", read, 3, tab=3).status_code == 200
    assert send("regrade", read, 3, other_tab=1).status_code == 409
    assert send("regrade", read, 7, tab=5).status_code == 400
    assert send("regrade", read, None, tab=5).status_code == 400
    assert values() == [1, 0]
    assert Answer.objects.last().independent


def test_a_change_of_grade_never_overwrites_a_later_answer(graded, send):
    read = queue.next_read(graded.first, Role.READER)
    send("submit", read, 2, tab=1)
    graded.import_reads([("c1", "First reader", "diagnosis_grade", "High-grade glioma", 1)])
    assert send("regrade", read, 3, tab=2).status_code == 409
    assert values() == [2, 1]


def test_a_change_after_seeing_others_grades_is_not_independent(graded, send):
    graded.read(graded.second)
    read = queue.next_read(graded.first, Role.READER)
    send("submit", read, 0, tab=1)
    give_up_blindness(graded.first, EVERYTHING)
    send("regrade", read, 3, tab=2)
    assert list(graded.first.answers.order_by("pk").values_list("independent", flat=True)) == [True, False]


def test_a_change_of_grade_stays_with_its_question_when_the_case_is_edited(graded, send):
    read = queue.next_read(graded.first, Role.READER)
    send("submit", read, 2, tab=1)
    graded.import_cases([case_entry(item={"mcq": {"options": ["Glioblastoma", "Infarct"]}})])
    assert send("regrade", read, 3, tab=2).status_code == 200
    assert [answer.question for answer in Answer.objects.all()] == [read.questions.get()] * 2
    assert graded.labels()["diagnosis_grade", "high-grade glioma"]["answers"] == []


def test_a_slip_in_a_hidden_repeat_is_undone_like_any_other_and_counts_once(graded, send):
    graded.set_protocol(repeat_share=1, repeat_after_days=0)
    graded.read(graded.first, {"diagnosis_grade": 2})
    repeat = queue.next_read(graded.first, Role.READER)
    send("submit", repeat, 0, tab=1)
    assert send("regrade", repeat, 2, tab=2).json() == {}
    assert list(Answer.objects.order_by("pk").values_list("purpose", flat=True)) == [
        "primary",
        "repeat",
        "repeat",
    ]
    (row,) = intra_reader_agreement(project_gold(graded.project))
    assert (row.n, row.percent.value) == (1, 1)


def test_the_replies_are_the_same_whether_or_not_the_other_reader_agreed(graded, send):
    graded.read(graded.second, {"diagnosis_grade": 2})
    read = queue.next_read(graded.first, Role.READER)
    assert send("submit", read, 2, tab=1).json() == {"next": reverse("project", args=["bench"])}
    assert send("regrade", read, 0, tab=2).json() == send("regrade", read, 2, tab=3).json() == {}


def test_a_changed_ruling_needs_a_reason_and_yields_to_a_later_one(graded, send):
    graded.read(graded.first, {"diagnosis_grade": 2})
    graded.read(graded.second, {"diagnosis_grade": 0})
    read = queue.next_read(graded.adjudicator, Role.ADJUDICATOR)
    send("submit", read, 2, "Because.", tab=1)
    assert send("regrade", read, 0, tab=2).status_code == 400
    graded.rule_again("diagnosis_grade", 1, "high-grade glioma")
    assert send("regrade", read, 0, "Because.", tab=3).status_code == 409
    assert values(Ruling) == [2, 1]


def test_fetching_ahead_shows_no_reference_before_its_case_read(team, client):
    team.import_run()
    team.read_twice()
    team.import_cases([case_entry("c2")])
    team.import_run([result_entry("c1"), result_entry("c2")], model="another")
    team.set_protocol(depth="diagnosis")
    client.force_login(team.first.user)
    page = client.post(reverse("start-reading", args=["bench"]), {"grading": ""}, follow=True)
    assert "Quick grading" in page.text
    read = team.first.reads.get(state=Read.State.DRAFT)
    assert "Glioblastoma" not in client.post(reverse("ahead", args=["bench", read.pk])).json()["html"]
    assert not team.first.exposures.filter(case__key="c2").exists()
