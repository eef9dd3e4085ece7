"""A page or a program that has not seen newer settings never erases them."""

from datetime import date
from functools import partial

import pytest
from django.urls import reverse

from adjudication.releases.placements import held_out_keys, place
from adjudication.releases.statements import statement_of
from adjudication.results.cutoffs import cutoffs_of
from adjudication.results.plans import plan_rows
from adjudication.review.qualifications import stored_qualification
from adjudication.review.reminders import schedule_of
from projects.membership import set_roles
from projects.models import Role
from projects.protocols import current_protocol
from tests.open_form import OpenForm
from tests.results.test_results import Viewer


@pytest.fixture
def lead(team, settings):
    settings.WORKUP_SENDS_MAIL = True
    return Viewer(team.lead).client


def tabs(client, route, having, *arguments, **query):
    address = reverse(route, args=["bench", *arguments], query=query)
    return OpenForm(client, address, having), OpenForm(client, address, having)


def test_a_second_tab_that_changes_the_budget_keeps_the_first_tabs_changes(team, lead):
    first, second = tabs(lead, "protocol", "budget")
    first.send(instructions="Read every series.", readers=3, training_first="on", reason="More care.")
    assert "Version 3 is in force" in second.send(budget=9, reason="More requests.").text
    now = current_protocol(team.project).settings
    assert (now.instructions, now.readers, now.training_first, now.budget) == (
        "Read every series.",
        3,
        True,
        9,
    )


def test_the_lesion_switch_and_overlap_are_set_and_return_to_their_defaults(team, lead):
    first, second = tabs(lead, "protocol", "budget")
    first.send(ask_lesion="on", reason="Boxes.")
    second.send(lesion_overlap="0.5", reason="Closer.")
    now = current_protocol(team.project).settings
    assert (now.ask_lesion, now.lesion_overlap) == (True, 0.5)
    tabs(lead, "protocol", "budget")[0].send(ask_lesion="", lesion_overlap="", reason="As before.")
    assert current_protocol(team.project).values == team.project.protocols.get(version=1).values


def test_sentences_and_kinds_of_question_from_two_tabs_are_merged(team, lead):
    team.set_protocol(instructions="Read every series.", case_kinds=("usable", "diagnosis", "region"))
    first, second = tabs(lead, "protocol", "budget")
    first.send(instructions="Read every series. Use DWI.", case_kinds=["usable", "diagnosis"], reason="A.")
    second.send(
        instructions="Read every series. Flag artefacts.",
        case_kinds=["usable", "diagnosis", "region", "rarity"],
        reason="B.",
    )
    now = current_protocol(team.project).settings
    assert now.instructions == "Read every series. Use DWI. Flag artefacts."
    assert now.case_kinds == ("usable", "diagnosis", "rarity")


def test_a_setting_that_both_changed_is_shown_before_it_is_replaced(team, lead):
    first, second = tabs(lead, "protocol", "budget")
    first.send(readers=3, budget=7, reason="A.")
    assert "This has meanwhile become: “3”" in second.send(readers=4, depth="full", reason="B.").text
    assert current_protocol(team.project).version == 2
    assert (second.values["readers"], second.values["reason"]) == (["4"], ["B."])
    first.send(readers=5, reason="C.")
    assert "This has meanwhile become: “5”" in second.send().text
    second.send()
    now = current_protocol(team.project).settings
    assert (now.readers, now.budget, now.depth) == (4, 7, "full")


def test_a_form_that_does_not_say_what_it_showed_replaces_nothing_unseen(team, lead):
    page, _ = tabs(lead, "protocol", "budget")
    team.set_protocol(readers=3)
    assert "become: “3”" in page.send(seen="", reason="From an older version's page.").text
    assert current_protocol(team.project).settings.readers == 3


def test_two_tabs_write_different_parts_of_the_card(team, lead):
    first, second = tabs(lead, "releases", "ethics")
    first.send(ethics="Consent was waived.", licence="cc-by-4.0")
    assert "become: “cc-by-4.0”" in second.send(description="Ten cases.", licence="mit").text
    second.send()
    expected = {
        "description": "Ten cases.",
        "rationale": "",
        "ethics": "Consent was waived.",
        "licence": "mit",
        "creator": "",
        "url": "",
    }
    assert statement_of(team.project) == expected


