"""`run_model` against a fake endpoint. Cases are played in threads, so these tests commit."""

import base64
import io
import json
import signal
import socket
import threading
import time
from contextlib import suppress
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone
from PIL import Image, PngImagePlugin

from adjudication.episodes.models import Play, Runner
from adjudication.episodes.reports import run_report
from adjudication.episodes.runs import set_cancelled
from tests.factories import Team, case_entry, write_cases
from tests.fake_endpoint import KEY, FakeEndpoint, error, hang, listed_error, refuse, reply, rubbish
from tests.model_player import asks_for, case_of, says, turn_of

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def fake(monkeypatch):
    with FakeEndpoint(then=asks_for("CT head")) as endpoint:
        endpoint.configure(monkeypatch)
        yield endpoint


@pytest.fixture
def team(tmp_path):
    return Team.create(tmp_path, cases=[case_entry(f"c{number}") for number in (1, 2, 3)])


@pytest.fixture
def run(command):
    return lambda *more: command("run_model", "bench", "--model", "model-7b", "--concurrency", 1, *more)


def asked(fake):
    return [(case_of(request), turn_of(request)) for request in fake.requests]


def test_cases_are_played_at_once_recorded_and_scored_and_repeating_costs_nothing(team, fake, run, command):
    together = threading.Barrier(3, timeout=30)

    def once_all_have_asked(request):
        together.wait()
        return f"Here you are:\n```json\n{json.dumps(says('CT head'))}\n```"

    fake.script = [once_all_have_asked] * 3
    options = ("--concurrency", 3, "--temperature", 0, "--max-tokens", 500, "--seed", 7)
    report = run(*options)

    assert report["summary"] == "Run 1: 3 of 3 cases finished. 600 tokens in, 120 out."
    sent = fake.requests[-1].json
    assert [sent[name] for name in ("model", "temperature", "max_tokens", "seed")] == ["model-7b", 0, 500, 7]
    stored = team.project.runs.get()
    assert stored.extra["run_config"]["prompts"]["system"] == sent["messages"][0]["content"]
    trajectory = stored.trajectories.get(case__key="c1")
    assert trajectory.record.turns[0].request.revealed == "u1"
    assert trajectory.extra["turns"][0]["raw_model_text"].startswith("Here you are")
    assert trajectory.extra["turns"][1]["usage"] == {"input_tokens": 100, "output_tokens": 20}
    assert command("score", "bench")["runs"][0]["trajectories"] == 3
    assert run(*options) == report
    assert len(fake.requests) == 6


def test_an_endpoint_that_misbehaves_and_recovers_loses_no_case(team, fake, run, monkeypatch):
    fake.configure(monkeypatch, timeout=2)
    limited = error(429, headers={"retry-after-ms": 20})
    fake.script = [hang(), limited, error(502), rubbish(), "Hmm.", refuse(), says()]

    report = run("--cases", "c2")

    assert (report["finished"], report["failed"], report["calls"], report["input_tokens"]) == (1, 0, 3, 300)
    assert "could not be used. The reply holds no JSON" in fake.requests[-2].text


@pytest.mark.parametrize(
    ("answer", "words"), [("lorem {ipsum", "no JSON"), (refuse("Not for me."), "Not for me.")]
)
def test_a_models_own_failure_gets_a_second_chance_only_on_request_and_on_record(
    team, fake, run, answer, words
):
    fake.script = [says("CT head"), answer, error(400, "Too many images.")]
    assert run()["missing"] == 1
    fake.script = [answer, answer]

    report = run()

    assert (report["finished"], report["missing"], report["own_failures"]) == (2, 0, 1)
    assert words in report["warnings"][0]
    assert team.project.runs.get().own_failures == ["c1"]
    fake.requests.clear()
    assert (run()["failed"], fake.requests) == (1, [])
    report = run("--retry-failed")
    assert (report["failures"], report["second_chances"], asked(fake)) == ({}, 1, [("c1", 2)])


