"""Assignment, recusal, leaving, and the lead's page of who holds what."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.review import assignments, drafts, leases, queue, submitting
from adjudication.review.assignments import holdings
from adjudication.review.blinding.visibility import ANSWERS, give_up_blindness
from adjudication.review.models import Assignment, Read
from adjudication.review.worklist import waiting_for
from cases.revisions import set_retired
from projects.membership import add_member, set_roles
from projects.models import Role
from scoring.errors import InputError
from tests.factories import Team, case_entry, complete, member, replies

PAGE = "/p/bench/assignments/"


@pytest.fixture
def three(db, tmp_path):
    return Team.create(tmp_path, cases=[case_entry(key) for key in ("c1", "c2", "c3")])


def take(who, role=Role.READER):
    return queue.next_read(who, role)


def waiting(who, role=Role.READER):
    queue.refresh_stale(who.project)
    return [who.project.cases.get(pk=each.case_id).key for each in waiting_for(who, role)]


def assign(team, who, *keys, role=Role.READER):
    return assignments.assign(who, role, assignments.cases_called(team.project, keys), by=team.lead)


def dispute(team):
    team.read(team.first)
    team.read(team.second, {"laterality": "right"})


def test_an_assigned_case_comes_first_and_one_place_is_held_until_it_is_taken_back(three):
    third = member(three.project, "Third", Role.READER)
    assert (assign(three, third, "c3"), assign(three, third, "c3")) == (1, 0)
    assert waiting(third) == ["c3", "c1", "c2"]
    assert "c3" in waiting(three.first)
    assign(three, three.first, "c3")
    assert waiting(three.second) == ["c1", "c2"]
    three.read(three.first)
    assert waiting(three.second) == ["c1", "c2"]
    assert assignments.take_back(third, Role.READER, [three.case("c3").pk], by=three.lead) == 1
    assert waiting(three.second) == ["c3", "c1", "c2"]


def test_an_assignee_holds_one_place_whether_waiting_reading_or_done(team):
    assign(team, team.first, "c1")
    read = take(team.first)
    assert waiting(team.second) == ["c1"]
    complete(read)
    assert waiting(team.second) == ["c1"]


def test_a_skipped_assignment_no_longer_comes_first(three):
    assign(three, three.first, "c3")
    leases.set_aside(take(three.first))
    assert waiting(three.first) == ["c1", "c2", "c3"]


def test_more_assignees_than_places_stop_nobody(team):
    assign(team, team.first, "c1")
    assign(team, team.second, "c1")
    team.set_protocol(readers=1)
    assert take(team.second)
    assert take(team.first) is None


def test_no_place_is_held_for_an_assignee_who_is_no_longer_blind(team):
    third = member(team.project, "Third", Role.READER, Role.CURATOR)
    assign(team, third, "c1")
    team.read(team.first)
    assert waiting(team.second) == []
    give_up_blindness(third, ANSWERS, team.case())
    assert waiting(team.second) == ["c1"]


def test_an_impossible_assignment_is_refused_whole_with_each_reason(db, tmp_path):
    keys = ["answered", "seen", "wrote", "recused", "retired", "full", "free"]
    team = Team.create(tmp_path, cases=[case_entry(key) for key in keys])
    reader = member(team.project, "Third", Role.READER, Role.CURATOR)
    assign(team, reader, "answered")
    team.read(reader)
    assignments.take_back(reader, Role.READER, [team.case("answered").pk], by=team.lead)
    give_up_blindness(reader, ANSWERS, team.case("seen"))
    reader.authored.add(team.case("wrote"))
    assignments.recuse(reader, [team.case("recused").pk], "A neighbour.", by=reader)
    set_retired(team.case("retired"), True, by=team.lead, reason="A duplicate.")
    assign(team, team.first, "full")
    assign(team, team.second, "full")

    with pytest.raises(InputError) as refusal:
        assign(team, reader, *keys)
    for reason in (
        "answered: nothing is left",
        "seen: they have seen its answers",
        "wrote: they wrote it",
        "recused: they are recused",
        "retired: a retired case",
        "full: others have reserved every read",
    ):
        assert reason in str(refusal.value)
    assert "free" not in str(refusal.value)
    assert not reader.assignments.exists()
    with pytest.raises(InputError, match="does not have the role of reader"):
        assign(team, team.adjudicator, "free")
    with pytest.raises(InputError, match="cannot sign in"):
        assign(team, add_member(team.project, name="From a sheet", roles=[Role.READER]), "free")
    with pytest.raises(InputError, match="no case c9"):
        assign(team, reader, "free", "c9")


def test_a_dispute_is_held_for_its_assigned_adjudicator_who_cannot_be_its_reader(team):
    other = member(team.project, "Other", Role.ADJUDICATOR)
    dispute(team)
    set_roles(team.first, [Role.READER, Role.ADJUDICATOR], by=team.lead)
    with pytest.raises(InputError, match="they read it"):
        assign(team, team.first, "c1", role=Role.ADJUDICATOR)
    assign(team, other, "c1", role=Role.ADJUDICATOR)
    with pytest.raises(InputError, match="another adjudicator is assigned"):
        assign(team, team.adjudicator, "c1", role=Role.ADJUDICATOR)
    assert take(team.adjudicator, Role.ADJUDICATOR) is None
    assert take(other, Role.ADJUDICATOR).case.key == "c1"


def test_a_reader_recuses_from_the_room_for_good_and_the_adjudicator_takes_over(team, client):
    team.read(team.first)
    read = take(team.second)
    client.force_login(team.second.user)
    address = reverse("recuse", args=["bench", read.pk])
    assert address in client.get(reverse("read", args=["bench", read.pk])).text
    assert "Give the reason" in client.post(address, {"reason": " "}, follow=True).text
    assert "You are recused" in client.post(address, {"reason": "My patient."}, follow=True).text

    assert take(team.second) is None
    with pytest.raises(InputError):
        complete(read)
    assert team.project.events.get(action="case.recused").summary == "Recused Second reader from case c1"
    assert waiting(team.adjudicator, Role.ADJUDICATOR) == ["c1"]
    assert holdings(team.lead)["stranded"] == []


def test_a_case_with_nobody_left_is_shown_to_the_lead(team, client):
    dispute(team)
    ruling = take(team.adjudicator, Role.ADJUDICATOR)
    assignments.recuse(team.adjudicator, [team.case().pk], "A relative.", by=team.lead)
    assert take(team.adjudicator, Role.ADJUDICATOR) is None
    with pytest.raises(InputError):
        complete(ruling)
    with pytest.raises(InputError, match="recused"):
        team.rule_again("laterality", "left")

    client.force_login(team.lead.user)
    assert holdings(team.lead)["stranded"] == [{"case": "c1", "questions": 1}]
    assert all("No eligible reader" in client.get(page).text for page in (PAGE, "/p/bench/"))
    member(team.project, "Other", Role.ADJUDICATOR)
    assert holdings(team.lead)["stranded"] == []


def test_a_lead_who_may_still_read_a_case_is_not_shown_why_another_stepped_back(team):
    assignments.recuse(team.first, [team.case().pk], "I reported this glioblastoma.", by=team.first)
    assert holdings(team.lead)["recusals"][0]["reason"] == "I reported this glioblastoma."
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    assert holdings(team.lead)["recusals"][0]["reason"] is None


@pytest.mark.parametrize("roles", [[], [Role.CURATOR]])
def test_a_leavers_cases_return_at_once_and_their_answers_and_drafts_stay(three, roles):
    three.set_protocol(readers=1)
    three.read(three.first)
    read = take(three.first)
    drafts.save_draft(read, replies(read))
    assign(three, three.first, "c3")
    assert waiting(three.second) == []

    set_roles(three.first, roles, by=three.lead)
    assert waiting(three.second) == ["c2", "c3"]
    assert three.labels()["laterality", None]["state"] == "agreed"

    assert take(three.second).case.key == "c2"
    set_roles(three.first, [Role.READER], by=three.lead)
    assert waiting(three.first) == ["c3"]
    leases.set_aside(take(three.second))
    assign(three, three.first, "c2")
    assert take(three.first).draft == Read.objects.get(pk=read.pk).draft != {}


def test_a_released_lease_is_not_won_back_by_its_readers_autosave(team, client):
    team.set_protocol(readers=1)
    read = take(team.first)
    assignments.release(team.first, Role.READER, [read.case_id], by=team.lead)
    assert take(team.second)
    client.force_login(team.first.user)
    body = submitting.Submission(replies=replies(read)).model_dump_json()
    client.post(reverse("draft", args=["bench", read.pk]), body, content_type="application/json")
    assert [row["name"] for row in holdings(team.lead)["leases"]] == ["Second reader"]


def test_the_lead_assigns_releases_and_recuses_in_the_browser(three, client):
    client.force_login(three.lead.user)
    who = f"reader-{three.first.number}"

    def act(action, **fields):
        return client.post(PAGE, {"action": action, "who": who, **fields}, follow=True).text

    assert "Assigned 2 cases to First reader" in act("assign", cases="c2, c3")
    refused = act("assign", cases="c1 c7")
    assert "There is no case c7" in refused
    assert "c1 c7</textarea>" in refused
    assert "Choose a reader" in act("assign", cases="c1", who="reader-99")
    assert take(three.first).case.key == "c2"
    assert "Ended 1 reservation" in act("release", case="c2")
    assert queue.open_read(three.first, Role.READER) is None
    assert "Took 2 cases back" in act("take_back", all_cases="c2\r\nc3\r\n")
    assert "A colleague." in act("recuse", cases="c1", reason="A colleague.")
    assert waiting(three.first) == ["c3", "c2"]

    ticked = {"action": "assign", "who": who, "case": [three.case("c3").pk]}
    client.force_login(three.curator.user)
    client.post(reverse("bulk", args=["bench"]), ticked)
    assert not Assignment.objects.exists()
    client.force_login(three.lead.user)
    assert "Assigned 1 case" in client.post(reverse("bulk", args=["bench"]), ticked, follow=True).text


def test_the_api_does_the_same(three, client):
    client.force_login(three.lead.user)
    base = "/api/v1/projects/bench/"

    def post(route, *cases, **more):
        body = {"member": three.first.number, "cases": cases, **more}
        return client.post(base + route, body, content_type="application/json")

    assert post("assignments/", "c2", "c3").json() == {"assigned": 2}
    take(three.first)
    held = client.get(base + "assignments/").json()
    assert [row["case"] for row in held["assignments"]] == ["c2", "c3"]
    assert [(row["name"], row["case"]) for row in held["leases"]] == [("First reader", "c2")]
    assert post("leases/release/", "c2").json() == {"released": 1}
    assert post("assignments/take-back/", "c2").json() == {"taken_back": 1}
    assert post("recusals/", "c3", reason="A friend.").json() == {"recused": 1}
    assert "they are recused" in post("assignments/", "c3").json()["detail"]
    assert post("assignments/", "c1", member=99).status_code == 404
    assert not Assignment.objects.exists()


def test_queries_do_not_grow_with_what_is_held(three, client):
    def queries():
        counts = []
        for who, page in ((three.lead, PAGE), (three.second, "/p/bench/")):
            client.force_login(who.user)
            client.get(page)
            with CaptureQueriesContext(connection) as captured:
                assert client.get(page).status_code == 200
            counts.append(len(captured))
        return counts

    assign(three, three.first, "c1")
    before = queries()
    for key in ("c2", "c3"):
        reader = member(three.project, key, Role.READER)
        assign(three, reader, key)
        take(reader)
        assignments.recuse(reader, [three.case().pk], "A friend.", by=reader)
    assert queries() == before
