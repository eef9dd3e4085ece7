"""What the room and the pages around it show of the other benchmarks."""

import re
from dataclasses import replace

import pytest
from django.urls import reverse

from adjudication.review import queue
from adjudication.review.blinding.first_looks import impression_due
from cases.benchmark_types import benchmark_type
from projects.models import Role
from scoring.errors import InputError
from scoring.measurement_rules import MeasurementRule
from tests.benchmarks import samples
from tests.page_words import at_first_sight


def page(client, member, route, *arguments):
    client.force_login(member.user)
    response = client.get(reverse(route, args=["bench", *arguments]))
    assert response.status_code == 200
    return response.content.decode()


def test_a_blind_stage_shows_nothing_later_and_nothing_of_the_key(staged, client):
    read, record = queue.next_read(staged.first, Role.READER), staged.case().revision.record
    first = page(client, staged.first, "read", read.pk)
    later = record.evidence[1].pictures[0].sha256
    assert "What next?" in first
    assert record.evidence[0].pictures[0].sha256 in first
    assert not [
        each
        for each in ("treated", "Coiling", "INR", later, "Blood.", "aneurysm", "proposed")
        if each in first
    ]

    form = {"q": "A", "subject": impression_due(read).subject}
    for _ in range(2):
        client.post(reverse("impression", args=["bench", read.pk]), form)
    second = page(client, staged.first, "read", read.pk)
    assert all(each in second for each in ("Coiling", "INR", "Blood tests", later))
    assert not [each for each in ("A sac.", "aneurysm", "proposed") if each in second]


def test_a_reader_sees_each_call_but_neither_the_model_nor_the_gate(tools, client):
    rule = MeasurementRule(measurement=["CTR"], not_on=["AP"])
    tools.set_protocol(measurement_rules=(rule,))
    named = samples.tool_trajectory(tools.case().revision.record, result="0.61, says other-model-7")
    samples.add_run(tools.project, {"c1": named}, "other-model-7")
    tools.read_twice()
    html = page(client, tools.first, "read", queue.next_read(tools.first, Role.READER).pk)
    assert all(
        each in html for each in ("Call 1: measure_ctr", "0.58", "0.61, says [model]", "A large heart.")
    )
    assert not [each for each in ("other-model", "secret-model", "The rule is") if each in html]


def test_a_kind_without_panes_gets_a_plain_room_that_is_still_blind(tools, client, monkeypatch):
    benchmark = benchmark_type("tools")
    monkeypatch.setitem(vars(benchmark), "pages", replace(benchmark.pages, panes=None))
    record = tools.case().revision.record
    samples.add_run(
        tools.project, {"c1": samples.tool_trajectory(record, result="0.61\nother-model-7")}, "other-model-7"
    )

    read = queue.next_read(tools.first, Role.READER)
    blind = page(client, tools.first, "read", read.pk)
    assert ("Which option do you choose?" in blind, "proposed" in blind) == (True, False)
    client.post(
        reverse("impression", args=["bench", read.pk]), {"q": "A", "subject": impression_due(read).subject}
    )
    assert "Q1, key" in page(client, tools.first, "read", read.pk)

    tools.read_twice()
    graded = page(client, tools.first, "read", queue.next_read(tools.first, Role.READER).pk)
    assert ("0.61 [model]" in graded, "other-model" in graded) == (True, False)


@pytest.mark.parametrize(
    ("kind", "shown"),
    [("staged", "CT angiography"), ("explained", "photophobia"), ("tools", "cannot be told")],
)
def test_the_pages_around_the_room_show_each_kind(kind, shown, request, client):
    team = request.getfixturevalue(kind)
    read, _ = team.read_twice()
    assert shown in page(client, team.first, "own-read", read.pk)
    assert shown in page(client, team.lead, "case", team.case().pk)
    assert 'data-pane="T1"' in page(client, team.lead, "trajectory", team.case().pk, 1)
    assert "Usable" in page(client, team.lead, "progress")


def test_a_spreadsheet_names_a_stage_by_its_number(staged):
    staged.import_reads(
        [
            *(("c1", reader, "answer_key", "Q1", "confirmed") for reader in "XY"),
            *(("c1", reader, "answer_key", "2", "b") for reader in "XY"),
        ]
    )
    assert [staged.labels()["answer_key", name]["value"] for name in ("Q1", "Q2")] == ["B", "B"]


def test_a_spreadsheets_findings_are_anchored_and_its_matches_checked(explained):
    rows = [
        ("support", "MENINGITIS", "fever; malaise"),
        ("diagnosis_match", "SAH", "Subarachnoid haemorrhage"),
    ]
    rows.append(("diagnosis_match", "Migraine", "none"))
    explained.import_reads([("c1", reader, *row) for reader in "XY" for row in rows])
    labels = explained.labels()
    assert [item["start"] for item in labels["support", "meningitis"]["value"]] == [44, None]
    matches = [labels["diagnosis_match", name]["value"] for name in ("sah", "migraine")]
    assert matches == ["subarachnoid haemorrhage", "no_match"]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (("answer_key", "Q3", "A"), "It asks answer_key of: Q1; Q2"),
        (("answer_key", "Q2", "C"), "not one of: A; B"),
        (("laterality", "", "left"), "this kind of benchmark asks only"),
    ],
)
def test_a_row_that_does_not_fit_the_case_is_refused(staged, row, problem):
    with pytest.raises(InputError, match=problem):
        staged.import_reads([("c1", "X", *row)])


@pytest.mark.parametrize("kind", ["staged", "explained", "tools"])
def test_each_kind_has_a_next_step_and_a_cases_page_without_hashes(kind, request, client):
    team = request.getfixturevalue(kind)
    assert "Next step: Settle the cases" in page(client, team.lead, "project")
    team.read_twice()
    assert "1 of 1" in page(client, team.lead, "project")
    shown = at_first_sight(page(client, team.lead, "case", team.case().pk))
    assert "Usable Yes Agreed" in shown
    assert re.findall(r"[0-9a-f]{8}", shown) == []
