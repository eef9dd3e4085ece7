"""`run_model` on the other kinds, against a fake endpoint. Cases are played in threads, so most commit."""

import json
from contextlib import suppress
from itertools import count

import pytest
from django.core.management import CommandError

from adjudication.episodes.models import Play
from adjudication.episodes.runs import set_cancelled
from cases.revisions import revise
from tests.benchmarks import samples
from tests.fake_endpoint import FakeEndpoint, error, ollama, refuse, reply

threaded = pytest.mark.django_db(transaction=True)
PAGE, API = "/p/bench/runs/", "/api/v1/projects/bench/"
FLU = {"diagnoses": [{"diagnosis": "Meningitis", "findings": ["Fever", "photophobia", "neck stiffness"]}]}


@pytest.fixture
def fake(monkeypatch):
    with FakeEndpoint() as endpoint:
        endpoint.configure(monkeypatch)
        yield endpoint


@pytest.fixture
def run(command):
    return lambda *more: command("run_model", "bench", "--model", "m", "--concurrency", 1, *more)


def played(crew, name="m"):
    return crew.project.runs.get(name=name).trajectories.get().record


@threaded
def test_stages_come_in_one_conversation_and_a_cancel_costs_no_reply(staged, fake, run, command):
    def cancel(request):
        set_cancelled(Play.objects.get(), True, by=staged.lead)
        return r"<think>Private.</think>It bleeds. \boxed{B}"

    fake.script = [cancel, r"\boxed{A}"]
    assert (run()["state"], len(fake.requests)) == ("cancelled", 1)
    assert run()["summary"] == "Run 2: 1 of 1 case finished. 200 tokens in, 40 out."

    first, second = fake.requests
    assert second.json["messages"][:3] == [
        *first.json["messages"],
        {"role": "assistant", "content": r"It bleeds. \boxed{B}"},
    ]
    assert [len(each.images) for each in (first, second)] == [1, 2]
    assert "response_format" not in second.json
    for later in ("How is it treated?", "A) Coiling", "[Figure 2]", "[Table 1] Blood tests", "| INR | 1.0 |"):
        assert (later in first.text, later in second.text) == (False, True)
    for hidden in ("aneurysm", "Blood.", "A sac.", ".png", "circulatory"):
        assert hidden not in second.text
    assert [(r.stage, r.letter, r.option) for r in played(staged).replies] == [
        ("s1", "B", "CT angiography"),
        ("s2", "A", "Coiling"),
    ]
    scored = {each["name"]: each["metrics"] for each in command("score", "bench")["runs"]}
    assert scored["m"]["case_accuracy"]["mean"] == 1


@threaded
def test_a_stage_without_a_usable_reply_is_wrong_and_a_resume_does_not_ask_it_again(staged, fake, run):
    fake.script = ["Hmm.", refuse(), r"\boxed{Z}", error(400, "Too many images."), r"\boxed{A}"]
    assert "Too many images" in run()["failures"]["c1"]
    report = run()

    assert (report["finished"], report["unanswered"], len(fake.requests)) == (1, 1, 5)
    assert "1 question got no usable reply" in report["summary"]
    assert [(r.letter, r.error) for r in played(staged).replies] == [
        ("", "Z is not one of the options."),
        ("A", ""),
    ]


def knowing(path):
    """A model that knows every answer, as long as it is sent the scenario."""
    cases = [json.loads(line)["exam_creation"]["final_policy"] for line in path.read_text().splitlines()]

    def answer(request):
        last = request.text.rpartition("\nQuestion ")[2]
        asked = (q for case in cases if case["scenario"][:80] in request.text for q in case["mcqs"])
        return next(
            (rf"\boxed{{{q['correct_answer']}}}" for q in asked if q["question"][-80:] in last), "Eh?"
        )

    return answer


@threaded
def test_a_model_that_knows_every_answer_is_never_wrong_whatever_its_endpoint_does(
    shared, crew, fake, run, command, monkeypatch
):
    command("import_cases", "bench", path := shared / "liveclin/demo.jsonl")
    fake.configure(monkeypatch, retries=0)
    knows = knowing(path)

    def after(good, answer):
        requests = count()
        return lambda request: knows(request) if next(requests) < good else answer

    def questions(name):
        (scored,) = (each for each in command("score", "bench")["runs"] if each["name"] == name)
        return scored["metrics"]["question_accuracy"]

    for name, faulty in {
        "length": after(7, reply(r"Perhaps \boxed{J}, but", finish_reason="length")),
        "abort": after(20, reply(r"Perhaps \boxed{J}, but", finish_reason="abort")),
        "credit": after(12, error(400, "Your credit balance is too low.")),
        "context": ollama(knows, context=3000),
    }.items():
        fake.then = faulty
        with suppress(CommandError):
            run("--name", name, "--max-tokens", 100)
        assert questions(name)["mean"] in (1, None)
        assert Play.objects.get(run__name=name).episodes.exclude(state="finished").exists()
        fake.then = ollama(knows, context=32768)
        report = run("--name", name, "--max-tokens", 4000)
        assert (report["missing"], report["unanswered"], questions(name)["mean"]) == (0, 0, 1)
        assert sum(each["replies"] for each in report["sent"]) == 46


