"""`export_training`: which trajectories are sound, how they are written, and what each earns."""

import json
import re
from itertools import count

import pytest
from django.core.management import CommandError

from adjudication.benchmarks.tools.records import Message, ToolCall, ToolTrajectory
from adjudication.benchmarks.tools.training import TRAINING
from adjudication.gold.labels import derive
from adjudication.releases.placements import place
from adjudication.releases.training import reason_to_leave_out
from cases.revisions import revise
from tests.benchmarks import samples
from tests.benchmarks.test_benchmark_scores import SOUND, measured, ruled
from tests.factories import case_entry, result_entry

THOROUGH = ("Figure 1", None, "Figure 2")
MATCHES = {"request_match": "appropriate_but_unavailable"}


@pytest.fixture
def export(command, tmp_path):
    """Gives the report, the conversations and the rewards."""
    numbers = count()

    def run(*flags):
        out = tmp_path / f"out{next(numbers)}"
        report = command("export_training", "bench", "--out", out, *flags)
        texts = [(out / f"{name}.jsonl").read_text() for name in ("trajectories", "rewards")]
        written = {f"images/{file.name}" for file in out.glob("images/*")}
        assert written == set(re.findall(r"images/[\w.]+", texts[0]))
        return report, *([json.loads(line) for line in text.splitlines()] for text in texts)

    return run


def with_agent(crew, answers=None, letter="A", **changes):
    case = samples.add_case(crew.project, samples.tool_case(crew.project)).revision.record
    samples.add_run(crew.project, {"c1": samples.tool_trajectory(case, letter, **changes)})
    crew.read_twice(answers)
    crew.read_twice(answers)


def test_a_sound_agent_is_written_with_each_call_paired_to_its_result(crew, export):
    with_agent(crew, {"call_needed": "not_needed"})
    report, (row,), (earned,) = export("--consistency-weight", 1, "--call-weight", 0.25)

    assert [each["role"] for each in row["messages"]] == ["user", "assistant", "tool", "tool", "assistant"]
    assert row["messages"][1]["tool_calls"][1] == {
        "id": "call_2",
        "type": "function",
        "function": {"name": "search", "arguments": '{"query": "cardiomegaly"}'},
    }
    assert row["messages"][3] == {"role": "tool", "tool_call_id": "call_2", "content": "A large heart."}
    assert (row["provenance"], row["physician_adjudicated"], report["sound"]) == ("physicians", True, 1)
    assert (earned["reward"], earned["parts"]) == (1.5, {"correct": True, "consistency": 1, "calls": 2})
    assert earned["sources"] == {"correct": "physicians", "consistency": "physicians"}


@pytest.mark.parametrize(
    ("given", "reason", "reward"),
    [
        ({"letter": "B"}, "wrong_answer", 0),
        ({"answers": {"measurement_valid": "invalid"}}, "invalid_measurement", 0.8),
        ({"answers": {"measurement_used": "contradicts"}}, "contradicted_measurement", 0.8),
        ({"answers": {"call_skipped": "one"}}, "skipped_call", 1.3),
        ({"answers": {"answerable": "no"}}, "case_unusable", 1.3),
        ({"result": None}, "incomplete_log", 0.8),
    ],
)
def test_an_unsound_agent_gets_a_reward_and_no_conversation(crew, export, given, reason, reward):
    with_agent(crew, **given)
    report, rows, (earned,) = export()
    assert (report["left_out"], rows, earned["left_out_because"]) == ({reason: 1}, [], reason)
    assert earned["reward"] == pytest.approx(reward)


@pytest.mark.parametrize("kind", ["call_needed", "call_skipped", "measurement_valid", "measurement_used"])
def test_one_open_question_keeps_an_agent_from_being_sound(kind):
    def reason(**given):
        case = derive(ruled(measured(view="PA"), usable="yes", answerable="yes", **given))
        faults = TRAINING.appraise(case, "best")[1].faults
        return reason_to_leave_out(TRAINING, case, case.data.trajectories[0], faults)

    assert reason(**SOUND) is None
    assert reason(**{name: value for name, value in SOUND.items() if name != kind}) == "unsettled"


def test_a_held_out_case_stays_behind_with_those_that_have_its_image(crew, export, command, tmp_path):
    with_agent(crew)
    sibling = samples.add_case(crew.project, samples.tool_case(crew.project), "sealed").revision.record
    apart = samples.add_case(crew.project, sibling.model_copy(update={"evidence": ()}).tidied(), "apart")
    played = {"sealed": samples.tool_trajectory(sibling, "A")}
    samples.add_run(crew.project, played, "other")
    assert export()[0]["warnings"] == []
    [warning] = place(crew.project, "held_out", cases=["sealed"])["warnings"]
    assert warning.startswith("1 other case has an image of these: c1.")
    with pytest.raises(CommandError, match=r"Nothing is left.*held-out case: c1"):
        export()

    said = Message(role="assistant", text="A")
    samples.add_run(crew.project, {apart.key: ToolTrajectory(messages=[said], answer="A")}, "third")
    report, rows, rewards = export()
    assert [row["case_id"] for row in rows + rewards] == ["apart"]
    assert (report["sharing_cases"], report["images"]) == (1, 0)
    assert report["warnings"] == ["1 case is left out for having an image of a held-out case: c1."]
    assert "sealed" not in str(report)
    assert command("export_cases", "bench", "--out", tmp_path / "cases")["cases"] == 2


