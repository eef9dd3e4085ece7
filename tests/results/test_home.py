import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.purge.purging import purge
from adjudication.releases import freezing
from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.releases.placements import place
from adjudication.releases.stored import write_folder
from adjudication.review import queue
from adjudication.review.models import Read
from projects import invitations
from projects.invitations import invite
from projects.membership import set_roles
from projects.models import Project, Role
from scoring.errors import InputError
from tests import factories
from tests.factories import case_entry, result_entry
from tests.releases.test_publishing import edit, licensed
from tests.stacks import ramp, stack_unit

HOME, START = reverse("project", args=["bench"]), reverse("start-reading", args=["bench"])


def with_both_kinds_of_work(team, client):
    team.import_cases([case_entry(key) for key in ("c1", "c2", "c3", "c4")])
    team.import_run([result_entry(key) for key in ("c1", "c2")])
    team.read_twice()
    team.read_twice()
    client.force_login(team.first.user)


def opened(team):
    return queue.open_read(team.first, Role.READER)


def test_the_primer_goes_with_the_first_read(team, client):
    client.force_login(team.first.user)
    assert "How reading works" in client.get(HOME).text
    team.read(team.first)
    assert "How reading works" not in client.get(HOME).text


def test_trajectories_come_first_for_a_reader_who_asks_until_they_start_as_usual(team, client):
    with_both_kinds_of_work(team, client)
    assert "grade trajectories first" in client.get(HOME).text
    client.post(START, {"grading": ""})
    read = opened(team)
    assert (read.case.key, read.phase) == ("c1", "trajectory")
    client.post(reverse("ahead", args=["bench", read.pk]))
    held = Read.objects.get(state=Read.State.AHEAD)
    assert (held.case.key, held.phase) == ("c2", "trajectory")
    factories.complete(read)
    client.post(START)
    assert (opened(team).case.key, opened(team).phase) == ("c3", "case")


def test_asking_for_trajectories_keeps_the_draft_of_an_open_case_read(team, client):
    with_both_kinds_of_work(team, client)
    client.post(START)
    begun = opened(team)
    draft = {str(begun.questions.get(kind="usable").pk): {"value": "yes", "version": {"tab": 1}}}
    Read.objects.filter(pk=begun.pk).update(draft=draft)
    client.post(START, {"grading": ""})
    assert opened(team).phase == "trajectory"
    drafts = {}
    while read := queue.next_read(team.first, Role.READER):
        drafts[read.case.key, read.phase] = read.draft
        factories.complete(read)
    assert drafts["c3", "case"] == draft


def test_the_lead_is_not_told_to_invite_whom_they_have_invited(team, client):
    set_roles(team.adjudicator, [], by=team.lead)
    client.force_login(team.lead.user)
    assert "needs an adjudicator" in client.get(HOME).text
    invitations.invite(by=team.lead, roles=[Role.ADJUDICATOR])
    page = client.get(HOME).text
    assert "needs an adjudicator" not in page
    assert "has not been taken up" in page


def test_the_lead_sees_the_grading_and_when_a_release_can_be_frozen(team, client):
    team.import_run()
    client.force_login(team.lead.user)
    assert "Prepare a release" not in client.get(HOME).text
    team.read_twice()
    team.read(team.first, {"stopping": "late"})
    total = team.read(team.second, {"stopping": "premature"}).questions.count()
    page = client.get(HOME)
    assert "Prepare a release" in page.text
    assert page.context["overview"].grading == {"total": total, "settled": total - 1, "disputed": 1}


def test_grading_that_the_lead_may_still_do_is_not_counted(team, client):
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    team.import_run()
    team.read_twice()
    team.read(team.first, {"stopping": "late"})
    team.read(team.second, {"stopping": None})
    client.force_login(team.lead.user)
    assert client.get(HOME).context["overview"].grading["settled"] == 0


