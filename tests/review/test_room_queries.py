"""The queries behind a read are few, and do not grow with the project, the team or the read."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.review import queue, submitting
from adjudication.review.refreshing import refresh_stale
from cases.text_search import searching
from projects.models import Role
from tests import factories
from tests.factories import case_entry, result_entry

# With the two that find the member, and without those that only begin a transaction or take the lock.
CEILINGS = {
    "case": {"impression": 10, "read": 11, "ahead": 18, "draft": 5, "submit": 22},
    "trajectory": {"read": 15, "ahead": 23, "draft": 5, "submit": 23},
    "dispute": {"read": 28, "draft": 5, "submit": 51},
}


def queries_by_page(folder, sitting, *, cases, runs):
    keys = [f"c{number}" for number in range(cases)]
    team = factories.Team.create(folder, slug=f"of-{cases}", cases=[case_entry(key) for key in keys])
    team.set_protocol(accept_reference=sitting != "case")
    for run in range(runs):
        team.import_run([result_entry(key, final=f"Tumour {run}") for key in keys], model=f"model-{run}")
        factories.member(team.project, "Another reader", Role.READER)
    searching.store_results(team.project, {each: [] for each in searching.pending_hashes(team.project)})
    refresh_stale(team.project)
    assert not searching.is_searching(team.project)
    for _ in range(cases - 3):
        team.read(team.first)
        team.read(team.second, {"diagnosis_grade": 2} if sitting == "dispute" else {})
    person = team.adjudicator if sitting == "dispute" else team.first
    read = queue.next_read(person, person.roles[0])
    replies = submitting.Submission(key="key", replies=factories.replies(read)).model_dump_json()
    bodies = {"impression": '{"diagnosis": "A mass"}', "ahead": "{}", "draft": replies, "submit": replies}
    client = Client()
    client.force_login(person.user)

    def count(route, body):
        url = reverse(route, args=[team.project.slug] + [read.pk] * (route != "project"))
        with CaptureQueriesContext(connection) as queries:
            response = client.post(url, body, content_type="application/json") if body else client.get(url)
        assert response.status_code == 200, route
        return sum(not re.search("SAVEPOINT|pg_advisory", query["sql"]) for query in queries)

    return {route: count(route, bodies.get(route)) for route in ("project", *CEILINGS[sitting])}


@pytest.mark.parametrize("sitting", CEILINGS)
def test_queries_are_few_and_do_not_grow_with_cases_runs_readers_or_answers(db, tmp_path, sitting):
    small = queries_by_page(tmp_path, sitting, cases=5, runs=1)
    assert queries_by_page(tmp_path, sitting, cases=8, runs=4) == small
    assert {route: small[route] for route, most in CEILINGS[sitting].items() if small[route] > most} == {}


@pytest.mark.parametrize(
    ("phase", "is_settled", "most"),
    [("case", False, 71), ("trajectory", False, 59), ("trajectory", True, 61)],
)
def test_a_whole_read_as_the_room_sends_it(db, tmp_path, phase, is_settled, most):
    keys = ("c1", "c2", "c3")
    team = factories.Team.create(tmp_path, cases=[case_entry(key) for key in keys])
    team.set_protocol(accept_reference=phase == "trajectory" and not is_settled)
    for _ in keys if is_settled else ():
        team.read_twice()
    team.import_run([result_entry(key) for key in keys])
    searching.store_results(team.project, {each: [] for each in searching.pending_hashes(team.project)})
    read, client, slug = queue.next_read(team.first, Role.READER), Client(), team.project.slug
    client.force_login(team.first.user)
    pictures = set(re.findall(r"/images/(\w+)/", client.get(reverse("read", args=[slug, read.pk])).text))
    sent = submitting.Submission(key="key", replies=factories.replies(read)).model_dump(mode="json")

    def post(route, body, **headers):
        url = reverse(route, args=[slug, read.pk])
        return client.post(url, body, content_type="application/json", headers=headers).json()

    with CaptureQueriesContext(connection) as queries:
        assert client.get(reverse("images", args=[slug]), {"of": ",".join(pictures)}).status_code == 200
        if phase == "case":
            assert post("impression", {"diagnosis": "A mass"}, **{"X-With-Page": "yes"})["html"]
        following = post("ahead", {})["url"]
        assert post("draft", sent)["draft"]
        assert post("submit", sent | {"shown_next": following.split("/")[-2]}) == {"next": following}
    assert sum(not re.search("SAVEPOINT|pg_advisory", query["sql"]) for query in queries) <= most
