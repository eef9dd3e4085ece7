from collections import Counter

import pytest

from adjudication.review.models import Answer, CaseStanding
from cases.models import Draft, TextSearch
from cases.pictures import store_key_image
from cases.stacks import stored_stack
from cases.text_search.findings import text_findings
from cases.text_search.searching import finish_search, pending_hashes
from projects.membership import create_project
from projects.models import Project
from scoring.errors import InputError
from workup.demo.seeding import seed_demo


def test_the_demo_has_cases_in_every_state_and_nothing_passes_for_a_physicians(command, client):
    links = seed_demo()
    assert not any(map(pending_hashes, Project.objects.all()))
    drafts = Draft.objects.filter(project__slug="demo")
    assert sorted(drafts.values_list("key", flat=True)) == ["demo-11", "demo-12", "demo-13"]
    labels = command("gold", "demo")["labels"]
    for graded in (False, True):
        states = {label["state"] for label in labels if label["question"].endswith("_grade") == graded}
        assert states == {"open", "agreed", "disputed", "ruled"}
    assert {label["provenance"] for label in labels} == {None, "simulated"}
    assert set(CaseStanding.objects.values_list("status", flat=True)) == {
        "reading",
        "disputed",
        "sent_back",
        "settled",
    }
    assert set(CaseStanding.objects.values_list("grading", flat=True)) == {
        "awaits_reference",
        "awaits_curator",
        "open",
    }
    runs = command("score", "demo")["runs"]
    readers = command("score", "demo")["first_impressions"]
    assert (readers["name"], readers["cases"]) == ("Simulated readers' first impressions", 6)
    assert [run.get("wrong_lesion", {}).get("cases") for run in runs] == [["demo-02", "demo-03"], None, None]
    lesions = {each["case_id"]: each["state"] for each in labels if each["question"] == "lesion"}
    assert (len(lesions), lesions["demo-03"], lesions["demo-04"], lesions["demo-08"]) == (
        10,
        "agreed",
        "disputed",
        "ruled",
    )
    _assert_key_images_are_frames_of_one_space(Project.objects.get(slug="demo"), "demo-04")

    for kind in ("staged", "explained", "tools"):
        labels = command("gold", f"demo-{kind}")["labels"]
        assert {label["state"] for label in labels} >= {"open", "agreed", "disputed"}
        assert {label["provenance"] for label in labels} == {None, "simulated"}
        assert [run["trajectories"] for run in command("score", f"demo-{kind}")["runs"]] == [3, 3]
    roles = Counter(
        role for path in links.values() for role in client.get(path, follow=True).context["me"].roles
    )
    assert roles == {"lead": 1, "curator": 1, "reader": 2, "adjudicator": 1}

    answers = Answer.objects.count()
    assert seed_demo().keys() == links.keys()
    assert (Project.objects.count(), Answer.objects.count(), drafts.count()) == (4, answers, 3)


def _assert_key_images_are_frames_of_one_space(project, key):
    units = [unit for unit in project.cases.get(key=key).revision.record.evidence if unit.stack]
    stacks = [stored_stack(project, unit.stack) for unit in units]
    assert (len(stacks), len({stack.manifest.frame_of_reference for stack in stacks})) == (2, 1)
    for unit, stack in zip(units, stacks, strict=True):
        assert [store_key_image(stack, each.key).pixels for each in unit.images] == [
            each.pixels for each in unit.images
        ]


def test_the_demo_never_writes_into_a_real_project_of_the_same_name(db):
    create_project(slug="demo", lead=None)
    with pytest.raises(InputError, match="of your own"):
        seed_demo()


@pytest.mark.lengthy
def test_a_real_search_agrees_that_the_phantoms_have_no_text(db):
    seed_demo()
    TextSearch.objects.all().delete()
    for project in Project.objects.all():
        finish_search(project)
        assert text_findings(project) == []
    assert TextSearch.objects.count() > 30
