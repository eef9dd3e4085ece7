import json

import pytest

from adjudication.trajectories.conversations import answer_in, split_conversation
from adjudication.trajectories.records import Said
from adjudication.trajectories.runs import published_runs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Doctor-AI : Hi! \n Patient-AI : It itches.\nPlan: none",
            [("Doctor-AI", "Hi!"), ("Patient-AI", "It itches.\nPlan: none")],
        ),
        (
            "Doctor: Why? Patient: I told my doctor: pain.",
            [("Doctor", "Why?"), ("Patient", "I told my doctor: pain.")],
        ),
        ("**Arzt:** Wo?\n**Kranke:** Hier.\nPlan: ja", [("Arzt", "Wo?"), ("Kranke", "Hier.\nPlan: ja")]),
        ("No speakers at 10:30.", [("", "No speakers at 10:30.")]),
    ],
)
def test_a_cell_is_split_by_speaker(text, expected):
    assert [(each.speaker, each.text) for each in split_conversation(text)] == expected


def test_the_answer_is_the_models_and_not_the_patients():
    assert (
        answer_in(split_conversation("Doctor: So. **Final Diagnosis:** Acne\nDoctor: Bye.\nPatient: Thanks."))
        == "Acne"
    )


def chat_log(folder, said):
    roles = {"system": "You are Llama.", "user": said, "assistant": "I see.\nFinal diagnosis: Glioma"}
    messages = [{"role": role, "content": text} for role, text in roles.items()]
    (path := folder / "talk.jsonl").write_text(
        json.dumps({"case_id": "c1", "model": "m", "messages": messages})
    )
    return path


def sheet(folder, said):
    (path := folder / "talk.csv").write_text(
        f'case_id,model,conversation\nc1,m,"User: {said}\nAssistant: I see.\nFinal diagnosis: Glioma"\n'
    )
    return path


@pytest.mark.parametrize("write", [chat_log, sheet])
def test_a_conversation_imports_is_rated_by_turn_and_released(write, team, command, release, tmp_path):
    path = write(tmp_path, "My head hurts. MRN: 12345678")
    assert command("import_run", "bench", path)["runs"] == ["m"]
    assert command("import_run", "bench", path)["unchanged"] == 1
    record = published_runs(team.project).get().trajectories.get().record
    assert ([each.speaker for each in record.conversation], record.final.diagnoses) == (
        ["User", "Assistant"],
        ["Glioma"],
    )
    assert "12345678" not in record.model_dump_json()

    (tmp_path / "Reader Z.csv").write_text("case_id,turn,Polite\nc1,1,yes\nc1,2,no\n")
    assert command("import_ratings", "bench", tmp_path / "Reader Z.csv")["answers"] == 2
    folder = release("--provisional")
    assert "My head hurts" in (folder / "trajectories.jsonl").read_text()
    command("verify_release", folder)

    command("export_run", "bench", 1, "--out", tmp_path / "run")
    command("import_run", "bench", tmp_path / "run", "--name", "again")
    assert published_runs(team.project).get(name="again").trajectories.get().record == record


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("**Final diagnosis: Eczema**\r\n\r\nPlease see a dermatologist.", "Eczema"),
        ("Final diagnosis:\n\nEczema\n\nTake care.", "Eczema"),
        ("Final diagnosis: I think it is:\n\nEczema\n\nTake care.", "I think it is:\n\nEczema"),
    ],
)
def test_advice_after_the_final_diagnosis_is_no_part_of_it(said, answer):
    assert answer_in([Said(speaker="assistant", text=said)]) == answer
