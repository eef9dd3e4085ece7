import json

import pytest

from adjudication.benchmarks.explained.formats.dual_inf import read_round
from adjudication.benchmarks.explained.records import Explanation
from adjudication.trajectories.formats import RunSource, find_runs
from cases.benchmark_types import benchmark_type
from cases.case_files import read_case_file
from cases.formats.pictures import picture_of_png
from cases.formats.spreadsheet import write_sheet
from projects.progress import silent
from scoring.errors import InputError
from tests.benchmarks import file_samples as files
from tests.benchmarks.file_samples import calling, conversation, liveclin_results, result
from tests.benchmarks.samples import NOTE, explained_case


def runs_of(path, kind, cases, pictures=None):
    found = find_runs(
        RunSource(path, benchmark_type(kind), pictures={} if pictures is None else pictures)
    ).runs
    return {run.default_name: run.read(cases) for run in found}


def cases_of(folder, entry):
    return read_case_file(files.write_lines(folder / "cases.jsonl", [entry]), None, silent)[0].cases


def staged_run(folder, results):
    cases = cases_of(folder, files.liveclin_case())
    return runs_of(files.write_lines(folder / "results.json", [results]), "staged", cases)["m"]


@pytest.mark.parametrize(
    ("mcqs", "letters"),
    [
        ([{"mcq_index": 1, "extracted_answer": "a"}, {"mcq_index": 0, "extracted_answer": "B"}], ["B", "A"]),
        ([{"mcq_index": 1, "extracted_answer": "A"}, {"mcq_index": 2, "extracted_answer": "B"}], ["A", "B"]),
        (
            [{"extracted_answer": None, "model_response": r"\boxed{B}"}, {"model_response": r"\boxed{B}"}],
            ["", "B"],
        ),
        ([{"extracted_answer": "J"}, {"extracted_answer": "A", "error": "Timeout"}], ["", ""]),
        ([{"mcq_index": 0, "extracted_answer": "A"}], ["A", ""]),
        (
            [{"stage": "Treat", "extracted_answer": "A"}, {"stage": "Assess", "extracted_answer": "B"}],
            ["B", "A"],
        ),
    ],
)
def test_every_stage_gets_a_reply(tmp_path, mcqs, letters):
    replies = staged_run(tmp_path, liveclin_results(*mcqs)).trajectories["77"].record.replies
    assert [(reply.stage, reply.letter) for reply in replies] == list(zip(["s1", "s2"], letters, strict=True))
    assert replies[0].option == {"A": "Assess one", "B": "Assess two", "": ""}[letters[0]]


def test_unknown_cases_warn_unless_there_are_no_others(tmp_path):
    results, other = liveclin_results(), liveclin_results(case_id="88")
    results["cases"] += other["cases"]
    assert staged_run(tmp_path, results).warnings == [
        "results.json has 1 case unknown to the project: 88. It was left out."
    ]
    with pytest.raises(InputError, match="Import the case file"):
        staged_run(tmp_path, other)


def test_a_reply_to_a_stage_that_the_case_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match="the case has only 2 questions"):
        staged_run(tmp_path, liveclin_results({"mcq_index": 0}, {"mcq_index": 2}))


@pytest.mark.parametrize(
    ("kind", "entry", "message"),
    [
        ("staged", conversation(), "is a run of tool-using agents, and this project holds staged questions"),
        ("tools", liveclin_results(), "is a run of staged questions"),
        ("explained", {"case_results": []}, "is a run of diagnostic workups"),
        ("staged", files.liveclin_case(), "is a case file"),
        ("tools", {"a": 1}, "is not a run of tool-using agents"),
    ],
)
def test_a_file_of_another_kind_is_named_as_such(tmp_path, kind, entry, message):
    with pytest.raises(InputError, match=message):
        find_runs(RunSource(files.write_lines(tmp_path / "f.json", [entry]), benchmark_type(kind)))


