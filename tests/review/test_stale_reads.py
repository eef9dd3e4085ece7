"""Rule 6 for a reader: a page replaces only what it showed, whatever the clocks and the network do."""

from copy import deepcopy
from itertools import permutations

import pytest
from django.urls import reverse

from adjudication.purge.purging import purge
from adjudication.review import amendments, leases, queue, submitting
from adjudication.review import leases as held_ahead
from adjudication.review.models import Amendment, Answer, Read
from projects.models import Role
from tests import factories
from tests.factories import case_entry
from tests.review.test_submitting import post
from tests.room_tab import RoomTab


@pytest.fixture
def read(team, client):
    client.force_login(team.first.user)
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, "Abscess")
    return read


def sides():
    return list(
        Answer.objects.filter(question__kind="laterality").order_by("pk").values_list("value", "note")
    )


def held(reply):
    return {each["value"] for each in (reply, *reply.get("rivals", ()))}


@pytest.mark.parametrize(
    "change",
    [
        {"value": "right"},
        {"note": "Look again."},
        {"concern": "Flipped?"},
        {"value": None, "cannot_judge": True},
        {"marks": [{"evidence": "u1", "image": "0" * 64, "x": 1, "y": 1}]},
    ],
    ids=lambda change: "+".join(change),
)
def test_an_older_tab_cannot_submit_over_what_a_newer_one_saved(read, change):
    older = RoomTab(read).answer_rest()
    older.save()
    saved = RoomTab(read).enter("laterality", **change).save().json()["draft"]
    refusal = older.submit()
    assert (refusal.status_code, sides()) == (409, [])
    assert "another tab" in refusal.json()["error"]
    assert older.save({}).json()["draft"] == saved
    assert RoomTab(read).submit().status_code == 200
    assert sides() == [(change.get("value", "left"), change.get("note", ""))]


def test_two_tabs_answers_to_different_questions_are_merged(read):
    one, other = RoomTab(read), RoomTab(read)
    one.enter("laterality", value="right").save()
    other.enter("supported", value="no").save()
    both = RoomTab(read)
    assert (both.shows("laterality")["value"], both.shows("supported")["value"]) == ("right", "no")


def test_two_answers_to_one_question_are_both_kept_until_the_reader_chooses(read):
    one, other = (
        RoomTab(read).answer_rest(laterality="right"),
        RoomTab(read).answer_rest(laterality="midline"),
    )
    one.save()
    assert [tab.submit().status_code for tab in (other, one, RoomTab(read))] == [409] * 3
    fresh = RoomTab(read)
    assert held(fresh.shows("laterality")) == {"right", "midline"}
    assert sum("rivals" in reply for reply in fresh.replies.values()) == 1
    assert fresh.enter("laterality", value="right").submit().status_code == 200
    assert sides() == [("right", "")]


def test_drafts_may_arrive_in_any_order_and_more_than_once(read):
    tab, sent = RoomTab(read), []
    for value in ("left", "right", "left"):
        sent.append(deepcopy(tab.enter("laterality", value=value).replies))
    for order in permutations(sent):
        Read.objects.update(draft={})
        for replies in (*order, order[0]):
            draft = tab.save(replies).json()["draft"]
        assert held(draft[str(tab.id_of("laterality"))]) == {"left"}


def test_the_same_answers_from_a_reloaded_page_are_no_error_and_other_ones_are(read):
    first = RoomTab(read).answer_rest()
    first.save()
    same, other = RoomTab(read), RoomTab(read).enter("laterality", value="right")
    assert [tab.submit().status_code for tab in (first, same, other)] == [200, 200, 409]
    assert sides() == [("left", "")]


def test_the_tab_of_a_skipped_read_cannot_submit_over_the_read_that_took_its_place(team, read):
    older = RoomTab(read).answer_rest()
    older.save()
    leases.set_aside(read)
    RoomTab(queue.next_read(team.first, Role.READER)).enter("laterality", value="right").save()
    assert (older.submit().status_code, sides()) == (409, [])
    assert older.save({}).json()["draft"][str(older.id_of("laterality"))]["value"] == "right"


def timed(read, at, **answers):
    """As the pages of earlier versions sent and stored them."""
    fields = {"basis", "value", "cannot_judge", "flags", "note"}
    replies = factories.replies(read, answers)
    return {str(id_): reply.model_dump(include=fields) | {"at": at} for id_, reply in replies.items()}


