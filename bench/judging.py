"""Times judging one run by rules and scoring it, from the database. Exits with 1 if the target is missed."""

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

    slug = seed(cases, 1).slug
    timed = (in_new_process(score_twice, slug, cases) for _ in range(REPEATS))
    cold, again = zip(*timed, strict=True)
    table = Table("Cold median, s", "Cold worst, s", "Again, s", title=f"One run of {cases:,} cases")
    table.add_row(*(f"{each:.2f}" for each in (statistics.median(cold), max(cold), statistics.median(again))))
    met = bool(statistics.median(cold) <= TARGET_SECONDS)
    (console := Console()).print(table, f"Load average: {os.getloadavg()[0]:.1f}.")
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
