from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Count
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from adjudication.curation import decisions
from adjudication.review import leases, queue, sittings, submitting
from adjudication.review.models import Question, Read
from cases.revisions import set_retired
from projects import invitations
from projects.membership import set_roles
from projects.models import Role
from scoring.errors import InputError
from tests import factories
from tests.factories import case_entry, result_entry


def take(member, role=Role.READER):
    return queue.next_read(member, role)


def kinds(read):
    return sorted(question.kind for question in read.questions.all())


def test_leases_hold_a_case_until_they_run_out(team):
    third = factories.member(team.project, "Third", Role.READER)
    assert take(team.first) == take(team.first)
    assert take(team.second)
    assert take(third) is None
    Read.objects.filter(member=team.first).update(lease_until=timezone.now() - timedelta(seconds=1))
    assert take(third)
    assert take(team.first) is None


def test_leaving_an_untouched_read_frees_it_at_once(team):
    team.set_protocol(readers=1)
    leases.pause(take(team.first))
    assert take(team.second)


@pytest.mark.django_db(transaction=True)
def test_readers_who_claim_at_once_never_exceed_the_protocol(tmp_path):
    team = factories.Team.create(tmp_path, cases=[case_entry(f"c{number}") for number in range(3)])
    readers = [factories.member(team.project, f"Reader {number}", Role.READER) for number in range(12)]

    def claim(reader):
        try:
            return take(reader)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(readers)) as pool:
        assert sum(read is not None for read in pool.map(claim, readers)) == 6
    assert set(
        Question.objects.filter(asked=True).annotate(n=Count("reads")).values_list("n", flat=True)
    ) == {2}


def test_a_half_read_case_comes_first(team):
    team.import_cases([case_entry(), case_entry("c2")])
    leases.set_aside(take(team.first))
    assert team.read(team.first).case.key == "c2"
    assert take(team.second).case.key == "c2"


def test_cannot_judge_sends_just_that_question_to_someone_else(team):
    third = factories.member(team.project, "Third", Role.READER)
    team.read(team.first, {"supported": None})
    team.read(team.second)
    assert take(team.adjudicator, Role.ADJUDICATOR) is None
    assert kinds(take(third)) == ["supported"]


def test_a_question_with_no_reader_left_goes_to_the_adjudicator(team):
    team.read(team.first, {"supported": None})
    team.read(team.second)
    assert kinds(team.rule()) == ["supported"]
    assert team.labels()["supported", None]["state"] == "ruled"


def test_a_project_that_is_still_recruiting_has_not_run_out_of_readers(team):
    for reader in (team.first, team.second):
        set_roles(reader, [], by=team.lead)
    assert take(team.adjudicator, Role.ADJUDICATOR) is None
    set_roles(team.first, [Role.READER], by=team.lead)
    team.read(team.first)
    invitations.invite(by=team.lead, roles=[Role.READER])
    assert take(team.adjudicator, Role.ADJUDICATOR) is None


def test_two_adjudicators_never_get_the_same_dispute(team):
    team.read(team.first)
    team.read(team.second, {"supported": "no"})
    assert take(team.adjudicator, Role.ADJUDICATOR)
    assert take(factories.member(team.project, "Other", Role.ADJUDICATOR), Role.ADJUDICATOR) is None


def test_not_usable_ends_the_read_and_holds_the_case_for_the_curator(team, client):
    read = take(team.first)
    submitting.give_impression(read, "")
    usable = read.questions.get(kind="usable")
    reply = submitting.Reply(basis=usable.basis, value="no", flags=["leak"])
    submitting.submit(read, submitting.Submission(replies={usable.pk: reply}))
    assert (take(team.first), take(team.second), take(team.adjudicator, Role.ADJUDICATOR)) == (
        None,
        None,
        None,
    )
    client.force_login(team.curator.user)
    assert "sent case <strong>c1</strong> back" in client.get(reverse("project", args=["bench"])).text
    assert (
        "The history gives the answer away"
        in client.get(reverse("case", args=["bench", usable.case_id])).text
    )

    team.import_cases([case_entry(clinical_history="No longer a leak.")])
    assert "usable" in kinds(take(team.first))


def test_a_curator_can_keep_a_case_but_not_overrule_its_readers(team):
    team.read(team.first, {"usable": "no"})
    decisions.keep_case(team.case(), by=team.curator, reason="The history is as it was referred.")
    team.read(team.second)
    with pytest.raises(InputError, match="Only an adjudicator"):
        decisions.keep_case(team.case(), by=team.curator, reason="Again.")
    assert kinds(team.rule()) == ["usable"]
    assert team.case().standing.status == "settled"


def test_a_retired_case_is_not_read_until_it_is_restored(team):
    set_retired(team.case(), True, by=team.curator, reason="Duplicate.")
    assert (take(team.first), team.labels()) == (None, {})
    set_retired(team.case(), False, by=team.curator, reason="")
    assert take(team.first)


def test_one_read_covers_a_cases_trajectories_in_sittings_of_bounded_size(team):
    team.set_protocol(accept_reference=True)
    for number in range(20):
        team.import_run(
            [result_entry(final=f"Diagnosis {number}", side=f"side {number}")], model=f"model-{number}"
        )
    sizes = []
    while read := take(team.first):
        sizes.append(factories.complete(read).questions.count())
    assert sum(sizes) == Question.objects.filter(asked=True).count() == 82
    assert len(sizes) == 2
    assert max(sizes) < sittings.SITTING_SIZE + 6


@pytest.mark.parametrize("route", ["project", "cases", "progress", "results", "releases", "read"])
def test_a_pages_queries_do_not_grow_with_the_cases(team, client, route):
    team.set_protocol(accept_reference=True)
    client.force_login((team.first if route in ("project", "read") else team.lead).user)
    counts = []
    for size in (2, 9):
        keys = [f"c{number}" for number in range(1, size)]
        team.import_cases([case_entry(key) for key in keys])
        team.import_run([result_entry(key) for key in keys], model=f"model-{size}")
        url = reverse(route, args=["bench", take(team.first).pk] if route == "read" else ["bench"])
        client.get(url)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_nobody_sees_a_cases_trajectories_while_they_may_still_be_asked_its_need(team):
    team.import_run()
    third, fourth = (factories.member(team.project, name, Role.READER) for name in ("Third", "Fourth"))
    team.read(team.first, {"evidence_need": None})
    team.read(team.second)
    assert take(third).phase == "case"
    assert take(fourth) is None
    assert take(team.first).phase == "trajectory"
