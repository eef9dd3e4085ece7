"""Series that are grouped into examinations, and runs in which a request reveals a whole one."""

import json

import pytest
from django.core.management import CommandError
from django.http import QueryDict
from django.urls import reverse

from adjudication.curation.editor import EditorPage, save_from_editor
from adjudication.episodes.model_runs import RunOptions, prepare_run
from adjudication.purge.purging import purge
from adjudication.trajectories.models import Trajectory
from cases import drafts
from cases.diffs import differences
from cases.edits import with_changed_unit
from cases.merging import merge
from projects.membership import find_project
from scoring.errors import InputError
from tests.agents import Agent
from tests.benchmarks.workup.test_export_run import check_round_trip
from tests.editor_tab import Tab
from tests.episodes.test_doctors import Doctor
from tests.factories import Team, case_entry
from tests.fake_endpoint import FakeEndpoint
from tests.model_player import asks_for

NAME = "Zanzibar protocol"
# Modality, sequence, contrast, days past, tier, cost and examination.
SERIES = (
    ("CT", "non-contrast", "NO", None, 1, 100, ""),
    ("MRI", "T1", "NO", None, 2, 10, NAME),
    ("MRI", "T1 post-gadolinium", "YES", None, 3, 20, NAME),
    ("MRI", "FLAIR", "NO", None, 2, 5, "zanzibar  PROTOCOL"),
    ("MRI", "T2", "NO", 400, None, 1, NAME),
    ("MRI", "DWI", "NO", -30, None, 1, NAME),
)
BOTH, PLAIN, CT = "MRI brain with and without contrast", "MRI brain without contrast", "CT head"


def grouped(key="c1"):
    """Figures 3 and 4 are essential."""
    by_key = {f"Figure {number}": each for number, each in enumerate(SERIES, 1)}
    names = ("modality", "acquisition", "contrast", "time_past")
    return case_entry(
        key,
        imaging_examinations=[
            {
                "figure": figure,
                "image_paths": [f"images/{key}/{figure[-1]}.png"],
                "preferred_order": each[4],
                "meta_info": dict(zip(names, each, strict=False), imaged_region="brain"),
            }
            for figure, each in by_key.items()
        ],
        diagnostic_steps=[{"source": f"Figure {number}", "essential": "essential"} for number in (3, 4)],
        workup={
            "costs": {figure: each[5] for figure, each in by_key.items()},
            "examinations": {figure: each[6] for figure, each in by_key.items()},
        },
    )


@pytest.fixture
def team(db, tmp_path):
    return Team.create(tmp_path, cases=[grouped()])


def play(team, *requests, **options):
    agent = Agent(team, **{"reveal": "examination"} | options)
    while agent.start().status_code == 200:
        for request in requests:
            agent.ask(request)
        agent.stop(current_differential=[{"diagnosis": "Glioblastoma", "probability": 1}])
    return agent


def shown(agent):
    turns = Trajectory.objects.get(run=agent.play.run).record.turns[1:]
    return [" ".join(each.evidence for each in turn.shown) for turn in turns]


def scores(command):
    return {run["name"]: run for run in command("score", "bench")["runs"]}


def regroup(team, unit, name):
    draft = drafts.start_change(team.case(), by=team.curator)
    sent = QueryDict(f"{unit}-examination={name}")
    draft = save_from_editor(EditorPage.of(draft), sent, [f"{unit}-examination"], by=team.curator).draft
    drafts.publish(draft, by=team.curator, seen=draft.version, reason="Regrouped.", check_cost=lambda: None)


@pytest.mark.parametrize(
    ("requests", "came", "figures"),
    [
        # Recall, burden, invalid requests, order and cost.
        ([CT, BOTH], ["u1", "u3 u2 u4"], (1, 2 / 4, 0, 1, 135)),
        ([BOTH, CT], ["u3 u2 u4", "u1"], (1, 2 / 4, 0, 0, 135)),
        ([BOTH, "FLAIR"], ["u3 u2 u4", ""], (1, 1 / 3, 1 / 2, 1, 35)),
        ([PLAIN], ["u2 u4"], (1 / 2, 1 / 2, 0, 0, 15)),
        # Of five ordered pairs, the two with the CT after an unenhanced series are wrong.
        ([PLAIN, CT, "MRI with gadolinium"], ["u2 u4", "u1", "u3"], (1, 2 / 4, 0, 3 / 5, 135)),
        (["Prior MRI brain"], ["u5"], (0, 1, 0, 0, 1)),
    ],
)
def test_a_request_reveals_its_examination_and_is_scored_on_what_came(team, command, requests, came, figures):
    agent = play(team, *requests)
    assert shown(agent) == came
    (run,) = scores(command).values()
    metrics = run["cases"]["c1"]
    assert [metrics[name] for name in ("S_ER", "B_opt", "B_inv", "S_order", "cost")] == pytest.approx(figures)
    assert metrics["num_requests"] == len(requests)
    assert agent.episode["reveal"] == "examination"
    assert b"zanzibar" not in b"".join(agent.received).lower()


