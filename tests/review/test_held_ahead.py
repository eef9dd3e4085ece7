"""The read that the browser fetches while another is open."""

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.review import drafts, leases, queue, sittings
from adjudication.review.models import ExposureType, Read, Reservation
from adjudication.review.replies import Submission
from cases.revisions import set_retired
from projects.models import Role
from tests import factories
from tests.factories import case_entry, result_entry


@pytest.fixture
def team(db, tmp_path):
    team = factories.Team.create(tmp_path, cases=[case_entry(key) for key in ("c1", "c2", "c3")])
    team.set_protocol(readers=1)
    return team


def take(member):
    return queue.next_read(member, Role.READER)


def signed_in(member):
    client = Client()
    client.force_login(member.user)
    return client


def address(route, read):
    return reverse(route, args=[read.member.project.slug, read.pk])


def state(read):
    return Read.objects.get(pk=read.pk).state


def test_the_held_read_follows_the_open_one_and_two_tabs_hold_the_same(team):
    current = take(team.first)
    held = queue.hold_next(current)
    assert (held.case.key, queue.hold_next(current)) == ("c2", held)
    assert take(team.first) == queue.open_read(team.first, Role.READER) == current
    factories.complete(current)
    assert queue.hold_next(current) is None
    following = take(team.first)
    assert (following, following.state) == (held, "draft")
    assert following.started_at > held.started_at


def test_colleagues_get_a_held_case_last_but_are_never_kept_from_it(team):
    current = take(team.first)
    held = queue.hold_next(current)
    assert team.read(team.second).case.key == "c3"
    assert take(team.second).case == held.case
    factories.complete(current)
    assert take(team.first) is None
    assert signed_in(team.first).get(address("read", held)).url == reverse("project", args=["bench"])


def test_a_case_that_has_room_for_both_readers_is_not_avoided(team):
    team.set_protocol(readers=2)
    queue.hold_next(take(team.first))
    assert [team.read(team.second).case.key for _ in range(3)] == ["c1", "c2", "c3"]


@pytest.mark.parametrize(
    "change",
    [
        lambda team: team.import_cases([case_entry("c2", final_diagnosis="Abscess")]),
        lambda team: team.set_protocol(instructions="Look at the orbits."),
        lambda team: set_retired(team.case("c2"), True, by=team.lead, reason="A duplicate."),
    ],
)
def test_a_page_that_is_out_of_date_is_not_taken_up(team, change):
    current = take(team.first)
    held = queue.hold_next(current)
    change(team)
    factories.complete(current)
    assert take(team.first) not in (held, None)


def test_the_next_sitting_of_a_case_has_none_of_the_open_ones_questions(team, monkeypatch):
    monkeypatch.setattr(sittings, "SITTING_SIZE", 1)
    team.set_protocol(accept_reference=True)
    team.import_run([result_entry(final="Oligodendroglioma")], model="one")
    team.import_run([result_entry(final="Tuberculoma", side="left")], model="two")
    current = take(team.first)
    held = queue.hold_next(current)
    assert held.case == current.case
    assert not set(held.questions.all()) & set(current.questions.all())
    factories.complete(current)
    assert take(team.first) == held


def test_a_case_read_comes_ahead_without_its_proposal(team):
    client = signed_in(team.first)
    answer = client.post(address("ahead", take(team.first))).json()
    assert "headache (c2)" in answer["html"]
    assert [word for word in ("glioblastoma", "necrosis") if word in answer["html"].lower()] == []
    assert not team.first.exposures.exists()
    room = client.post(answer["url"] + "impression/", {"diagnosis": "A mass"}, follow=True)
    assert "Glioblastoma" in room.text
    assert team.first.answers.get().value == "A mass"


def test_a_reference_that_is_sent_ahead_is_on_record(team):
    team.set_protocol(accept_reference=True)
    team.import_run([result_entry("c1"), result_entry("c2")])
    answer = signed_in(team.first).post(address("ahead", take(team.first))).json()
    assert "Glioblastoma" in answer["html"]
    assert "secret-model" not in answer["html"]
    assert team.first.exposures.filter(case__key="c2", of=ExposureType.REFERENCE).exists()


def test_a_case_that_waits_to_be_played_is_never_held(team):
    team.import_run()
    for key in ("c2", "c3"):
        Reservation.objects.create(member=team.first, case=team.case(key), run=team.project.runs.get())
    assert queue.hold_next(take(team.first)) is None
    assert team.first.reads.count() == 1


def test_skipping_a_case_skips_its_held_sitting_too(team, monkeypatch):
    monkeypatch.setattr(sittings, "SITTING_SIZE", 1)
    team.set_protocol(accept_reference=True)
    team.import_run([result_entry(final="Oligodendroglioma")], model="one")
    team.import_run([result_entry(final="Tuberculoma", side="left")], model="two")
    current = take(team.first)
    assert queue.hold_next(current)
    skipped = signed_in(team.first).post(address("leave", current), {"skip": ""})
    assert skipped.url == reverse("project", args=["bench"])


def test_a_reload_opens_the_held_read_and_late_answers_to_it_are_kept(team):
    current = take(team.first)
    held = queue.hold_next(current)
    assert signed_in(team.first).get(address("read", held)).status_code == 200
    assert state(held) == "draft"
    assert queue.hold_next(held) is None

    factories.complete(current)
    late = queue.hold_next(held)
    leases.pause(held)
    drafts.save_draft(late, factories.replies(late))
    assert state(factories.complete(late)) == "submitted"


def test_finishing_later_lets_the_held_read_go(team):
    current = take(team.first)
    queue.hold_next(current)
    leases.pause(current)
    assert [team.read(team.second).case.key for _ in range(3)] == ["c1", "c2", "c3"]


def answer(client, route, read, body, **headers):
    return client.post(address(route, read), body, content_type="application/json", headers=headers).json()


def test_an_answer_carries_the_page_that_follows_if_asked_and_never_the_proposal_too_soon(team):
    read, client, asked = take(team.first), signed_in(team.first), {"X-With-Page": "yes"}
    assert "html" not in answer(client, "impression", read, {"basis": "no basis"}, **asked)
    assert (
        address("submit", read)
        in answer(client, "impression", read, {"diagnosis": "A mass"}, **asked)["html"]
    )
    body = Submission(key="key", replies=factories.replies(read)).model_dump_json()
    sent = answer(client, "submit", read, body, **asked)
    following = queue.open_read(team.first, Role.READER)
    assert sent["next"] == address("read", following)
    assert address("impression", following) in sent["html"]
    assert following.case.revision.record.diagnosis not in sent["html"]
    assert not team.first.exposures.filter(case=following.case).exists()
    assert answer(client, "submit", read, body) == {"next": sent["next"]}
