"""Fifty readers, during an import and a release. Exits with 1 on a miss."""

import argparse
import json
import os
import statistics
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.table import Table

from bench import reading_project as project
from bench.reader import Reader
from bench.scratch import in_new_process
from bench.site import STACKS, Client, Reply, command, create_database, running, stack

CASES, RUNS, READERS, TARGET_MS = 211, 12, 50, 250
API = f"/api/v1/projects/{project.SLUG}"


def prepare(folder: Path, cases: int, runs: int, spare_runs: int) -> None:
    """Half of the cases are settled, so that both case reads and trajectory reads wait."""
    create_database()
    in_new_process(project.write_files, folder, cases, runs + spare_runs)
    command("import_cases", project.SLUG, folder / "cases")
    command("import_run", project.SLUG, project.gather_runs(folder, runs))
    in_new_process(project.write_reads, folder / "reads.csv", "case", 0.5)
    command("import_reads", project.SLUG, folder / "reads.csv")


def start_release(lead: Client, version: str) -> Reply:
    return lead.send(f"{API}/releases/", json.dumps({"version": version, "provisional": True}).encode())


def _read_until(reader: Reader, start: float, end: float, pace: float) -> None:
    time.sleep(max(0, start - time.monotonic()))
    while time.monotonic() < end:
        if not reader.read(pace):
            reader.errors.append("Nothing to read")
            return


def _keep_jobs_running(lead: Client, folder: Path, end: float) -> Counter[str]:
    """One import and one release at all times. Returns how many of each ended in each state."""
    ended: Counter[str] = Counter()
    jobs: dict[str, str] = {}
    number = RUNS
    while time.monotonic() < end or jobs:
        for kind, address in list(jobs.items()):
            if (state := lead.send(address).json()["state"]) in ("done", "failed"):
                ended[f"{kind} {state}"] += 1
                del jobs[kind]
        if time.monotonic() < end:
            if "import" not in jobs and (file := folder / f"run-{number + 1}.json").exists():
                jobs["import"], number = lead.upload(f"{API}/imports/runs/", file).location, number + 1
            if "release" not in jobs:
                jobs["release"] = start_release(lead, str(ended.total())).location
        time.sleep(0.5)
    return ended


def measure(name: str, cases: int, seconds: int, pace: float) -> bool:
    with stack(name) as servers:
        prepare(servers.folder, cases, RUNS, spare_runs=3)
        team = in_new_process(project.add_team, READERS)
        with running(servers.folder / "up.log", WORKUP_WEB_PROCESSES="2") as site:
            site.wait_for("/readyz", b'"ok"')
            readers = [Reader(Client(site.port, headers), project.SLUG) for headers in team.readers]
            # Untimed, so that every web process has loaded its code, as on a site that has been running.
            for reader in readers:
                reader.start()
            for reader in readers[:8]:
                reader.read()
            for reader in readers:
                reader.times.clear()
            start = time.monotonic()
            with ThreadPoolExecutor(READERS) as pool:
                arrivals = (start + pace * place / READERS for place in range(READERS))
                reading = pool.map(partial(_read_until, end=start + seconds, pace=pace), readers, arrivals)
                jobs = _keep_jobs_running(Client(site.port, team.lead), servers.folder, start + seconds)
                list(reading)
        acknowledged = {read: count for each in readers for read, count in each.acknowledged.items()}
        faults = in_new_process(project.faults_in_answers, acknowledged)
    faults += [error for each in readers for error in each.errors] + [job for job in jobs if "failed" in job]
    times = defaultdict(list)
    for kind, taken in (entry for each in readers for entry in each.times):
        times[kind].append(1000 * taken)
    times["All"] = [taken for each in list(times.values()) for taken in each]
    table = Table(
        "Request",
        "Count",
        "Median ms",
        "95th percentile",
        "Slowest",
        title=f"{READERS} readers on {name}, every {pace:g} s",
    )
    for kind, taken_ms in times.items():
        figures = statistics.median(taken_ms), _p95(taken_ms), max(taken_ms)
        table.add_row(kind, str(len(taken_ms)), *(f"{each:.0f}" for each in figures))
    is_met = not faults and _p95(times["All"]) < TARGET_MS
    Console().print(
        table,
        f"{len(acknowledged)} reads, with {sum(acknowledged.values())} answers. Jobs: {dict(jobs)}. "
        f"Faults: {dict(Counter(faults)) or 'none'}. Load average: {os.getloadavg()[0]:.1f}. "
        f"No faults, and a 95th percentile under {TARGET_MS} ms: {'met' if is_met else 'MISSED'}.",
    )
    return is_met


def _p95(values: list[float]) -> float:
    return sorted(values)[int(0.95 * len(values))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", choices=STACKS, nargs="+", default=STACKS)
    parser.add_argument("--cases", type=int, default=CASES)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--pace", type=float, default=5, help="Seconds between a reader's submissions.")
    options = parser.parse_args()
    results = [measure(name, options.cases, options.seconds, options.pace) for name in options.on]
    sys.exit(0 if all(results) else 1)
