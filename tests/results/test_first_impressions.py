"""First impressions, graded among the models' answers."""

import json
from dataclasses import replace

import pytest
from django.urls import reverse

from adjudication.gold.impressions import impressions_in
from adjudication.purge.purging import purge
from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.releases.stored import write_folder
from adjudication.releases.verification import verify_release
from adjudication.results.costs import run_costs
from adjudication.results.project_scores import project_scores
from adjudication.review import queue, submitting
from adjudication.review.loading import case_gold
from adjudication.review.models import Question
from adjudication.review.refreshing import refresh_stale
from projects.membership import set_roles
from projects.models import Project, Role
from tests.agents import Agent
from tests.factories import case_entry, complete, member

MODELS = "high-grade glioma"


def read_case(team, first, second, **protocol):
    team.set_protocol(**{"depth": "diagnosis", "grade_impressions": True} | protocol)
    team.import_run()
    for reader, impression in ((team.first, first), (team.second, second)):
        read = queue.next_read(reader, Role.READER)
        submitting.give_impression(read, impression)
        complete(read)


def graded(member, grade, role=Role.READER):
    read = queue.next_read(member, role)
    return (
        sorted(each.subject for each in complete(read, {"diagnosis_grade": grade}).questions.all())
        if read
        else []
    )


def row(team, judge="physicians"):
    return project_scores(team.project, judge).get("first_impressions")


def test_nothing_changes_unasked(team):
    read_case(team, "Lymphoma", "Abscess", grade_impressions=False)
    assert graded(team.first, 2) == [MODELS]
    assert project_scores(team.project, "best").keys() == {"synthetic", "judge", "runs"}


@pytest.mark.parametrize(
    ("first", "second", "third_reader"),
    [
        ("Lymphoma", "Abscess", False),
        ("Lymphoma", "Abscess", True),
        (MODELS, MODELS, False),
        (MODELS, "Cyst", False),
    ],
)
def test_the_cost_of_a_run_is_what_is_then_asked(team, first, second, third_reader):
    read_case(team, first, second)
    readers = [team.first, team.second]
    if third_reader:
        readers.append(member(team.project, "Third reader", Role.READER))
    shown = run_costs(team.project, 1)["choices"][0]["answers"]
    assert shown == sum(len(graded(each, 1)) for each in readers)
    left = run_costs(team.project, 1)["choices"][0]
    assert (left["answers"], left["rulings"]) == (0, len(graded(team.adjudicator, 1, Role.ADJUDICATOR)))


def test_each_is_graded_by_the_others_and_the_row_is_released(team, tmp_path, client):
    read_case(team, "Lymphoma | left", "Glioblastoma")
    assert row(team)["metrics"]["S_dx"]["mean"] is None
    assert row(team, "best")["grade_sources"] == {"by_definition": 1, "rules": 1}
    write_folder(freeze(team.project, version="0.1", provisional=True, by=team.lead), tmp_path / "early")
    verify_release(tmp_path / "early")
    assert json.loads((tmp_path / "early/scores.json").read_text())["best"]["first_impressions"] == row(
        team, "best"
    )

    assert graded(team.first, 1) == [MODELS]
    assert graded(team.second, 1) == [MODELS, "lymphoma"]
    assert graded(team.adjudicator, 1, Role.ADJUDICATOR) == ["lymphoma"]
    found = row(team)
    assert (found["name"], found["readers"], found["cases"]) == ("Radiologists' first impressions", 2, 1)
    assert (found["metrics"]["S_dx"]["mean"], found["metrics"]["S_dx"]["n"]) == (pytest.approx(2 / 3), 1)
    assert found["beside"][0]["difference"]["mean"] == pytest.approx(-1 / 3)

    write_folder(freeze(team.project, version="1.0", provisional=False, by=team.lead), tmp_path / "release")
    verify_release(tmp_path / "release")
    assert "2 impressions by 2 readers on 1 case" in (tmp_path / "release/README.md").read_text()
    client.force_login(team.lead.user)
    page = client.get(reverse("results", args=["bench"])).text
    assert 'id="readers"' in page
    assert "lymphoma" not in page.lower()
    for ending in ("csv", "tex"):
        table = client.get(reverse("result-table", args=["bench", "leaderboard", ending]))
        assert b"first impressions" in table.content


def test_a_model_with_one_readers_words_is_graded_by_both(team):
    read_case(team, "High-grade glioma", "")
    assert [graded(reader, 2) for reader in (team.first, team.second)] == [[MODELS], [MODELS]]
    found = row(team)
    assert (found["metrics"]["S_dx"]["mean"], found["blank"]) == (pytest.approx(1 / 3), 1)


