"""A run that is exported, and imported elsewhere, is the same run."""

import json

import pytest
from django.core.management import CommandError
from django.urls import reverse

from adjudication.releases.exporting import export_run
from adjudication.review.models import ExposureType
from adjudication.trajectories.importing import import_runs
from adjudication.trajectories.models import Verdict
from adjudication.trajectories.records import SETTINGS
from adjudication.trajectories.runs import published_runs, published_trajectories
from projects.membership import find_project
from projects.models import Role
from tests import factories
from tests.agents import Agent
from tests.factories import Team, case_entry, result_entry
from tests.fake_endpoint import KEY, FakeEndpoint, error
from tests.model_player import asks_for


def contents(slug):
    project = find_project(slug)
    verdicts = Verdict.objects.filter(trajectory__run__project=project)
    return (
        {run.name: (run.values | {"player": ""}, run.failures) for run in published_runs(project)},
        {(each.run.name, each.case.key): each.data for each in published_trajectories(project)},
        {(each.trajectory.run.name, each.trajectory.case.key, each.judge): each.data for each in verdicts},
    )


def check_round_trip(command, folder, source, target, judges=("best", "rules")):
    for run in published_runs(find_project(source)):
        out = folder / "exported" / str(run.number)
        command("export_run", source, run.number, "--out", out)
        report = command("import_run", target, out, "--name", run.name)
        assert not [warning for warning in report["warnings"] if "in the project" in warning]
    assert contents(source)[1]
    assert contents(source) == contents(target)
    for judge in judges:
        here, there = (command("score", slug, "--judge", judge)["runs"] for slug in (source, target))
        assert [(run["metrics"], run["cases"]) for run in here] == [(r["metrics"], r["cases"]) for r in there]


def awkward_cases():
    """Two pictures of one name, a prior examination, a photograph and a follow-up."""
    entry = case_entry("c2")
    first, second, third = entry["imaging_examinations"]
    first["image_paths"] = ["images/c2/a/same.png", "images/c2/b/same.png"]
    second["meta_info"]["time_past"], third["meta_info"]["time_past"] = 2, -1
    photograph = {
        "figure": "Photo",
        "image_paths": ["images/c2/p.png"],
        "meta_info": {"modality": "Photograph"},
    }
    entry["imaging_examinations"].append(photograph)
    return [case_entry("c1"), entry]


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_played_run_comes_back_the_same(db, tmp_path, command, setting):
    team, _ = (Team.create(tmp_path, slug, awkward_cases()) for slug in ("bench", "other"))
    team.set_protocol(budget=2)
    agent = Agent(team, setting=setting)
    while agent.start().status_code == 200:
        requests = ["MRI of the knee", "CT of the head"]
        while not agent.episode["finished"]:
            agent.ask(requests.pop()) if agent.sees["may_request"] else agent.stop()
    check_round_trip(command, tmp_path, "bench", "other")

    document = json.loads((tmp_path / "exported/1/benchmark_full.json").read_text())
    config, result = document["run_config"], document["case_results"][0]
    assert (config["case_revisions"], config["player"]) == ({"c1": 1, "c2": 1}, "agent")
    assert config["matcher_version"]
    assert config["workup_judge_versions"]["rules"]
    assert document["run_progress"]["is_final"] is True
    assert ("reveal_order" in result["debug"]) == setting.endswith("reveal")
    assert result["turns"][-1]["prompt_kind"].endswith("forced_stop") == bool(result["requests"])