@pytest.mark.parametrize(
    ("answer", "requests", "words"),
    [
        (reply(says(), finish_reason="length"), 1, "cut the reply off"),
        (reply(says(), finish_reason="abort"), 7, "broke off"),
        (reply(f"<think>Perhaps {json.dumps(says())}, or"), 3, "empty reply"),
        (error(400, "Filtered.", code="content_filter"), 1, "content filter"),
        (error(400, "Too many images."), 1, "Too many images"),
        (error(500), 7, "tried 7 times"),
    ],
)
def test_an_endpoints_fault_leaves_the_case_missing_and_a_resume_keeps_its_turns(
    team, fake, run, command, answer, requests, words
):
    fake.script = [says("CT head"), *[answer] * requests]

    report = run()

    assert (report["finished"], report["missing"], list(report["failures"])) == (2, 1, ["c1"])
    assert words in report["warnings"][0]
    (scored,) = command("score", "bench")["runs"]
    assert (sorted(scored["cases"]), scored["failed"]) == (["c2", "c3"], 1)
    fake.requests.clear()
    assert run()["failures"] == {}
    assert asked(fake) == [("c1", 2)]


@pytest.mark.parametrize("answer", [error(400, "Filtered.", code="content_filter"), error(500)])
def test_cases_that_can_never_be_played_do_not_keep_a_resume_from_the_rest(
    tmp_path, fake, run, monkeypatch, answer
):
    Team.create(tmp_path, cases=[case_entry(f"c{number}") for number in range(7)])
    fake.configure(monkeypatch, retries=0)
    fake.then = lambda request: says() if case_of(request) == "c6" else answer
    with suppress(CommandError):
        run()
    report = run()
    assert (report["finished"], report["missing"]) == (1, 6)


def test_options_are_sent_and_only_what_was_in_force_is_recorded(team, fake, run, command, tmp_path):
    def particular(request):
        if "seed" in request.json:
            return listed_error(400, 'Invalid JSON payload received. Unknown name "seed": Cannot find field.')
        if "max_tokens" in request.json:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        is_cut_off = case_of(request) == "c3" and request.json["max_completion_tokens"] < 900
        return reply("", finish_reason="length") if is_cut_off else asks_for("CT head")(request)

    fake.then = particular
    options = ("--seed", 7, "--reasoning-effort", "high", "--image-detail", "low")
    options += ("--extra-fields", '{"top_k": 5}')
    assert run(*options, "--max-tokens", 100)["missing"] == 1
    report = run(*options, "--max-tokens", 900)

    last = fake.requests[-1]
    assert (last.json["reasoning_effort"], last.json["top_k"], "image_detail" in last.json) == (
        "high",
        5,
        False,
    )
    assert [part["image_url"]["detail"] for part in last.parts if "image_url" in part] == ["low"]
    usual = {"top_k": 5, "reasoning_effort": "high", "image_detail": "low"}
    assert report["sent"] == [
        {"replies": 4, "request_fields": usual | {"max_completion_tokens": 100}},
        {"replies": 2, "request_fields": usual | {"max_completion_tokens": 900}},
    ]
    assert (report["sampling"]["seed"], report["sampling"]["max_tokens"]) == (None, 900)
    assert (report["calls"], report["output_tokens"]) == (7, 140)
    command("export_run", "bench", "1", "--out", out := tmp_path / "run.json")
    exported = json.loads(out.read_text())
    assert [exported["run_config"][name] for name in ("sampling", "sent")] == [
        report["sampling"],
        report["sent"],
    ]
    assert exported["case_results"][0]["turns"][0]["request_fields"] == report["sent"][0]["request_fields"]
    assert run(*options)["sampling"] == report["sampling"]
    with pytest.raises(CommandError, match="differs in its reasoning effort"):
        run(*options, "--reasoning-effort", "low")


def test_an_option_that_the_endpoint_refused_can_be_left_out(team, fake, run):
    fake.script = [error(400, "Unrecognized request argument supplied: reasoning_effort")]
    with pytest.raises(CommandError, match="Leave the reasoning effort unset"):
        run("--reasoning-effort", "high")
    assert (run()["finished"], "reasoning_effort" in fake.requests[-1].json) == (3, False)


def test_the_terminal_shows_the_last_error_while_it_is_tried_again(team, fake):
    fake.script = [error(503, f"Overloaded, {KEY}.", headers={"retry-after-ms": 600})]
    call_command("run_model", "bench", "--model", "m", stdout=io.StringIO(), stderr=(shown := io.StringIO()))
    assert "answered 503: “Overloaded, [hidden]”. Trying again." in shown.getvalue()