def test_words_that_both_readers_gave_go_straight_to_the_adjudicator(team):
    read_case(team, "High-grade glioma", "high-grade glioma")
    assert [graded(reader, 3) for reader in (team.first, team.second)] == [[], []]
    assert graded(team.adjudicator, 2, Role.ADJUDICATOR) == [MODELS]
    assert row(team)["metrics"]["S_dx"]["mean"] == pytest.approx(2 / 3)


def test_an_adjudicator_who_reads_does_not_rule_on_their_own(team):
    set_roles(team.first, [Role.READER, Role.ADJUDICATOR], by=team.lead)
    read_case(team, "Lymphoma", "Glioblastoma")
    graded(team.first, 1), graded(team.second, 1)
    assert graded(team.first, 3, Role.ADJUDICATOR) == []


def test_a_grade_that_only_the_author_gave_counts_for_the_model_alone(team):
    team.set_protocol(depth="diagnosis", grade_impressions=True, readers=1)
    team.import_run()
    read = queue.next_read(team.first, Role.READER)
    submitting.give_impression(read, "High-grade glioma")
    complete(read)
    assert graded(team.first, 3) == [MODELS]
    assert project_scores(team.project, "physicians")["runs"][0]["metrics"]["S_dx"]["mean"] == 1
    assert (row(team)["metrics"]["S_dx"]["mean"], row(team)["graded_only_by_authors"]) == (None, 1)


def test_neither_a_count_nor_an_id_gives_an_impression_away(team):
    team.set_protocol(grade_impressions=True)
    team.import_run()
    refresh_stale(team.project)
    grades = Question.objects.filter(kind="diagnosis_grade").order_by("pk")
    before = grades.count()
    team.read(team.first)
    assert grades.count() == before
    team.read(team.second)
    identities = list(grades.values_list("identity", flat=True))
    assert (len(identities), identities) == (before + 1, sorted(identities))


def test_a_lead_who_has_yet_to_grade_sees_no_row(team, client):
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    read_case(team, "Lymphoma", "Glioblastoma")
    client.force_login(team.lead.user)
    assert client.get(reverse("results", args=["bench"])).status_code == 403


def test_imported_impressions_are_called_so(team):
    team.set_protocol(accept_reference=True, grade_impressions=True)
    team.import_run()
    team.import_reads([("c1", "Elsewhere", "first_impression", "", "Glioblastoma")])
    found = row(team)
    assert (found["name"], found["origins"]) == ("Readers' first impressions", {"imported": 1})


def test_only_a_first_blind_look_at_the_present_case_counts(team):
    read_case(team, "Lymphoma", "Abscess")
    data = case_gold(team.case()).data
    assert [each.text for each in impressions_in(data)] == ["Lymphoma", "Abscess"]
    for change in ({"purpose": "repeat"}, {"purpose": "training"}, {"independent": False}, {"basis": "old"}):
        assert not impressions_in(
            replace(data, answers=tuple(each._replace(**change) for each in data.answers))
        )


def test_the_row_outlasts_a_purge_and_an_import_of_its_release(team, tmp_path):
    read_case(team, "Lymphoma of Quillfeather", "Glioblastoma")
    graded(team.first, 1), graded(team.second, 1), graded(team.adjudicator, 1, Role.ADJUDICATOR)
    before = row(team)
    purge(team.project, text="Quillfeather", reason="A name", by=team.lead)
    assert row(team) == before
    assert not Question.objects.filter(subject__icontains="quillfeather").exists()

    write_folder(freeze(team.project, version="1.0", provisional=False), tmp_path / "release")
    import_release("copy", tmp_path / "release")
    copied = project_scores(Project.objects.get(slug="copy"), "physicians")["first_impressions"]
    assert (copied["metrics"], copied["origins"]) == (before["metrics"], {"imported": 2})


def test_a_run_that_is_played_against_a_release_leaves_its_row_as_frozen(team, command):
    team.import_cases([case_entry("c2")])
    read_case(team, "Lymphoma", "Abscess")
    for reader in (team.first, team.second):
        while read := queue.next_read(reader, Role.READER):
            complete(read)
    freeze(team.project, version="1.0", provisional=True)
    frozen = command("score", "bench", "--release", "1.0")["first_impressions"]
    agent = Agent(team, release="1.0", cases=["c2"])
    agent.start()
    assert agent.stop().status_code == 200
    now = command("score", "bench", "--release", "1.0")["first_impressions"]
    assert frozen["metrics"]["S_dx"]["mean"] is not None
    assert (now["metrics"], now["cases"]) == (frozen["metrics"], 1)
