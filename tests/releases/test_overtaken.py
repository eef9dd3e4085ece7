"""A command that runs beside other work never undoes it, or publishes what it took back."""

import pytest

from adjudication.episodes.withdrawals import withdraw
from adjudication.purge.files import read_blob
from adjudication.purge.purging import purge
from adjudication.releases.freezing import freeze
from adjudication.releases.placements import place
from adjudication.review import reads_import, reads_plan
from adjudication.review.models import Answer
from projects.storage import stored_blobs
from projects.versions import StaleError
from tests.factories import case_entry

HISTORY = "Mr Quillfeather has a headache."
SHEET = [("c1", reader, "laterality", "", "left") for reader in ("R1", "R2")]


def frozen_beside(team, act):
    def meanwhile(stage, done, total):
        if (stage, done) == ("Scoring", 0):
            act()

    return freeze(team.project, "1", provisional=True, progress=meanwhile)


@pytest.mark.parametrize("part", ["held_out", "left_out"])
def test_a_case_that_is_taken_out_during_a_freeze_is_not_published(team, part):
    team.import_cases([case_entry("c2")])
    with pytest.raises(StaleError, match="Case c2 was held out, left out or retired while"):
        frozen_beside(team, lambda: place(team.project, part, cases=["c2"], reason="Sealed."))
    assert not team.project.releases.exists()
    assert freeze(team.project, "1", provisional=True).case_count == 1


def test_a_run_that_is_withdrawn_during_a_freeze_is_not_published(team):
    team.import_run()
    with pytest.raises(StaleError, match="A run was withdrawn"):
        frozen_beside(team, lambda: withdraw(team.project, 1, reason="Wrong file.", by=team.lead))


def test_reading_and_new_cases_do_not_hold_up_a_freeze(team):
    def work():
        team.read(team.first)
        team.import_cases([case_entry("c2")])

    assert frozen_beside(team, work).case_count == 1


def test_a_freeze_beside_a_purge_leaves_no_file_with_the_name(team):
    team.import_cases([case_entry(clinical_history=HISTORY.replace("Quill", "Pinion"))])
    with pytest.raises(StaleError, match="purged while"):
        frozen_beside(team, lambda: purge(team.project, text="Pinionfeather", reason="A name."))
    assert [each for each in stored_blobs() if b"Pinionfeather" in read_blob(each)] == []


def reads_beside(team, monkeypatch, act, sheet=SHEET):
    """The act comes between the import's plan and its write."""
    real = reads_import.writing

    def late(project):
        monkeypatch.undo()
        act()
        return real(project)

    monkeypatch.setattr(reads_import, "writing", late)
    return team.import_reads(sheet)


def test_reads_beside_a_purge_are_refused_and_can_be_imported_again(team, monkeypatch):
    team.import_cases([case_entry(clinical_history=HISTORY)])
    with pytest.raises(StaleError, match="purged meanwhile"):
        reads_beside(team, monkeypatch, lambda: purge(team.project, text="Quillfeather", reason="A name."))
    assert not Answer.objects.exists()
    assert team.import_reads(SHEET)["answers"] == 2
    assert team.labels()["laterality", None]["state"] == "agreed"


def test_reads_beside_an_edit_count_for_the_case_as_it_now_is(team, monkeypatch):
    edit = [case_entry(clinical_history="Reworded.")]
    assert reads_beside(team, monkeypatch, lambda: team.import_cases(edit))["answers"] == 2
    assert team.labels()["laterality", None]["state"] == "agreed"


def test_readers_wait_only_for_the_case_that_was_edited_to_be_planned_again(team, monkeypatch):
    team.import_cases([case_entry("c2")])
    fetch, again = reads_plan.fetch_rows, []

    def edit():
        team.import_cases([case_entry("c2", clinical_history="Reworded.")])
        monkeypatch.setattr(
            reads_plan,
            "fetch_rows",
            lambda project, ids, **more: again.extend(ids) or fetch(project, ids, **more),
        )

    report = reads_beside(team, monkeypatch, edit, [*SHEET, *(("c2", *row[1:]) for row in SHEET)])
    assert (report["answers"], again) == (4, [team.case("c2").pk])
    assert [team.labels(key)["laterality", None]["state"] for key in ("c1", "c2")] == ["agreed"] * 2


def test_two_sheets_at_once_make_one_member_of_a_new_reader(team, monkeypatch):
    reads_beside(team, monkeypatch, lambda: team.import_reads([("c1", "R1", "usable", "", "yes")]))
    assert team.project.members.filter(name="R1").count() == 1
