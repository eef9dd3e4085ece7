"""Compares a project of the usual size with one ten times as large. Exits with 1 on a miss."""

import argparse
import io
import os
import shutil
import statistics
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console
from rich.table import Table

from bench import reading_project as project
from bench.reader import Reader
from bench.scratch import in_new_process, peak_megabytes, use_home
from bench.site import Client, create_database, running, stack

CASES, RUNS = 211, 12
PAGE_RATIO, MOST_MEGABYTES = 1.5, 1000
# Over a tenfold size, for the noise of a machine whose speed drifts between the two measurements.
ALLOWANCE = 1.25
Costs = dict[str, tuple[float, float]]


def timed(*arguments: object) -> tuple[float, float]:
    """The processor's seconds, which other programs disturb less than the clock's, and peak megabytes."""
    from django.core.management import call_command

    started = time.process_time()
    call_command(*map(str, arguments), stdout=io.StringIO(), stderr=io.StringIO())
    return time.process_time() - started, peak_megabytes()


def build(folder: Path, cases: int) -> tuple[Costs, int]:
    """Nine cases in ten are read to the end. The others are unread."""
    create_database()
    in_new_process(project.write_files, folder, cases, RUNS)
    costs = {"import_cases": in_new_process(timed, "import_cases", project.SLUG, folder / "cases")}
    for number in range(1, RUNS + 1):
        (folder / "runs" / str(number)).mkdir(parents=True)
        (folder / f"run-{number}.json").rename(folder / f"runs/{number}/benchmark_full.json")
    costs["import_run, all 12"] = in_new_process(timed, "import_run", project.SLUG, folder / "runs")
    answers = 0
    for phase, share in (("case", 0.9), ("trajectory", 0.9)):
        answers += in_new_process(project.write_reads, folder / "reads.csv", phase, share)
        costs[f"import_reads, {phase}"] = in_new_process(
            timed, "import_reads", project.SLUG, folder / "reads.csv"
        )
    costs["score"] = in_new_process(timed, "score", project.SLUG, "--json")
    for name, version in (("release", "1"), ("release, with a previous one", "2")):
        flags = ("--provisional", "--out", folder / "out")
        costs[name] = in_new_process(timed, "release", project.SLUG, version, *flags)
        shutil.rmtree(folder / "out")
    return costs, answers


def page_times(folders: list[Path]) -> list[dict[str, float]]:
    """Median milliseconds. The sites take turns, so that both meet the same noise."""
    readers = []
    with ExitStack() as held:
        for folder in folders:
            use_home(folder / "home")
            team = in_new_process(project.add_team, 1)
            site = held.enter_context(running(folder / "up.log"))
            readers.append(reader := Reader(Client(site.port, team.readers[0]), project.SLUG))
            reader.start()
            reader.read()
        found: list[dict[str, list[float]]] = [defaultdict(list) for _ in readers]
        for phase in ("case", "trajectory"):
            for folder, reader in zip(folders, readers, strict=True):
                if phase == "trajectory":
                    use_home(folder / "home")
                    in_new_process(project.settle_the_rest, folder)
                reader.start()
                reader.read()
                reader.times.clear()
            for _ in range(7):
                for reader in readers:
                    reader.start()
                    if not reader.read() or reader.errors:
                        sys.exit(f"A {phase} read failed: {reader.errors}")
            for reader, times in zip(readers, found, strict=True):
                for kind, seconds in reader.times:
                    times[f"{kind}, {phase} reads"].append(1000 * seconds)
    return [{kind: statistics.median(each) for kind, each in times.items()} for times in found]


def measure(factor: int) -> bool:
    with ExitStack() as held:
        built, folders = [], []
        for cases in (CASES, factor * CASES):
            folders.append(held.enter_context(stack("sqlite")).folder)
            built.append(build(folders[-1], cases))
        usual_pages, large_pages = page_times(folders)
    (usual, few), (large, many) = built
    title = f"{CASES} cases with {few:,} answers, and {factor * CASES:,} with {many:,}"
    table, verdicts = Table("", "Usual", "Large", "Ratio", "Peak MB", "", title=title), []

    def add(name: str, before: float, after: float, limit: float, megabytes: float = 0) -> None:
        verdicts.append(after <= limit * before and megabytes < MOST_MEGABYTES)
        figures = (
            f"{before:.1f}",
            f"{after:.1f}",
            f"{after / before:.2f}",
            f"{megabytes:.0f}" * bool(megabytes),
        )
        table.add_row(name, *figures, "met" if verdicts[-1] else "MISSED")

    for name, (seconds, _) in usual.items():
        add(f"{name}, seconds", seconds, large[name][0], ALLOWANCE * factor, large[name][1])
    for name, milliseconds in usual_pages.items():
        add(f"{name}, ms", milliseconds, large_pages[name], PAGE_RATIO)
    Console().print(table, f"Load average: {os.getloadavg()[0]:.1f}.")
    return all(verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factor", type=int, default=10)
    sys.exit(0 if measure(parser.parse_args().factor) else 1)
