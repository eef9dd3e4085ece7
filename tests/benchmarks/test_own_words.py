"""Each kind's screens speak of what that kind has, in a physician's words."""

import pytest
from django.urls import reverse

from adjudication.review import queue
from adjudication.review.blinding.first_looks import impression_due
from projects.models import Role
from tests.benchmarks import samples
from tests.benchmarks.test_room_pages import page


@pytest.mark.parametrize(
    ("kind", "words"), [("staged", "the scenario"), ("explained", "the note"), ("tools", "the question")]
)
def test_usable_has_the_kinds_criteria_and_the_protocol_no_lesions(crew, client, kind, words):
    samples.add_case_and_run(crew.project, kind)
    read = queue.next_read(crew.first, Role.READER)
    client.force_login(crew.first.user)
    while due := impression_due(read):
        client.post(reverse("impression", args=["bench", read.pk]), {"q": "A", "subject": due.subject})
    assert f"It is usable unless {words} gives" in page(client, crew.first, "read", read.pk)
    assert "round lesions" not in page(client, crew.lead, "protocol")


def test_nobody_is_told_to_expect_grading_of_staged_runs(staged, client):
    assert "confirm or correct them" in page(client, staged.first, "project")
    assert "Runs are marked by the key" in page(client, staged.lead, "project")
    assert "Trajectory reads" not in page(client, staged.lead, "progress")
    assert "lesion" not in page(client, staged.lead, "project")


def test_a_runs_page_says_which_figure_its_graders_are_of(tools, client):
    html = page(client, tools.lead, "run-results", 1)
    assert ("<th>Accuracy graded by</th>" in html, "tools setting" in html) == (True, False)


def test_a_tools_json_is_an_outline_whose_escapes_hide_no_models_name(tools, client):
    result = r'{"ctr": 0.610, "by": "ok\nother\u002dmodel-7", "boxes": [{"x": 1, "y": null}], "none": []}'
    named = samples.tool_trajectory(tools.case().revision.record, result=result)
    samples.add_run(tools.project, {"c1": named}, "other-model-7")
    tools.read_twice()
    html = page(client, tools.first, "read", queue.next_read(tools.first, Role.READER).pk)
    assert "ctr: 0.610\nby: ok\n  [model]\nboxes:\n  - x: 1\n    y: null\nnone: []" in html
    assert "model-7" not in html


def test_an_import_says_how_many_findings_are_in_the_note(crew, command, tmp_path):
    (path := tmp_path / "notes.csv").write_text(
        """Index,patient_info,interpretation\n1,A hot toe.,"{'Gout': ['hot toe', 'high urate']}"\n"""
    )
    assert command("import_cases", "bench", path)["summary"].endswith(
        "2 findings, 1 of them found in the note."
    )
