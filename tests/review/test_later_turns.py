"""What a request was matched to reaches a reader only once their own answer about it is locked."""

import json
import re

import pytest
from django.urls import reverse

from adjudication.purge.purging import purge
from adjudication.results.costs import run_costs
from adjudication.review import amendments, leases, queue, sittings
from adjudication.review.eligibility import still_to_read
from adjudication.review.models import Answer, Concern, Purpose, Read
from adjudication.review.own_reads import own_questions
from adjudication.review.refreshing import refresh_stale
from adjudication.review.room import room_context
from adjudication.review.training import feedback_on, set_training_case
from adjudication.review.worklist import waiting_for
from projects.models import Role
from tests.factories import case_entry, complete, member, result_entry
from tests.room_tab import RoomTab


@pytest.fixture
def read(team):
    team.import_run([result_entry(requests=("Figure 1", "Figure 2"))])
    team.set_protocol(accept_reference=True, depth="full")
    return queue.next_read(team.first, Role.READER)


def turns_in(html):
    return sorted(set(re.findall(r'data-(?:show|pane)="([A-Z]\d)"', html)))


def page_of(tab):
    return tab.client.get(reverse("read", args=["bench", tab.read.pk])).text


def requests(**filters):
    return Answer.objects.filter(question__kind="request_match", **filters).order_by("pk")


def lock_all(read):
    while (tab := RoomTab(read)).page["has_more"]:
        assert tab.answer_rest().submit(locks=True).status_code == 200
    return tab


def test_each_locked_answer_brings_one_more_turn_and_the_other_replies_stay_a_draft(team, read):
    tab = RoomTab(read)
    assert turns_in(page_of(tab)) == ["A1"]
    assert "MRI T1 post-gadolinium”" not in page_of(tab)
    tab.answer_rest().enter("request_match", note="Plain CT.", concern="Vague").save()
    assert turns_in(page_of(tab)) == ["A1"]

    for _ in range(2):
        assert tab.submit(locks=True).json() == {"next": reverse("read", args=["bench", read.pk])}
    assert list(Answer.objects.values_list("value", "note", "independent")) == [("u1", "Plain CT.", True)]
    assert turns_in(page_of(tab)) == ["A1", "A2"]
    assert RoomTab(read).shows("diagnosis_grade")["value"] == 1

    last = lock_all(read)
    assert (turns_in(page_of(last)), last.page["state"]["reached"]) == (["A1", "A2", "A3"], {"A": "A3"})
    last.answer_rest()
    assert last.submit(replies={id_: last.replies[id_] for id_ in last.steps}).status_code == 200
    assert (requests().count(), Concern.objects.get().text) == (2, "Vague")
    assert queue.next_read(team.first, Role.READER) is None
    read.refresh_from_db()
    assert [each.subject[:20] for each in own_questions(read) if each.title == "Request"] == [
        "Trajectory A, turn 1",
        "Trajectory A, turn 2",
    ]


def test_the_page_fetched_ahead_stops_at_the_request_too(team):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    team.import_run([result_entry("c1"), result_entry("c2")])
    team.set_protocol(accept_reference=True, depth="full")
    tab = RoomTab(queue.next_read(team.first, Role.READER))
    ahead = tab.client.post(reverse("ahead", args=["bench", tab.read.pk])).json()
    assert turns_in(ahead["html"]) == ["A1"]


def test_another_tab_cannot_change_a_locked_answer_and_is_told_so(read):
    first, second = RoomTab(read), RoomTab(read)
    second.answer_rest(request_match="u3")
    first.answer_rest().submit(locks=True)
    assert second.submit().status_code == 409
    assert second.submit(locks=True).status_code == 200
    assert "differently in another tab" in page_of(second)
    assert [each.value for each in requests()] == ["u1"]


def test_nothing_is_locked_over_an_answer_that_another_tab_has_drafted(read):
    first, second = RoomTab(read), RoomTab(read)
    first.answer_rest().save()
    assert second.answer_rest(request_match="u3").submit(locks=True).status_code == 409
    assert (requests().count(), turns_in(page_of(second))) == (0, ["A1"])


@pytest.mark.parametrize("reply", [{}, {"value": "u9"}, {"value": "u1", "basis": "0" * 32}])
def test_no_turn_comes_without_a_proper_answer(read, reply):
    tab = RoomTab(read).enter("request_match", **reply)
    assert tab.submit(locks=True).status_code == 400
    assert (requests().count(), turns_in(page_of(tab))) == (0, ["A1"])


