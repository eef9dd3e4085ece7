"""Pointing, from a player's reply to S_point in a release. The pictures are 8 pixels square."""

import csv
import io
import json
import re

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils.html import strip_tags

from adjudication.judges.verdicts import JUDGE_NAMES
from adjudication.purge.purging import purge
from adjudication.results.agent_scores import _told
from adjudication.results.leaderboard import compared
from adjudication.results.project_scores import live_board
from adjudication.review import queue, same_person
from adjudication.review.blinding.visibility import record_points
from adjudication.review.eligibility import still_to_read
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.importing import import_runs
from cases.blackouts import black_out
from projects.models import Role
from scoring.errors import InputError
from tests.agents import Agent
from tests.factories import Team, case_entry, complete, result_entry
from tests.fake_endpoint import FakeEndpoint, error
from tests.model_player import case_of, says, turn_of
from tests.releases.test_publishing import licensed

BOX = [{"x": 2, "y": 2, "width": 2, "height": 2}]
INSIDE, OUTSIDE = {"image": 1, "x": 0.5, "y": 0.25}, {"image": 1, "x": 0.9, "y": 0.9}


def pointing(point, case_id="c1", unit="Figure 2"):
    result = result_entry(case_id, requests=(unit,), final="Glioblastoma")
    result["turns"][-1]["final_location"]["point"] = point
    return result


def box(team, value, case_id="c1", image="Figure 2"):
    team.import_reads([(case_id, reader, "lesion", image, value) for reader in ("Ann", "Ben")])


def scores(command):
    return {run["name"]: run for run in command("score", "bench")["runs"]}


def s_point(command):
    return {name: run["cases"]["c1"]["S_point"] for name, run in scores(command).items()}


def asked_points(team):
    refresh_stale(team.project)
    return team.case().questions.filter(kind="point_hit", asked=True).count()


@pytest.mark.parametrize(
    ("gold", "expected"),
    [
        ("2,2,2,2", {"hit": 1, "miss": 0, "silent": 0, "unasked": None}),
        ("none", {"hit": 0, "miss": 0, "silent": 0, "unasked": None}),
        ("diffuse", {"hit": None, "miss": None, "silent": None, "unasked": None}),
    ],
)
def test_a_point_is_scored_by_the_gold_of_its_image(team, command, gold, expected):
    team.import_run([pointing(INSIDE)], "hit")
    team.import_run([pointing(OUTSIDE)], "miss")
    team.import_run([pointing(None)], "silent", points=True)
    team.import_run(model="unasked")
    box(team, gold)

    assert s_point(command) == expected
    assert {name: run["metrics"]["S_point"]["mean"] for name, run in scores(command).items()} == expected
    assert asked_points(team) == 0


def test_a_project_without_a_pointing_run_has_no_trace_of_it(team, command, release, client):
    team.import_run()
    client.force_login(team.lead.user)

    assert "point" not in json.dumps(command("score", "bench"))
    assert "S_point" not in client.get(reverse("results", args=["bench"])).text
    assert "points" not in team.project.runs.get().values
    assert "point" not in team.case().trajectories.get().data
    assert "S_point" not in (release("--provisional") / "tables/scores.jsonl").read_text()


def test_a_point_without_gold_waits_for_the_boxes_and_then_goes_to_readers(team, command, client):
    team.set_protocol(ask_lesion=True)
    team.import_run([pointing(INSIDE)], "on-gold")
    team.import_run([pointing(INSIDE, unit="Figure 1")], "elsewhere")
    team.read(team.first, {"lesion": BOX})
    team.read(team.second, {"lesion": "none"})
    assert asked_points(team) == 0
    assert s_point(command) == {"on-gold": None, "elsewhere": None}

    team.rule({"lesion": BOX})
    assert asked_points(team) == 1
    waiting = scores(command)["elsewhere"]["metrics"]["S_point"]
    assert (waiting["mean"], waiting["ungraded"]) == (None, 1)

    read = queue.next_read(team.first, Role.READER)
    client.force_login(team.first.user)
    page = client.get(reverse("read", args=["bench", read.pk])).text
    assert page.count("data-point=") == 1
    assert 'data-point="4.0 2.0"' in page
    assert "elsewhere" not in page
    assert "on-gold" not in page
    complete(read, {"point_hit": "yes"})
    team.read(team.second, {"point_hit": "no"})
    assert s_point(command)["elsewhere"] is None
    team.rule({"point_hit": "no"})
    assert s_point(command) == {"on-gold": 1, "elsewhere": 0}


