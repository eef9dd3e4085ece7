"""Every question can be answered by key, and a case is not opened more often than it must be."""

import re

import pytest
from django.urls import reverse

from adjudication.benchmarks.workup.questions.case import SIDES
from adjudication.review import queue
from adjudication.review.blinding.first_looks import impression_due
from adjudication.review.submitting import give_impression
from cases.revisions import revise
from projects.models import Role
from tests.benchmarks import samples
from tests.factories import WORKUP_KINDS, case_entry, complete, result_entry
from tests.room_tab import RoomTab

FINAL = {"diagnosis_grade", "location_grade"}
STANDARD = FINAL | {"differential_grade", "stopping", "request_match"}
# Taken by the room, the marks and the viewer, or by the readers' answers in a dispute.
TAKEN = set("qzptynmujksirwlvabcdeg")


def steps_of(client, read):
    client.force_login(read.member.user)
    page = client.get(reverse("read", args=[read.member.project.slug, read.pk])).text
    return re.findall(r'<section class="step".*?data-kind="(\w+)"(.*?)</section>', page, re.DOTALL)


def chosen_by(step, key):
    options = re.findall(r'<label class="option">.*?</label>', step, re.DOTALL)
    return [re.search(r'value="(\w+)"', each)[1] for each in options if f'data-key="{key}"' in each]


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
    read = queue.next_read(team.first, Role.READER)
    steps = steps_of(client, read)
    while (tab := RoomTab(read)).page["has_more"]:
        tab.answer_rest().submit(locks=True)
        steps += steps_of(client, read)
    assert {kind for kind, _ in steps} == kinds
    for kind, step in steps:
        check_keys(step)
        assert kind != "request_match" or step.count('type="radio"') == 22


def test_each_answer_of_a_case_read_has_a_key_of_its_own(team, client):
    kinds = [
        name for name, kind in WORKUP_KINDS.items() if kind.phase == "case" and name != "first_impression"
    ]
    entry = case_entry()
    entry["imaging_examinations"][0]["key_findings"] = ["A mass."]
    entry["rubric_0_to_3"]["Localisation"]["2"] = "The temporal lobe."
    team.import_cases([entry])
    team.set_protocol(case_kinds=tuple(kinds), ask_lesion=True)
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


@pytest.mark.parametrize("side", SIDES)
def test_1_confirms_the_proposed_side_and_2_chooses_no_other(team, client, side):
    case = team.case()
    record = case.revision.record
    record = record.model_copy(update={"site": record.site.model_copy(update={"side": side})})
    revise(case, record, based_on=1, by=None, reason="Another side")
    read = queue.next_read(team.first, Role.READER)
    give_impression(read, "A mass")
    step = dict(steps_of(client, read))["laterality"]
    assert (chosen_by(step, "1"), chosen_by(step, "2")) == ([side], [])
    assert [chosen_by(step, key) for key in "34567"] == [[each] for each in SIDES]


@pytest.mark.parametrize("kind", ["staged", "tools"])
def test_an_option_has_one_key_blind_beside_the_key_and_in_a_dispute(db, tmp_path, client, kind):
    def keys_in(html):
        return dict(re.findall(r'type="radio"[^>]* value="([A-Z])"[^>]* data-key="([^"]+)"', html))

    def keys_of(read):
        return [keys_in(step) for name, step in steps_of(client, read) if name == "answer_key"]

    team = samples.empty_team(tmp_path)
    samples.add_case_and_run(team.project, kind)
    for reader, key in ((team.first, "A"), (team.second, "B")):
        read, blind = queue.next_read(reader, Role.READER), []
        client.force_login(reader.user)
        while impression_due(read):
            blind.append(keys_in(client.get(reverse("read", args=[team.project.slug, read.pk])).text))
            give_impression(read, "A")
        wanted = [{each: f"⇧{each}" for each in stage.options} for stage in read.revision.record.stages]
        assert blind == keys_of(read) == wanted
        complete(read, {"answer_key": key})
    dispute = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    assert keys_of(dispute) == wanted
    step = dict(steps_of(client, dispute))["answer_key"]
    assert sorted(re.findall(r'data-take="\d"[^>]* data-key="([^"]+)"', step)) == ["⇧A", "⇧B"]


def test_1_confirms_the_proposed_key_of_every_question(db, tmp_path, client):
    team = samples.empty_team(tmp_path)
    samples.add_case_and_run(team.project, "staged")
    read = queue.next_read(team.first, Role.READER)
    while impression_due(read):
        give_impression(read, "A")
    steps = [step for name, step in steps_of(client, read) if name == "answer_key"]
    keys = [[stage.key] for stage in read.revision.record.stages]
    assert keys != [["A"]] * len(keys)
    assert [chosen_by(step, "1") for step in steps] == keys
    assert [(chosen_by(step, "2"), chosen_by(step, "⇧A")) for step in steps] == [([], ["A"])] * len(keys)