def test_an_answer_changed_after_the_later_turns_is_not_independent(read):
    lock_all(read)
    complete(read)
    amendments.begin(read, "A slip.")
    tab = RoomTab(read, amending=True)
    changed, noted = (id_ for id_, step in tab.steps.items() if step.kind.name == "request_match")
    assert tab.enter(changed, value="u2").enter(noted, note="Sure.").submit().status_code == 200
    later = requests(supersedes__isnull=False)
    assert dict(later.values_list("question", "independent")) == {changed: False, noted: True}


@pytest.mark.parametrize("is_submitted", [True, False])
def test_a_repeat_does_not_open_with_the_locked_answer(team, read, is_submitted):
    lock_all(read)
    complete(read) if is_submitted else leases.set_aside(read)
    asked = [each.question for each in requests()]
    assert leases.lease(team.first, Role.READER, read.case, asked, Purpose.REPEAT).draft == {}


def test_an_adjudicator_who_answers_first_is_held_back_too_and_then_gets_the_dispute(team, read):
    team.set_protocol(adjudicators_answer_first=True)
    complete(read)
    team.read(team.second, {"request_match": "inappropriate", "stopping": "late"})
    blind = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    assert turns_in(page_of(RoomTab(blind))) == ["A1"]
    lock_all(blind)
    complete(blind)
    assert requests(purpose=Purpose.PRE_RULING, independent=True).count() == 2
    ruling = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    assert (ruling.is_ruling, ruling.questions.count()) == (True, 3)


def test_a_sitting_shows_no_trajectory_whose_requests_come_in_a_later_one(team, monkeypatch):
    monkeypatch.setattr(sittings, "SITTING_SIZE", 1)
    for number in (1, 2, 3):
        team.import_run([result_entry(requests=(f"Figure {number}",))], model=f"model-{number}")
    team.set_protocol(accept_reference=True, depth="full")
    # The order of trajectories differs from read to read.
    for _ in range(6):
        read = queue.next_read(team.first, Role.READER)
        assert [len(each.turns) for each in room_context(read)["timelines"]] == [1]
        Read.objects.update(state=Read.State.SET_ASIDE)


# Requests that come to be asked after their later turns were shown.


def shown_whole(team, reader):
    """At this depth, requests that the matcher is sure of are not asked."""
    team.import_run([result_entry(requests=("Figure 1", "Figure 2"))])
    team.set_protocol(accept_reference=True, depth="standard")
    read = queue.next_read(reader, Role.READER)
    assert turns_in(page_of(RoomTab(read))) == ["A1", "A2", "A3"]
    return read


def kinds_of(read):
    return {question.kind for question in read.load_questions()}


@pytest.mark.parametrize("leave", [complete, leases.set_aside])
def test_a_deeper_run_does_not_ask_a_request_of_whoever_saw_its_later_turns(team, leave):
    leave(shown_whole(team, team.first))
    team.set_protocol(depth="full")
    again = queue.next_read(team.first, Role.READER)
    assert "image_reading" in kinds_of(again)
    assert "request_match" not in kinds_of(again)
    complete(again)
    assert waiting_for(team.first, Role.READER) == []
    assert "request_match" in kinds_of(queue.next_read(team.second, Role.READER))


def test_a_request_that_no_reader_is_blind_to_goes_to_the_adjudicator(team):
    complete(shown_whole(team, team.first))
    team.read(team.second)
    room_context(team.second.reads.get())
    team.set_protocol(depth="full")
    assert kinds_of(queue.next_read(team.adjudicator, Role.ADJUDICATOR)) == {"request_match"}


def test_a_new_run_with_other_requests_is_still_asked(team):
    complete(shown_whole(team, team.first))
    team.import_run([result_entry(requests=("Figure 1", "Figure 3"))], model="another")
    team.set_protocol(depth="full")
    refresh_stale(team.project)
    (left,) = still_to_read(team.first).filter(kind="request_match")
    assert left.first_run == 2


def test_a_page_that_was_only_fetched_ahead_tells_nothing(team):
    read = shown_whole(team, team.first)
    Read.objects.filter(pk=read.pk).update(state=Read.State.SET_ASIDE, was_shown=False)
    team.set_protocol(depth="full")
    assert "request_match" in kinds_of(queue.next_read(team.first, Role.READER))


@pytest.mark.parametrize("is_settled", [False, True])
def test_a_freed_place_or_an_old_tab_does_not_bring_back_a_request_that_was_told(team, read, is_settled):
    old = RoomTab(read)
    leases.set_aside(read)
    # As when colleagues hold the places on the requests.
    rest = [each for each in read.load_questions() if each.kind != "request_match"]
    later = leases.lease(team.first, Role.READER, read.case, rest)
    assert turns_in(page_of(RoomTab(later))) == ["A1", "A2", "A3"]
    complete(later)
    assert queue.next_read(team.first, Role.READER) is None
    if is_settled:
        team.read(team.second)
        team.read(member(team.project, "Third", Role.READER))
    assert old.answer_rest().submit(locks=True).status_code == 409
    assert not requests(member=team.first).exists()