def test_a_point_waits_until_it_is_known_which_image_will_be_boxed(db, tmp_path):
    team = Team.create(tmp_path, cases=[case_entry(diagnostic_steps=[])])
    team.set_protocol(ask_lesion=True)
    team.import_run([pointing(INSIDE)])
    team.read(team.first)
    team.read(team.second, {("evidence_need", "u2"): "optional"})
    assert asked_points(team) == 0

    team.rule({("evidence_need", "u2"): "optional"})
    assert asked_points(team) == 1


@pytest.mark.parametrize("settled_by", ["boxes", "readers"])
def test_a_point_keeps_its_score_through_a_blackout_and_its_purge(team, command, release, settled_by):
    team.import_run([pointing(INSIDE)], "pointer")
    if settled_by == "boxes":
        box(team, "2,2,2,2")
    else:
        team.import_reads([("c1", reader, "point_hit", "pointer", "yes") for reader in ("Ann", "Ben")])
    original = team.case().trajectories.get().record.point.sha256

    black_out(original, [(0, 0, 1, 1)], by=team.curator)
    assert s_point(command) == {"pointer": 1}
    command("verify_release", release("--provisional"))
    purge(team.project, image=original, reason="A name.", by=team.lead)

    assert s_point(command) == {"pointer": 1}
    assert original not in json.dumps(team.case().trajectories.get().data)


def test_whoever_has_seen_a_point_is_never_asked_to_box_that_case(team, client):
    team.set_protocol(ask_lesion=False)
    team.import_run([pointing(INSIDE)])
    team.read_twice()
    read = queue.next_read(team.first, Role.READER)
    client.force_login(team.first.user)
    assert "data-point=" in client.get(reverse("read", args=["bench", read.pk])).text
    complete(read)

    team.set_protocol(ask_lesion=True)

    assert asked_points(team) == 0
    assert not still_to_read(team.first).filter(kind="lesion").exists()
    assert queue.next_read(team.first, Role.READER) is None
    assert [each.kind for each in queue.next_read(team.second, Role.READER).questions.all()] == ["lesion"]


@pytest.mark.parametrize("sees_first", [True, False])
def test_linking_accounts_voids_a_box_drawn_after_the_other_saw_a_point(team, sees_first):
    team.set_protocol(ask_lesion=True, readers=1)
    if sees_first:
        record_points(team.first, team.case().pk)
    team.read(team.second, {"lesion": BOX})
    record_points(team.first, team.case().pk)

    same_person.declare(team.second, team.first, is_same=True, reason="She said so.", by=team.lead)

    states = [team.labels()[key]["state"] for key in (("lesion", "Figure 2"), ("laterality", None))]
    assert states == ["open" if sees_first else "agreed", "agreed"]


def test_a_point_waits_for_the_ruling_on_an_image_that_was_not_asked(team):
    team.import_run([pointing(INSIDE)])
    team.import_reads(
        [("c1", "Ann", "lesion", "Figure 2", "none"), ("c1", "Ben", "lesion", "Figure 2", "diffuse")]
    )
    assert asked_points(team) == 0


