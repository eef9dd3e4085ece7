"""What readers get before their images have been searched for text, and once a diagnosis is read there."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.curation import text_search
from adjudication.curation.text_search import in_reading_order, search_everywhere
from adjudication.review import amendments, queue
from adjudication.review.blinding.pictures import unsearched_in
from adjudication.review.drafts import ReadClosedError
from adjudication.review.leases import is_withheld
from adjudication.review.models import Phase
from adjudication.review.refreshing import refresh_stale
from adjudication.review.training import set_training_case
from adjudication.review.views import awaiting_search
from cases import edits
from cases.blackouts import black_out
from cases.project_checks import waive, withdraw_waivers
from cases.revisions import revise
from cases.text_search.findings import text_findings
from cases.text_search.places import shown_in
from cases.text_search.searching import search_now
from cases.text_search.withholding import WithheldReason, notice_png
from projects.models import Role
from tests import factories
from tests.episodes.test_doctors import signed_in
from tests.labelled_pictures import LABEL, entry, first_picture, labelled_team, read_in

pytestmark = pytest.mark.real_search
WAITING, POLL = "Checking this case", {"HX-Trigger": "awaited"}
DIAGNOSIS = ("harmless", "Glioblastoma", LABEL)


@pytest.fixture
def team(db, tmp_path):
    return labelled_team(tmp_path, {"c1": 1, "c2": 2, "c3": 3})


def images_of(team, key):
    return shown_in(team.case(key).revision.record)


def start(member, route="start-reading"):
    return signed_in(member).post(reverse(route, args=["bench"]), follow=True)


def with_worker(monkeypatch, meanwhile):
    monkeypatch.setattr(awaiting_search, "has_worker", lambda: True)
    monkeypatch.setattr(awaiting_search.time, "sleep", lambda _: meanwhile())


def test_without_a_worker_a_reader_is_told_so_gets_no_image_and_goes_on_once_it_has_searched(team):
    page, sha256 = start(team.first), first_picture(team).sha256
    room, image = page.request["PATH_INFO"], reverse("image", args=["bench", sha256])
    assert ("worker is not running" in page.text, sha256 in page.text) == (True, False)
    notice = page.client.get(image)
    assert notice.content == notice_png(WithheldReason.PENDING)
    assert "HX-Refresh" not in page.client.get(room, headers=POLL)

    search_now(team.project, images_of(team, "c1"))
    assert page.client.get(room, headers=POLL)["HX-Refresh"] == "true"
    assert sha256 in page.client.get(room).text
    again = page.client.get(image, headers={"If-None-Match": notice["ETag"]})
    assert again.content == signed_in(team.lead).get(image).content


def test_the_request_waits_for_the_search_and_lands_in_the_usual_case(team, monkeypatch):
    with_worker(monkeypatch, search_everywhere)
    assert first_picture(team).sha256 in start(team.first).text


def test_a_slow_search_gives_a_page_that_counts_down(team, monkeypatch):
    with_worker(monkeypatch, lambda: search_now(team.project, [first_picture(team).sha256]))
    monkeypatch.setattr(awaiting_search, "PATIENCE_SECONDS", 0.05)
    assert "2 images to go" in start(team.first).text


@pytest.mark.parametrize("line", [("patient", "OKAFOR^ADAEZE", LABEL), DIAGNOSIS])
def test_what_is_found_while_a_reader_waits_is_never_shown(team, monkeypatch, line):
    sha256 = first_picture(team).sha256
    with_worker(monkeypatch, lambda: (read_in(team.project, sha256, line), search_everywhere()))
    page = start(team.first).text
    assert (sha256 in page, first_picture(team, "c2").sha256 in page) == (False, True)


def test_no_page_is_fetched_ahead_of_its_search(team):
    search_now(team.project, images_of(team, "c1"))
    ahead = reverse("ahead", args=["bench", queue.next_read(team.first, Role.READER).pk])
    assert signed_in(team.first).post(ahead).json() == {}
    search_now(team.project, images_of(team, "c2"))
    assert first_picture(team, "c2").sha256 in signed_in(team.first).post(ahead).json()["html"]


def test_after_an_upgrade_disputes_amendments_training_and_grading_wait_too(team):
    team.import_run()
    team.read_twice()
    set_training_case(team.case("c1"), True, by=team.lead)
    grading = queue.next_read(team.first, Role.READER, first=Phase.TRAJECTORY)
    read = team.read(team.second)
    team.read(factories.member(team.project, "Third", Role.READER), {"laterality": "right"})
    amendments.begin(read, "A slip")
    addresses = {
        team.first: reverse("read", args=["bench", grading.pk]),
        team.second: reverse("amendment", args=["bench", read.pk]),
    }
    trainee = factories.member(team.project, "New", Role.READER)

    def pages():
        found = [signed_in(member).get(address) for member, address in addresses.items()]
        found += [start(team.adjudicator, "start-ruling"), start(trainee, "start-training")]
        return [(WAITING in each.text, "/images/" in each.text) for each in found]

    assert (grading.phase, pages()) == ("trajectory", [(True, False)] * 4)
    search_everywhere()
    assert pages() == [(False, True)] * 4


def test_the_worker_follows_the_queue_and_turns_to_a_case_that_someone_opens(team, monkeypatch):
    team.import_cases([entry(f"c{number}") for number in range(4, 7)])
    refresh_stale(team.project)
    team.case("c5").assignments.create(member=team.first, role=Role.READER)
    assert set(in_reading_order(team.project)[:3]) == images_of(team, "c5")

    search, batches = text_search.search, []

    def searching(project, hashes, progress):
        batches.append(set(project.text_searches.values_list("sha256", flat=True)))
        search(project, hashes, progress)
        if len(batches) == 1:
            team.case("c6").assignments.create(member=team.second, role=Role.READER)
            queue.next_read(team.second, Role.READER)

    monkeypatch.setattr(text_search, "search", searching)
    search_everywhere()
    assert (len(batches[1]), batches[1] > images_of(team, "c5") | images_of(team, "c6")) == (7, True)


def test_the_usual_read_makes_one_query_for_all_this(team):
    read_in(team.project, first_picture(team).sha256, ("credit", "Courtesy of example.org", LABEL))
    search_everywhere()
    unsearched_in(read := queue.next_read(team.first, Role.READER))
    with CaptureQueriesContext(connection) as queries:
        assert (unsearched_in(read), is_withheld(read)) == ([], False)
    assert len(queries) == 1


def test_a_diagnosis_holds_the_case_until_it_is_waived_or_blacked_out(team):
    read, sha256 = queue.next_read(team.first, Role.READER), first_picture(team).sha256
    read_in(team.project, sha256, DIAGNOSIS)
    with pytest.raises(ReadClosedError, match="waits for a curator"):
        factories.complete(read)

    def offered():
        return queue.next_read(factories.member(team.project, "Another", Role.READER), Role.READER).case.key

    assert offered() == "c2"
    (found,) = text_findings(team.project)
    waive(team.project, "c1", found.fingerprint, by=team.curator, reason="It is on the request too.")
    assert queue.next_read(team.first, Role.READER) == read
    withdraw_waivers(team.project, team.project.waivers.values_list("pk", flat=True), [], by=team.curator)
    assert offered() == "c2"
    black_out(sha256, found.boxes, by=team.curator)
    assert offered() == "c1"


def test_the_same_picture_holds_only_a_case_whose_diagnosis_it_names_and_no_follow_up_does(db, tmp_path):
    team = labelled_team(tmp_path, {"c1": 1, "c2": 1, "c3": 1})
    read_in(team.project, first_picture(team).sha256, DIAGNOSIS)
    other = team.case("c2").revision.record.model_copy(
        update={"diagnosis": "Abscess", "diagnosis_rubric": {}, "diagnosis_examples": {}}
    )
    later = edits.with_changed_unit(team.case("c3").revision.record, "u1", time_past=-1.0)
    assert later.evidence[0].is_follow_up
    for key, record in (("c2", other), ("c3", later)):
        revise(team.case(key), record, based_on=1, by=None, reason="Corrected")
    refresh_stale(team.project)
    assert {case.key for case in team.project.cases.filter(questions__is_live=True)} == {"c2", "c3"}


def test_a_refusal_s_link_opens_the_read_that_was_submitted(team):
    read = team.read(team.first)
    page = signed_in(team.first).get(reverse("read", args=["bench", read.pk], query={"resume": ""}))
    assert page.url == reverse("own-read", args=["bench", read.pk])