def test_one_reveal_of_all_that_is_ranked_has_no_order(team, command):
    regroup(team, "u1", NAME)
    assert shown(play(team, BOTH)) == ["u3 u1 u2 u4"]
    assert scores(command)["an-agent / whole examinations"]["cases"]["c1"]["S_order"] is None


def test_one_series_is_the_default_and_a_run_keeps_the_rule_that_it_started_with(team):
    before = Agent(team)
    team.set_protocol(reveal="examination")
    after, passive = Agent(team), Agent(team, setting="history-only")
    team.set_protocol(reveal="series")
    for agent, series in ((before, 1), (after, 3)):
        agent.start()
        agent.ask(BOTH)
        assert (len(agent.sees["evidence"]), agent.sees["requests_left"]) == (series, 5)
    assert "reveal" not in {*before.episode, *before.play.run.values, *passive.play.run.values}
    with pytest.raises(InputError, match="makes no requests"):
        Agent(team, setting="all-images-at-once", reveal="examination")


def test_regrouping_changes_no_question_score_or_episode_under_way(team, command):
    play(team, CT, BOTH)
    under_way = Agent(team, "another", reveal="examination")
    under_way.start()
    before, labels, figures = team.case().revision.record, team.labels(), scores(command)
    regroup(team, "u4", "")

    after = team.case().revision.record
    assert [change.label for change in differences(before, after)] == ["Figure 4, examination"]
    assert (team.labels(), scores(command)) == (labels, figures)
    under_way.ask(BOTH)
    assert len(under_way.sees["evidence"]) == 3
    assert shown(play(team, BOTH, model="a third")) == ["u3 u2"]
    merged = merge(before, with_changed_unit(before, "u1", examination="CT 1"), after)
    assert [merged.record.evidence[place].examination for place in (0, 3)] == ["CT 1", ""]


def test_a_settled_match_chooses_the_examination_and_is_met_by_any_of_its_series(team, command, tmp_path):
    team.set_protocol(depth="full")
    play(team, BOTH, "Tumour protocol", "Staging scan", model="met")
    play(team, "Tumour protocol", model="missed")
    answers = (("met / whole examinations | 1", "Figure 4"), ("missed / whole examinations | 1", "Figure 2"))
    team.import_reads([("c1", who, "request_match", *each) for who in ("Ann", "Ben") for each in answers])

    assert ("request_match", "staging scan | Figure 2 | Figure 3 | Figure 4") in team.labels()
    assert [run["mismatched"] for run in scores(command).values()] == [[], ["c1"]]
    assert shown(play(team, "Tumour protocol")) == ["u2 u3 u4"]
    file = tmp_path / "requests.jsonl"
    file.write_text(json.dumps({"case_id": "c1", "request": "Tumour protocol", "revealed": ["Figure 4"]}))
    assert "along" not in command("match", "bench", file)["results"][0]
    file.write_text(json.dumps({"case_id": "c1", "request": "T1 post", "revealed": ["Figure 4"]}))
    (found,) = command("match", "bench", file, "--reveal", "examination")["results"]
    assert (found["evidence"], found["along"]) == ("Figure 3", ["Figure 2"])


def test_runs_under_different_rules_are_not_ranked_together(team, command, client, release):
    def ranks():
        return [run["rank"] or run["not_ranked"] for run in scores(command).values()]

    play(team, BOTH)
    assert ranks() == [1]
    play(team, BOTH, reveal="series")
    play(team, reveal="", setting="history-only")
    assert ranks() == ["other_reveal_rule", 1, 1]
    team.set_protocol(reveal="examination")
    assert ranks() == [1, "other_reveal_rule", 1]

    client.force_login(team.lead.user)
    why, compare = (
        "under another rule: a request revealed one series",
        reverse("compare-runs", args=["bench"]),
    )
    assert why in (page := client.get(reverse("results", args=["bench"])).text)
    assert ("Not ranked: another reveal rule" in page, "Not ranked: 1 of 1" in page) == (True, False)
    assert "had different rules" in client.get(compare, {"a": 1, "b": 2}).text
    assert "had different rules" not in client.get(compare, {"a": 1, "b": 3}).text
    folder = release("--provisional")
    assert why in (folder / "README.md").read_text()
    command("verify_release", folder)


def test_an_agents_scores_name_the_rule(db, tmp_path):
    agent = play(Team.create(tmp_path, cases=[grouped(f"c{number}") for number in range(5)]), BOTH)
    told = agent.get(reverse("api-agent-scores", args=["bench"])).json()
    assert (told["reveal"], told["metrics"]["S_ER"]["mean"]) == ("examination", 1)


