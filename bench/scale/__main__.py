"""Times every command, page and API route at two sizes, the worst first. Exits with 1 on a miss."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

from bench.scale.costs import Cost, Growth, Timing
from bench.scale.sizes import PLAIN_PAGE, Timings, measure

FACTOR = 10
# One thing costs the same at either size. A summary of the project is within so many plain pages: when
# nothing has changed, and after a read was submitted. Nothing grows faster than the project.
FLAT_RATIO, PLAIN_PAGES, PLAIN_PAGES_AFTER_A_READ, LINEAR_RATIO = 1.5, 50, 250, 1.25 * FACTOR
MOST_MEGABYTES = 1000
# A difference below this is noise.
_NOISE_SECONDS = 0.002


class Verdict(NamedTuple):
    # The figure over its target, so 1 is the limit.
    share: float
    words: str


def verdicts(usual: Timing, large: Timing, plain: Cost) -> Iterator[Verdict]:
    before, after = usual.later or usual.first, large.later or large.first
    most = FLAT_RATIO if large.growth == Growth.FLAT else LINEAR_RATIO
    ratio = (after.seconds - _NOISE_SECONDS) / before.seconds
    yield Verdict(ratio / most, f"{after.seconds / before.seconds:.1f} times the usual; {most}")
    if large.growth != Growth.FLAT:
        ratio = large.first.seconds / usual.first.seconds
        yield Verdict(ratio / LINEAR_RATIO, f"{ratio:.1f} times the usual at first; {LINEAR_RATIO}")
    if large.changed:
        for cost, most, when in (
            (after, PLAIN_PAGES, ""),
            (large.changed, PLAIN_PAGES_AFTER_A_READ, " after a read"),
        ):
            pages = cost.seconds / plain.seconds
            yield Verdict(pages / most, f"{pages:.0f} plain pages{when}; {most}")
    yield Verdict(large.megabytes / MOST_MEGABYTES, f"{large.megabytes:.0f} MB; {MOST_MEGABYTES}")


def report(usual: Timings, large: Timings) -> bool:
    console = Console(width=None if sys.stdout.isatty() else 200, markup=False)
    title = f"{usual.cases} cases with {usual.answers:,} answers / {large.cases:,} with {large.answers:,}"
    columns = ("First, ms", "Later, ms", "After a read, ms", "Queries", "MB", "Worst figure; its target")
    table = Table("", "About", *columns, "", title=title)
    plain = large.of[PLAIN_PAGE].later
    assert plain
    pairs = {name: (usual.of[name], each) for name, each in large.of.items() if name in usual.of}
    worst = {name: max(verdicts(*pair, plain)) for name, pair in pairs.items()}
    for name in sorted(worst, key=worst.__getitem__, reverse=True):
        pair = pairs[name]
        calls = zip(*((each.first, each.later, each.changed) for each in pair), strict=True)
        table.add_row(
            name,
            pair[1].growth.value,
            *(" / ".join(f"{1000 * each.seconds:,.0f}" for each in call if each) for call in calls),
            " / ".join(str((each.later or each.first).queries) for each in pair),
            " / ".join(f"{each.megabytes:.0f}" for each in pair if each.megabytes),
            worst[name].words,
            "MISSED" if worst[name].share > 1 else "met",
        )
    console.print(table)
    for name, reason in large.left_out.items():
        console.print(f"Not timed: {name}. {reason}")
    for name, fault in (faults := usual.faults | large.faults).items():
        console.print(f"FAILED: {name} needs a row that works, in bench/scale. {fault}")
    missed = sum(each.share > 1 for each in worst.values())
    console.print(f"{missed} of {len(worst)} missed. A plain page took {1000 * plain.seconds:.1f} ms.")
    return not (missed or faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=211, help="The usual size, of 21 or more.")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="Routes' and commands' names.")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="Keeps the projects there, for next time."
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="workup-bench-") as scratch:
        root = (given.keep or Path(scratch)).resolve()
        sizes = {cases: root / str(cases) for cases in (given.cases, FACTOR * given.cases)}
        return 0 if report(*measure(sizes, given.only)) else 1


if __name__ == "__main__":
    sys.exit(main())
