"""A physician's flag reaches the curator, and unblinds nobody."""

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.review import drafts, queue, submitting
from adjudication.review.concerns import raise_concern
from adjudication.review.models import Concern, ExposureType
from projects.authentication import tokens
from projects.models import Role
from tests.factories import case_entry, member, replies

WORDS = "The lesion is on the other side"


def visit(who, route, *arguments, data=None):
    client = Client(headers={"Authorization": f"Bearer {tokens.create_token(who.user, 'test')}"})
    client.force_login(who.user)
    url = reverse(route, args=[who.project.slug, *arguments])
    return client.get(url) if data is None else client.post(url, data)


def flagged(reader, **more):
    read = queue.next_read(reader, Role.READER)
    submitting.give_impression(read, "")
    given = replies(read)
    id_ = read.questions.get(kind="laterality").pk
    given[id_] = given[id_].model_copy(update={"concern": WORDS, **more})
    return read, submitting.Submission(key="k", replies=given)


def test_a_submitted_flag_waits_in_the_inbox_until_it_is_closed(team):
    read, submission = flagged(team.first)
    submitting.submit(read, submission)
    submitting.submit(read, submission)
    concern = Concern.objects.get()
    assert concern.question.kind == "laterality"
    assert WORDS in visit(team.curator, "project").text
    assert team.curator.exposures.filter(of=ExposureType.CASE_ANSWERS).exists()
    assert WORDS not in visit(team.adjudicator, "case", team.case().pk).text

    visit(team.curator, "close-concern", concern.pk, data={})
    assert WORDS not in visit(team.curator, "project").text
    assert WORDS in visit(team.curator, "case", team.case().pk).text
    [listed] = visit(team.curator, "api-concerns").json()["concerns"]
    assert (listed["case_id"], listed["text"], listed["is_open"]) == ("c1", WORDS, False)


def test_skipping_sends_the_flag_and_the_returning_draft_does_not_reopen_it(team):
    read, submission = flagged(team.first)
    drafts.save_draft(read, submission.replies)
    visit(team.first, "leave", read.pk, data={"skip": ""})
    visit(team.lead, "api-close-concern", Concern.objects.get().pk, data={})
    submitting.submit(queue.next_read(team.first, Role.READER), submission)
    assert Concern.objects.get().closed_by == team.lead


def test_a_flag_on_the_instructions_goes_to_the_lead_alone(team):
    submitting.submit(*flagged(team.first, about_instructions=True))
    assert WORDS in visit(team.lead, "project").text
    assert WORDS not in visit(team.curator, "project").text
    assert visit(team.curator, "close-concern", Concern.objects.get().pk, data={}).status_code == 404


def test_a_curator_who_still_reads_blind_learns_neither_the_words_nor_the_case(team):
    both = member(team.project, "Both", Role.CURATOR, Role.READER)
    submitting.submit(*flagged(team.first))
    home = visit(both, "project").text
    assert "1 flag on cases" in home
    assert WORDS not in home
    assert "case c1" not in home
    assert visit(both, "api-concerns").json() == {"concerns": [], "hidden": 1}
    assert visit(both, "close-concern", Concern.objects.get().pk, data={}).status_code == 404

    team.read(both)
    assert "case c1" in visit(both, "project").text
    assert not both.exposures.filter(of=ExposureType.CASE_ANSWERS).exists()
    assert WORDS in visit(both, "case", team.case().pk).text


def test_more_flags_cost_home_no_more_queries(team):
    team.import_cases([case_entry(f"c{number}") for number in range(1, 5)])
    counts = []
    for keys in (["c1"], ["c2", "c3", "c4"]):
        for key in keys:
            raise_concern(team.first, team.case(key), WORDS)
        visit(team.curator, "project")
        with CaptureQueriesContext(connection) as queries:
            visit(team.curator, "project")
        counts.append(len(queries))
    assert counts[0] == counts[1]
