"""Rule 6: drafts survive, and a submission is stored whole and once."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from adjudication.review import drafts, queue, submitting
from adjudication.review.models import Answer, Read, Ruling
from projects.models import Role
from tests import factories
from tests.factories import case_entry


@pytest.fixture
def read(team, client):
    client.force_login(team.first.user)
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, "")
    return read


def body(read, key="key-1", **answers):
    return {
        "key": key,
        "replies": {id_: reply.model_dump() for id_, reply in factories.replies(read, answers).items()},
    }


def post(client, route, read, payload):
    return client.post(reverse(route, args=["bench", read.pk]), payload, content_type="application/json")


def reply_for(read, payload, kind):
    return payload["replies"][read.questions.filter(kind=kind).first().pk]


def given():
    return Answer.objects.exclude(question__kind="first_impression")


def test_submitting_twice_stores_once(client, read):
    first, again = (post(client, "submit", read, body(read)) for _ in range(2))
    assert (first.status_code, again.status_code, first.json()) == (200, 200, again.json())
    assert given().count() == read.questions.count()


def test_another_tabs_submission_is_refused_and_changes_nothing(client, read):
    post(client, "submit", read, body(read))
    assert post(client, "submit", read, body(read, key="key-2", laterality="right")).status_code == 409
    assert [answer.value for answer in given().filter(question__kind="laterality")] == ["left"]


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("laterality", {"value": "up"}, "Side: “up” is not one of"),
        ("laterality", {"value": None}, "1 question still to answer"),
        ("laterality", {"basis": "another"}, "not for the questions of this read"),
        ("laterality", {"flags": ["harmful"]}, "does not belong"),
        ("diagnosis", {"value": "  "}, "empty"),
        ("diagnosis", {"value": ["a list"]}, "one line of text"),
        ("diagnosis", {"note": "x" * 5000}, "could not be read"),
        ("reveal_order", {"value": [["u1"], ["u2"]]}, "Give a step to each series"),
        ("reveal_order", {"value": [["u1", "u2", "u3"], ["u1"]]}, "appears twice"),
        ("alternatives", {"value": [["u1", "u9"]]}, "does not have"),
        ("usable", {"value": "no"}, "Say what is wrong"),
    ],
)
def test_one_bad_answer_stores_none(client, read, kind, change, message):
    payload = body(read)
    reply_for(read, payload, kind).update(change)
    response = post(client, "submit", read, payload)
    assert response.status_code == 400
    assert message in response.json()["error"]
    assert not given().exists()


def test_a_draft_comes_back_and_the_later_of_two_tabs_wins(client, read):
    question = read.questions.get(kind="laterality")
    for value, at in (("right", 200), ("midline", 100)):
        post(client, "draft", read, {"replies": {question.pk: {"value": value, "at": at}}})
    page = client.get(reverse("read", args=["bench", read.pk]))
    assert page.context["state"]["draft"][str(question.pk)]["value"] == "right"
    assert not given().exists()


def test_a_read_whose_lease_ran_out_can_still_be_submitted(client, read):
    Read.objects.update(lease_until=timezone.now() - timedelta(days=1))
    assert post(client, "submit", read, body(read)).status_code == 200


def test_answers_stay_with_the_basis_that_was_shown(team, client, read):
    team.import_cases([case_entry(clinical_history="A new history.")])
    assert post(client, "submit", read, body(read)).status_code == 200
    assert team.labels()["diagnosis", None]["answers"] == []
    team.import_cases([case_entry()])
    assert len(team.labels()["diagnosis", None]["answers"]) == 1


def test_a_case_that_changes_mid_read_keeps_the_draft_answers_that_still_apply(team, client, read):
    post(client, "draft", read, body(read))
    team.import_cases([case_entry(item={"mcq": {"options": ["Glioblastoma", "Tuberculoma"]}})])
    renewed = client.get(reverse("read", args=["bench", read.pk]), follow=True).context["read"]
    undrafted = [
        question.kind for question in renewed.questions.all() if str(question.pk) not in renewed.draft
    ]
    assert (renewed != read, undrafted) == (True, ["usable"])


def test_a_skipped_case_returns_with_its_draft(team, client, read):
    post(client, "draft", read, body(read))
    client.post(reverse("leave", args=["bench", read.pk]), {"skip": ""})
    assert len(queue.next_read(team.first, Role.READER).draft) == read.questions.count()


def test_a_ruling_needs_a_reason_and_what_is_passed_over_stays_disputed(team, client):
    team.read(team.first)
    team.read(team.second, {"laterality": "right", "supported": "no"})
    ruling = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    client.force_login(team.adjudicator.user)
    payload = body(ruling, laterality="midline", supported=None)
    reply_for(ruling, payload, "laterality")["note"] = " "
    assert "needs a reason" in post(client, "submit", ruling, payload).json()["error"]
    response = post(client, "submit", ruling, body(ruling, laterality="midline", supported=None))
    assert response.json() == {"next": reverse("project", args=["bench"])}
    assert [ruling.value for ruling in Ruling.objects.all()] == ["midline"]
    assert team.labels()["supported", None]["state"] == "disputed"


def test_a_ruling_never_supersedes_one_that_the_adjudicator_has_not_seen(team):
    team.read(team.first)
    team.read(team.second, {"laterality": "right"})
    slow = queue.next_read(factories.member(team.project, "Slow", Role.ADJUDICATOR), Role.ADJUDICATOR)
    team.rule_again("laterality", "midline")
    with pytest.raises(drafts.ReadClosedError, match="ruled here meanwhile"):
        factories.complete(slow)


def test_ruling_on_something_else_in_the_case_keeps_the_drafted_rulings(team):
    team.read(team.first)
    team.read(team.second, {"laterality": "right", "supported": "no"})
    ruling = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    drafts.save_draft(ruling, factories.replies(ruling))
    team.rule_again("region", "Insula")
    assert len(queue.next_read(team.adjudicator, Role.ADJUDICATOR).draft) == 2


def test_a_lapsed_draft_resumes_with_only_what_is_still_wanted(team, client, read):
    post(client, "draft", read, body(read))
    Read.objects.update(lease_until=timezone.now() - timedelta(days=1))
    team.read(team.second, {"supported": None})
    team.read(factories.member(team.project, "Third", Role.READER))
    resumed = queue.next_read(team.first, Role.READER)
    assert (resumed.questions.get().kind, len(resumed.draft)) == ("supported", 1)


def test_a_draft_for_a_question_of_another_read_is_ignored(client, read):
    assert post(client, "draft", read, {"replies": {10**30: {"value": "yes"}}}).status_code == 200
    assert Read.objects.get().draft == {}
