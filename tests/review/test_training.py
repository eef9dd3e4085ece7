"""Instructions, the training set and qualifications."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.gold.agreement import agreement_by_kind
from adjudication.releases.freezing import freeze
from adjudication.review import queue
from adjudication.review.loading import project_gold
from adjudication.review.models import Purpose
from adjudication.review.training import feedback_on, set_training_case, training_due
from adjudication.review.worklist import waiting_for
from projects.models import Role
from projects.storage import open_blob
from scoring.errors import InputError
from tests.factories import case_entry, complete, member, replies, result_entry
from tests.open_form import OpenForm


def read_blob(sha256):
    with open_blob(sha256) as file:
        return file.read()


def url(name, *args):
    return reverse(name, args=["bench", *args])


@pytest.fixture
def trainee(team):
    """Case c1 is the training set, with a ruling on its side. Case c2 waits to be read."""
    team.import_run()
    team.read(team.first)
    team.read(team.second, {"laterality": "right"})
    team.rule()
    team.read_twice()
    set_training_case(team.case(), True, by=team.lead)
    team.import_cases([case_entry("c1"), case_entry("c2")])
    return member(team.project, "Trainee", Role.READER)


def test_instructions_come_before_the_first_read_and_again_when_they_change(team, client):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    team.set_protocol(instructions="Judge by the images.\nBe <quick>.")
    client.force_login(team.first.user)
    read = queue.next_read(team.first, Role.READER)
    page = client.get(url("read", read.pk)).text
    assert "Before you start" in page
    assert "headache" not in page
    client.post(url("acknowledge", read.pk), {"version": 2})
    team.set_protocol(budget=9)
    assert "headache" in client.get(url("read", read.pk)).text

    team.set_protocol(instructions="Judge by the images.\nBe thorough.")
    assert queue.hold_next(read) is None
    for stale in (2, 99, "x"):
        client.post(url("acknowledge", read.pk), {"version": stale})
    assert "Be <del>&lt;quick&gt;. </del><ins>thorough. </ins>" in client.get(url("read", read.pk)).text
    client.post(url("acknowledge", read.pk), {"version": 4})
    assert "headache" in client.get(url("read", read.pk)).text
    assert sorted(each.protocol.version for each in team.first.acknowledgements.all()) == [2, 4]


def test_required_training_comes_first_gives_feedback_and_changes_no_gold(team, trainee, client):
    team.set_protocol(training_first=True)
    before = team.labels(), agreement_by_kind(project_gold(team.project))
    client.force_login(trainee.user)
    assert "2 practice reads" in client.get(url("project")).text
    read = queue.next_read(trainee, Role.READER)
    assert (read.purpose, read.case.key) == (Purpose.TRAINING, "c1")
    assert client.get(url("feedback", read.pk)).url == url("read", read.pk)

    given = {id_: each.model_dump() for id_, each in replies(read, {"laterality": "right"}).items()}
    sent = client.post(url("submit", read.pk), {"replies": given}, "application/json")
    assert sent.json()["next"] == url("feedback", read.pk)
    assert trainee.exposures.filter(of="case_answers").exists()
    assert "11 of 12 match gold" in client.get(url("feedback", read.pk)).text
    row = feedback_on(read)[0]
    assert (row.given[0][0].text, row.gold[0][0].text, row.reason) == ("Right", "Left", "Because.")

    grading = team.read(trainee, {"stopping": None})
    assert (grading.purpose, grading.phase) == (Purpose.TRAINING, "trajectory")
    assert "secret-model" not in client.get(url("feedback", grading.pk)).text
    assert (team.labels(), agreement_by_kind(project_gold(team.project))) == before
    read = queue.next_read(trainee, Role.READER)
    assert (read.purpose, read.case.key) == (Purpose.PRIMARY, "c2")
    client.force_login(team.lead.user)
    total = 12 + grading.questions.count()
    assert f"{total - 2} of {total} match gold" in client.get(url("training")).text


def test_questions_wait_for_a_trainee_who_cannot_skip_the_set(team, trainee):
    team.set_protocol(training_first=True, readers=3)
    assert {read.case.key for read in team.read_twice()} == {"c2"}
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR) is None
    assert queue.next_read(trainee, Role.READER, unless=team.case()) is None


def test_optional_training_leaves_the_reader_blind_to_a_run_that_is_not_graded(team, trainee):
    team.import_run([result_entry(final="Tumefactive demyelination")], model="later")
    assert queue.next_read(trainee, Role.READER).purpose == Purpose.PRIMARY
    assert training_due(team.first) == []
    while read := queue.next_training(trainee):
        complete(read)
    assert trainee.reads.filter(purpose=Purpose.TRAINING, state="submitted").count() == 2
    assert (team.case().pk, "trajectory") in [
        (each.case_id, each.phase) for each in waiting_for(trainee, Role.READER)
    ]


def test_only_a_settled_case_joins_the_set(team, trainee, client):
    with pytest.raises(InputError, match="c2 is not settled"):
        set_training_case(team.case("c2"), True, by=team.lead)
    client.force_login(team.lead.user)
    assert client.post(url("api-training"), {"case_id": "c9"}).status_code == 400
    assert client.post(url("api-training"), {"case_id": "c1", "remove": True}).json()["cases"] == []
    assert training_due(trainee) == []
    client.post(url("training"), {"case": "c1"})
    assert client.get(url("api-training")).json()["cases"] == ["c1"]


def test_qualifications_are_asked_once_and_released_by_pseudonym(team, client):
    team.read_twice()
    for reader, said in ((team.first, {"speciality": "Neuro", "years": 0}), (team.second, {"decline": ""})):
        client.force_login(reader.user)
        assert client.post(url("own-qualifications"), {"years": -1}).context["form"].errors
        assert "asked this once" in client.get(url("project")).text
        OpenForm(client, url("project"), "years").send(**said)
        assert "asked this once" not in client.get(url("project")).text
    client.force_login(team.lead.user)
    client.put(url("api-qualifications", team.second.number), {"level": "fellow"}, "application/json")

    files = freeze(team.project, "1.0", provisional=False).files
    assert json.loads(read_blob(files["manifest.json"]))["qualifications"] == {
        team.first.pseudonym: {"speciality": "Neuro", "level": None, "years": 0},
        team.second.pseudonym: {"speciality": None, "level": "fellow", "years": None},
    }
    assert b"speciality Neuro; level not stated; years of practice 0" in read_blob(files["README.md"])


def test_the_pages_queries_do_not_grow_with_the_set_or_the_team(team, trainee, client):
    def queries(read):
        counts = []
        pages = ((team.lead, url("training")), (trainee, url("feedback", read.pk)), (trainee, url("project")))
        for person, address in pages:
            client.force_login(person.user)
            with CaptureQueriesContext(connection) as captured:
                assert client.get(address).status_code == 200
            counts.append(len(captured))
        return counts

    read = complete(queue.next_training(trainee))
    few = queries(read)
    team.read_twice()
    set_training_case(team.case("c2"), True, by=team.lead)
    another = member(team.project, "Another", Role.READER)
    while more := queue.next_training(another):
        complete(more)
    assert queries(read) == few
