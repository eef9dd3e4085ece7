"""Every kind's release is redacted without changing a score. Every name here is made up."""

import json

import pytest

from adjudication.releases.verification import verify_release
from adjudication.trajectories.importing import import_runs
from tests.benchmarks import samples
from tests.benchmarks.released import holding, read_all, start, written
from tests.benchmarks.test_release_kinds import figures
from tests.release_files import document

RESULT = '{"ratio": 0.58, "PatientName": "Marrable^Z", "mrn": 4471234, "at": "2024-05-31"}'


def played(project, kind):
    if kind == "explained":
        return samples.explained_case(), samples.explained_trajectory()
    if kind == "staged":
        case = samples.staged_case(project)
        return case, samples.staged_trajectory(case)
    case = samples.tool_case(project)
    return case, samples.tool_trajectory(case, result=RESULT)


@pytest.mark.parametrize("kind", ["staged", "explained", "tools"])
def test_a_release_is_redacted_and_scores_as_the_project_does(crew, kind):
    case, trajectory = played(crew.project, kind)
    start(crew, case.with_history(f"Pt: Ottoline Quillfeather. {case.history}"), trajectory)
    read_all(crew)
    folder = written(crew)
    assert [holding(folder, each) for each in ("Quillfeather", "Marrable", "4471234")] == [[], [], []]
    assert [run["cases"] for run in document(folder, "scores.json")["best"]["runs"]] == figures(crew.project)
    assert document(folder, "manifest.json")["unsettled_cases"] == []
    verify_release(folder)


def test_an_export_for_training_is_redacted(crew, command, tmp_path):
    case = samples.tool_case(crew.project, history="Pt: Ottoline Quillfeather.")
    trajectory = samples.tool_trajectory(case, "A", result=RESULT)
    start(crew, case, trajectory.model_copy(update={"messages": trajectory.messages[1:]}))
    read_all(crew)
    report = command("export_training", "bench", "--out", (out := tmp_path / "training"))
    assert (report["sound"], len(report["warnings"])) == (1, 2)
    assert holding(out, "Pt: [redacted]") == ["trajectories.jsonl"]
    assert [holding(out, each) for each in ("Quillfeather", "Marrable", "4471234")] == [[], [], []]


def test_a_tools_result_is_sifted_on_import_and_stays_json(crew, tmp_path):
    samples.add_case(crew.project, samples.tool_case(crew.project))
    call = {"id": "1", "function": {"name": "header", "arguments": "{}"}}
    messages = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": RESULT},
        {"role": "assistant", "content": "B"},
    ]
    (log := tmp_path / "log.jsonl").write_text(json.dumps({"question_id": "c1", "messages": messages}))
    assert "left out of: tools' calls" in import_runs(crew.project, log)["warnings"][-1]
    (stored,) = crew.case().trajectories.get().record.calls
    assert json.loads(stored.result) == json.loads(RESULT) | dict.fromkeys(
        ["PatientName", "mrn"], "[redacted]"
    )
    assert import_runs(crew.project, log)["unchanged"] == 1