def test_a_models_run_keeps_its_prompts_and_failures(transactional_db, tmp_path, command, monkeypatch):
    for slug in ("bench", "other"):
        Team.create(tmp_path, slug, [case_entry("c1"), case_entry("c2")])
    with FakeEndpoint(then=asks_for("CT head")) as fake:
        fake.configure(monkeypatch)
        fake.script = [error(413)]
        command("run_model", "bench", "--model", "m", "--concurrency", 1)
    check_round_trip(command, tmp_path, "bench", "other")
    text = (tmp_path / "exported/1/benchmark_full.json").read_text()
    document = json.loads(text)
    assert document["run_config"]["prompts"]["system"] == fake.requests[0].json["messages"][0]["content"]
    assert "Three weeks of headache" in document["case_results"][0]["turns"][0]["prompt_text"]
    assert [failure["case_id"] for failure in document["failures"]] == ["c1"]
    assert not [secret for secret in (KEY, "127.0.0.1") if secret in text]


@pytest.mark.parametrize("name", ["neuro12", "corners"])
def test_the_sample_runs_come_back_the_same(shared, tmp_path, command, name):
    for slug in ("bench", "other"):
        command("import_cases", slug, shared / name / "cases.json")
    for folder in sorted((shared / name / "runs").iterdir()):
        command("import_run", "bench", folder, "--name", folder.name)
    check_round_trip(command, tmp_path, "bench", "other", ("imported:rule", "imported:llm"))
    # Nothing is lost of a result but the benchmark's own metrics.
    for run in published_runs(find_project("bench")):
        given = json.loads((shared / name / "runs" / run.name / "benchmark_full.json").read_text())
        written = {each["case_id"]: each for each in json.loads(export_run(run)[0])["case_results"]}
        for result in given["case_results"]:
            for part in ("turns", "requests", "judge"):
                assert written[result["case_id"]][part] == result[part]


def test_a_spreadsheets_answers_come_back_the_same(team, tmp_path, command):
    Team.create(tmp_path, "other")
    (tmp_path / "answers.csv").write_text("case_id,model,diagnosis\nc1,sheet-model,Glioma\n")
    command("import_run", "bench", tmp_path / "answers.csv")
    check_round_trip(command, tmp_path, "bench", "other")


def test_no_address_or_key_of_an_endpoint_leaves(team, tmp_path):
    result = result_entry()
    result["turns"][0] |= {"provider_meta": {"served_at": "https://gpu.example/v1"}, "prompt_text": "Kept."}
    file = factories.write_run(tmp_path / "run", [result], api_key="hunter2", base_url="gpu.example", seed=7)
    failure = {"case_id": "c2", "error": "401 from https://gpu.example/v1 for sk-hunter2hunter2"}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"failures": [failure]}))
    import_runs(team.project, file)
    text = export_run(published_runs(team.project).get())[0].decode()
    assert "hunter2" not in text
    assert "gpu.example" not in text
    assert '"seed": 7' in text
    assert "401 from" in text
    assert "Kept." in text


@pytest.mark.parametrize("route", ["export-run", "api-export-run"])
def test_a_download_is_an_exposure_and_is_refused_to_the_blind(team, client, route):
    team.import_run()
    team.read_twice()
    address = reverse(route, args=["bench", 1])
    client.force_login(factories.member(team.project, "Reading lead", Role.LEAD, Role.READER).user)
    refused = client.get(address)
    assert refused.status_code == 403
    assert "secret-model" not in refused.text
    client.force_login(team.curator.user)
    assert client.get(address).json()["run_config"]["target_model"] == "secret-model"
    assert set(team.curator.exposures.values_list("of", flat=True)) == {
        ExposureType.RUN_IDENTITY,
        ExposureType.REFERENCE,
    }


def test_the_command_says_what_is_wrong_and_overwrites_nothing(team, tmp_path, command):
    team.import_run()
    Agent(team)
    out = tmp_path / "out.json"
    for run, message in (("nine", r"1 \(secret-model\)"), ("an-agent", "no finished case yet")):
        with pytest.raises(CommandError, match=message):
            command("export_run", "bench", run, "--out", out)
    assert command("export_run", "bench", "secret-model", "--out", out)["trajectories"] == 1
    assert command("import_run", "bench", out)["unchanged"] == 1
    with pytest.raises(CommandError, match="exists already"):
        command("export_run", "bench", "1", "--out", out)
