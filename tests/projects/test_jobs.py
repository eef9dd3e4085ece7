"""Claims, leases and the sweep, on the real database and queue. test_up.py kills a real worker."""

import errno
import os
import threading
from datetime import timedelta
from pathlib import Path
from queue import Empty

import pytest
from celery import current_app
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from projects.jobs import (
    MAX_ATTEMPTS,
    cancel,
    delete_stale_uploads,
    job_task,
    lined_up_job_task,
    retry,
    run_job,
    start_job,
    sweep,
)
from projects.membership import create_project
from projects.models import Job, Member, Role
from projects.progress import CancelledError, to_the_end
from scoring.errors import InputError
from tests import factories
from tests.site import wait_until

# The heartbeat writes from a thread of its own, so the tests must commit.
pytestmark = pytest.mark.django_db(transaction=True)


@job_task("echo")
def echo(job, progress):
    progress("Echoing", 3, 3)
    return job.arguments


@job_task("other")
def other(job, progress):
    return {"wrong": True}


@lined_up_job_task("in_line")
def in_line(job, progress):
    if job.arguments.get("fails"):
        raise InputError("Bad file.")
    return {}


def sent():
    """Empties the queue, and returns the task and arguments of each message."""
    messages = []
    with current_app.connection() as broker, broker.SimpleQueue("celery", no_ack=True) as queue:
        while True:
            try:
                message = queue.get_nowait()
            except Empty:
                return messages
            messages.append((message.headers["task"], message.payload[0]))


@pytest.fixture
def lead():
    sent()
    return factories.member(create_project(slug="bench", lead=None), "Lead", Role.LEAD)


@pytest.fixture
def job(lead):
    started = start_job(echo, by=lead, title="Echo", upload=SimpleUploadedFile("a.csv", b"x"), word="hello")
    sent()
    return started


def change(job, **fields):
    Job.objects.filter(pk=job.pk).update(**fields)


def lapse(job, **fields):
    change(job, lease_until=timezone.now() - timedelta(seconds=1), **fields)


def stored(job):
    return Job.objects.get(pk=job.pk)


def test_a_job_is_sent_only_once_it_is_committed(lead):
    with transaction.atomic():
        job = start_job(echo, by=lead, title="Echo")
        assert sent() == []
    assert sent() == [(echo.name, [job.pk])]


def test_a_finished_job_has_its_report_and_last_progress_and_no_upload(job):
    assert default_storage.exists(job.upload)
    echo(job.pk)
    ended = stored(job)
    assert (ended.state, ended.result) == ("done", {"word": "hello", "file_name": "a.csv"})
    assert (ended.stage, ended.done, ended.total) == ("Echoing", 3, 3)
    assert not default_storage.exists(job.upload)


def test_a_job_that_could_not_be_stored_leaves_no_upload(lead, job):
    before = default_storage.listdir("uploads")
    with pytest.raises(TypeError):
        start_job(echo, by=lead, title="Echo", upload=SimpleUploadedFile("a.csv", b"x"), word=object())
    assert default_storage.listdir("uploads") == before


@pytest.mark.parametrize(
    ("state", "has_lapsed", "runs"),
    [
        ("queued", False, True),
        ("running", False, False),
        ("running", True, True),
        ("done", True, False),
        ("failed", True, False),
    ],
)
def test_only_a_waiting_or_abandoned_job_is_claimed(job, state, has_lapsed, runs):
    (lapse if has_lapsed else change)(job, state=state)
    echo(job.pk)
    ended = stored(job)
    assert (ended.state, ended.attempts) == (("done", 1) if runs else (state, 0))


def test_a_message_for_another_task_or_no_job_does_nothing(job):
    other(job.pk)
    echo(job.pk + 1)
    assert (stored(job).state, stored(job).attempts) == ("queued", 0)


