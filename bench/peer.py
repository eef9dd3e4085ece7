"""Reading in Potato, the released Workup and today's, in turns. Exits with 1 on a miss. It needs Linux."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from bench import browsing
from bench import compared_project as project
from bench.installations import RELEASE
from bench.potato import ANSWERS, Potato, PotatoReader
from bench.ratios import Figures, Ratios, new_figures
from bench.reader import Reader
from bench.reading_project import SLUG
from bench.site import Site
from bench.visitor import Visitor
from bench.workups import TODAY, Workup, both_workups

# With so many runs, a trajectory read has about as many questions as Potato is given.
RUNS = 5
# In each round, so many readers do one read in turn, then all do so many at once, and then those in Chromium.
MOST_IN_TURN, READS_AT_ONCE, READS_IN_BROWSER = 12, 2, 3
SCRIPT_KILOBYTES = 100
PARTS = ("browser", "server", "start")

AHEAD = "Submit to the next images, fetched ahead, ms"
NOT_AHEAD = "The same with nothing fetched ahead, ms"
DISPUTE = "An adjudicator's next dispute, ms"
SCRIPTS = "JavaScript, as served, KB"
PROCESSOR = "Server processor time for a read, ms"
PROCESSOR_IN_BROWSER = "The same for the reads in Chromium, ms"
RATE = "Reads a second, all readers at once"
ANSWERED = "Answers in a read"
START = "Start to the first page, s"
PSS, RSS = "Idle after a start, PSS, MB", "Idle after a start, sum of RSS, MB"
PSS_USED, RSS_USED = "Just after the reads, PSS, MB", "Just after the reads, sum of RSS, MB"
# How many times better than Potato today's must be. Zero sets no target.
TARGETS = {
    AHEAD: 9,
    NOT_AHEAD: 3,
    DISPUTE: 3,
    PROCESSOR: 4,
    PROCESSOR_IN_BROWSER: 0,
    RATE: 3,
    START: 1,
    PSS: 1,
    RSS: 0,
    PSS_USED: 0,
    RSS_USED: 0,
}

Tool = Potato | Workup
Script = PotatoReader | Reader


def prepare(folder: Path, cases: int, readers: int, rounds: int) -> list[Tool]:
    """Every case is settled, so readers grade trajectories. Some cases have their grades, and disputes."""
    released, today = both_workups(folder)
    project.write_files(folder, cases, RUNS)
    project.enlarge_pictures(folder)
    project.import_project(released, today, folder, settled=1)
    # Twice as many as the adjudicator needs, since not each has a dispute.
    graded = 2 * (READS_IN_BROWSER * rounds + 1) / cases
    sheet = project.write_sheet(today, folder, "trajectory", graded)
    project.in_both(released, today, "import_reads", SLUG, sheet)
    return [Potato(folder / "potato", folder / "cases", readers + 1), released, today]


def read_by_script(
    sites: dict[Tool, Site], scripts: dict[Tool, list[Script]], rounds: int, found: Figures
) -> None:
    for tool, readers in scripts.items():
        # Untimed, so that the server has loaded its code, and everybody has a read open.
        for reader in readers:
            reader.start()
        for reader in readers[:3]:
            _read(reader, 1)
        sites[tool].wait_until_idle()
    for _ in range(rounds):
        for tool, readers in scripts.items():
            site = sites[tool]
            before = site.processor_seconds()
            for reader in (in_turn := readers[:MOST_IN_TURN]):
                _read(reader, 1)
            # What a server puts off until after its answer counts too.
            site.wait_until_idle()
            found[PROCESSOR][tool.name].append(1000 * (site.processor_seconds() - before) / len(in_turn))
            started = time.perf_counter()
            with ThreadPoolExecutor(len(readers)) as pool:
                list(pool.map(_read, readers, [READS_AT_ONCE] * len(readers)))
            found[RATE][tool.name].append(READS_AT_ONCE * len(readers) / (time.perf_counter() - started))
            site.wait_until_idle()
    for tool, readers in scripts.items():
        found[ANSWERED][tool.name] = [mean(n for reader in readers for n in reader.acknowledged.values())]


def _read(reader: Script, reads: int) -> None:
    for _ in range(reads):
        if not reader.read() or reader.errors:
            sys.exit(f"A {type(reader).__name__} stopped: {reader.errors or 'too few cases are left'}.")


def read_in_browser(visitors: dict[Tool, list[Visitor]], reads: int, found: Figures) -> None:
    with browsing.chromium() as browser:
        people: dict[tuple[str, str], browsing.Person] = {}
        for tool, (first, *others) in visitors.items():
            if isinstance(tool, Potato):
                people[AHEAD, tool.name] = browsing.PotatoPerson(browser, first)
            else:
                people[AHEAD, tool.name] = browsing.ReaderAhead(browser, first)
                people[NOT_AHEAD, tool.name] = browsing.ReaderWithNothingAhead(browser, others[0])
                people[DISPUTE, tool.name] = browsing.Adjudicator(browser, others[1])
            found[SCRIPTS][tool.name] = [people[AHEAD, tool.name].script_bytes / 1000]
        for _ in range(reads):
            for (row, name), person in people.items():
                before = person.site.processor_seconds()
                found[row][name].append(person.read())
                person.site.wait_until_idle()
                if row == AHEAD:
                    found[PROCESSOR_IN_BROWSER][name].append(
                        1000 * (person.site.processor_seconds() - before)
                    )
    # Potato has the one way to go on, against which all three are set.
    found[NOT_AHEAD][Potato.name] = found[DISPUTE][Potato.name] = found[AHEAD][Potato.name]


def time_starts(tools: list[Tool], rounds: int, found: Figures) -> None:
    for round_ in range(1, rounds + 1):
        with ExitStack() as held:
            sites: dict[Tool, Site] = {}
            for tool in tools:
                started = time.perf_counter()
                sites[tool] = site = held.enter_context(tool.up())
                found[START][tool.name].append(time.perf_counter() - started)
                site.wait_until_idle(seconds=1)
            if round_ == rounds:
                _wait_for_the_worker_to_end(sites[tools[-1]])
                for tool, site in sites.items():
                    _weigh(site, found[PSS][tool.name], found[RSS][tool.name])


def _wait_for_the_worker_to_end(site: Site) -> None:
    """Today's ends when it has nothing to do. If it does not within a minute, it is weighed too."""
    deadline = time.monotonic() + 60
    while any("celery" in line for line in site.processes().values()) and time.monotonic() < deadline:
        time.sleep(0.5)