def test_a_stale_export_again_does_not_unseal_a_case(team, lead):
    place(team.project, "left_out", cases=["c1"], reason="Unsure.")
    page, _ = tabs(lead, "releases", "case")
    place(team.project, "held_out", cases=["c1"])
    assert "meanwhile" in page.send(case="c1", part="exported").text
    assert held_out_keys(team.project) == {"c1"}
    page.send(case="c1", part="exported")
    assert held_out_keys(team.project) == set()


def test_two_tabs_set_different_cutoffs(team, lead):
    team.import_run(model="a"), team.import_run(model="b")
    first, second = tabs(lead, "result-slices", "run-1", by="cutoff")
    third, _ = tabs(lead, "result-slices", "run-1", by="cutoff")
    first.send(run__1="2023-06-30")
    second.send(run__2="2024-01-31")
    assert "Yours was 2022-01-01" in third.send(run__1="2022-01-01").text
    assert cutoffs_of(team.project) == {"a": date(2023, 6, 30), "b": date(2024, 1, 31)}


def test_a_stale_plan_and_a_stale_schedule_are_refused(team, lead):
    team.import_run()
    first, second = tabs(lead, "reading-plans", "kind")
    first.send(kind="sample", size=20)
    assert "Yours was not saved: a random sample of 30" in second.send(kind="sample", size=30).text
    assert plan_rows(team.project)[0]["size"] == 20
    first, second = tabs(lead, "reminders", "every_days")
    first.send(every_days=3)
    assert "Yours was not saved: off" in second.send().text
    assert schedule_of(team.project).every_days == 3


def test_the_lead_and_the_reader_state_different_qualifications(team, lead):
    leads, _ = tabs(lead, "qualifications", "years", team.first.number)
    own, _ = tabs(Viewer(team.first).client, "project", "years")
    leads.send(level="fellow")
    own.send(speciality="Neuro", years=0)
    assert stored_qualification(team.first) == {"speciality": "Neuro", "level": "fellow", "years": 0}


@pytest.mark.parametrize(
    ("route", "method", "first", "second"),
    [
        ("statement/", "patch", {"ethics": "Waived."}, {"ethics": "Approved."}),
        ("placements/", "post", {"part": "held_out", "cases": ["c1"]}, {"part": "exported", "cases": ["c1"]}),
        ("runs/1/cut-off/", "put", {"date": "2024-01-01"}, {"date": None}),
        ("plans/", "post", {"run": 1, "kind": "sample", "size": 20}, {"run": 1, "kind": "everything"}),
        ("reminders/", "put", {"every_days": 3}, {"every_days": 5}),
        ("qualifications/3/", "put", {"years": 3}, {"level": "fellow"}),
    ],
)
def test_the_api_refuses_a_stale_version_and_needs_none(team, lead, route, method, first, second):
    team.import_run()
    address = f"/api/v1/projects/bench/{route}"
    write = partial(getattr(lead, method), address, content_type="application/json")
    shown = lead.get(address).json()
    seen = {"version": shown.get("plans", [shown])[0]["version"]}
    assert write(first | seen).status_code == 200
    newer = lead.get(address).json()
    assert write(second | seen).status_code == 409
    assert lead.get(address).json() == newer
    assert write(second).status_code == 200
    assert lead.get(address).json() != newer


def test_a_lead_who_reads_is_not_told_a_models_cutoff(team, lead):
    team.import_run()
    address = "/api/v1/projects/bench/runs/1/cut-off/"
    lead.put(address, {"date": "2024-01-31"}, "application/json")
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    assert lead.get(address).status_code == 403
    refused = lead.put(address, {"date": None, "version": "old"}, "application/json")
    assert (refused.status_code, "2024" in refused.text) == (409, False)
    assert lead.put(address, {"date": "2025-01-31"}, "application/json").json()["date"] == "2025-01-31"
