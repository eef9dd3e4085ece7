"""The benchmark of size is too slow for the suite, but its rows must keep up with routes and commands."""

from django.urls import reverse

from adjudication.review import queue
from bench import reader, reading_project
from bench.scale import commands, routes
from bench.scale.rows import NOT_TIMED, ROWS
from projects.models import Role
from tests.benchmarks.workup.test_pointing import INSIDE, pointing


def test_every_command_has_a_row():
    assert commands.without_a_row() == set()


def test_rows_name_routes_that_exist_and_each_has_its_own_title():
    assert {row.route for row in ROWS} | NOT_TIMED.keys() <= routes.routes().keys()
    titles = [row.title for row in routes.every_row()]
    assert len(titles) == len(set(titles))


def test_the_simulated_readers_answer_lesions_and_points(team, client, monkeypatch):
    monkeypatch.setattr(reading_project, "SLUG", "bench")
    team.set_protocol(accept_reference=True, ask_lesion=True, depth="final")
    team.import_run([pointing(INSIDE, unit="Figure 1")])
    client.force_login(team.first.user)
    for phase in ("case", "trajectory"):
        while read := queue.next_read(team.first, Role.READER):
            url = reverse("read", args=["bench", read.pk])
            body = {"key": read.pk.hex, "replies": reader._replies(client.get(url).text)}
            assert client.post(f"{url}submit/", body, "application/json").status_code == 200
        team.import_reads(list(reading_project.simulated_reads(phase, 1)))
        if phase == "case":
            team.rule({"lesion": "none"})

    assert [len(row["answers"]) for (kind, _), row in team.labels().items() if kind == "point_hit"] == [4]