def test_a_run_with_ungraded_points_has_a_mean_with_its_bounds(db, tmp_path, command, client, release):
    keys = [f"c{number}" for number in range(1, 13)]
    team = Team.create(tmp_path, cases=[case_entry(key) for key in keys])
    team.import_run([pointing(INSIDE, key) for key in keys], "hits")
    team.import_run([pointing(OUTSIDE, key) for key in keys], "misses")
    team.import_run([result_entry(key) for key in keys], "unasked")

    def gold(some):
        team.import_reads([(key, by, "lesion", "Figure 2", "2,2,2,2") for key in some for by in "AB"])
        return compared(live_board(team.project, "best"), 1, 2, "S_point").difference

    difference = gold(keys[:6])
    assert (difference.mean, difference.n) == (1, 6)
    assert difference.low < 0
    for judge in JUDGE_NAMES:
        runs = {run["name"]: run for run in command("score", "bench", "--judge", judge)["runs"]}
        hits, misses, unasked = (runs[name]["metrics"]["S_point"] for name in ("hits", "misses", "unasked"))
        parts = ("mean", "n", "ungraded", "at_least", "at_most")
        assert [[each[part] for part in parts] for each in (hits, misses)] == [
            [1, 6, 6, 0.5, 1],
            [0, 6, 6, 0, 0.5],
        ]
        assert hits["low"] < 0.5 < misses["high"]
        assert (unasked["mean"], unasked["ungraded"], runs["unasked"]["cases"]["c1"]["S_point"]) == (
            None,
            0,
            None,
        )
    client.force_login(team.lead.user)
    for page in (reverse("results", args=["bench"]), reverse("run-results", args=["bench", 1])):
        assert re.search(r"0\.50\W* up to 1\.00", strip_tags(client.get(page).text))
    board = client.get(reverse("results", args=["bench"])).text
    assert re.search(r"<strong>0\.50</strong>.*up to 1\.00", board)
    assert "6 ungraded, and 1.00 on the rest" in board
    own = client.get(reverse("run-results", args=["bench", 1])).text
    assert ">0.50 up to 1.00</strong>" in own
    assert 'S_point</code></td><td class="number">0.50 up to 1.00<' in own
    both = client.get(reverse("compare-runs", args=["bench"]), {"a": 1, "b": 2}).text
    assert re.findall(r"[\d.]+ up to [\d.]+", both) == [
        "0.50 up to 1.00",
        "0.00 up to 0.50",
        "0.00 up to 1.00",
    ]
    covered = "only 6 of 12 scored; 6 ungraded"
    sheet = client.get(reverse("result-table", args=["bench", "comparison", "csv"]), {"a": 1, "b": 2})
    assert covered in sheet.text
    for table in ("leaderboard", "slices"):
        sheet = client.get(reverse("result-table", args=["bench", table, "csv"]), {"metric": "S_point"})
        rows = {row["run"]: row for row in csv.DictReader(io.StringIO(sheet.content.decode("utf-8-sig")))}
        assert [float(rows["hits"][f"S_point {part}"]) for part in parts[2:]] == [6, 0.5, 1]
        assert (rows["unasked"]["S_point at_most"], rows["hits"]["S_point coverage"]) == ("", covered)
    assert "0.50 up to 1.00" in client.get(reverse("result-table", args=["bench", "leaderboard", "tex"])).text
    assert [_told(hits)[part] for part in parts] == [1, 6, 6, 0.5, 1]
    assert [_told(hits | {"n": 4})[part] for part in parts] == [None, 4, 6, None, None]
    call_command("score", "bench", stdout=(printed := io.StringIO()))
    assert re.search(r"0\.50 up to 1\.00 .* \(6 ungraded, and 1\.00 on the rest", printed.getvalue())
    folder = release("--provisional")
    command("verify_release", folder)
    assert "1.00 of 6 scored; 0.50 up to 1.00" in (folder / "README.md").read_text()

    assert gold(keys[6:]).low > 0
    assert "at_most" not in scores(command)["hits"]["metrics"]["S_point"]