def _weigh(site: Site, pss: list[float], rss: list[float]) -> None:
    site.wait_until_idle(seconds=1)
    pss.append(site.megabytes("Pss"))
    rss.append(site.megabytes("Rss"))


def measure(tools: list[Tool], readers: int, rounds: int, parts: list[str]) -> Figures:
    found = new_figures()
    with ExitStack() as held:
        sites = {tool: held.enter_context(tool.up()) for tool in tools}
        scripts: dict[Tool, list[Script]] = {}
        in_browser: dict[Tool, list[Visitor]] = {}
        for tool, site in sites.items():
            others = ["reader"] if isinstance(tool, Potato) else ["reader", "reader", "adjudicator"]
            visitors = tool.sign_up(site, ["reader"] * readers + others)
            scripts[tool] = [tool.reader(each) for each in visitors[:readers]]
            in_browser[tool] = visitors[readers:]
        for site in sites.values():
            site.wait_until_idle(seconds=1.5)
        if "server" in parts:
            read_by_script(sites, scripts, rounds, found)
        if "browser" in parts:
            read_in_browser(in_browser, READS_IN_BROWSER * rounds, found)
        for tool, site in sites.items():
            _weigh(site, found[PSS_USED][tool.name], found[RSS_USED][tool.name])
    if "start" in parts:
        time_starts(tools, rounds + 1, found)
    return found


def report(found: Figures, title: str) -> bool:
    names = (Potato.name, RELEASE, TODAY)
    table = Ratios(title, *names)
    for row in (row for row in (*TARGETS, SCRIPTS, ANSWERED) if row in found):
        potato, _, today = figures = [median(found[row][name]) for name in names]
        if row == SCRIPTS:
            table.add(f"{row}, against {SCRIPT_KILOBYTES}", *figures, ratio=SCRIPT_KILOBYTES / today, least=1)
        elif row == ANSWERED:
            table.add(f"{row}, against {ANSWERS}", *figures, ratio=today / ANSWERS, least=0.9)
        else:
            table.add(
                row, *figures, ratio=today / potato if row == RATE else potato / today, least=TARGETS[row]
            )
    return table.print("Medians. A ratio says how many times better today's is than Potato.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=211, help="At least 30, and about 8 for each reader.")
    parser.add_argument("--readers", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="workup-bench-") as folder:
        tools = prepare(Path(folder), options.cases, options.readers, options.rounds)
        found = measure(tools, options.readers, options.rounds, options.only)
    return 0 if report(found, f"Reading {options.cases} cases, with {options.readers} readers") else 1


if __name__ == "__main__":
    sys.exit(main())
