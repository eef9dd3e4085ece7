"""Scores recomputed from turns and grades equal those that the benchmark's own code wrote."""

import json

import pytest

SHARED_METRICS = (
    *("S_dx", "S_loc", "S_ddx", "S_ER", "B_opt", "B_inv", "S_order", "S_traj", "S_conf", "Brier_top1"),
    *("S_traj_dx_actual", "S_traj_conf_actual", "S_traj_conf_Tmax", "num_requests", "num_turns"),
    *("time_to_hit4", "time_to_diagnostic_guess", "time_to_clinically_acceptable_diagnosis"),
)


def falsified(value):
    if isinstance(value, dict):
        return {name: falsified(member) for name, member in value.items()}
    return 0.123


def tampered(holder, how):
    is_result = {name: name.startswith(("metric", "aggregate", "table2")) for name in holder}
    assert any(is_result.values())
    kept = {name: value for name, value in holder.items() if not is_result[name]}
    return kept if how == "removed" else falsified(holder) | kept


def close(values):
    return pytest.approx(values, abs=1e-9)


def check_run(ours, theirs, mode):
    assert ours["failed"] == len(theirs["failures"])
    assert list(ours["cases"]) == [result["case_id"] for result in theirs["case_results"]]
    for result in theirs["case_results"]:
        expected = {name: result["metrics_by_mode_raw"][mode][name] for name in (*SHARED_METRICS, "p_max")}
        assert {name: ours["cases"][result["case_id"]][name] for name in expected} == close(expected)
    aggregate = theirs["aggregate_by_mode"][mode]
    for name in SHARED_METRICS:
        assert ours["metrics"][name]["mean"] == close(aggregate["metric_means_raw"][name]), name
        assert ours["metrics"][name]["n"] == aggregate["metric_status"][name]["n_defined"], name
    for our_bin, their_bin in zip(ours["reliability"], aggregate["reliability_bins"], strict=True):
        assert [our_bin["n"], our_bin["S_dx"]] == close([their_bin["count"], their_bin["avg_S_dx"]])


@pytest.mark.parametrize("results", ["as written", "falsified", "removed"])
@pytest.mark.parametrize(("sample", "judged"), [("neuro12", 2), ("corners", 8)])
def test_an_imported_judge_gives_the_benchmarks_own_figures(
    command, shared, tmp_path, sample, judged, results
):
    command("import_cases", "p", shared / sample / "cases.json")
    documents = {}
    for file in sorted((shared / sample / "runs").glob("*/benchmark_full.json")):
        document = documents[file.parent.name] = json.loads(file.read_text())
        if results != "as written":
            cases = [tampered(result, results) for result in document["case_results"]]
            (tmp_path / file.name).write_text(
                json.dumps(tampered(document, results) | {"case_results": cases})
            )
        source = file if results == "as written" else tmp_path / file.name
        command("import_run", "p", source, "--name", file.parent.name)

    compared = 0
    for mode in ("rule", "llm"):
        for run in command("score", "p", "--judge", f"imported:{mode}")["runs"]:
            if mode in documents[run["name"]]["aggregate_by_mode"]:
                check_run(run, documents[run["name"]], mode)
                compared += 1
            else:
                assert {metrics["S_dx"] for metrics in run["cases"].values()} == {None}
                assert (run["metrics"]["S_traj"]["mean"], run["metrics"]["S_traj"]["n"]) == (None, 0)
                assert run["metrics"]["num_turns"]["n"] == len(run["cases"])
    assert compared == judged
