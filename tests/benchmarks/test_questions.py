"""The questions of the other benchmarks go through the one queue, and become gold in the one way."""

import pytest

from adjudication.review import queue, submitting
from adjudication.review.blinding.first_looks import impression_due
from adjudication.review.loading import case_gold
from cases.revisions import revise
from projects.models import Role
from scoring.errors import InputError
from scoring.measurement_rules import MeasurementRule
from tests.benchmarks import samples
from tests.factories import complete


def kinds_in(read):
    return sorted(read.questions.values_list("kind", flat=True))


def subject(team, kind, name):
    labels = case_gold(team.case()).labels.values()
    return kind, next(
        each.subject.id for each in labels if (each.kind.name, each.subject.name) == (kind, name)
    )


def span(text):
    return {"text": text, "start": samples.NOTE.index(text)}


def test_stages_are_answered_in_order_before_the_key_counts_as_seen(staged):
    read = queue.next_read(staged.first, Role.READER)
    first = impression_due(read)
    for _ in range(2):
        submitting.give_impression(read, "c", subject=first.subject)
    second = impression_due(read)
    assert (first.subject[:2], second.subject[:2]) == ("s1", "s2")
    assert not staged.first.exposures.exists()
    with pytest.raises(InputError, match="not one of"):
        submitting.give_impression(read, "C", subject=second.subject)
    submitting.give_impression(read, "A", subject=second.subject)
    assert list(staged.first.answers.order_by("pk").values_list("value", flat=True)) == ["C", "A"]
    assert staged.first.exposures.filter(of="reference").exists()


def test_a_disputed_key_is_ruled_on_and_written_into_the_reference(staged):
    staged.read(staged.first)
    staged.read(staged.second, {subject(staged, "answer_key", "Q2"): "B"})
    assert staged.labels()["answer_key", "Q2"]["state"] == "disputed"
    assert kinds_in(staged.rule({"answer_key": "B"})) == ["answer_key"]
    assert [stage.key for stage in case_gold(staged.case()).reference.stages] == ["B", "B"]
    assert {row["state"] for row in staged.labels().values()} == {"agreed", "ruled"}


def test_changing_a_stage_reopens_it_and_not_the_stages_before(staged):
    staged.read_twice()
    record = staged.case().revision.record
    changed = record.with_stage(record.stages[1].model_copy(update={"question": "What is the treatment?"}))
    revise(staged.case(), changed, based_on=1, by=staged.curator, reason="Clearer")
    keys = [staged.labels()["answer_key", name]["state"] for name in ("Q1", "Q2")]
    assert keys == ["agreed", "open"]


def test_overlapping_highlights_agree_and_the_rest_are_disputed(explained):
    sah, meningitis = ("support", "subarachnoid haemorrhage"), ("support", "meningitis")
    explained.read(explained.first, {sah: [span("severe headache")], meningitis: [span("Fever")]})
    other = {sah: [span("headache with neck")], meningitis: [span("Fever of 38.5"), span("photophobia")]}
    explained.read(explained.second, other)
    labels = explained.labels()
    assert (labels[sah]["state"], labels[sah]["value"]) == ("agreed", [span("severe headache")])
    assert labels[meningitis]["state"] == "disputed"
    assert queue.next_read(explained.first, Role.READER) is None


def test_findings_are_matched_once_their_diagnosis_is_and_then_what_is_left_is_asked(explained):
    explained.set_protocol(depth="full")
    explained.read_twice()
    first, _ = explained.read_twice({("diagnosis_match", "sah"): "subarachnoid haemorrhage"})
    assert kinds_in(first) == ["diagnosis_match"] * 2
    first, _ = explained.read_twice({"finding_match": "wrong"})
    assert [each.subject for each in first.questions.all()] == [
        "subarachnoid haemorrhage | thunderclap headache"
    ]
    first, _ = explained.read_twice()
    (missing,) = first.questions.all()
    assert missing.subject.startswith("subarachnoid haemorrhage | sudden severe headache | ")


def test_a_finding_cannot_be_matched_to_one_of_another_diagnosis(explained):
    explained.read_twice()
    explained.read_twice({("diagnosis_match", "sah"): "subarachnoid haemorrhage"})
    with pytest.raises(InputError, match="not one of"):
        explained.read(explained.first, {"finding_match": "fever"})


def test_seeking_and_admitting_evidence_are_asked_apart(tools):
    tools.read_twice()
    read = complete(queue.next_read(tools.first, Role.READER))
    assert kinds_in(read) == [*["call_needed"] * 2, "call_skipped", "measurement_used", "measurement_valid"]


def test_a_rule_makes_a_result_without_figures_a_measurement_to_ask_about(tools):
    tools.set_protocol(measurement_rules=(MeasurementRule(measurement=["search"], not_on=["AP"]),))
    assert sum(kind == "measurement_valid" for kind, _ in tools.labels()) == 2


def test_physicians_judge_an_answer_that_names_no_option(tools):
    record = tools.case().revision.record
    vague = samples.tool_trajectory(record, "").model_copy(update={"answer": "Hard to say."})
    assert "final_answer" not in {kind for kind, _ in tools.labels()}
    samples.add_run(tools.project, {"c1": vague}, "other")
    assert "final_answer" in {kind for kind, _ in tools.labels()}


def test_a_finding_can_be_matched_to_one_that_the_readers_added(explained):
    explained.read_twice({("support", "subarachnoid haemorrhage"): [span("No weakness")]})
    explained.read_twice({("diagnosis_match", "sah"): "subarachnoid haemorrhage"})
    explained.read_twice({"finding_match": "no weakness"})
    assert (
        explained.labels()["finding_match", "subarachnoid haemorrhage | neck stiffness"]["value"]
        == "no weakness"
    )
