"""Every question can be answered by key, and a case is not opened more often than it must be."""

import re

import pytest
from django.urls import reverse

from adjudication.review import queue
from projects.models import Role
from tests.factories import WORKUP_KINDS, case_entry, complete, result_entry

FINAL = {"diagnosis_grade", "location_grade"}
STANDARD = FINAL | {"differential_grade", "stopping", "request_match"}
# Taken by the room, the marks and the viewer, or by the readers' answers in a dispute.
TAKEN = set("nmujksirwlvabcdeg")


def steps_of(client, read):
    client.force_login(read.member.user)
    page = client.get(reverse("read", args=[read.member.project.slug, read.pk])).text
    return re.findall(r'<section class="step".*?data-kind="(\w+)"(.*?)</section>', page, re.DOTALL)


def check_keys(step):
    keys = re.findall(r'data-key="([^"]+)"', step)
    assert len(keys) == len(set(keys))
    assert {"x", "f"} <= set(keys)
    assert not TAKEN & set(keys)
    assert "data-note" in step
    assert all("data-key" in radio for radio in re.findall(r'<input type="radio"[^>]*>', step))


@pytest.mark.parametrize(
    ("depth", "kinds"), [("final", FINAL), ("standard", STANDARD), ("full", STANDARD | {"image_reading"})]
)
def test_each_answer_of_a_trajectory_read_has_a_key_of_its_own(team, client, depth, kinds):
    entry = case_entry()
    units = entry["imaging_examinations"]
    units += [units[0] | {"figure": f"Figure {n}", "image_paths": [f"images/{n}.png"]} for n in range(4, 21)]
    team.import_cases([entry])
    team.set_protocol(accept_reference=True, depth=depth)
    result = result_entry(requests=("Figure 3", None))
    # Left unmatched though the case has it, and so doubtful.
    result["requests"][1]["request_text"] = "MRI T1 post-gadolinium of the brain"
    team.import_run([result])
    steps = steps_of(client, queue.next_read(team.first, Role.READER))
    assert {kind for kind, _ in steps} == kinds
    for kind, step in steps:
        check_keys(step)
        assert kind != "request_match" or step.count('type="radio"') == 22


def test_each_answer_of_a_case_read_has_a_key_of_its_own(team, client):
    kinds = [
        name for name, kind in WORKUP_KINDS.items() if kind.phase == "case" and name != "first_impression"
    ]
    team.set_protocol(case_kinds=tuple(kinds))
    steps = steps_of(client, queue.next_read(team.first, Role.READER))
    assert {kind for kind, _ in steps} == set(kinds)
    for _, step in steps:
        check_keys(step)


def test_the_rest_of_a_cases_trajectories_come_before_any_other_case(team):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    team.set_protocol(accept_reference=True)
    for number in range(20):
        results = [
            result_entry(key, final=f"Diagnosis {number}", side=f"side {number}") for key in ("c1", "c2")
        ]
        team.import_run(results, model=f"model-{number}")
    # A half-read c2 would otherwise jump the queue.
    first = queue.next_read(team.first, Role.READER)
    complete(queue.next_read(team.second, Role.READER, unless=first.case))
    complete(first)
    assert queue.next_read(team.first, Role.READER).case == first.case
