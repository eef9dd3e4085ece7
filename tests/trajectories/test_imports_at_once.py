"""An import of runs beside other imports, a purge, an edit or a withdrawal."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from adjudication.curation.imports.tasks import import_runs_job, start_import
from adjudication.episodes.withdrawals import restore, withdraw
from adjudication.purge.purging import purge
from adjudication.trajectories.importing import import_runs
from adjudication.trajectories.models import Trajectory
from adjudication.trajectories.runs import recorded_runs
from projects.progress import CancelledError
from projects.versions import StaleError
from tests.agents import Agent
from tests.benchmarks.released import change
from tests.cases.bad_input import everything_stored
from tests.factories import case_entry, result_entry, write_run

STAGES = pytest.mark.parametrize("moment", [("Checking runs", 1), ("Storing run", 0), ("Storing run", 1)])


def run_file(team, model="model", results=None):
    return write_run(team.folder / model, results or [result_entry()], model)


def runs(team):
    return list(recorded_runs(team.project).values_list("number", "name", "state"))


def once_at(moment, action):
    """A progress callback that does something else at this stage and step."""
    waiting = [action]

    def progress(stage, done, total):
        if stage == moment[0] and done >= moment[1] and waiting:
            waiting.pop()()

    return progress


@pytest.mark.django_db(transaction=True)
def test_imports_that_start_together_take_turns(team):
    files = [run_file(team, f"m{number}") for number in range(7)]
    together = threading.Barrier(8)

    def start(file):
        together.wait()
        try:
            return import_runs(team.project, file)["unchanged"]
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(start, [*files, files[0]])) == 1
    numbers, names, _ = zip(*runs(team), strict=True)
    assert (numbers, sorted(names)) == (tuple(range(1, 8)), [f"m{number}" for number in range(7)])
    assert Trajectory.objects.count() == 7


@pytest.mark.django_db(transaction=True)
def test_one_that_waits_says_so_and_can_be_cancelled(team):
    def give_up(stage, done, total):
        raise CancelledError(stage)

    def second():
        try:
            with pytest.raises(CancelledError, match="Waiting for another import"):
                import_runs(team.project, run_file(team, "second"), progress=give_up)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        progress = once_at(("Storing run", 1), lambda: pool.submit(second).result())
        import_runs(team.project, run_file(team), progress=progress)
    assert runs(team) == [(1, "model", "published")]


def test_a_run_that_starts_meanwhile_does_not_undo_it(team):
    import_runs(team.project, run_file(team), progress=once_at(("Storing run", 1), lambda: Agent(team)))
    assert runs(team) == [(1, "an-agent", "published"), (2, "model", "published")]


@STAGES
@pytest.mark.django_db(transaction=True)
def test_it_does_not_bring_back_what_was_purged_meanwhile(team, moment):
    change(team, history="Quillfeather has a headache.")
    file = run_file(team, results=[result_entry(final="Glioma in Quillfeather")])
    purging = once_at(moment, lambda: purge(team.project, text="Quillfeather", reason="A name."))
    with pytest.raises(StaleError, match="was purged during this import"):
        import_runs(team.project, file, progress=purging)
    assert not team.project.runs.exists()
    assert "Quillfeather" not in str(everything_stored()[1])


@STAGES
def test_it_keeps_to_the_revision_that_it_was_checked_against(team, moment):
    editing = once_at(moment, lambda: change(team, history="Fever."))
    import_runs(team.project, run_file(team), progress=editing)
    assert (Trajectory.objects.get().revision.number, team.case().revision.number) == (1, 2)


@pytest.mark.django_db(transaction=True)
def test_an_upload_has_not_seen_an_edit_that_was_made_while_it_waited(team):
    change(team, history="Cough.")
    job = start_import(team.lead, "runs", SimpleUploadedFile("run.json", run_file(team).read_bytes()))
    change(team, history="Fever.")
    import_runs_job(job.pk)
    assert Trajectory.objects.get().revision.record.history == "Cough."


@STAGES
def test_a_fuller_file_does_not_revive_a_run_that_was_withdrawn_meanwhile(team, moment):
    team.import_cases([case_entry("c2")])
    import_runs(team.project, run_file(team))
    fuller = run_file(team, results=[result_entry(), result_entry("c2")])
    withdrawing = once_at(moment, lambda: withdraw(team.project, 1, reason="Wrong.", by=None))
    with pytest.raises(StaleError, match="Run 1, which this file continues, was withdrawn"):
        import_runs(team.project, fuller, progress=withdrawing)
    assert (runs(team), Trajectory.objects.count()) == ([(1, "model", "withdrawn")], 1)


def test_it_does_not_replace_a_run_that_was_restored_meanwhile(team):
    import_runs(team.project, run_file(team))
    withdraw(team.project, 1, reason="Wrong.", by=None)
    run_file(team, "first")
    run_file(team, results=[result_entry(final="Abscess")])
    restoring = once_at(("Storing run 2 of 2", 1), lambda: restore(team.project, 1, by=None))
    with pytest.raises(StaleError, match="Run 1 took the same name"):
        import_runs(team.project, team.folder, progress=restoring)
    assert (runs(team), Trajectory.objects.count()) == ([(1, "model", "published")], 1)