def overview_for(member, client):
    client.force_login(member.user)
    page = client.get(reverse("project", args=[member.project.slug]))
    overview = page.context["overview"]
    assert page.text.count("Next step:") == page.text.count('aria-current="step"') == 1
    assert f"Next step: {overview.next_step.title}" in page.text
    return overview


def test_one_next_step_leads_from_an_empty_project_to_a_released_one(team, client, tmp_path):
    team = factories.Team.create(tmp_path, "empty", cases=())

    def step():
        return overview_for(team.lead, client).next_step.title

    set_roles(team.second, [], by=team.lead)
    assert step() == "Add cases"
    team.import_cases([case_entry()])
    assert step() == "Complete the team"
    set_roles(team.second, [Role.READER], by=team.lead)
    assert step() == "Add a run"
    team.import_run()
    assert step() == "Settle the cases"
    team.read_twice()
    assert step() == "Finish the grading"
    team.read_twice()
    freeze(team.project, "0.1", provisional=True)
    assert step() == "Freeze a release"
    freeze(team.project, "1.0", provisional=False)
    assert step() == "Share release 1.0"
    stages = overview_for(team.lead, client).stages
    figures = [each.figure for each in stages if each.title != "Grading"]
    assert figures == ["1", "5 people", "1 of 1", "1", "1.0"]
    assert all(each.is_done for each in stages)
    team.import_run(model="another-model")
    assert step() == "Freeze a release"
    assert overview_for(team.lead, client).stages[-1].note == "Final. New since: runs"


@pytest.mark.parametrize(("is_ruling", "news"), [("", "answers"), ("yes", "rulings")])
def test_an_answer_or_ruling_after_a_release_is_something_new_to_release(team, client, is_ruling, news):
    team.read_twice()
    freeze(team.project, "1.0", provisional=False)
    team.import_reads([("c1", "Ann", "laterality", "", "left", is_ruling)])
    overview = overview_for(team.lead, client)
    assert (overview.stages[-1].note, overview.stages[-1].is_done) == (f"Final. New since: {news}", False)
    assert overview.next_step.title == "Freeze a release"
    assert overview.next_step.text.startswith(f"There is something new to release since 1.0: {news}.")
    freeze(team.project, "1.1", provisional=False)
    assert overview_for(team.lead, client).next_step.title == "Share release 1.1"


def test_an_answer_that_came_while_a_release_was_frozen_is_new(team, client, monkeypatch):
    team.read_twice()
    store = freezing._store_files

    def overtaken(*arguments):
        team.import_reads([("c1", "Ann", "laterality", "", "left")])
        return store(*arguments)

    monkeypatch.setattr(freezing, "_store_files", overtaken)
    freeze(team.project, "1.0", provisional=False)
    assert overview_for(team.lead, client).release.news == ["answers"]


def test_an_imported_release_lacks_nothing(team, client, tmp_path):
    team.import_run()
    team.read_twice()
    write_folder(freeze(team.project, "1.0", provisional=False), tmp_path / "1.0")
    import_release("again", tmp_path / "1.0")
    lead = factories.member(Project.objects.get(slug="again"), "Another lead", Role.LEAD)
    assert overview_for(lead, client).release.news == []


def test_a_lead_who_reads_is_not_told_of_news_on_what_they_may_still_be_asked(team, client):
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    freeze(team.project, "0.1", provisional=True)
    team.read(team.first, {"usable": "no"})
    assert overview_for(team.lead, client).release.news == []
    assert overview_for(team.curator, client).release.news == ["answers"]


def test_a_finding_that_blocks_a_release_is_the_next_step_until_its_case_is_left_out(team, client):
    team.set_protocol(accept_reference=True)
    team.import_cases([licensed("burnt")])
    unit = stack_unit(team.project, ramp()).model_copy(update={"unconfirmed": "it is a screenshot"})
    edit(team.case("burnt"), team.curator, evidence=(unit,))
    for member in (team.lead, team.curator):
        step = overview_for(member, client).next_step
        assert (step.title, client.get(step.link.address).status_code) == ("Fix what blocks a release", 200)
    with pytest.raises(InputError, match="nobody has checked"):
        freeze(team.project, "1.0", provisional=False)
    place(team.project, "left_out", cases=["burnt"], reason="A screenshot.")
    freeze(team.project, "1.0", provisional=False)
    assert overview_for(team.lead, client).next_step.title == "Share release 1.0"