@threaded
def test_a_cut_off_round_leaves_an_explained_case_missing(explained, fake, run):
    fake.script, fake.then = [FLU, reply(FLU, finish_reason="length")], FLU
    report = run("--strategy", "dual-inference")
    assert (report["missing"], report["own_failures"], report["needs_higher_limit"]) == (1, 0, True)
    assert (run("--strategy", "dual-inference")["finished"], len(fake.requests)) == (1, 4)


@threaded
def test_a_held_out_case_is_played_as_its_release_has_it(crew, fake, run, command, tmp_path):
    record = samples.staged_case(crew.project)
    case = samples.add_case(crew.project, record)
    samples.add_case(crew.project, record, "c2")
    command("place_cases", "bench", "held_out", "c1")
    command("release", "bench", "1.0", "--provisional", "--out", tmp_path / "out")
    revise(case, record.model_copy(update={"history": "Rewritten."}), based_on=1, by=None, reason="")
    fake.then = r"\boxed{A}"

    assert run("--release", "1.0", "--cases", "c1")["name"] == "m (release 1.0)"
    assert record.history in fake.requests[0].text


@threaded
def test_dual_inference_fails_on_unreadable_replies_and_goes_on_from_its_last_step(explained, fake, run):
    fake.script, fake.then = [FLU, "Prose.", {"diagnoses": []}, "Prose."], FLU
    report = run("--strategy", "dual-inference")
    assert "Turn 2 had 3 unusable replies" in report["failures"]["c1"]
    assert "could not be used. The reply holds no JSON" in fake.requests[2].text
    assert not explained.project.runs.get(number=2).trajectories.exists()

    assert run("--strategy", "dual-inference", "--retry-failed")["calls"] == 6
    rounds = played(explained, "m / dual-inference").rounds
    assert [each.title for each in rounds] == ["Inference 1", "Recall 1", "Examination 1"]
    assert (run()["setting"], len(played(explained, "m / plain").rounds)) == ("plain", 1)
    with pytest.raises(CommandError, match="differs in its strategy"):
        run("--name", "m / dual-inference")
    with pytest.raises(CommandError, match="Leave it out, or give a strategy: plain"):
        run("--setting", "history-only")


def test_the_page_and_the_api_start_a_run_with_a_strategy(explained, fake, client):
    client.force_login(explained.curator.user)
    page = client.get(PAGE).text
    assert ('name="strategy"' in page, 'name="setting"' in page) == (True, False)
    client.post(PAGE, {"endpoint": "fake", "model": "a", "strategy": "dual-inference"})
    assert client.post(f"{API}runs/", {"model": "b"}).json()["setting"] == "plain"
    assert explained.project.runs.get(number=2).settings.setting == "dual-inference"


def test_a_strategy_is_refused_for_workups(team, fake, run):
    with pytest.raises(CommandError, match="take no strategy"):
        run("--strategy", "plain")


def test_what_suits_only_workups_is_hidden_and_refused(tools, fake, client, run):
    client.force_login(tools.lead.user)
    with pytest.raises(CommandError, match="import its log"):
        run()
    page = client.post(PAGE, {"endpoint": "fake", "model": "m"}).text
    assert page.count("import its log") == 1
    assert not [link for link in ("/agents/", "/baselines/", "/1/export/") if link in page]
    for method, route, body in [
        (client.post, "agents/", {"model": "m"}),
        (client.post, "baselines/", {"member": tools.first.number}),
        (client.post, "match/", {"requests": [{"case_id": "c1", "request": "CT"}]}),
        (client.get, "baselines/", None),
        (client.get, "runs/1/export/", None),
    ]:
        refused = method(API + route, body, content_type="application/json")
        assert (refused.status_code, "holds tool-using agents" in refused.text) == (400, True)
    for route in ("agents/", "baselines/enrol/", "checks/requests/", "runs/1/export/"):
        assert "holds tool-using agents" in client.get(f"/p/bench/{route}", follow=True).text
    assert tools.project.runs.count() == 1
