"""Rule 6 for an adjudicator or a curator: a decision stands only on what its author saw."""

import pytest
from django.urls import reverse

from adjudication.curation import decisions
from adjudication.review import amendments, queue
from adjudication.review.disputes import DisputeAction, act_on_dispute
from adjudication.review.models import Read, Ruling
from cases.revisions import revise
from projects.models import Role
from projects.versions import StaleError
from tests import factories
from tests.factories import case_entry
from tests.room_tab import RoomTab


@pytest.fixture
def dispute(team):
    team.read(team.first)
    team.read(team.second, {"laterality": "right", "supported": "no"})
    return queue.next_read(team.adjudicator, Role.ADJUDICATOR)


def amend(reader, side):
    read = reader.reads.get(state=Read.State.SUBMITTED)
    amendments.begin(read, "I mixed up the sides.")
    assert RoomTab(read, amending=True).enter("laterality", value=side).submit().status_code == 200


def ruled(dispute):
    return RoomTab(dispute).answer_rest(laterality="right", supported="no")


def test_a_ruling_on_a_dispute_that_an_amendment_ended_is_refused_and_the_rest_returns(team, dispute):
    tab = ruled(dispute)
    amend(team.second, "left")
    refusal = tab.submit()
    assert (refusal.status_code, Ruling.objects.count()) == (409, 0)
    assert "“Side”" in refusal.json()["error"]
    assert "the readers now agree" in refusal.json()["error"]

    reloaded = tab.client.get(reverse("read", args=["bench", dispute.pk]), follow=True)
    assert "has ended meanwhile" in reloaded.text
    rest = RoomTab(reloaded.context["read"])
    assert [(reply["value"], reply["note"]) for reply in rest.replies.values()] == [("no", "Because.")]
    assert rest.submit().status_code == 200
    side = team.labels()["laterality", None]
    assert (side["state"], side["value"]) == ("agreed", "left")


def test_a_dispute_that_has_ended_is_no_longer_served(team):
    team.read(team.first)
    team.read(team.second, {"laterality": "right"})
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    amend(team.second, "left")
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR) is None


def test_a_drafted_ruling_must_be_given_again_once_the_answers_have_changed(team, dispute):
    ruled(dispute).save()
    amend(team.second, "midline")
    reloaded = RoomTab(dispute)
    assert (reloaded.shows("laterality")["value"], reloaded.submit().status_code) == ("right", 409)
    assert reloaded.enter("laterality", value="midline").submit().status_code == 200
    assert team.labels()["laterality", None]["value"] == "midline"


def test_a_late_answer_is_seen_before_any_ruling_even_by_a_page_without_versions(team, dispute):
    tab = ruled(dispute)
    team.import_reads([("c1", "Late reader", "laterality", "", "left")])
    assert tab.submit().status_code == 409
    with pytest.raises(StaleError):
        factories.complete(dispute)


def test_a_change_to_a_question_that_is_passed_over_stops_nothing(team, dispute):
    tab = RoomTab(dispute).answer_rest(laterality=None)
    amend(team.second, "left")
    assert (tab.submit().status_code, Ruling.objects.get().question.kind) == (200, "supported")


def test_a_ruling_from_the_case_page_shows_the_one_that_it_supersedes(team, dispute):
    ruled(dispute).enter("laterality", note="The midline is shifted.").submit()
    side = team.case().questions.get(kind="laterality")
    tab = RoomTab(queue.rule_again(factories.member(team.project, "Another", Role.ADJUDICATOR), side))
    assert "“Right”, because: “The midline is shifted.”" in tab.steps[side.pk].why_here
    tab.answer_rest(laterality="midline")
    amend(team.second, "left")
    assert tab.submit().status_code == 409
    assert RoomTab(tab.read).enter("laterality").submit().status_code == 200


@pytest.mark.parametrize("action", ["send_back", "exclude"])
@pytest.mark.parametrize("change", ["answer", "case"])
def test_a_case_is_not_sent_back_or_excluded_for_what_has_changed_since(team, dispute, action, change):
    tab = RoomTab(dispute)
    if change == "answer":
        amend(team.second, "midline")
    else:
        team.import_cases([case_entry(case_title="Another title")])
    assert tab.act(action).status_code == 409
    assert (team.case().is_retired, team.case().decisions.count()) == (False, 0)
    assert RoomTab(dispute).act(action).status_code == 200


def test_keeping_a_case_does_not_lift_a_hold_that_the_curator_has_not_seen(team, client, dispute):
    client.force_login(team.curator.user)
    case = team.case()
    act_on_dispute(dispute, DisputeAction.SEND_BACK, "The images are flipped.")
    seen = client.get(reverse("case", args=["bench", case.pk])).context["decisions_version"]
    decisions.keep_case(case, by=team.lead, reason="They are not.")
    act_on_dispute(
        queue.next_read(team.adjudicator, Role.ADJUDICATOR), DisputeAction.SEND_BACK, "A name shows."
    )
    url, sent = reverse("decide", args=["bench", case.pk]), {"action": "keep", "reason": "Not flipped."}
    page = client.post(url, sent | {"seen": seen}, follow=True)
    assert "Your reason was: “Not flipped.”" in page.text
    assert page.context["standing"].by_adjudicator
    page = client.post(url, sent | {"seen": page.context["decisions_version"]}, follow=True)
    assert not page.context["standing"].by_adjudicator


def fields(page):
    return {field.name: field.value() or "" for field in page.context["form"] if field.name != "ask_again"}


def test_reconfirming_takes_in_a_colleagues_edits_and_keeps_what_was_typed(team, client):
    team.read_twice({"diagnosis": "Lymphoma"})
    client.force_login(team.curator.user)
    case = team.case()
    url = reverse("reconfirm", args=["bench", case.pk])
    typed = fields(client.get(url)) | {"diagnosis_2": "Any lymphoma.", "diagnosis_1": "A tumour."}
    theirs = {"diagnosis_rubric": {"2": "A round cell tumour."}, "location_rubric": {"1": "The lobe."}}
    revise(case, case.revision.record.model_copy(update=theirs), based_on=1, by=team.lead, reason="Rubrics")
    page = client.post(url, typed)
    assert "A colleague has changed this to “A round cell tumour.”" in page.text
    assert client.post(url, fields(page)).status_code == 302
    record = team.case().revision.record
    assert (record.diagnosis_rubric, record.location_rubric) == (
        {"2": "Any lymphoma.", "1": "A tumour."},
        {"1": "The lobe."},
    )
    late = client.post(url, typed | {"diagnosis_0": "Typed too late."})
    assert "reconfirmed meanwhile" in late.text
    assert "Typed too late." in late.text
