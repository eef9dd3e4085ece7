import threading

import pytest

from adjudication.episodes.models import ModelCall, Runner
from adjudication.episodes.tasks import run_model_job
from adjudication.episodes.withdrawals import withdraw
from projects import jobs
from projects.models import Job
from tests.factories import case_entry
from tests.fake_endpoint import FakeEndpoint
from tests.model_player import says
from tests.site import wait_until


@pytest.mark.django_db(transaction=True)
def test_a_cancelled_run_keeps_the_reply_on_its_way_and_goes_on_when_retried(team, client, monkeypatch):
    may_answer = threading.Event()
    client.force_login(team.lead.user)
    with FakeEndpoint(then=lambda request: may_answer.wait(60) and says()) as endpoint:
        endpoint.configure(monkeypatch)
        client.post("/api/v1/projects/bench/runs/", {"model": "a-model"})
        run_model_job((job := Job.objects.get()).pk)
        wait_until(lambda: endpoint.requests)
        jobs.cancel(job, by=team.lead)
        wait_until(lambda: Job.objects.get().stage.startswith("Saving"))
        assert Runner.objects.get().is_held
        may_answer.set()
        wait_until(lambda: Job.objects.get().has_ended)
        assert (Job.objects.get().is_cancelled, ModelCall.objects.count()) == (True, 1)

        jobs.retry(job, by=team.lead)
        wait_until(lambda: run_model_job(job.pk) or Job.objects.get().has_ended)
    assert client.get("/api/v1/projects/bench/runs/1/").json()["state"] == "finished"
    assert (Job.objects.get().result["summary"], len(endpoint.requests)) == ("Run 1 is on the Runs page.", 1)


@pytest.mark.django_db(transaction=True)
def test_a_withdrawn_run_stops_whether_it_waits_or_plays_and_its_name_starts_another(
    team, client, command, monkeypatch
):
    def withdrawing(request):
        withdraw(team.project, 2, reason="Mistyped.", by=None)
        return says()

    team.import_cases([case_entry("c2")])
    client.force_login(team.lead.user)
    with FakeEndpoint(then=says()) as endpoint:
        endpoint.configure(monkeypatch)
        client.post("/api/v1/projects/bench/runs/", {"model": "m"})
        withdraw(team.project, 1, reason="Mistyped.", by=None)
        run_model_job(Job.objects.get().pk)
        wait_until(lambda: Job.objects.get().has_ended)
        assert (Job.objects.get().error, endpoint.requests) == ("", [])

        endpoint.script = [withdrawing]
        stopped = command("run_model", "bench", "--model", "m", "--concurrency", 1)
        assert (stopped["number"], stopped["state"], len(endpoint.requests)) == (2, "withdrawn", 1)
        again = command("run_model", "bench", "--model", "m")
    assert (again["number"], again["state"], again["finished"]) == (3, "finished", 2)
