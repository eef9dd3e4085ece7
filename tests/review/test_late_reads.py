"""Rule 6: what a browser delivers late is still stored, and never over something newer."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from adjudication.review import leases, queue, submitting
from adjudication.review.blinding import visibility
from adjudication.review.models import Answer, Read
from projects.models import Role
from tests import factories
from tests.factories import case_entry
from tests.review.test_submitting import body, given, post, reply_for

ANOTHER_DIFFERENTIAL = {"mcq": {"options": ["Glioblastoma", "Tuberculoma"]}}


@pytest.fixture
def read(team, client):
    client.force_login(team.first.user)
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, "")
    return read


def room(client, read, **query):
    return client.get(reverse("read", args=["bench", read.pk], query=query), follow=True).context


def test_a_read_that_was_set_aside_is_stored_once_and_not_asked_again(team, client, read):
    leases.set_aside(read)
    again = queue.next_read(team.first, Role.READER)
    for _ in range(2):
        assert post(client, "submit", read, body(read)).json() == {"next": reverse("project", args=["bench"])}
    assert given().count() == read.questions.count()
    assert not again.answers.exists()


def test_a_late_read_of_a_changed_case_leaves_only_what_moved_to_ask(team, client, read):
    team.import_cases([case_entry(item=ANOTHER_DIFFERENTIAL)])
    assert room(client, read)["read"] != read
    assert post(client, "submit", read, body(read)).status_code == 200
    assert [question.kind for question in queue.next_read(team.first, Role.READER).questions.all()] == [
        "usable"
    ]


def test_a_late_read_never_supersedes_a_later_one(team, client, read):
    leases.set_aside(read)
    team.read(team.first, {"laterality": "right"})
    response = post(client, "submit", read, body(read))
    assert (response.status_code, "those answers stand" in response.json()["error"]) == (409, True)
    assert [answer.value for answer in given().filter(question__kind="laterality")] == ["right"]


def test_a_late_read_is_refused_once_its_reader_has_seen_the_answers(team, client, read):
    team.read(team.second)
    visibility.give_up_blindness(team.first, visibility.ANSWERS, team.case())
    assert "no longer blind" in post(client, "submit", read, body(read)).json()["error"]
    assert not given().filter(member=team.first).exists()


def test_a_late_diagnosis_is_not_independent_once_the_settled_one_was_shown(team, client, read):
    leases.set_aside(read)
    for reader in (team.second, factories.member(team.project, "Third", Role.READER)):
        team.read(reader)
    team.import_run()
    assert queue.next_read(team.first, Role.READER).phase == "trajectory"
    assert post(client, "submit", read, body(read)).status_code == 200
    marked = dict(read.answers.values_list("question__kind", "independent"))
    assert (marked["diagnosis"], marked["reveal_order"]) == (False, True)


def test_a_late_draft_reaches_the_read_that_took_over(team, client, read):
    team.import_cases([case_entry(item=ANOTHER_DIFFERENTIAL)])
    renewed = room(client, read)["read"]
    assert post(client, "draft", read, body(read)).status_code == 200
    assert len(room(client, renewed)["state"]["draft"]) == renewed.questions.count() - 1


def test_a_late_draft_takes_no_lease_that_is_now_someone_elses(team, client, read):
    Read.objects.update(lease_until=timezone.now() - timedelta(days=1))
    for reader in (team.second, factories.member(team.project, "Third", Role.READER)):
        queue.next_read(reader, Role.READER)
    assert post(client, "draft", read, body(read)).status_code == 200
    read.refresh_from_db()
    assert (read.lease_until < timezone.now(), len(read.draft)) == (True, read.questions.count())


def test_a_refused_submission_is_the_draft_of_a_read_that_can_be_reopened(client, read):
    leases.set_aside(read)
    payload = body(read)
    reply_for(read, payload, "laterality")["value"] = None
    assert post(client, "submit", read, payload).status_code == 400
    page = room(client, read, resume="")
    assert (page["read"], len(page["state"]["draft"])) == (read, read.questions.count())


def test_only_a_draft_that_says_something_new_is_refused_after_the_submission(client, read):
    post(client, "submit", read, body(read))
    assert post(client, "draft", read, body(read)).status_code == 200
    assert post(client, "draft", read, body(read, laterality="right")).status_code == 409


def test_a_submission_from_another_page_leases_nothing_more(team, client, read):
    team.import_cases([case_entry(), case_entry("c2")])
    assert post(client, "submit", read, body(read) | {"unattended": True}).json() == {}
    assert not queue.open_read(team.first, Role.READER)


def test_a_late_impression_is_stored_once_with_the_case_as_it_was_shown(team, client):
    client.force_login(team.first.user)
    read = queue.next_read(team.first, Role.READER)
    shown = room(client, read)["basis"]
    team.import_cases([case_entry(clinical_history="A new history.")])
    queue.next_read(team.first, Role.READER)
    for text, status in ((5, 400), ("Abscess", 200), ("Abscess", 200), ("Second thoughts", 409)):
        sent = {"diagnosis": text, "side": "left", "basis": shown, "unattended": True}
        assert post(client, "impression", read, sent).status_code == status
    assert list(Answer.objects.values_list("value", "question__basis")) == [("Abscess | left", shown)]


def test_active_time_only_grows_and_never_passes_the_wall_time(client, read):
    Read.objects.update(started_at=timezone.now() - timedelta(hours=1))
    stored = []
    for route, seconds in (("draft", 40), ("draft", 25), ("submit", 10**30)):
        assert post(client, route, read, body(read) | {"active_seconds": seconds}).status_code == 200
        stored.append(Read.objects.get().active_seconds)
    assert stored == [40, 40, pytest.approx(3600, abs=120)]


def test_a_read_done_wholly_offline_keeps_its_active_time(team, client, read):
    team.import_cases([case_entry(), case_entry("c2")])
    ahead = queue.hold_next(read)
    Read.objects.update(started_at=timezone.now() - timedelta(hours=1))
    for seconds in (200, 300):
        post(client, "draft", ahead, body(ahead) | {"active_seconds": seconds})
    assert Read.objects.get(pk=ahead.pk).active_seconds == pytest.approx(200, abs=60)