def test_an_unsettled_case_that_is_left_out_does_not_hold_up_the_release(team, client):
    team.import_run()
    team.read_twice()
    team.read_twice()
    team.import_cases([case_entry("unread")])
    assert overview_for(team.lead, client).next_step.title == "Settle the cases"
    place(team.project, "left_out", cases=["unread"], reason="Too late.")
    assert overview_for(team.lead, client).next_step.title == "Freeze a release"


def test_what_blocks_a_public_release_is_counted_for_whoever_may_know(team, client):
    team.import_cases([licensed(clinical_history="Known glioblastoma.")])
    team.import_run()
    team.read_twice()
    team.read_twice()
    assert "Fix before a public one: " in overview_for(team.lead, client).next_step.text
    assert not team.lead.exposures.exists()
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    overview = overview_for(team.lead, client)
    assert (overview.blockers.of_public, overview.blockers.not_checked) == ((), 1)
    assert "findings of 1 case that you may still read blind" in overview.next_step.text


def test_the_overview_links_only_to_pages_that_a_curator_may_open(team, client):
    team.import_run()
    team.read_twice()
    team.read_twice()
    overview = overview_for(team.curator, client)
    assert [each.title for each in overview.stages if not each.address] == ["Team", "Release"]
    assert {client.get(each.address).status_code for each in overview.stages if each.address} == {200}
    assert (overview.next_step.title, overview.next_step.link) == ("Freeze a release", None)


def test_the_overview_does_not_tell_a_lead_who_reads_that_a_colleague_sent_a_case_back(team, client):
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    before = overview_for(team.lead, client)
    team.read(team.first, {"usable": "no"})
    after = overview_for(team.lead, client)
    assert (after.stages, after.next_step) == (before.stages, before.next_step)
    assert overview_for(team.curator, client).next_step.title == "Clear the inbox"


def test_more_cases_cost_the_leads_home_no_more_queries(team, client):
    def queries():
        overview_for(team.lead, client)
        with CaptureQueriesContext(connection) as made:
            client.get(HOME)
        return len(made)

    few = queries()
    team.import_cases([case_entry(f"c{number}") for number in range(2, 7)])
    assert queries() == few


def test_a_withdrawn_release_is_not_passed_over_in_silence(team, client):
    team.read_twice()
    client.force_login(team.lead.user)
    assert "Nothing is frozen" in client.get(HOME).text
    freeze(team.project, "1.0", provisional=False, by=team.lead)
    purge(team.project, text="headache", reason="A name.", by=team.lead)
    assert "A purge withdrew 1.0" in client.get(HOME).text


def test_home_waits_for_invited_readers_and_suggests_the_protocol_until_it_is_set(team, client):
    team.import_run()
    for reader in (team.first, team.second):
        set_roles(reader, [], by=team.lead)
        invite(by=team.lead, roles=[Role.READER])
    step = overview_for(team.lead, client).next_step
    assert (step.title, step.other.address) == (
        "Wait for readers to join",
        reverse("protocol", args=["bench"]),
    )
    assert "once 2 more readers have joined" in step.text
    assert overview_for(team.curator, client).next_step[3:] == (None, None)
    team.set_protocol(instructions="Look twice.")
    assert overview_for(team.lead, client).next_step.other is None


def test_the_depth_card_names_the_run_only_to_a_lead_who_does_not_read(team, client):
    team.import_run(model="a-named-model")
    client.force_login(team.lead.user)
    assert "a-named-model" in client.get(reverse("depth-costs", args=["bench"])).text
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    card = client.get(reverse("depth-costs", args=["bench"])).text
    assert ("run 1" in card, "a-named-model" in card) == (True, False)