def test_many_deliveries_at_once_run_the_job_once(job):
    calls, together = [], threading.Barrier(4)

    def deliver():
        together.wait()
        run_job(job.pk, lambda job, progress: calls.append(job.pk) or {})
        connection.close()

    threads = [threading.Thread(target=deliver) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert calls == [job.pk]


def test_a_slow_job_shows_its_progress_and_renews_its_lease(job):
    def work(claimed, progress):
        progress("Thinking", 1, 2)
        wait_until(lambda: stored(job).stage == "Thinking" and stored(job).lease_until > claimed.lease_until)
        return {"seen": stored(job).done}

    run_job(job.pk, work)
    assert stored(job).result == {"seen": 1}


def test_the_lease_is_renewed_while_a_slow_store_looks_for_the_upload(job, monkeypatch):
    def exists(name):
        claimed_until = stored(job).lease_until
        return wait_until(lambda: stored(job).lease_until > claimed_until, 10)

    monkeypatch.setattr(default_storage, "exists", exists)
    run_job(job.pk, lambda claimed, progress: {})
    assert stored(job).state == Job.State.DONE


def test_a_worker_does_not_take_over_its_own_job_when_the_lease_lapses(job):
    def work(claimed, progress):
        # In one transaction, which keeps the heartbeat out as a long write does.
        with transaction.atomic():
            lapse(job)
            sweep()
            echo(job.pk)
            return {"state": stored(job).state}

    run_job(job.pk, work)
    assert (stored(job).result, stored(job).attempts) == ({"state": "running"}, 1)
    assert sent() == []


def test_a_worker_that_was_taken_over_leaves_the_job_and_its_upload_alone(job):
    def work(claimed, progress):
        change(job, attempts=F("attempts") + 1)
        raise InputError("Too late.")

    run_job(job.pk, work)
    assert (stored(job).state, stored(job).error) == ("running", "")
    assert default_storage.exists(job.upload)


@pytest.mark.parametrize(
    ("state", "has_lapsed", "is_sent"),
    [
        ("queued", True, True),
        ("running", True, True),
        ("queued", False, False),
        ("running", False, False),
        ("done", True, False),
        ("failed", True, False),
    ],
)
def test_the_sweep_sends_a_lost_job_once_for_each_lease(job, state, has_lapsed, is_sent):
    (lapse if has_lapsed else change)(job, state=state)
    sweep()
    sweep()
    assert sent() == ([(echo.name, [job.pk])] if is_sent else [])
    assert stored(job).state == ("queued" if is_sent else state)


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (InputError("a.csv, row 2: say who read it."), "a.csv, row 2: say who read it."),
        (OSError(errno.ENOSPC, "No space left on device", "internal"), "The server's disk is full."),
        (KeyError("internal"), "Something went wrong on the server"),
    ],
)
def test_a_failure_is_explained_without_internals_and_keeps_the_upload_only_for_a_retry(job, error, shown):
    def work(claimed, progress):
        raise error

    run_job(job.pk, work)
    ended = stored(job)
    assert ended.state == "failed"
    assert ended.error.startswith(shown)
    assert "internal" not in ended.error
    delete_stale_uploads(held=set())
    assert ended.can_be_retried == default_storage.exists(job.upload) == (not isinstance(error, InputError))
    change(job, retry_until=timezone.now())
    delete_stale_uploads(held=set())
    assert not default_storage.exists(job.upload)


@pytest.mark.parametrize("value", [{"a set"}, float("nan")])
def test_a_report_that_cannot_be_stored_fails_the_job_at_once(job, value):
    run_job(job.pk, lambda job, progress: {"value": value})
    assert stored(job).state == "failed"


def test_a_job_whose_upload_has_gone_asks_for_it_again(job):
    default_storage.delete(job.upload)
    echo(job.pk)
    assert stored(job).error == "The uploaded file is no longer on the server. Upload it again."


@pytest.mark.parametrize(("deaths", "state"), [(MAX_ATTEMPTS - 1, "done"), (MAX_ATTEMPTS, "failed")])
def test_a_job_that_keeps_killing_its_worker_is_given_up(job, deaths, state):
    lapse(job, state="running", attempts=deaths)
    echo(job.pk)
    assert stored(job).state == state


def test_a_job_outlasts_a_broken_queue(lead):
    queue = Path(settings.CELERY_BROKER_TRANSPORT_OPTIONS["data_folder_out"])
    aside = queue.rename(queue.with_name("queue-aside"))
    try:
        job = start_job(echo, by=lead, title="Echo")
    finally:
        aside.rename(queue)
    assert sent() == []
    lapse(job)
    sweep()
    assert sent() == [(echo.name, [job.pk])]


def test_a_worker_cannot_see_a_message_that_is_still_being_written():
    sent()
    queue = Path(settings.CELERY_BROKER_TRANSPORT_OPTIONS["data_folder_out"])
    seen = []

    class LooksWhileBeingWritten:
        def __json__(self):
            seen.append(list(queue.glob("*.msg")))
            return "looked"

    current_app.send_task(echo.name, args=[1], headers={"probe": LooksWhileBeingWritten()})
    assert seen == [[]]
    assert sent() == [(echo.name, [1])]


def act(member, action, job, client):
    client.force_login(member.user)
    return client.post(reverse(f"api-{action}-job", args=["bench", job.pk]))


def test_a_job_that_is_cancelled_while_it_waits_never_runs_until_it_is_retried(job, lead, client):
    cancelled = act(lead, "cancel", job, client).json()
    assert (cancelled["state"], cancelled["is_cancelled"], cancelled["can_be_retried"]) == (
        "failed",
        True,
        True,
    )
    echo(job.pk)
    assert (stored(job).attempts, act(lead, "cancel", job, client).status_code) == (0, 400)
    assert act(lead, "retry", job, client).json()["state"] == "queued"
    assert (act(lead, "retry", job, client).status_code, sent()) == (400, [(echo.name, [job.pk])])
    echo(job.pk)
    assert (stored(job).state, stored(job).result["word"]) == ("done", "hello")
    assert [each.action for each in lead.project.events.order_by("number")][-2:] == [
        "job.cancelled",
        "job.retried",
    ]


