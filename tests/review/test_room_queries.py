"""The number of queries behind a read does not grow with the project, or with the read."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.review import queue, submitting
from adjudication.review.blinding.first_looks import impression_due
from adjudication.review.refreshing import refresh_stale
from projects.models import Role
from tests import factories
from tests.factories import case_entry, result_entry


def queries_by_page(folder, *, cases, runs, accept_reference):
    keys = [f"c{number}" for number in range(cases)]
    team = factories.Team.create(folder, slug=f"of-{cases}", cases=[case_entry(key) for key in keys])
    team.set_protocol(accept_reference=accept_reference)
    for run in range(runs):
        team.import_run([result_entry(key, final=f"Tumour {run}") for key in keys], model=f"model-{run}")
    refresh_stale(team.project)
    for _ in range(cases - 3):
        team.read_twice()
    read = queue.next_read(team.first, Role.READER)
    if impression_due(read):
        submitting.give_impression(read, "A mass")
    replies = submitting.Submission(key="key", replies=factories.replies(read)).model_dump_json()
    client = Client()
    client.force_login(team.first.user)

    def count(route, body=None):
        url = reverse(route, args=[team.project.slug] + [read.pk] * (route != "project"))
        with CaptureQueriesContext(connection) as queries:
            response = client.post(url, body, content_type="application/json") if body else client.get(url)
        assert response.status_code == 200, route
        return len(queries)

    requests = {"project": None, "read": None, "ahead": "{}", "draft": replies, "submit": replies}
    return {route: count(route, body) for route, body in requests.items()}


@pytest.mark.parametrize("accept_reference", [False, True], ids=["case read", "trajectory read"])
def test_queries_do_not_grow_with_cases_runs_or_answers(db, tmp_path, accept_reference):
    small = queries_by_page(tmp_path, cases=4, runs=1, accept_reference=accept_reference)
    assert queries_by_page(tmp_path, cases=8, runs=4, accept_reference=accept_reference) == small