# Reads that were skipped after an answer was locked.


def lock_one_and_skip(read):
    assert RoomTab(read).answer_rest().submit(locks=True).status_code == 200
    leases.set_aside(read)
    read.refresh_from_db()


@pytest.mark.parametrize("comes_back", [False, True])
def test_an_answer_locked_in_a_skipped_read_can_be_amended(team, read, client, comes_back):
    lock_one_and_skip(read)
    locked = requests().get().question_id
    if comes_back:
        lock_all(read := queue.next_read(team.first, Role.READER))
        complete(read)
    client.force_login(team.first.user)
    assert "See or amend" in client.get(reverse("project", args=["bench"])).text
    assert re.findall(r"mine/([\w-]+)/", client.get(reverse("own-reads", args=["bench"])).text) == [
        str(read.pk)
    ]
    assert "Trajectory A, turn 1" in client.get(reverse("own-read", args=["bench", read.pk])).text
    amendments.begin(read, "A slip.")
    assert RoomTab(read, amending=True).enter(locked, value="u2").submit().status_code == 200
    assert list(requests(question=locked).values_list("value", "independent")) == [
        ("u1", True),
        ("u2", False),
    ]
    # The amendment showed the whole trajectory.
    assert not still_to_read(team.first).filter(kind="request_match").exists()


def test_a_case_read_does_not_list_what_a_skipped_trajectory_read_locked(team):
    team.read_twice()
    team.import_run([result_entry(requests=("Figure 1", "Figure 2"))])
    team.set_protocol(depth="full")
    lock_one_and_skip(queue.next_read(team.first, Role.READER))
    assert "Request" not in [each.title for each in own_questions(team.first.reads.get(phase="case"))]


@pytest.mark.parametrize("skips", [False, True])
def test_training_holds_turns_back_and_its_feedback_has_every_request(team, read, skips):
    complete(read)
    team.read(team.second)
    set_training_case(team.case(), True, by=team.lead)
    trainee = member(team.project, "Trainee", Role.READER)
    training = queue.next_training(trainee)
    assert turns_in(page_of(RoomTab(training))) == ["A1"]
    if skips:
        lock_one_and_skip(training)
        training = queue.next_training(trainee)
        assert turns_in(page_of(RoomTab(training))) == ["A1", "A2"]
    lock_all(training)
    complete(training)
    assert [each.title for each in feedback_on(training)].count("A · Request") == 2
    assert queue.next_training(trainee) is None


# What else must allow for requests that were told.


def test_the_cost_of_going_deeper_gives_told_requests_to_the_adjudicator(team):
    def full():
        return next(each for each in run_costs(team.project, 1)["choices"] if each["depth"] == "full")

    complete(shown_whole(team, team.first))
    second = queue.next_read(team.second, Role.READER)
    complete(second)
    before = full()
    room_context(second)
    after = full()
    assert (before["answers"] - after["answers"], after["rulings"]) == (2, 2)
    team.set_protocol(depth="full")
    refresh_stale(team.project)
    assert after["answers"] == sum(still_to_read(each).count() for each in (team.first, team.second))


@pytest.mark.parametrize("name", ["Zebulon Quark", "O'Quark-Müller"])
@pytest.mark.parametrize("is_asked_already", [False, True])
def test_a_purge_that_rewords_a_request_keeps_it_from_whoever_saw_its_later_turns(
    team, name, is_asked_already
):
    entry = json.dumps(result_entry(requests=("Figure 1", "Figure 2")))
    team.import_run(
        [json.loads(entry.replace("MRI T1 post-gadolinium", f"MRI T1 post-gadolinium for {name}"))]
    )
    team.set_protocol(accept_reference=True, depth="standard")
    read = queue.next_read(team.first, Role.READER)
    lock_all(read)
    complete(read)
    assert not requests().exists()
    if is_asked_already:
        team.set_protocol(depth="full")
        refresh_stale(team.project)
    purge(team.project, text=name, reason="A patient was named.")
    team.set_protocol(depth="full")
    refresh_stale(team.project)
    assert any("removed" in each.subject for each in still_to_read(team.second).filter(kind="request_match"))
    assert not still_to_read(team.first).filter(kind="request_match").exists()
    assert "quark" not in team.first.reads.get().requests_told
