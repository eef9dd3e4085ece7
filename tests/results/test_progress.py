"""The Progress page's figures, the cases behind them, and what they keep from a blind lead."""

import html
import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.gold.agreement import agreement_by_kind
from adjudication.review.loading import project_gold
from adjudication.review.models import Answer, Read
from projects.membership import set_roles
from projects.models import Role
from tests.factories import Team, case_entry, member, result_entry
from tests.page_words import at_first_sight


def get(who, route, **query):
    client = Client()
    client.force_login(who.user)
    return client.get(reverse(route, args=["bench"]), query)


def figures(who):
    return get(who, "api-progress").json()


def behind(who, **query):
    return {row["case_id"]: row["count"] for row in get(who, "api-progress-cases", **query).json()["cases"]}


def of_kind(rows, kind="laterality"):
    return next((row for row in rows if row["kind"] == kind), None)


@pytest.fixture
def team(db, tmp_path):
    """The readers differ on the side of c1 (ruled left) and of c2, agree on c3, and have not read c4."""
    team = Team.create(tmp_path, cases=[case_entry(f"c{number}") for number in (1, 2, 3, 4)])
    for side in ("right", "midline", "left"):
        team.read(team.first)
        team.read(team.second, {"laterality": side})
    team.rule()
    return team


def test_counts_and_matrices_open_their_cases(team):
    found = figures(team.lead)
    side = of_kind(found["questions"])
    for state, case in {"ruled": "c1", "disputed": "c2", "agreed": "c3", "open": "c4"}.items():
        assert side[state] == 1
        assert behind(team.lead, kind="laterality", state=state) == {case: 1}
    assert [row["case_id"] for row in found["most_disputed"]] == ["c2", "c1"]

    side = of_kind(found["agreement"])
    assert side["categories"][:4] == ["left", "right", "bilateral", "midline"]
    assert side["pairs"][0]["confusion"][0] == [1, 1, 0, 1, 0]
    assert [row[0] for row in side["confusion"]] == [1, 1, 0, 1, 0]
    cell = {"figure": "agreement", "kind": "laterality", "row": "right", "column": "left"}
    assert behind(team.lead, **cell) == behind(team.lead, **cell, reader=team.second.number) == {"c1": 1}
    assert behind(team.lead, **cell, reader=team.first.number) == {}

    assert {row["name"]: row["overruled"] for row in found["overruled"]} == {
        "First reader": 0,
        "Second reader": 1,
    }
    assert behind(team.lead, figure="overruled", reader=team.second.number) == {"c1": 1}


def test_every_linked_count_is_the_total_of_its_list(team):
    pages = [get(team.lead, "progress"), get(team.lead, "progress-pairs", kind="reveal_order")]
    pages.append(get(team.lead, "progress-pairs", kind="laterality"))
    links = [link for page in pages for link in re.findall(r'/cases/\?([^"]+)">(\d+)</a>', page.text)]
    links = [link for link in links if "work=ruling" not in link[0]]
    assert len(links) > 20
    client = Client()
    client.force_login(team.lead.user)
    for query, count in links:
        listed = client.get(f"{reverse('progress-cases', args=['bench'])}?{html.unescape(query)}")
        assert listed.context["total"] == int(count), query


def test_agreement_equals_the_commands_and_takes_only_independent_primary_answers(team):
    before = of_kind(figures(team.lead)["agreement"])
    question = team.case("c3").questions.get(kind="laterality")
    said = {"question": question, "value": "right", "source": "physicians", "protocol_version": 1}
    Answer.objects.create(**said, member=team.first, purpose="training")
    Answer.objects.create(**said, member=team.curator, independent=False)
    assert of_kind(figures(team.lead)["agreement"]) == before

    team.read_twice()
    found, expected = figures(team.lead)["agreement"], agreement_by_kind(project_gold(team.project))
    assert of_kind(found)["percent"]["value"] == 2 / 4
    assert [row["kind"] for row in found] == list(expected)
    for row in found:
        for name in ("percent", "alpha", "fleiss", "ac1"):
            report = expected[row["kind"]]
            assert list(row[name].values()) == [report[name], *report["intervals"][name]]


def test_a_repeat_counts_within_its_reader_only(team):
    before = figures(team.lead)
    said = {"member": team.first, "purpose": "repeat", "source": "physicians", "protocol_version": 1}
    for case, side in (("c2", "left"), ("c3", "right")):
        Answer.objects.create(**said, question=team.case(case).questions.get(kind="laterality"), value=side)
    found = figures(team.lead)
    assert found["agreement"] == before["agreement"]
    assert [(r["name"], r["n"], r["percent"]["value"]) for r in found["repeats"]] == [
        ("First reader", 2, 0.5)
    ]
    assert behind(team.lead, figure="repeats", reader=team.first.number) == {"c2": 1, "c3": 1}
    assert "figure=repeats" in get(team.lead, "progress-statistics").text


