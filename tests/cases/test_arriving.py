import pytest

from adjudication.benchmarks.workup.records import WorkupCase
from cases import drafts
from cases.arriving import Arriving, store_drafts
from projects.membership import create_project

pytestmark = pytest.mark.django_db


def case(history="Headache for a week."):
    return WorkupCase(history=history, diagnosis="Meningioma")


def test_the_same_source_twice_makes_one_draft_and_keeps_corrections():
    project = create_project(slug="p", lead=None)
    cases = [Arriving(case(), "a"), Arriving(case("A fall."))]
    first = store_drafts(project, cases, by=None)
    assert (first.stored, first.keys) == (2, ["a", "case-2"])
    draft = project.drafts.get(key="a")
    drafts.save(draft, "renamed", case("Corrected."), by=None, seen=1)

    again = store_drafts(project, cases, by=None)
    assert (again.stored, again.ids, again.warnings) == (0, first.ids, [])
    changed = store_drafts(project, [Arriving(case("Other."), "a")], by=None)
    assert changed.kept == ["renamed"]
    assert project.drafts.get(key="renamed").record.history == "Corrected."