def test_drafts_and_parcels_from_before_replies_had_versions_are_kept(client, read):
    Read.objects.update(draft=timed(read, 100, laterality="right"))
    post(client, "draft", read, {"replies": timed(read, 200, laterality="midline")})
    tab = RoomTab(read)
    assert held(tab.shows("laterality")) == {"midline"}
    # Its times are those of Submit, so they do not show that it saw the draft.
    assert post(client, "submit", read, {"key": "k", "replies": timed(read, 300)}).status_code == 409
    assert held(RoomTab(read).shows("laterality")) == {"midline", "left"}
    assert RoomTab(read).enter("laterality", value="left").submit().status_code == 200


def test_a_waiting_submission_from_before_replies_had_versions_is_stored(client, read):
    Read.objects.update(draft=dict(list(timed(read, 100).items())[:3]))
    assert post(client, "submit", read, {"key": "k", "replies": timed(read, 300)}).status_code == 200
    assert sides() == [("left", "")]


def test_a_second_tabs_first_impression_is_refused_aloud_and_a_repeat_is_not(client, read):
    assert post(client, "impression", read, {"diagnosis": "Abscess"}).status_code == 200
    refusal = post(client, "impression", read, {"diagnosis": "Lymphoma"})
    assert (refusal.status_code, "“Abscess”" in refusal.json()["error"]) == (409, True)
    assert [answer.value for answer in read.answers.all()] == ["Abscess"]


@pytest.fixture
def amendable(read):
    factories.complete(read)
    amendments.begin(read, "I mixed up the sides.")
    return read


def test_an_older_tab_cannot_amend_over_a_newer_ones_draft(amendable):
    older = RoomTab(amendable, amending=True).enter("supported", value="no")
    RoomTab(amendable, amending=True).enter("laterality", value="right").save()
    assert older.submit().status_code == 409
    assert RoomTab(amendable, amending=True).submit().status_code == 200
    changed = Answer.objects.exclude(supersedes=None).values_list("question__kind", "value")
    assert dict(changed) == {"laterality": "right", "supported": "no"}


def test_an_older_tab_cannot_discard_what_a_newer_one_drafted(amendable):
    older = RoomTab(amendable, amending=True)
    newer = RoomTab(amendable, amending=True).enter("laterality", value="right")
    newer.save()
    assert "nothing was discarded" in older.discard().text
    newer.discard()
    assert not Amendment.objects.exists()
    amendments.begin(amendable, "On second thoughts.")
    assert "nothing was discarded" in newer.discard().text


def test_an_open_page_cannot_submit_a_note_that_was_purged(team, read):
    tab = RoomTab(read).answer_rest().enter("laterality", note="As for Ann Quillfeather.")
    tab.save()
    purge(team.project, text="Ann Quillfeather", reason="Reported.")
    assert tab.submit().status_code == 409
    assert RoomTab(read).submit().status_code == 200
    assert sides() == [("left", "As for [removed].")]


def test_an_amendment_does_not_undo_an_answer_that_a_spreadsheet_brought_meanwhile(team, amendable):
    older = RoomTab(amendable, amending=True).enter("supported", value="no")
    team.import_reads([("c1", team.first.name, "laterality", "", "midline")])
    assert older.submit().status_code == 409
    assert RoomTab(amendable, amending=True).submit().status_code == 200
    assert sides() == [("left", ""), ("midline", "")]


def test_an_amendments_draft_from_before_replies_had_versions_opens_whole(amendable):
    Amendment.objects.update(draft=timed(amendable, 100, laterality="right"))
    assert RoomTab(amendable, amending=True).submit().status_code == 200
    assert sides() == [("left", ""), ("right", "")]


@pytest.mark.parametrize("how", ["fetched", "let go", "swapped in", "opened"])
def test_a_trajectory_read_makes_an_amendment_informed_only_once_it_was_shown(team, client, how):
    settled, _ = team.read_twice()
    team.import_run()
    team.import_cases([case_entry(), case_entry("c2")])
    current = queue.next_read(team.first, Role.READER)
    ahead = queue.hold_next(current)
    assert (ahead.case, ahead.phase) == (settled.case, "trajectory")
    if how == "let go":
        leases.set_aside(ahead)
    elif how == "swapped in":
        submitting.give_impression(current, "")
        held_ahead.release_ahead(team.first)
        RoomTab(current).answer_rest().submit(shown_next=ahead.pk, unattended=True)
    elif how == "opened":
        client.force_login(team.first.user)
        client.get(reverse("read", args=["bench", ahead.pk]))
    amendments.begin(settled, "I mixed up the sides.")
    RoomTab(settled, amending=True).enter("laterality", value="right").submit()
    assert Answer.objects.exclude(supersedes=None).get().independent == (how in ("fetched", "let go"))
