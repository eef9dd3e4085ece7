"""Stored findings are those of a fresh check, and only what has changed is checked again."""

import random

import pytest
from django.core.management import call_command

from adjudication.purge.purging import purge
from cases import caching, duplicate_index, stored_checks
from cases.checks.common import own_findings
from cases.checks.duplicates import DuplicateIndex, Likeness
from cases.evidence import Picture
from cases.models import CachedProjectResult, CachedResult, Case, CaseLikeness, LikenessMark, Revision
from cases.project_checks import check_changed_projects, findings_for, project_findings
from cases.revisions import active_cases, mark_changed, revise, set_retired
from projects.cores import CASES_IN_A_PART
from projects.protocols import current_protocol
from projects.transactions import writing
from tests import factories
from tests.cases.checks.test_common import HISTORY, case, unit


def random_case(chance):
    """So alike that some marks have more holders than are compared."""
    more = " ".join(
        chance.sample(["GBM", "fits", "today", "Mr Okonkwo", "again", "badly"], chance.randrange(4))
    )
    pictures = [Picture(name="1.png", sha256=str(chance.randrange(most))) for most in (1, 90)]
    units = (unit(number, pictures=(each,)) for number, each in enumerate(pictures, 1))
    return case(*units, history=f"{HISTORY} {more}")


def add_cases(project, records):
    with writing(project):
        for key, record in records.items():
            added = Case.objects.create(project=project, key=key)
            data = record.model_dump(mode="json")
            added.current = Revision.objects.create(case=added, number=1, kind=record.kind, data=data)
            added.save()
        mark_changed(project, [])


def fresh(project):
    records = {each.key: each.revision.record for each in active_cases(project).select_related("current")}
    index = DuplicateIndex({key: Likeness.of(record) for key, record in records.items()})
    settings = current_protocol(project).settings
    return {
        key: own_findings(each, settings) + index.findings(key, index.cases[key])
        for key, each in records.items()
    }


def by_fingerprint(findings):
    return {each.fingerprint: each for each in findings}


def assert_as_fresh(team, key):
    expected = fresh(team.project)
    assert findings_for(team.project, key, team.case(key).revision.record) == expected[key]
    rows = project_findings(team.project)
    for each, findings in expected.items():
        assert by_fingerprint(row.finding for row in rows if row.key == each) == by_fingerprint(findings)


def test_stored_findings_are_fresh_ones_after_every_kind_of_change(team):
    chance = random.Random(0)
    add_cases(team.project, {f"n{number}": random_case(chance) for number in range(44)})
    assert_as_fresh(team, "n43")
    for change in (
        lambda: revise(team.case("n0"), case(history="Fits."), based_on=1, by=team.curator, reason=""),
        lambda: set_retired(team.case("n1"), True, by=team.curator, reason="Twice."),
        lambda: team.set_protocol(budget=1),
        lambda: set_retired(team.case("n1"), False, by=team.curator, reason=""),
    ):
        change()
        assert_as_fresh(team, f"n{chance.randrange(2, 44)}")


@pytest.fixture
def loaded(monkeypatch):
    """The histories of the records that the checks read."""
    histories, load_case = [], stored_checks.load_case
    monkeypatch.setattr(
        stored_checks, "load_case", lambda data: histories.append(data["history"]) or load_case(data)
    )
    return histories


def test_only_a_changed_case_is_read_again_until_the_code_changes(team, loaded, monkeypatch):
    add_cases(team.project, {"twin": case(history=HISTORY)})
    check_changed_projects({})
    loaded.clear()
    project_findings(team.project)
    assert loaded == []

    revise(team.case(), case(history=f"{HISTORY} Fits."), based_on=1, by=team.curator, reason="")
    assert {row.key for row in project_findings(team.project) if row.finding.check == "same_history"} == {
        "c1",
        "twin",
    }
    assert set(loaded) == {f"{HISTORY} Fits."}

    loaded.clear()
    for module in (caching, duplicate_index):
        monkeypatch.setattr(module, "code_version", lambda: "later")
    project_findings(team.project)
    assert loaded.count(HISTORY) == 2


def test_a_command_that_imports_many_cases_stores_their_findings(team, loaded, tmp_path):
    entries = [factories.case_entry(f"n{number}") for number in range(CASES_IN_A_PART)]
    call_command("import_cases", team.project.slug, factories.write_cases(tmp_path, entries))
    loaded.clear()
    assert project_findings(team.project)
    assert loaded == []
    assert_as_fresh(team, "n0")


def test_an_index_that_cannot_be_written_is_not_used(team, monkeypatch):
    add_cases(team.project, {"twin": case(history=HISTORY), "gone": case(history=HISTORY)})
    project_findings(team.project)
    monkeypatch.setattr(duplicate_index, "write_if_free", lambda project, write: None)
    revise(team.case(), case(history=HISTORY), based_on=1, by=team.curator, reason="")
    set_retired(team.case("gone"), True, by=team.curator, reason="Twice.")
    assert_as_fresh(team, "twin")


def test_a_purge_deletes_them_and_what_was_found_before_it_is_not_stored(team, monkeypatch):
    add_cases(team.project, {"Okonkwo": case(history=f"{HISTORY} Seen by Dr Okonkwo.")})
    project_findings(team.project)
    tables = (CachedResult, CachedProjectResult, CaseLikeness, LikenessMark)
    assert all(table.objects.exists() for table in tables)
    late = []
    monkeypatch.setattr(duplicate_index, "write_if_free", lambda project, write: late.append(write))
    revise(
        team.case(), case(history=f"{HISTORY} Seen by Dr Okonkwo."), based_on=1, by=team.curator, reason=""
    )
    project_findings(team.project)

    purge(team.project, text="Okonkwo", reason="A name.")
    for write in late:
        write()
    assert late
    assert not any(table.objects.exists() for table in tables)
