"""Times the case list and its search on a large project. Exits with 1 if the target is missed."""

import argparse
import os
import statistics
import sys
import time

from rich.console import Console
from rich.table import Table

from bench.scratch import scratch_home

TARGET_MS = 100
REPEATS = 7
QUERIES = [
    "",
    "page=200",
    "q=headache",
    "q=case-19999",
    "q=subdural+hematoma+vertigo",
    "q=nowhere",
    "status=reading",
    "status=sent_back",
    "tag=teaching",
    "q=fever&status=settled&section=Spine&tag=pilot",
]


def measure(size: int) -> bool:
    # These need Django to be set up.
    from django.test import Client
    from django.urls import reverse

    from bench.seeding import seed

    members = seed(size)
    console, medians = Console(), []
    for who, member in members.items():
        client = Client(headers={"host": "localhost"})
        client.force_login(member.user)  # type: ignore[arg-type]
        address = reverse("cases", args=[member.project.slug])
        client.get(address)
        table = Table("Query", "Rows", "Median, ms", "Worst, ms", title=f"{who}, {size:,} cases")
        every = []
        for query in QUERIES:
            times = []
            for _ in range(REPEATS):
                started = time.perf_counter()
                response = client.get(f"{address}?{query}")
                times.append((time.perf_counter() - started) * 1000)
                if response.status_code != 200:
                    sys.exit(f"?{query} answered {response.status_code}.")
            every += times
            medians.append(statistics.median(times))
            rows = response.text.count('name="case"')
            table.add_row(f"?{query}", str(rows), f"{medians[-1]:.0f}", f"{max(times):.0f}")
        table.add_row("All", "", f"{statistics.median(every):.0f}", f"{max(every):.0f}")
        console.print(table)
    met = max(medians) <= TARGET_MS
    console.print(f"Slowest query's median: {max(medians):.0f} ms. Load average: {os.getloadavg()[0]:.1f}.")
    console.print(f"The target of {TARGET_MS} ms is {'met' if met else 'MISSED'}.")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=20_000)
    size = parser.parse_args().cases
    with scratch_home():
        return 0 if measure(size) else 1


if __name__ == "__main__":
    sys.exit(main())