def test_a_spent_quota_stops_the_run_and_fails_nothing(team, fake, run):
    fake.script = [says("CT head"), error(429, f"No credit for {KEY}", code="insufficient_quota")]
    with pytest.raises(CommandError, match=r"no quota left.* Repeat the command"):
        run()
    assert (run()["finished"], asked(fake)[:4]) == (3, [("c1", 1), ("c1", 2), ("c1", 2), ("c2", 1)])


def test_an_endpoint_that_is_down_stops_the_run_and_no_secret_is_stored(
    tmp_path, fake, run, monkeypatch, caplog
):
    Team.create(tmp_path, cases=[case_entry(f"c{number}") for number in range(7)])
    fake.configure(monkeypatch, retries=0)
    fake.script = [says("CT head") | {"assessment": f"{KEY} {fake.url}"}]
    fake.then = error(503, f"{fake.url} is down for model-7b with {KEY}")

    with pytest.raises(CommandError, match="5 cases in a row failed") as raised:
        run()

    assert Play.objects.get().episodes.filter(state="waiting").count() == 2
    database = io.StringIO()
    call_command("dumpdata", stdout=database)
    assert "[hidden] is down for [model]" in database.getvalue()
    for secret in (KEY, "127.0.0.1"):
        assert secret not in database.getvalue() + str(raised.value) + caplog.text


