"""Runs that were played while an endpoint's faults were stored as the model's."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from adjudication.episodes.models import Episode, ModelCall
from adjudication.trajectories.models import Run
from tests.benchmarks import samples
from tests.factories import Team, case_entry
from tests.fake_endpoint import FakeEndpoint
from tests.model_player import case_of, says

pytestmark = pytest.mark.django_db(transaction=True)
MIGRATION = "0004_faults_of_endpoints"
CUT_OFF = "The reply was cut off at the limit on output tokens."
FILTERED = "It was a refusal: “The endpoint's content filter withheld the reply.”"


@pytest.fixture
def fake(monkeypatch):
    with FakeEndpoint(then="Hmm.") as endpoint:
        endpoint.configure(monkeypatch)
        yield endpoint


@pytest.fixture
def run(command):
    return lambda: command("run_model", "bench", "--model", "m", "--concurrency", 1)


def migrate():
    apps = MigrationLoader(None).project_state(("episodes", MIGRATION)).apps
    migration = import_module(f"adjudication.episodes.migrations.{MIGRATION}")
    migration.classify(apps, SimpleNamespace(connection=connection))


def test_only_three_whole_but_unusable_replies_stay_the_models_failure(tmp_path, fake, run):
    stored = {
        "prose": {},
        "refused": {"text": "", "problem": "It was a refusal: “No.”"},
        "empty": {"text": " "},
        "cut": {"problem": CUT_OFF},
        "aborted": {"text": "<think>It may"},
        "filtered": {"text": "", "problem": FILTERED},
        "down": {},
    }
    Team.create(tmp_path, cases=[case_entry(key) for key in stored])
    failures = run()["failures"] | {"down": "The endpoint “fake” answered 500."}
    Run.objects.update(own_failures=[], failures=failures)
    ModelCall.objects.update(is_written_off=True)
    for key, values in stored.items():
        ModelCall.objects.filter(episode__case__key=key).update(**values)

    migrate()

    assert Run.objects.get().own_failures == ["prose", "refused"]
    fake.requests.clear()
    fake.then = says()
    assert (run()["finished"], list(map(case_of, fake.requests))) == (5, list(stored)[2:])


@pytest.mark.parametrize(("first", "requests"), [({"text": ""}, 1), ({"problem": CUT_OFF}, 1), ({}, 0)])
def test_a_question_that_the_endpoint_spoilt_is_missing_and_is_alone_asked_again(
    tmp_path, fake, run, command, first, requests
):
    project = samples.empty_team(tmp_path).project
    samples.add_case(project, samples.staged_case(project))
    fake.script = ["Hmm."] * 3 + [r"\boxed{A}"]
    run()
    ModelCall.objects.filter(turn=1).update(**first)

    migrate()

    assert (Episode.objects.get().state, len(Run.objects.get().failures)) == (
        ("failed", 1) if requests else ("finished", 0)
    )
    fake.requests.clear()
    fake.then = r"\boxed{B}"
    assert (run()["finished"], len(fake.requests)) == (1, requests)
    assert command("score", "bench")["runs"][0]["metrics"]["case_accuracy"]["mean"] == requests