def test_the_hours_left_follow_the_timed_reads_alone(team):
    assert figures(team.lead)["left"]["hours"] is None
    per_read = team.first.reads.first().questions.count()
    for case, seconds in {"c1": 10, "c2": 20, "c3": 60}.items():
        team.first.reads.filter(case__key=case).update(active_seconds=seconds * per_read)
    left = figures(team.lead)["left"]
    assert (left["hours"], left["hours_of_timed_work"]) == (None, pytest.approx(2 * per_read * 30 / 3600))

    Read.objects.filter(role=Role.ADJUDICATOR).update(active_seconds=90)
    found = figures(team.lead)
    # One dispute waits, and two in three cases' worth of questions suggest one more.
    assert found["left"]["hours"] == pytest.approx((2 * per_read * 30 + 2 * 90) / 3600)
    assert [work["median_seconds"] for work in found["time"]["work"]] == [20 * per_read, 90]
    assert found["time"]["untimed_reads"] == 3
    assert behind(team.lead, figure="time", work="ruling") == {"c1": 90}
    assert "The adjudicator 1 min 30 s 1" in at_first_sight(get(team.lead, "progress").text)


def test_nothing_that_a_blind_lead_gets_depends_on_colleagues_answers(db, tmp_path):
    seen = []
    for slug, side in (("one", "left"), ("other", "right")):
        team = Team.create(tmp_path, slug)
        both = member(team.project, "Both", Role.LEAD, Role.READER)
        team.read(team.first, {"supported": None})
        team.read(team.second, {"laterality": side})
        Read.objects.update(active_seconds=len(side))
        client = Client()
        client.force_login(both.user)
        found = client.get(reverse("api-progress", args=[slug])).json()
        # The list of cases shows these statuses too.
        del found["statuses"]
        seen.append(found)
        for query in ({"state": "disputed"}, {"figure": "agreement"}, {"figure": "time"}):
            assert client.get(reverse("api-progress-cases", args=[slug]), query).json()["cases"] == []
        assert "work on 1 case." in client.get(reverse("progress", args=[slug])).text
        assert not both.exposures.exists()
    assert seen[0] == seen[1]
    assert seen[0]["agreement"] == []


def test_a_reading_lead_gets_the_other_cases_and_a_telling_list_is_recorded(team):
    team.import_run([result_entry("c3")])
    team.read(team.first)
    team.read(team.first)
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    found = figures(team.lead)
    assert found["left_out"] == {"cases": 1, "grades_of_cases": 1}
    assert of_kind(found["agreement"])["n"] == 3
    assert not team.lead.exposures.exists()
    behind(team.lead, figure="overruled")
    assert list(team.lead.exposures.values_list("case__key", "of")) == [("c1", "case_answers")]


def test_a_lead_who_rules_cannot_trace_an_answer_to_its_reader(team):
    assert of_kind(figures(team.lead)["agreement"])["pairs"][0]["confusion"]
    set_roles(team.lead, [Role.LEAD, Role.ADJUDICATOR], by=team.lead)
    assert of_kind(figures(team.lead)["agreement"])["pairs"][0]["confusion"] is None
    assert get(team.lead, "progress-cases", figure="agreement", reader=team.first.number).status_code == 403
    for route in ("progress", "progress-statistics", "progress-pairs"):
        assert "reader=" not in get(team.lead, route, kind="laterality").text


def test_an_unknown_figure_is_explained(team):
    assert "kind, reader" in get(team.lead, "api-progress-cases", kind="x", reader="y").json()["detail"]
    assert get(team.lead, "progress-cases", figure="x").status_code == 302


def test_the_queries_do_not_grow_with_the_data(team):
    def counts():
        get(team.lead, "project")
        found = []
        for route in ("progress", "progress-statistics", "progress-pairs", "progress-cases", "reminders"):
            with CaptureQueriesContext(connection) as queries:
                assert get(team.lead, route, figure="time").status_code == 200
            found.append(len(queries))
        return found

    Read.objects.update(active_seconds=60)
    before = counts()
    team.import_cases([case_entry(f"d{number}") for number in range(3)])
    for _ in range(3):
        team.read(member(team.project, "Another", Role.READER))
        team.read(team.second, {"laterality": "right"})
    Read.objects.update(active_seconds=60)
    assert counts() == before