@pytest.mark.parametrize(
    ("diseases", "rationale"),
    [
        ("['Flu', 'Gout']", "{'gout': ['red, hot toe'], 'Flu': ['fever', 'cough']}"),
        ('["Flu", "Gout"]', '{"Flu": "fever; cough", "Gout": "red, hot toe"}'),
        ("dict_keys(['Flu', 'Gout'])", "[['fever', 'cough'], ['red, hot toe']]"),
        ("{1: 'Flu', 2: 'Gout'}", "[{'Flu': \"['fever', 'cough']\"}, {'Gout': ['red, hot toe']}]"),
        ("{'Flu': ['fever', 'cough'], 'Gout': ['red, hot toe']}", ""),
        ("{'Flu': 0.7, 'Gout': 0.3}", "['fever\\ncough', 'red, hot toe']"),
        ("nan", "[{'disease': 'Flu', 'reasons': ['fever', 'cough']}, {'name': 'Gout', 'r': 'red, hot toe'}]"),
    ],
)
def test_predictions_read_alike_in_any_shape(diseases, rationale):
    claims = [(claim.diagnosis, claim.findings) for claim in read_round(diseases, rationale).claims]
    assert claims == [("Flu", ("fever", "cough")), ("Gout", ("red, hot toe",))]


def test_findings_do_not_add_a_diagnosis_that_was_not_predicted():
    read = read_round("['Flu']", "{'Gout': ['toe']}")
    assert [(claim.diagnosis, claim.findings) for claim in read.claims] == [("Flu", ())]
    assert read.notes == ("Explained, but not predicted: Gout (toe)",)


def test_rows_join_on_the_note_and_then_on_the_reference(tmp_path):
    twin = explained_case(explanations=[Explanation(diagnosis="Migraine")])
    cases = {"1": explained_case(), "2": twin, "3": twin, "4": explained_case(history="A cough.")}
    rows = [
        files.DUAL_INF[0],
        [f" {NOTE.upper()}\n", "['migraine']", "['Second']", "{}"],
        [NOTE, "['Migraine']", "['Third']", "{}"],
        [NOTE, "", "['First']", "{}"],
        ["A cough.", "", "['Flu'", "{}"],
        ["Another note.", "", "[]", "{}"],
    ]
    (path := tmp_path / "gpt.csv").write_bytes(write_sheet(rows, "csv"))
    run = runs_of(path, "explained", cases)["gpt"]
    said = {key: read.record.claims[0].diagnosis for key, read in run.trajectories.items()}
    assert (said, list(run.failures)) == ({"1": "First", "2": "Second", "3": "Third"}, ["4"])
    assert "row 5 (case 4) cannot be read" in run.warnings[0]
    assert "1 note unknown to the project: row 6" in run.warnings[1]


@pytest.mark.parametrize("escaped_in", ["the run", "the case"])
def test_a_note_joins_whether_or_not_it_kept_a_workbooks_escapes(tmp_path, escaped_in):
    notes = ["Diabetes melli_x0002_tus._x000D_\nA cough.", "Diabetes mellitus.\nA cough."]
    in_run, in_case = notes if escaped_in == "the run" else reversed(notes)
    rows = [files.DUAL_INF[0], [in_run, "", "['Asthma']", "{}"]]
    (path := tmp_path / "gpt.csv").write_bytes(write_sheet(rows, "csv"))
    run = runs_of(path, "explained", {"1": explained_case(history=in_case)})["gpt"]
    assert (list(run.trajectories), run.warnings) == (["1"], [])


def test_many_unreadable_rows_are_counted_and_not_listed(tmp_path):
    cases = {str(number): explained_case(history=f"Note {number}.") for number in range(30)}
    rows = [[f"Note {key}.", "", "['Flu']" if key == "0" else "", ""] for key in cases]
    (path := tmp_path / "gpt.csv").write_bytes(write_sheet([files.DUAL_INF[0], *rows], "csv"))
    run = runs_of(path, "explained", cases)["gpt"]
    assert len(run.own_failures) == 29
    assert run.warnings[5:] == ["gpt.csv has 24 more such rows, counted as wrong too."]