def test_training_leaves_out_a_wrong_lesion_and_neither_it_nor_the_audit_holds_a_box(
    team, command, tmp_path, client
):
    team.set_protocol(accept_reference=True, ask_lesion=True, depth="final", readers=1)
    team.import_run([pointing({"image": 1, "x": 0.4375, "y": 0.3125})], "on-it")
    team.import_run([pointing(OUTSIDE)], "off-it")
    team.read(team.first, {"lesion": BOX})
    team.read(team.first)
    team.rule_again("lesion", BOX, team.case().questions.get(kind="lesion").subject)

    report = command("export_training", "bench", "--out", tmp_path / "out")

    assert (report["sound"], report["left_out"]) == (1, {"wrong_lesion": 1})
    exported = "".join(file.read_text() for file in (tmp_path / "out").glob("*.jsonl"))
    audited = json.dumps(list(team.project.events.values()), default=str)
    assert not [word for word in ("width", "2,2,2,2", "0.4375") if word in exported + audited]
    assert "on-it" not in audited
    client.force_login(team.lead.user)
    assert client.get(reverse("audit", args=["bench"])).status_code == 200


def test_results_show_points_over_boxes_and_count_the_wrong_lesions(db, tmp_path, command, client):
    team = Team.create(tmp_path, cases=[case_entry("c1"), case_entry("c2")])
    team.import_run([pointing(INSIDE), pointing(OUTSIDE, "c2")], "pointer")
    team.import_run([result_entry("c1"), result_entry("c2")], "unasked")
    box(team, "2,2,2,2")
    box(team, "2,2,2,2", "c2")
    client.force_login(team.lead.user)

    def page(name, *arguments, **query):
        response = client.get(reverse(name, args=["bench", *arguments]), query)
        assert response.status_code == 200
        return response.text

    assert scores(command)["pointer"]["wrong_lesion"] == {"cases": ["c2"], "of": 2, "ungraded": 0}
    assert scores(command)["pointer"]["metric_sources"]["S_point"] == {"imported": 2}
    assert 'wrong_lesion=1">1 of 2</a>' in page("results")
    wrong = page("run-results", 1, wrong_lesion=1)
    assert 'data-case="c1"' not in wrong
    assert "point miss" in wrong
    assert '<rect x="2" y="2"' in wrong
    assert "point hit" in page("trajectory-grades", team.case().pk, 1)
    assert 'data-metric="S_point"' in page("compare-runs", metric="S_point")
    assert "marked-picture" not in page("run-results", 2, metric="S_point")
    page("result-slices", metric="S_point")
    for table in ("leaderboard", "trajectories", "comparison"):
        assert "S_point" in page("result-table", table, "csv", a=1, b=2)


@pytest.mark.parametrize("flags", [(), ("--public",)])
def test_points_survive_export_and_releases(team, command, release, tmp_path, flags):
    team.import_cases([licensed()])
    team.import_run(model="unasked")
    release("--provisional", version="0.9", out="before")
    team.import_run([pointing({"image": 1, "x": "50%", "y": "25%"})], "pointer")
    box(team, "2,2,2,2")
    stored = team.project.runs.get(name="pointer").trajectories.get()
    assert stored.extra["point_repairs"] == ["The point was read as percentages."]

    command("export_run", "bench", "pointer", "--out", tmp_path / "run")
    assert import_runs(team.project, tmp_path / "run")["unchanged"] == 1

    folder = release("--provisional", *flags)
    command("verify_release", folder)
    rows = map(json.loads, (folder / "tables/scores.jsonl").read_text().splitlines())
    assert {row["run"]: row["S_point"] for row in rows} == {"unasked": None, "pointer": 1}
    assert "S_point" in (folder / "README.md").read_text()
    command("import_release", "copy", folder)
    assert command("score", "copy")["runs"][1]["metrics"]["S_point"]["mean"] == 1