def test_an_address_where_nothing_listens_stops_the_run_at_its_first_case_and_fails_none(
    team, fake, run, monkeypatch
):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        fake.configure(monkeypatch, retries=1)
        monkeypatch.setenv("WORKUP_ENDPOINT_FAKE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with pytest.raises(CommandError, match=r"reached\. It was tried 2 times\. Check that it is running"):
            run()
    assert not Play.objects.get().episodes.filter(state="failed").exists()
    fake.configure(monkeypatch)
    assert run()["finished"] == 3


def test_a_reply_that_arrives_after_a_cancel_is_not_bought_again(team, fake, run):
    def cancel(request):
        set_cancelled(Play.objects.get(), True, by=team.lead)
        return says("CT head")

    fake.script = [cancel]
    report = run()
    assert (report["state"], report["finished"], report["calls"]) == ("cancelled", 0, 1)
    assert run()["state"] == "finished"
    assert asked(fake) == [(case, turn) for case in ("c1", "c2", "c3") for turn in (1, 2)]


def test_ctrl_c_waits_for_the_reply_that_is_on_its_way(team, fake, run):
    def interrupt(request):
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(1)
        return says("CT head")

    fake.script = [interrupt]
    # A shell starts background programs with this signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(CommandError, match="Interrupted"):
            run("--limit", 1)
    finally:
        signal.signal(signal.SIGINT, before)
    assert not Runner.objects.get().is_held
    assert (run("--limit", 1)["finished"], asked(fake)) == (1, [("c1", 1), ("c1", 2)])


def test_a_run_is_played_by_one_process_and_a_dead_ones_lease_is_waited_out(team, fake, run, settings):
    settings.WORKUP_JOB_LEASE_SECONDS = 3
    refusals = []

    def start_another(request):
        with pytest.raises(CommandError) as raised:
            run("--limit", 1)
        refusals.append(str(raised.value))
        return says()

    fake.script = [start_another]
    assert run("--limit", 1)["calls"] == 1
    assert "being played already" in refusals[0]
    Runner.objects.update(lease_until=timezone.now() + timedelta(seconds=0.5))
    assert run()["finished"] == 3


def test_a_resumed_run_keeps_its_options_and_its_prompts(team, fake, run, monkeypatch):
    fake.script = [says("CT head"), error(401)]
    with pytest.raises(CommandError, match="check its key"):
        run()
    for more, words in [
        (("--temperature", 1), "differs in its temperature"),
        (("--limit", 1), "unfinished cases besides these"),
        (("--cases", "c1,c9"), "no active case c9"),
        (("--concurrency", 0), "from 1 to 32"),
        (("--temperature", "nan"), "from 0 to 2"),
        (("--endpoint", "other"), "Choose one of: fake"),
    ]:
        with pytest.raises(CommandError, match=words):
            run(*more)
    monkeypatch.setattr("adjudication.benchmarks.workup.player.PROMPT_VERSION", "not yet written")
    assert run()["prompt_version"] == "1"
    assert fake.requests[2].body == fake.requests[1].body


def test_a_run_in_which_nothing_was_played_takes_the_new_options(team, fake, run):
    fake.script = [error(400, "Too odd."), error(401)]
    with pytest.raises(CommandError, match="check its key"):
        run()
    report = run("--cases", "c2,c3", "--limit", 1, "--temperature", 1, "--seed", 7)
    assert [report[name] for name in ("number", "cases", "finished", "failures")] == [1, 1, 1, {}]
    assert (asked(fake)[2:], fake.requests[-1].json["temperature"]) == ([("c2", 1), ("c2", 2)], 1)
    play = Play.objects.get()
    assert (play.seed, play.run.extra["run_config"]["seed"]) == (7, 7)


def test_a_mistyped_model_is_named_to_whoever_may_see_it_and_its_run_gives_way(team, fake, run, client):
    fake.script = [error(404, "The model model-7c does not exist.")]
    with pytest.raises(CommandError, match="The model model-7c does not exist"):
        run("--name", "mine", "--model", "model-7c")
    client.force_login(team.lead.user)
    assert "The model model-7c does not exist" in client.get(reverse("runs", args=["bench"])).text
    assert "model-7c" not in str(run_report(team.project.runs.get(), named=False))

    report = run("--name", "mine")
    assert [report[name] for name in ("number", "name", "model", "finished")] == [2, "mine", "model-7b", 3]
    assert team.project.runs.get(number=1).is_withdrawn


def examination(number, modality, acquisition, **more):
    return {
        "figure": f"Secret figure {number}",
        "image_caption": "Secret caption",
        "key_findings": f"Finding {number}",
        "image_paths": [f"images/secret-name-{number}.png"],
        "meta_info": {"modality": modality, "acquisition": acquisition, "imaged_region": "brain", **more},
    }


@pytest.mark.parametrize(
    ("setting", "turns", "images"),
    [
        ("official", 4, 1),
        ("oracle-findings", 4, 1),
        ("history-only", 1, 0),
        ("all-images-at-once", 1, 2),
        ("gold-order-reveal", 3, 2),
        ("random-order-reveal", 3, 2),
    ],
)
def test_hidden_stays_hidden_in_every_byte_that_the_endpoint_receives(
    tmp_path, fake, run, setting, turns, images
):
    units = [
        examination(1, "CT", "plain"),
        examination(2, "MRI", "FLAIR"),
        examination(3, "PET", "FDG", time_past=-30),
    ]
    entry = case_entry(
        "secret-id",
        clinical_history="Headache, at a cost of $budget.",
        case_title="Secret title",
        notes="Secret field",
        diagnostic_steps=[{"source": "Secret figure 2", "essential": "essential"}],
        imaging_examinations=units,
    )
    for path in write_cases(tmp_path / "bench", [entry]).parent.glob("images/*"):
        text = PngImagePlugin.PngInfo()
        text.add_text("Comment", "Secret metadata")
        Image.open(path).copy().save(path, pnginfo=text)
    team = Team.create(tmp_path, cases=[entry])
    team.set_protocol(budget=3)
    fake.then = asks_for("CT head", "PET of the brain", "The caption, please", "MRI brain")

    assert run("--setting", setting)["finished"] == 1

    last = fake.requests[-1]
    pictures = [base64.b64decode(url.removeprefix("data:image/png;base64,")) for url in last.images]
    assert (len(fake.requests), len(pictures)) == (turns, images)
    assert all(Image.open(io.BytesIO(picture)).size == (8, 8) for picture in pictures)
    sent = [f"{r.path} {r.headers} {r.body.decode()}" for r in fake.requests]
    received = "".join([*sent, *(picture.decode("latin-1") for picture in pictures)]).casefold()
    record = team.case("secret-id").revision.record
    hashes = [digest for picture in record.all_pictures() for digest in (picture.sha256, picture.pixels)]
    for hidden in ("secret", "glio", "metastasis", "temporal", "essential", "fdg", '"u1', "bench", *hashes):
        assert hidden not in received
    assert "a cost of $budget." in received
    assert ("flair" in received) == (images == 2)
    assert ("finding 1" in received, "finding 2" in received) == (setting == "oracle-findings", False)
    assert last.json["response_format"]["json_schema"]["schema"]["properties"]["action"]["enum"] == ["stop"]