def test_an_answer_that_nobody_has_judged_has_no_reward(crew, export):
    samples.add_case(crew.project, samples.tool_case(crew.project))
    said = Message(role="assistant", text="Hard to say.", calls=[ToolCall(name="look", result="")])
    samples.add_run(crew.project, {"c1": ToolTrajectory(messages=[said], answer="Hard to say.")})
    report, _, (earned,) = export()
    assert (earned["reward"], earned["sources"]["correct"], report["unknown_rewards"]) == (None, None, 1)
    assert report["left_out"] == {"case_unsettled": 1}

    crew.read_twice()
    crew.read_twice()
    _, (row,), _ = export()
    assert [each["role"] for each in row["messages"]] == ["user", "assistant", "tool", "assistant"]
    assert row["messages"][0]["content"][1]["image_url"]["url"] == row["case_images"][0]


def test_a_workup_becomes_calls_and_results_until_its_case_changes_or_is_held_out(team, export):
    team.import_run([result_entry(requests=THOROUGH, final="Glioblastoma")])
    team.read_twice()
    assert export()[0]["left_out"] == {"unsettled": 1}
    team.read_twice(MATCHES)

    _, (row,), (earned,) = export()

    roles = " ".join(each["role"] for each in row["messages"])
    assert roles == "system user assistant tool user assistant tool assistant tool user assistant"
    assert [each["content"] for each in row["messages"] if each["role"] == "tool"] == [
        "CT, non-contrast, brain, current",
        "That request brought nothing.",
        "MRI, T1 post-gadolinium, brain, current",
    ]
    assert (
        json.loads(row["messages"][-1]["content"])["current_differential"][0]["diagnosis"] == "Glioblastoma"
    )
    assert not [
        word for word in ("Caption", "tumour-", "Title", "Unspecified") if word in str(row["messages"])
    ]
    assert (earned["reward"], earned["sources"]["correct"]) == (pytest.approx(1.2), "by_definition")

    team.set_protocol(accept_reference=True)
    case = team.case()
    revise(case, case.revision.record.model_copy(update={"history": "New."}), based_on=1, by=None, reason="")
    assert export()[0]["left_out"] == {"case_changed": 1}
    team.import_cases([case_entry("c2")])
    place(team.project, "held_out", cases=["c1"])
    with pytest.raises(CommandError, match="has a trajectory yet"):
        export()


@pytest.mark.parametrize(
    ("requests", "answers", "reason"),
    [
        (["Figure 2"], {"diagnosis_grade": 1}, "wrong_answer"),
        (["Figure 1"], {"request_match": "u1"}, "unsupported_guess"),
        (["Figure 2"], {"image_reading": "invented_finding"}, "unsound_reading"),
        (["Figure 2"], {"stopping": "premature"}, "premature_stop"),
        (["Figure 2"], {"request_match": "u3"}, "mismatched_request"),
        (["Figure 2"], {"stopping": "late"}, None),
    ],
)
def test_a_workup_is_left_out_for_what_readers_found(team, export, requests, answers, reason):
    team.set_protocol(accept_reference=True, depth="full", readers=1)
    team.import_run([result_entry(requests=requests)])
    team.read(team.first, {"diagnosis_grade": 2, "request_match": "u2"} | answers)
    _, rows, (earned,) = export()
    assert (earned["left_out_because"], len(rows)) == (reason, reason is None)
    assert [(row["provenance"], row["physician_adjudicated"]) for row in rows] in ([], [("accepted", False)])


def test_imported_labels_and_automatic_grades_keep_their_names(team, export):
    team.set_protocol(depth="final")
    team.read_twice()
    team.import_run([result_entry(requests=["Figure 2"], final="Glioblastoma multiforme")])
    assert export()[2][0]["sources"]["correct"] == "rules"
    assert export("--judge", "physicians")[2][0]["reward"] is None
    grades = [
        ("diagnosis_grade", "Glioblastoma multiforme", 3),
        ("location_grade", "right | temporal lobe |", 1),
    ]
    team.import_reads([("c1", reader, *grade) for reader in "AB" for grade in grades])

    report, (row,), _ = export()

    assert (row["provenance"], row["physician_adjudicated"]) == ("imported", False)
    assert (row["case_provenance"], report["provenance"]) == ("physicians", {"imported": 1})


def test_a_right_workup_that_no_reader_saw_is_not_called_adjudicated(team, export):
    team.set_protocol(accept_reference=True, depth="final")
    entry = result_entry(requests=["Figure 2"], final="Glioblastoma", side="left")
    entry["turns"][-1]["final_location"]["substructure"] = "white matter"
    team.import_run([entry])
    assert export()[0]["left_out"] == {"unread": 1}


def test_other_kinds_and_bad_weights_are_refused(staged, client):
    client.force_login(staged.curator.user)
    assert "For training" not in client.get("/p/bench/exports/").text
    assert "holds staged questions" in client.get("/p/bench/exports/training/", follow=True).text
    for query in ("call_weight=nan", "call_weight=-1", "consistency_weight=101", "judge=rules"):
        refused = client.get(f"/api/v1/projects/bench/exports/training/?{query}")
        assert (refused.status_code, "staged" in refused.text) == (400, False)


def test_an_imported_log_comes_out_as_it_went_in(crew, command, export, tmp_path):
    samples.add_case(crew.project, samples.tool_case(crew.project))
    call = {"id": "call_1", "type": "function", "function": {"name": "view", "arguments": '{"zoom": 2}'}}
    messages = [
        {"role": "system", "content": "Use the tools."},
        {"role": "user", "content": "Is the heart enlarged?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "A supine film."},
        {"role": "assistant", "content": "The answer is A."},
    ]
    (tmp_path / "log.jsonl").write_text(json.dumps({"case_id": "c1", "model": "m", "messages": messages}))
    command("import_run", "bench", tmp_path / "log.jsonl")
    crew.read_twice()
    crew.read_twice()
    assert export()[1][0]["messages"] == messages