def test_a_sheet_of_reads_can_settle_a_point(team, command):
    team.import_run([pointing(INSIDE)], "pointer")
    subjects = {"Ann": "pointer", "Ben": "Figure 2 at 0.5,0.25"}
    team.import_reads([("c1", reader, "point_hit", subject, "yes") for reader, subject in subjects.items()])

    assert s_point(command) == {"pointer": 1}


def test_a_number_counts_the_images_that_the_file_says_were_attached(team):
    result = pointing({**INSIDE, "image": 2})
    labels = ("Figure 2::unknown.png", "Figure 2::tumour-2.png")
    result["turns"][-1]["attached_images"] = [{"label": label} for label in labels]
    team.import_run([result])

    assert team.case().trajectories.get().record.point.evidence == "u2"


def test_a_sheet_of_answers_can_carry_points(team, command, tmp_path):
    def sheet(*rows):
        path = tmp_path / "answers.csv"
        path.write_text("\n".join(["case_id,model,diagnosis,Point image,point_x,point_y", *rows]))
        return path

    with pytest.raises(InputError, match="no image “Figure 9”"):
        import_runs(team.project, sheet("c1,a,Glioma,Figure 9,0.5,0.25"))
    rows = ("c1,a,Glioma,figure 2 #1,0.5,0.25", "c1,b,Glioma,Figure 2,90%,90%", "c1,c,Glioma,,,")
    import_runs(team.project, sheet(*rows))
    box(team, "2,2,2,2")

    assert s_point(command) == {"a": 1, "b": 0, "c": None}
    command("export_run", "bench", "a", "--out", tmp_path / "run")
    assert import_runs(team.project, tmp_path / "run", name="a")["unchanged"] == 1


def test_an_agent_points_only_if_asked_and_may_send_its_stop_again(team):
    location = {"region": "brain", "point": {"image": 1, "x": "50%", "y": "25%"}}
    asked, unasked = Agent(team, points=True), Agent(team)
    for agent in (asked, unasked):
        agent.start()
        agent.ask("CT head")
        assert [agent.stop(turn=2, final_location=location).status_code for _ in "12"] == [200, 200]

    assert asked.episode["points"]
    assert asked.episode["repairs"] == ["The point was read as percentages."]
    assert "points" not in unasked.episode
    assert "not asked to point" in unasked.episode["repairs"][0]
    point, none = (each.play.run.trajectories.get().record.point for each in (asked, unasked))
    assert (point.evidence, point.x, point.y, point.size, none) == ("u1", 0.5, 0.25, (8, 8), None)
    with pytest.raises(InputError, match="shown no image"):
        Agent(team, setting="history-only", points=True)


@pytest.mark.django_db(transaction=True)
def test_a_model_is_asked_to_point_and_only_its_own_failure_scores_0(tmp_path, command, monkeypatch):
    team = Team.create(tmp_path, cases=[case_entry(key) for key in ("c1", "c2", "c3")])
    box(team, "2,2,2,2", image="Figure 1")

    def play(request):
        if case_of(request) != "c1":
            return "Hmm." if case_of(request) == "c2" else error(400)
        said = says("CT head" if turn_of(request) == 1 else "")
        return said | {"final_location": said["final_location"] | {"point": INSIDE}}

    with FakeEndpoint(then=play) as fake:
        fake.configure(monkeypatch)
        command("run_model", "bench", "--model", "m", "--cases", "c1")
        assert not any("point at" in each.text or "Image 1" in each.text for each in fake.requests)
        command("run_model", "bench", "--model", "m", "--points", "--concurrency", 1)
        with pytest.raises(CommandError, match="differs in its pointing"):
            command("run_model", "bench", "--model", "m", "--name", "m / pointing")

    told = fake.requests[3].text
    assert "Image 1:" in told
    assert "Figure" not in told
    assert "tumour" not in told
    run = scores(command)["m / pointing"]
    assert {key: each["S_point"] for key, each in run["cases"].items()} == {"c1": 1, "c2": 0}
    assert run["missing"] == 1
    assert team.project.runs.get(name="m").trajectories.get().record.point is None
