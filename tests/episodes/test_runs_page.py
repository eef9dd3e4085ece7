"""The Runs page and its API, with jobs run by hand."""

import threading

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.episodes.models import Runner
from adjudication.episodes.tasks import run_model_job
from projects.models import Job, Role
from tests.factories import Team, case_entry, member
from tests.fake_endpoint import KEY, FakeEndpoint, error, refuse, reply
from tests.model_player import says
from tests.site import wait_until

pytestmark = pytest.mark.django_db(transaction=True)
PAGE, API = "/p/bench/runs/", "/api/v1/projects/bench/runs/"


@pytest.fixture
def team(tmp_path, client):
    team = Team.create(tmp_path, cases=[case_entry("c1"), case_entry("c2")])
    client.force_login(team.lead.user)
    return team


@pytest.fixture
def fake(monkeypatch):
    with FakeEndpoint(then=says()) as endpoint:
        endpoint.configure(monkeypatch, "gpu_box")
        yield endpoint


def work():
    for job in Job.objects.filter(state="queued"):
        run_model_job(job.pk)
    wait_until(lambda: all(job.has_ended for job in Job.objects.all()))


def test_without_an_endpoint_the_page_says_what_to_set(team, client, monkeypatch):
    assert "No model endpoint is configured" in client.get(PAGE).text
    assert "WORKUP_ENDPOINT" in client.post(API, {"model": "m"}).json()["detail"]
    monkeypatch.setenv("WORKUP_ENDPOINT_A_URL", "private-host")
    page = client.get(PAGE).text
    assert "WORKUP_ENDPOINT_A_URL is not" in page
    assert "private-host" not in page
    assert not team.project.runs.exists()


def test_the_api_starts_cancels_resumes_and_retries(team, client, fake):
    def act(action):
        return client.post(f"{API}1/", {"action": action}).json()["state"]

    def after_work():
        work()
        report = client.get(f"{API}1/").json()
        return report["state"], report["finished"], report["failed"]

    fake.script = [refuse(), refuse(), refuse(), error(401)]
    started = client.post(API, {"model": "m", "concurrency": 1}, content_type="application/json")
    assert (started.status_code, started["Location"]) == (202, f"{API}1/")
    assert (act("resume"), Job.objects.count()) == ("queued", 1)
    assert (act("cancel"), after_work(), fake.requests) == ("cancelled", ("cancelled", 0, 0), [])
    assert (act("resume"), after_work()) == ("queued", ("stopped", 0, 1))
    assert "check its key" in client.get(PAGE).text
    assert (act("resume"), after_work()) == ("queued", ("finished", 1, 1))
    assert (act("retry"), after_work()) == ("queued", ("finished", 2, 0))
    team.import_run()
    assert [run["made_by"] for run in client.get(API).json()["runs"]] == ["model", "import"]
    assert client.post(f"{API}2/", {"action": "cancel"}).status_code == 400


def test_a_run_whose_every_case_failed_is_not_called_finished(team, client, fake):
    fake.script = [refuse()] * 6
    client.post(API, {"model": "m", "concurrency": 1}, content_type="application/json")
    work()
    page = client.get(PAGE).text
    assert '<span class="tag failed">Failed</span>' in page
    assert ">Finished<" not in page


def test_one_resume_plays_what_is_missing_with_a_higher_limit_and_leaves_what_is_wrong(team, client, fake):
    fake.script = [refuse(), refuse(), refuse(), reply("", finish_reason="length")]
    options = {"reasoning_effort": "low", "image_detail": "high", "extra_fields": {"top_k": 1}}
    body = {"model": "m", "concurrency": 1, "max_tokens": 50, **options}
    assert client.post(API, body, content_type="application/json").status_code == 202
    work()
    assert "1 failed, 1 missing" in client.get(PAGE).text
    for bad in ({"action": "resume", "max_tokens": 0}, {"action": "cancel", "max_tokens": 9}):
        assert client.post(f"{API}1/", bad).status_code == 400

    client.post(f"{API}1/", {"action": "resume", "max_tokens": 900})
    work()

    report = client.get(f"{API}1/").json()
    assert [report[name] for name in ("finished", "own_failures", "missing", "last_error")] == [1, 1, 0, ""]
    assert report["sampling"] == options | {"max_tokens": 900, "seed": None, "temperature": None}
    assert [each.json["max_tokens"] for each in fake.requests] == [50, 50, 50, 50, 900]


def test_errors_show_while_they_are_retried_and_name_no_maker_to_a_lead_who_reads(team, client, fake):
    reading = Client()
    reading.force_login(member(team.project, "Reading lead", Role.LEAD, Role.READER).user)
    released = threading.Event()

    def held_back(request):
        released.wait(30)
        return error(400, "Your credit balance is too low to access the Acme API.")

    fake.script = [error(529, "Acme is overloaded."), held_back]
    reading.post(API, {"model": "m", "concurrency": 1})
    run_model_job(Job.objects.get().pk)
    wait_until(lambda: client.get(f"{API}1/").json()["last_error"])
    assert "Acme is overloaded" in client.get(PAGE).text
    assert reading.get(f"{API}1/").json()["last_error"] == "The endpoint answered 529."
    released.set()
    work()

    assert "Acme API" in client.get(f"{API}1/").json()["error"]
    shown = reading.get(f"{PAGE}1/").text + reading.get(API).text + str(list(Job.objects.values()))
    assert [word in shown for word in ("no quota left", "Acme", "gpu_box")] == [True, False, False]


def test_restarts_count_against_a_run_only_while_it_gets_nowhere(team, client, fake):
    client.post(API, {"model": "m", "concurrency": 1})
    fake.script = [says(), error(401)]
    work()
    # As the sweep leaves a job whose worker has died for the fifth time.
    Job.objects.update(state="queued", attempts=5)
    Runner.objects.update(job=Job.objects.get())
    run_model_job(Job.objects.get().pk)
    wait_until(lambda: Job.objects.filter(state="done").exists())
    assert Job.objects.get(state="queued").attempts == 0
    work()
    assert client.get(f"{API}1/").json()["finished"] == 2


def test_a_lead_who_reads_blind_gets_no_models_name_and_nobody_gets_an_address(team, client, fake):
    team.read_twice()
    team.read_twice()
    team.import_run(model="secret-import")
    fake.script = [says(), *[refuse("I am Secret, and cannot.")] * 3]
    form = {"endpoint": "gpu_box", "model": "secret-model", "setting": "official", "concurrency": 1}
    assert client.post(PAGE, form).status_code == 302
    work()
    addresses = [PAGE, f"{PAGE}1/", f"{PAGE}2/", API, f"{API}2/", reverse("audit", args=["bench"])]

    def everything():
        answers = [
            client.get(each, headers=htmx) for each in addresses for htmx in ({}, {"HX-Request": "true"})
        ]
        assert {answer.status_code for answer in answers} == {200}
        return "".join(answer.text for answer in answers) + str(list(Job.objects.values()))

    shown = everything()
    assert all(word in shown for word in ("secret-model", "secret-import", "I am Secret"))
    assert not any(secret in shown for secret in (KEY, "127.0.0.1"))

    client.force_login(member(team.project, "Reading lead", Role.LEAD, Role.READER).user)
    assert "secret" not in (everything() + client.post(f"{API}2/", {"action": "cancel"}).text).casefold()
    assert (client.get(f"{PAGE}?names").status_code, client.get(f"{API}?names=true").status_code) == (
        403,
        403,
    )
    client.post(reverse("unblind", args=["bench"]), {"what": "run_identity"})
    assert "secret-model" in client.get(f"{PAGE}?names").text