@pytest.mark.parametrize(
    ("shield", "ending"), [(lambda each: each, ("failed", True)), (to_the_end, ("done", False))]
)
def test_a_running_job_stops_at_its_next_step_unless_it_has_taken_effect(job, lead, shield, ending):
    def work(claimed, progress):
        cancel(claimed, by=lead)

        def is_told():
            try:
                progress("Working", 0, 1)
            except CancelledError:
                return True

        wait_until(is_told)
        shield(progress)("Working", 1, 1)
        return {}

    run_job(job.pk, work)
    assert (stored(job).state, stored(job).is_cancelled) == ending


def test_a_retry_starts_the_count_of_lost_workers_again(job, lead):
    change(job, attempts=MAX_ATTEMPTS)
    echo(job.pk)
    assert "stopped 6 times" in stored(job).error
    retry(job, by=lead)
    echo(job.pk)
    assert stored(job).state == "done"


def test_the_job_of_someone_who_was_removed_does_not_start(job, lead):
    Member.objects.filter(pk=lead.pk).update(roles=[])
    echo(job.pk)
    assert "has been removed" in stored(job).error


def test_a_lead_sees_every_job_and_only_its_starter_sees_what_it_said(job, lead, client):
    curator = factories.member(lead.project, "Curator", Role.CURATOR)
    theirs = start_job(echo, by=curator, title="Theirs")
    change(theirs, state="failed", error="secret-model is malformed")
    pages = {}
    for member in (lead, curator):
        client.force_login(member.user)
        pages[member] = client.get(reverse("jobs", args=["bench"]))
        assert "secret-model" not in client.get(reverse("api-jobs", args=["bench"])).text
    assert (list(pages[lead].context["page"]), list(pages[curator].context["page"])) == (
        [theirs, job],
        [theirs],
    )
    assert ("secret-model" in pages[lead].text, "secret-model" in pages[curator].text) == (False, True)
    assert "No worker is running" in pages[lead].text
    assert act(curator, "cancel", job, client).status_code == 404


def test_an_upload_that_nothing_names_is_deleted_once_it_is_old(job):
    names = [
        default_storage.save(f"uploads/{name}", SimpleUploadedFile("a", b"x"))
        for name in ("old", "new", "held")
    ]
    for name in (names[0], names[2], job.upload):
        os.utime(default_storage.path(name), (0, 0))
    delete_stale_uploads(held={names[2]})
    assert [default_storage.exists(name) for name in (*names, job.upload)] == [False, True, True, True]


def test_a_retry_waits_for_the_job_that_took_its_place(job, lead):
    cancel(job, by=lead)
    start_job(echo, by=lead, title=job.title)
    with pytest.raises(InputError, match="same kind of work"):
        retry(job, by=lead)


def test_the_queue_works_after_a_full_disk_has_emptied_its_file_of_bindings(lead):
    bindings = Path(settings.CELERY_BROKER_TRANSPORT_OPTIONS["control_folder"])
    bindings.mkdir(exist_ok=True)
    (bindings / "celery.exchange").write_text("")
    job = start_job(echo, by=lead, title="Echo")
    with current_app.connection() as broker:
        assert broker.default_channel.get_table("celery")
    assert sent() == [(echo.name, [job.pk])]


def test_lined_up_jobs_wait_without_a_worker_and_each_wakes_the_next(lead, job):
    first, second, third = (start_job(in_line, by=lead, title="Import", fails=not n) for n in range(3))
    stranger = factories.member(create_project(slug="elsewhere", lead=None), "Lead", Role.LEAD)
    elsewhere = start_job(in_line, by=stranger, title="Import")
    sent()
    for each in (third, second, elsewhere):
        in_line(each.pk)
    echo(job.pk)
    assert [stored(each).state for each in (second, third, elsewhere, job)] == ["queued"] * 2 + ["done"] * 2
    assert (stored(third).attempts, sent()) == (0, [])

    in_line(first.pk)
    assert (stored(first).state, sent()) == ("failed", [(in_line.name, [second.pk])])
    cancel(second, by=lead)
    in_line(second.pk)
    assert sent() == [(in_line.name, [third.pk])]


def test_a_lined_up_job_whose_worker_died_is_done_again_before_the_next(lead):
    first, second = (start_job(in_line, by=lead, title="Import") for _ in range(2))
    lapse(first, state="running", attempts=1)
    sent()
    sweep()
    while messages := sent():
        in_line(*messages[0][1])
    assert [stored(each).state for each in (first, second)] == ["done", "done"]
