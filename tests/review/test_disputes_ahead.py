"""The dispute that an adjudicator's browser fetches while another is open."""

import pytest

from adjudication.review import amendments, drafts, leases, queue
from adjudication.review.models import ExposureType, Read, Reservation
from adjudication.review.replies import Submission
from projects.models import Role
from tests import factories
from tests.review.test_held_ahead import address, signed_in, state

KEYS = ("c1", "c2", "c3")


@pytest.fixture
def team(db, tmp_path):
    team = factories.Team.create(tmp_path, cases=[factories.case_entry(key) for key in KEYS])
    for _ in KEYS:
        team.read(team.first)
        team.read(team.second, {"laterality": "right"})
    return team


def take(member):
    return queue.next_read(member, Role.ADJUDICATOR)


def fetch_ahead(current):
    return signed_in(current.member).post(address("ahead", current)).json()


def submit(current, held):
    body = Submission(key="k", replies=factories.replies(current)).model_dump_json()
    headers = {"X-With-Page": "yes", "X-Held-Page": held["version"]}
    client = signed_in(current.member)
    return client.post(address("submit", current), body, "application/json", headers=headers).json()


def amend(reader, side):
    read = reader.reads.get(case__key="c2")
    begun = amendments.begin(read, "I looked again.")
    replies = factories.replies(read, {"laterality": side})
    assert amendments.amend(read, Submission(key=begun.pk.hex, replies=replies))


def test_it_is_on_record_when_sent_and_confirmed_at_submit(team):
    current = take(team.adjudicator)
    held = fetch_ahead(current)
    assert "Reader 1" in held["html"]
    assert team.adjudicator.exposures.filter(case__key="c2", of=ExposureType.CASE_ANSWERS).exists()
    assert submit(current, held) == {"next": held["url"], "version": held["version"]}
    assert team.adjudicator.reads.get(case__key="c2").state == "draft"


@pytest.mark.parametrize("how", ["agreed", "taken", "ruled"])
def test_one_that_has_ended_or_gone_to_a_colleague_is_not_confirmed(team, how):
    current = take(team.adjudicator)
    held = fetch_ahead(current)
    if how == "agreed":
        amend(team.second, team.first.answers.filter(question__kind="laterality")[0].value)
    else:
        colleague = factories.member(team.project, "Colleague", Role.ADJUDICATOR)
        assert factories.complete(take(colleague)).case.key == "c3"
        taken = take(colleague)
        assert taken.case.key == "c2"
        if how == "ruled":
            factories.complete(taken)
    answer = submit(current, held)
    assert "version" not in answer
    assert answer["next"] != held["url"]
    assert signed_in(team.adjudicator).get(held["url"]).status_code == 302


def test_one_whose_answers_have_changed_is_sent_again(team):
    current = take(team.adjudicator)
    held = fetch_ahead(current)
    amend(team.second, "bilateral")
    answer = submit(current, held)
    assert (answer["next"], set(answer)) == (held["url"], {"next", "html"})


@pytest.mark.parametrize("who", ["reads too", "has an episode", "answers first"])
def test_nobody_who_could_lose_a_blind_answer_is_sent_one(team, who):
    roles = [Role.ADJUDICATOR, Role.READER] if who == "reads too" else [Role.ADJUDICATOR]
    member = factories.member(team.project, "Colleague", *roles)
    current = take(member)
    if who == "has an episode":
        team.import_run()
        Reservation.objects.create(member=member, case=team.case("c3"), run=team.project.runs.get())
    elif who == "answers first":
        team.set_protocol(adjudicators_answer_first=True)
    assert fetch_ahead(current) == {}
    assert set(member.exposures.values_list("case__key", flat=True)) == {"c1"}


def test_one_that_was_never_shown_keeps_its_place_and_is_not_opened_by_a_draft(team):
    current = take(team.adjudicator)
    held = queue.hold_next(current)
    drafts.save_draft(held, {})
    assert state(held) == Read.State.AHEAD
    leases.pause(factories.complete(current))
    assert take(team.adjudicator).case == held.case
