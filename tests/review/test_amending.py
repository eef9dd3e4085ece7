"""Readers see their own reads, and amend them on the record."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.gold.agreement import agreement_by_kind
from adjudication.review import queue
from adjudication.review.assignments import recuse
from adjudication.review.blinding import visibility
from adjudication.review.loading import project_gold
from adjudication.review.models import Amendment, Answer
from projects.models import Role
from tests import factories
from tests.factories import case_entry
from tests.review.test_submitting import body, post, reply_for

REASON = "I mixed up the sides."


@pytest.fixture
def read(team, client):
    client.force_login(team.first.user)
    return team.read(team.first, {"laterality": "right"})


def address(route, read):
    return reverse(route, args=["bench", read.pk])


def begin(client, read, reason=REASON):
    return client.post(address("amendment", read), {"reason": reason}, follow=True)


def amend(client, read, **answers):
    payload = body(read, begin(client, read).context["submission_key"], **answers)
    assert post(client, "amendment-submit", read, payload).status_code == 200
    return payload


def amended():
    return Answer.objects.exclude(supersedes=None)


def agreement(team):
    return agreement_by_kind(project_gold(team.project))["laterality"]["percent"]


def test_only_what_changed_is_stored_once_and_gold_and_agreement_follow(team, client, read):
    team.read(team.second)
    assert (team.labels()["laterality", None]["state"], agreement(team)) == ("disputed", 0)
    payload = amend(client, read, laterality="left")
    assert post(client, "amendment-submit", read, payload).status_code == 200
    new = amended().get()
    assert (new.supersedes.value, new.value, new.reason, new.independent) == ("right", "left", REASON, True)
    assert (team.labels()["laterality", None]["state"], agreement(team)) == ("agreed", 1)
    page = client.get(address("own-read", read)).text
    assert "Before: Right" in page
    assert REASON in page
    assert not team.project.events.filter(summary__contains=REASON).exists()


def test_after_seeing_others_answers_it_moves_gold_but_not_agreement(team, client, read):
    team.read(team.second)
    visibility.reveal(team.first, visibility.ANSWERS, team.case())
    amend(client, read, laterality="left")
    assert not amended().get().independent
    assert (team.labels()["laterality", None]["state"], agreement(team)) == ("agreed", 0)


def test_a_trajectory_read_gives_away_the_settled_site_and_no_more(team, client, read):
    team.read(team.second)
    team.rule({"laterality": "left"})
    team.import_run()
    assert team.read(team.first).phase == "trajectory"
    amend(client, read, laterality="midline", supported="no")
    assert dict(amended().values_list("question__kind", "independent")) == {
        "laterality": False,
        "supported": True,
    }
    assert team.labels()["laterality", None]["value"] == "left"


def test_marks_can_be_amended_and_return_unchanged(team, client, read):
    unit, side = team.case().revision.record.evidence[0], read.questions.get(kind="laterality").pk
    mark = {"evidence": unit.id, "image": unit.images[0].sha256, "x": 2.126, "y": 3}
    for marks in ([mark], None):
        page = begin(client, read).context
        replies = page["state"]["draft"]
        if marks:
            replies[str(side)]["marks"] = marks
        sent = {"key": page["submission_key"], "replies": replies}
        assert post(client, "amendment-submit", read, sent).status_code == 200
        assert [each["x"] for each in amended().get().marks] == [2.13]


def test_it_opens_without_a_reason_and_needs_one_to_be_submitted(client, read):
    assert post(client, "amendment-submit", read, body(read, laterality="left")).status_code == 409
    payload = body(read, begin(client, read, "").context["submission_key"], laterality="left")
    for reason in (" ", "x" * 1001, "\0"):
        assert "Say why" in post(client, "amendment-submit", read, payload | {"reason": reason}).text
    assert not amended().exists()
    assert post(client, "amendment-submit", read, payload | {"reason": REASON}).status_code == 200
    assert amended().get().reason == REASON


def test_only_a_reader_who_is_no_longer_blind_is_told_which_question_was_ruled(team, client, read):
    def page():
        return client.get(address("own-read", read)).text.split("<h1>")[1]

    team.read(team.second)
    team.rule({"laterality": "left"})
    assert "the ruling still stands" in page()
    assert "A ruling stands on this question" not in page()
    visibility.reveal(team.first, visibility.ANSWERS, team.case())
    assert page().count("A ruling stands on this question") == 1


def test_a_recusal_ends_it(team, client, read):
    key = begin(client, read).context["submission_key"]
    recuse(team.first, [read.case_id], "My patient.", by=team.lead)
    assert post(client, "amendment-submit", read, body(read, key, laterality="left")).status_code == 409
    assert "You are recused" in begin(client, read).text
    assert not amended().exists()


def test_an_old_amendment_sent_again_does_not_undo_a_newer_one(client, read):
    first = amend(client, read, laterality="left")
    amend(client, read, laterality="midline")
    assert post(client, "amendment-submit", read, first).status_code == 409
    assert [answer.value for answer in amended().order_by("pk")] == ["left", "midline"]


def test_one_bad_answer_stores_none_and_the_impression_is_final(client, read):
    key = begin(client, read).context["submission_key"]
    payload = body(read, key, supported="no")
    reply_for(read, payload, "laterality")["value"] = "up"
    impression = read.answers.get(question__kind="first_impression").question
    hindsight = {"key": key, "replies": {impression.pk: {"basis": impression.basis, "value": "Glioblastoma"}}}
    assert [post(client, "amendment-submit", read, each).status_code for each in (payload, hindsight)] == [
        400
    ] * 2
    assert not amended().exists()


def test_its_draft_returns_until_it_is_discarded_and_keeps_nobody_waiting(team, client, read):
    side = str(read.questions.get(kind="laterality").pk)
    begin(client, read)
    post(client, "amendment-draft", read, body(read, laterality="midline"))
    assert client.get(address("amendment", read)).context["state"]["draft"][side]["value"] == "midline"
    assert queue.next_read(team.second, Role.READER).case == read.case
    client.post(address("amendment-leave", read), {"discard": ""})
    assert not Amendment.objects.exists()
    assert begin(client, read).context["state"]["draft"][side]["value"] == "right"


def test_neither_page_shows_others_answers_gold_or_a_models_name(team, client, read):
    team.read(team.second, {"region": "Colleague's region"})
    team.rule({"region": "Ruled region"})
    for page in (client.get(address("own-read", read)).text, begin(client, read).text):
        assert "Temporal lobe" in page
        assert not any(secret in page for secret in ("Colleague", "Ruled region", "Second reader"))


def test_grades_can_be_seen_and_amended_with_the_model_masked(team, client):
    client.force_login(team.first.user)
    team.read_twice()
    team.import_run([factories.result_entry(final="Glioma, says secret-model")])
    read = team.read(team.first)
    for page in (client.get(address("own-read", read)).text, begin(client, read).text):
        assert "Glioma, says" in page
        assert "secret" not in page
    amend(client, read, stopping="late")
    assert amended().get().value == "late"


def test_taking_back_not_usable_brings_the_rest_of_the_case(team, client):
    client.force_login(team.first.user)
    read = queue.next_read(team.first, Role.READER)
    client.post(address("impression", read))
    usable = read.questions.get(kind="usable")
    reply = {"basis": usable.basis, "value": "no", "note": "Blurred."}
    post(client, "submit", read, {"replies": {usable.pk: reply}})
    page = begin(client, read).context
    assert [step.id for step in page["steps"]] == [usable.pk]
    sent = {"key": page["submission_key"], "replies": {usable.pk: reply | {"value": "yes"}}}
    post(client, "amendment-submit", read, sent)
    assert queue.next_read(team.first, Role.READER).questions.count() == read.questions.count() - 1


def test_a_read_of_a_case_that_has_changed_can_be_seen_but_not_amended(team, client, read):
    team.import_cases([case_entry(clinical_history="A new history.")])
    page = begin(client, read).text
    assert "no longer asked" in page
    assert "Right" in page
    assert not Amendment.objects.exists()


@pytest.mark.parametrize("route", ["own-read", "amendment"])
def test_a_colleagues_read_is_not_found(team, client, read, route):
    client.force_login(team.second.user)
    assert client.get(address(route, read)).status_code == 404
    assert str(read.pk) not in client.get(reverse("own-reads", args=["bench"])).text


def test_the_pages_take_no_more_queries_with_more_reads_and_amendments(team, client, read):
    def queries():
        counts = []
        for url in (reverse("own-reads", args=["bench"]), address("own-read", read)):
            client.get(url)
            with CaptureQueriesContext(connection) as captured:
                assert client.get(url).status_code == 200
            counts.append(len(captured))
        return counts

    few = queries()
    team.import_cases([case_entry(f"c{number}") for number in range(1, 4)])
    for _ in range(2):
        team.read(team.first)
    amend(client, read, laterality="left", supported="no")
    assert queries() == few


def test_an_amendment_can_turn_a_confirmation_into_a_correction(team, client, read):
    team.read(team.second)
    amend(client, read, laterality="right", diagnosis="Lymphoma")
    assert agreement_by_kind(project_gold(team.project))["diagnosis"]["confirmed"] == 0.5
    assert amended().get().confirms is False


def test_a_draft_is_kept_while_an_edit_has_put_its_question_out_of_force(team, client, read):
    payload = body(read, begin(client, read).context["submission_key"], laterality="bilateral")
    question = read.questions.get(kind="laterality")
    read.questions.filter(pk=question.pk).update(in_force=False)
    assert post(client, "amendment-draft", read, payload).status_code == 200
    assert Amendment.objects.get().draft[str(question.pk)]["value"] == "bilateral"
