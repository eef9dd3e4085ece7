"""Times `workup up` to its first page, and weighs it when idle. Exits with 1 on a miss. It needs Linux."""

import argparse
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table

from bench.scratch import use_home
from bench.site import WORKUP, running

TRIES, SECONDS, MEGABYTES = 3, 3, 250


def start(folder: Path, python: str) -> tuple[float, float, float]:
    """Seconds, and then megabytes with shared pages counted once, and in every process that has them."""
    started = time.perf_counter()
    with running(folder / "up.log", (python, WORKUP[1])) as site:
        site.wait_for("/sign-in/")
        seconds = time.perf_counter() - started
        site.wait_for("/readyz", b'"ok"')
        time.sleep(1)
        maps = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in site.processes())
    once, each = (
        sum(map(int, re.findall(rf"^{name}: +(\d+)", maps, re.M))) * 1024 / 10**6 for name in ("Pss", "Rss")
    )
    return seconds, once, each


def measure(python: str) -> bool:
    found: dict[str, list[tuple[float, float, float]]] = {"A new data folder": [], "An existing one": []}
    # The first try only compiles Python's files.
    for _ in range(TRIES + 1):
        with tempfile.TemporaryDirectory(prefix="workup-bench-") as folder:
            use_home(Path(folder, "home"))
            for tries in found.values():
                tries.append(start(Path(folder), python))
    table, verdicts = Table("", "Seconds to the first page", "Idle MB (PSS)", "Sum of RSS", ""), []
    for name, tries in found.items():
        seconds, once, each = map(statistics.median, zip(*tries[1:], strict=True))
        verdicts.append(seconds <= SECONDS and once < MEGABYTES)
        table.add_row(
            name, f"{seconds:.1f}", f"{once:.0f}", f"{each:.0f}", "met" if verdicts[-1] else "MISSED"
        )
    Console().print(table, f"Medians of {TRIES}. The targets are {SECONDS} s and {MEGABYTES} MB.")
    return all(verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--python", default=sys.executable, help="That of an installation without the extras."
    )
    sys.exit(0 if measure(parser.parse_args().python) else 1)
