"""Times judging by rules and scoring, from the database. Exits with 1 if the target is missed."""

import argparse
import os
import statistics
import sys
import time

from rich.console import Console
from rich.table import Table

from bench.scratch import in_new_process, scratch_home

TARGET_SECONDS = 0.8
REPEATS = 5
MANY_RUNS = 12


def score_twice(slug: str, trajectories: int) -> tuple[float, float]:
    """Runs in a new process, so that the first time no vocabulary is loaded and no grade is stored."""
    from adjudication.results.project_scores import project_scores
    from cases.caching import delete_cached
    from projects.membership import find_project

    delete_cached(find_project(slug))
    times = []
    for _ in range(2):
        started = time.perf_counter()
        runs = project_scores(find_project(slug), "rules")["runs"]
        times.append(time.perf_counter() - started)
        if sum(run["metrics"]["S_conf"]["n"] for run in runs) != trajectories:
            sys.exit("Some trajectories were not scored.")
    return times[0], times[1]


def measure(cases: int) -> bool:
    # These need Django to be set up.
    from bench.judged_project import seed

    console, medians = Console(), {}
    table = Table("Runs", "Cold median, s", "Cold worst, s", "Again, s", title=f"{cases:,} cases")
    for runs in (1, MANY_RUNS):
        slug = seed(cases, runs, slug=f"runs-{runs}").slug
        timed = (in_new_process(score_twice, slug, cases * runs) for _ in range(REPEATS))
        cold, again = zip(*timed, strict=True)
        medians[runs] = statistics.median(cold)
        table.add_row(str(runs), *(f"{t:.2f}" for t in (medians[runs], max(cold), statistics.median(again))))
    console.print(table)
    met = bool(medians[1] <= TARGET_SECONDS)
    console.print(f"One run, cold: {medians[1]:.2f} s. Load average: {os.getloadavg()[0]:.1f}.")
    console.print(f"The target of {TARGET_SECONDS} s is {'met' if met else 'MISSED'}.")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=211)
    cases = parser.parse_args().cases
    with scratch_home():
        return 0 if measure(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
