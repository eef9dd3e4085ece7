import pytest

from cases.benchmark_types import benchmark_types
from cases.formats.detection import JsonFile

TALK = {"question_id": "q1", "messages": []}
QUESTION = {"question_id": "q1", "question": "Which?"}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([{"run_config": {}, "clinical_history": "", "messages": []}], ("workup", True)),
        ([{"imaging_examinations": [], "mcqs": [], "messages": []}], ("workup", False)),
        ([{"exam_creation": {}, "mcqs": []}], ("staged", False)),
        ([{"mcqs": [], "patient_info": ""}], ("staged", True)),
        ([{"patient_info": "", "model_answer": ""}], ("explained", False)),
        ([TALK | {"final_diagnosis": ""}], ("tools", True)),
        ([QUESTION | {"clinical_history": ""}], ("workup", False)),
        ([QUESTION | {"status": "ok"}], ("tools", False)),
        ([QUESTION | {"status": "Timeout"}], ("tools", True)),
        ([{"task_id": 1, "error": ""}], ("tools", True)),
        ([{"seed": 1}, QUESTION, TALK], ("tools", True)),
        ([{"patient_info": ""}, TALK], ("explained", False)),
        ([{"case_id": 1, "error": ""}, 7], None),
    ],
)
def test_the_surest_sign_decides_what_a_file_holds(entries, expected):
    holds = JsonFile("a.json", [(1, entries)]).holds
    assert (holds and (holds.benchmark.name, holds.is_run)) == expected


def test_every_kind_knows_the_case_that_it_writes():
    for benchmark in benchmark_types():
        entry = benchmark.case_format.write_case("c1", benchmark.case_record.blank())
        assert JsonFile("a.json", [(1, entry)]).holds.format is benchmark.case_format
