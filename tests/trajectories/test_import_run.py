import json
import shutil

import pytest

from adjudication.trajectories.importing import import_runs
from adjudication.trajectories.models import Trajectory
from tests.cases.bad_input import Killed, everything_stored, killed_after, refused
from tests.factories import case_entry, result_entry, write_run


@pytest.fixture
def run(team):
    team.import_cases([case_entry("c2")])
    return write_run(team.folder / "run", [result_entry("c1"), result_entry("c2")], "model")


def rewritten(file, name, **changes):
    (file.parent / name).write_text(json.dumps(json.loads(file.read_text()) | changes))
    return file.parent / name


def scored(command):
    return [(run["name"], list(run["cases"]), run["failed"]) for run in command("score", "bench")["runs"]]


def test_repeating_an_import_changes_nothing(command, run):
    report = command("import_run", "bench", run)
    assert (report["runs"], report["trajectories"], report["warnings"]) == (["model"], 2, [])
    before = everything_stored()
    assert command("import_run", "bench", run.parent)["unchanged"] == 1
    assert everything_stored() == before


def test_a_trajectory_stays_pinned_to_the_revision_that_it_saw(command, team, run):
    command("import_run", "bench", run)
    team.import_cases([case_entry(imaging_examinations=case_entry()["imaging_examinations"][1:])])
    assert command("import_run", "bench", run)["unchanged"] == 1
    assert team.case().trajectories.get().revision.number == 1
    assert scored(command) == [("model", ["c1", "c2"], 0)]


def test_an_ablation_folder_gives_one_run_per_setting_however_it_is_stated(command, team, tmp_path):
    passive = result_entry(requests=())
    write_run(tmp_path / "ablations/a", [passive], "m", setting="History_Only")
    write_run(tmp_path / "ablations/b", [passive | {"debug": {"setting": "all-images-at-once"}}], "m")
    write_run(tmp_path / "ablations/c", [result_entry()], "m", setting="Official")
    archive = shutil.make_archive(tmp_path / "runs", "zip", tmp_path / "ablations")
    assert command("import_run", "bench", archive)["runs"] == [
        "m / history-only",
        "m / all-images-at-once",
        "m",
    ]


def test_the_full_file_completes_a_partial_run_and_the_partial_one_then_changes_nothing(command, run):
    partial = rewritten(
        run,
        "benchmark_full.partial.json",
        case_results=[result_entry("c1")],
        failures=[{"case_id": "c2", "error": "Timeout"}],
        run_progress={"is_final": False},
    )
    failed, unfinished = command("import_run", "bench", partial)["warnings"]
    assert ("1 case failed" in failed, "unfinished" in unfinished) == (True, True)
    assert scored(command) == [("model", ["c1"], 1)]

    command("import_run", "bench", run.parent)
    assert scored(command) == [("model", ["c1", "c2"], 0)]
    before = everything_stored()
    assert command("import_run", "bench", partial)["unchanged"] == 1
    assert everything_stored() == before


def test_another_run_of_the_same_model_needs_a_name_of_its_own(command, run):
    command("import_run", "bench", run)
    other = rewritten(run, "other.json", case_results=[result_entry(final="Abscess")])
    with refused("differs from the run of the same name"):
        command("import_run", "bench", other)
    assert command("import_run", "bench", other, "--name", "Second try")["runs"] == ["Second try"]


def test_a_run_for_unknown_cases_is_refused(command, run):
    file = rewritten(run, "other.json", case_results=[result_entry("c1"), result_entry("c9")])
    with refused("other.json has 1 case unknown to the project: c9. Import the case file"):
        command("import_run", "bench", file)


@pytest.mark.parametrize("results", [None, [{"case_id": "c1", "metrics": {}}]])
def test_a_summary_in_place_of_the_full_file_is_refused(command, run, results):
    summary = rewritten(run, "benchmark_summary.json", case_results=results)
    run.unlink()
    for source in (summary, summary.parent):
        with refused("no trajectories. Give benchmark_full.json"):
            command("import_run", "bench", source)


def test_one_truncated_file_stops_a_whole_folder_of_runs(command, team, run):
    last = write_run(team.folder / "the-last", [result_entry()], "other")
    last.write_bytes(last.read_bytes()[:-30])
    with refused("the-last/benchmark_full.json, line 1.*cut off"):
        command("import_run", "bench", team.folder)


def test_a_case_file_or_an_unknown_project_is_refused(command, team, run):
    with refused("like a case file"):
        command("import_run", "bench", team.folder / "cases.json")
    with refused("no project “other”. The projects are: bench"):
        command("import_run", "other", run)


def test_an_import_killed_before_publishing_is_invisible_and_can_be_repeated(command, team, run):
    before = command("gold", "bench")
    with pytest.raises(Killed):
        import_runs(team.project, run, progress=killed_after("Storing run"))
    assert (Trajectory.objects.count(), scored(command), command("gold", "bench")) == (2, [], before)

    command("import_run", "bench", run)
    assert (Trajectory.objects.count(), scored(command)) == (2, [("model", ["c1", "c2"], 0)])