def tool_runs(folder, *rows, pictures=None):
    files.write_pictures(folder / "figures/9", "figure_2.png", "figure_12.png")
    cases = cases_of(folder, files.question())
    return runs_of(files.write_lines(folder / "log.json", rows), "tools", cases, pictures)


def test_a_conversation_gives_its_calls_pictures_and_answer(tmp_path):
    run = tool_runs(tmp_path, conversation(), pictures=(pictures := {}))["m"]
    read = run.trajectories["q1"]
    (call,) = read.record.calls
    assert (call.name, call.result, call.evidence) == ("measure", "0.6", ("u1",))
    assert list(call.pictures) == list(pictures) == [picture_of_png(files.png()).sha256]
    assert (read.record.chosen.letter, read.record.chosen.option, run.warnings) == ("B", "Yes", [])
    assert read.extra["system"] == ["You are a secret model."]
    assert "secret" not in read.record.model_dump_json()


def test_a_result_answers_the_earliest_unanswered_call_with_its_id(tmp_path):
    calls = calling(
        ("x", "a", "Fig. 12"), ("y", "b", {"image": "figure 2"}), ("x", "c", "Figure 21"), ("z", "d", "")
    )
    row = conversation(calls, result("y", "B"), result("x", "A"), result("x", "C"), result("x", "Orphan"))
    run = tool_runs(tmp_path, row)["m"]
    paired = [(call.result, call.evidence) for call in run.trajectories["q1"].record.calls]
    assert paired == [("A", ("u2",)), ("B", ("u1",)), ("C", ()), (None, ())]
    assert "entry 7: this result answers no call" in run.warnings[0]
    assert "no result for 1 call" in run.warnings[1]


def test_pictures_come_only_from_inside_the_upload(tmp_path):
    (upload := tmp_path / "upload").mkdir()
    files.write_pictures(tmp_path, "outside.png")
    (upload / "link.png").symlink_to(tmp_path / "outside.png")
    (upload / "mask.png").write_bytes(files.png(99))
    paths = [str(tmp_path / "outside.png"), "../outside.png", "link.png", "https://x.invalid/mask.png"]
    said = json.dumps({"bad": paths, "cut": "data:image/png;base64,AAAA"}), r'{"mask": "C:\\run\\mask.png"}'
    row = conversation(calling(("1", "a", ""), ("2", "b", "")), result("1", said[0]), result("2", said[1]))
    first, second = tool_runs(upload, row)["m"].trajectories["q1"].record.calls
    assert (first.pictures, second.pictures) == ((), (picture_of_png(files.png(99)).sha256,))
    assert "base64" not in first.result


def test_a_log_splits_by_model_and_trial_and_counts_failures(tmp_path):
    runs = tool_runs(
        tmp_path,
        {"settings": {"seed": 1}},
        {"question_id": "q1", "model": "m", "status": "error", "error": "Timeout"},
        {"question_id": "q1", "model": "m", "model_answer": "A"},
        conversation(trial=1),
        {"question_id": "q1", "model": "n", "status": "skipped", "reason": "no_images"},
    )
    assert {name: run.failures for name, run in runs.items()} == {
        "m": {},
        "m / trial 1": {},
        "n": {"q1": "skipped: no_images"},
    }
    answered = runs["m"].trajectories["q1"].record
    assert (answered.chosen.letter, [each.role for each in answered.messages]) == ("A", ["user", "assistant"])


def test_a_skipped_row_that_repeats_its_question_is_no_case_file(tmp_path):
    row = {"id": "q1", "question": "Which?", "status": "Skipped"}
    assert tool_runs(tmp_path, row)["log"].failures == {"q1": "skipped"}


def test_a_log_with_a_damaged_row_is_refused_at_that_row(tmp_path):
    row = json.dumps(conversation())
    (path := tmp_path / "log.json").write_text(f"Started\nINFO:root:{row}\nHTTP 200\n{row[:-9]}")
    with pytest.raises(InputError, match=r"line 4.*cut off"):
        find_runs(RunSource(path, benchmark_type("tools")))