def test_the_grouping_and_the_run_survive_exports_and_a_purge_reaches_the_name(
    team, command, release, tmp_path
):
    def names(slug):
        return [unit.examination for unit in find_project(slug).cases.get().revision.record.evidence]

    play(team, CT, BOTH)
    command("export_cases", "bench", "--out", tmp_path / "cases")
    command("import_cases", "other", tmp_path / "cases" / "cases.json")
    check_round_trip(command, tmp_path, "bench", "other")
    command("import_release", "copy", release("--provisional"))
    assert names("other") == names("copy") == names("bench")
    assert command("score", "copy")["runs"][0]["cases"] == command("score", "bench")["runs"][0]["cases"]

    purge(team.project, text="Zanzibar", reason="A name.", by=team.lead)
    assert "zanzibar" not in str(names("bench")).lower()
    assert shown(play(team, BOTH, model="later")) == ["u3 u2 u4"]


def test_a_training_export_says_the_rule_and_answers_a_call_with_every_series(team, command, tmp_path):
    play(team, BOTH)
    team.read_twice({"reveal_order": [["u1"], ["u2", "u3", "u4", "u5"]]})
    team.read_twice()
    assert command("export_training", "bench", "--out", tmp_path / "training")["left_out"] == {}
    text = (tmp_path / "training" / "trajectories.jsonl").read_text()
    row = json.loads(text)
    assert row["reveal"] == "examination"
    assert "all the series of that examination" in str(row["messages"][0])
    assert (text.count("images/"), "zanzibar" in text.lower()) == (3, False)


def test_a_doctor_is_told_the_rule_and_gets_every_series(team):
    doctor = Doctor(team, reveal="examination")
    assert "You get all its series" in doctor.start()
    page = doctor.ask(BOTH)
    assert all(f"MRI, {sequence}," in page for sequence in ("T1", "T1 post-gadolinium", "FLAIR"))
    assert "zanzibar" not in page.lower()


def test_a_model_is_told_the_rule_and_resumes_under_its_own(transactional_db, tmp_path, command, monkeypatch):
    team = Team.create(tmp_path, cases=[grouped()])
    with FakeEndpoint(then=asks_for(BOTH)) as fake:
        fake.configure(monkeypatch)
        team.set_protocol(reveal="examination")
        name = prepare_run(team.project, RunOptions(model="m")).run.name
        team.set_protocol(reveal="series")
        with pytest.raises(CommandError, match="“examination” resumes it"):
            command("run_model", "bench", "--model", "m")
        report = command("run_model", "bench", "--model", "m", "--reveal", "examination")
        with pytest.raises(CommandError, match="differs in its reveal rule"):
            command("run_model", "bench", "--model", "m", "--name", name, "--reveal", "series")
    assert (report["number"], report["reveal"], report["prompt_version"]) == (
        1,
        "examination",
        "1+examinations-1",
    )
    system, *_, last = fake.requests[-1].json["messages"]
    assert "all the series of that examination" in system["content"]
    assert sum(part["type"] == "image_url" for part in last["content"]) == 3
    assert "zanzibar" not in fake.requests[-1].text.lower()


def editor_page(tab):
    return tab.client.get(tab.url("editor", tab.draft_id)).text


def test_the_editor_previews_reveals_under_the_protocols_rule(team):
    def previewed():
        page = editor_page(Tab(team.curator, team.case())).partition("What a model is given")[2]
        return [
            each.count("current</p>") + each.count("examination</p>")
            for each in page.split("asks in order")[1:]
        ]

    assert previewed() == [1] * 5
    team.set_protocol(reveal="examination")
    assert previewed() == [1, 3, 1]


def test_a_case_that_groups_no_series_reveals_those_of_one_modality_and_time_together(db, tmp_path):
    team = Team.create(tmp_path, cases=[grouped() | {"workup": {}}])
    assert shown(play(team, CT, BOTH)) == ["u1", "u3 u2 u4"]
    assert shown(play(team, BOTH, model="other", reveal="series")) == ["u3"]


def test_a_cases_own_grouping_is_never_widened(db, tmp_path):
    own = {"examinations": {"Figure 2": "First", "Figure 3": "First"}}
    assert shown(play(Team.create(tmp_path, cases=[grouped() | {"workup": own}]), BOTH)) == ["u3 u2"]


def test_an_examination_takes_one_request_of_the_budget(team, command):
    team.set_protocol(budget=1)
    assert command("check_cases", "bench")["counts"]["over_budget"] == 1
    team.set_protocol(reveal="examination")
    assert command("check_cases", "bench")["counts"]["over_budget"] == 0


def test_ungrouped_series_are_pointed_out_under_the_rule_and_grouped_by_one_button(db, tmp_path, command):
    team = Team.create(tmp_path, cases=[grouped() | {"workup": {}}, grouped("c2")])
    assert command("check_cases", "bench")["counts"]["ungrouped"] == 0
    team.set_protocol(reveal="examination")
    assert command("check_cases", "bench")["counts"]["ungrouped"] == 1
    tab = Tab(team.curator, team.case("c1"))
    assert 'data-action="examinations"' in editor_page(tab)
    tab.save(action="examinations")
    assert [unit.examination for unit in tab.draft.record.evidence] == ["", *["MRI 1"] * 3, "", ""]
