"""Times the Results page for 211 cases and 12 runs, also after a ruling. Exits with 1 on a miss."""

import os
import statistics
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table

from bench.scratch import scratch_home

CASES, RUNS, REPEATS = 211, 12, 11
PAGE_MS, FRESH_MS = 200, 1000


def measure(folder: Path) -> bool:
    from django.test import Client
    from django.urls import reverse

    from adjudication.review.reads_import import import_reads
    from adjudication.review.refreshing import refresh_stale
    from bench.judged_project import seed
    from projects.membership import add_member
    from projects.models import Role, User

    project, user = seed(CASES, RUNS), User.objects.create(username="lead")
    add_member(project, name="lead", roles=[Role.LEAD], user=user)
    refresh_stale(project)
    client = Client(headers={"Host": "127.0.0.1"})
    client.force_login(user)
    pages: list[bytes] = []

    def page(route: str = "results", ruling: Path | None = None) -> float:
        started = time.perf_counter()
        if ruling:
            import_reads(project, ruling)
        response = client.get(reverse(route, args=[project.slug]))
        elapsed = (time.perf_counter() - started) * 1000
        if response.status_code != 200 or f"run-{RUNS}".encode() not in response.content:
            sys.exit(f"The page {route} did not show the runs.")
        pages.append(response.content.partition(b'id="chart-recall"')[2].partition(b"</svg>")[0])
        return elapsed

    def after_ruling(number: int) -> float:
        """It turns a unit's need round, which changes a score of every run."""
        case = project.cases.get(key=f"case-{number}")
        need = "optional" if case.revision.record.evidence[0].need == "essential" else "essential"
        (sheet := folder / "ruling.csv").write_text(
            "case_id,reader,question,subject,value,ruling,note\n"
            f"{case.key},Adjudicator,evidence_need,Figure 1,{need},yes,For the benchmark.\n"
        )
        elapsed = page(ruling=sheet)
        if pages[-1] == pages[-2]:
            sys.exit("The ruling did not change the figures.")
        return elapsed

    # The first view is for `bench.peer_commands` to time.
    page()
    rows = [
        ("The leaderboard and its charts", [page() for _ in range(REPEATS)], PAGE_MS),
        ("A ruling, and then that page", [after_ruling(number) for number in range(REPEATS)], FRESH_MS),
        ("Two runs compared", [page("compare-runs") for _ in range(REPEATS)], None),
        ("Slices", [page("result-slices") for _ in range(REPEATS)], None),
    ]
    table, met = Table("", "Median, ms", "Worst, ms", "Target", "", title=f"{CASES} cases, {RUNS} runs"), True
    for name, times, target in rows:
        median = statistics.median(times)
        verdict = "" if target is None else "met" if median <= target else "MISSED"
        met = met and verdict != "MISSED"
        table.add_row(name, f"{median:.0f}", f"{max(times):.0f}", str(target or ""), verdict)
    Console().print(table, f"Load average: {os.getloadavg()[0]:.1f}.")
    return met


if __name__ == "__main__":
    with scratch_home() as scratch:
        sys.exit(0 if measure(scratch) else 1)
