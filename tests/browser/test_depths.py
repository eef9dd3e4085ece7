"""A lead chooses a new run's depth by its cost, and finds the readers on the leaderboard."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from adjudication.review.models import Read
from projects.models import Role
from tests.factories import result_entry
from tests.results.test_first_impressions import graded, read_case


@pytest.mark.django_db(transaction=True)
def test_from_the_cost_of_a_run_to_the_readers_row(visit, team, live_server):
    read_case(team, "Lymphoma", "Glioblastoma")
    graded(team.first, 2), graded(team.second, 2), graded(team.adjudicator, 1, Role.ADJUDICATOR)
    Read.objects.update(active_seconds=40)
    team.import_run([result_entry(final="Ependymoma")], model="newer")
    page = visit(team.lead).page

    for route in ("runs", "project"):
        page.goto(live_server.url + reverse(route, args=["bench"]))
        expect(page.locator("#depths-2 [data-depth=diagnosis] td").first).to_have_text("2")
    page.get_by_role("button", name="Choose the depth final for run 2").click()
    page.get_by_text("Depth: final").click()
    expect(page.locator("#depths-2 [data-depth=final]")).to_contain_text("In force")

    page.goto(live_server.url + reverse("results", args=["bench"]))
    expect(page.locator("#readers [data-metric=S_dx]")).to_contain_text("0.67")
