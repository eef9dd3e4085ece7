"""Commands, gold by API and first views, beside the released Workup. Exits with 1 on a miss."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench import compared_project as project
from bench import floors
from bench.installations import RELEASE, ROOT
from bench.ratios import Figures, Ratios, new_figures
from bench.reading_project import SLUG
from bench.site import Client, Site
from bench.workups import TODAY, Workup, api_headers, both_workups, sign_up_lead

RUNS, READ = 12, 0.9
QUICK_REPEATS = 5
FLOOR = "Floor"
FIRST, IN_PROCESS, LATER = "first after the import", "first in a process", "later"
FIGURES = ("gold", "agreement", "score")
HOME, API_GOLD = "Home", "Gold by API"
PAGES = ("Results", "Checks")
ADDRESSES = {
    HOME: f"/p/{SLUG}/",
    "Results": f"/p/{SLUG}/results/",
    "Checks": f"/p/{SLUG}/checks/",
    API_GOLD: f"/api/v1/projects/{SLUG}/gold/",
}
# How many times as fast as the release today's must be, on every call.
TARGETS = {
    **dict.fromkeys(FIGURES, 4),
    **dict.fromkeys(("release", "verify_release", "import_reads", "--help"), 3),
    API_GOLD: 4,
}
FIRST_TO_LATER = 2

# The headers with which the lead asks for each of the addresses.
Lead = dict[str, dict[str, str]]


def new_lead(workup: Workup) -> Lead:
    with workup.up() as site:
        lead = sign_up_lead(site)
        return dict.fromkeys(ADDRESSES, lead.headers) | {API_GOLD: api_headers(lead)}


def floor(name: str, *paths: Path) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", floors.__name__, name, *paths], cwd=ROOT, check=True)
    return time.perf_counter() - started


def time_commands(released: Workup, today: Workup, files: Path, found: Figures) -> Workup:
    """Returns a copy of today's on which they have all run. The release stores no figures between calls."""
    database, used = today.folder / "floor.sqlite", today.copy("used")
    for name in FIGURES:
        used.run(name, SLUG, "--json")
    arguments: dict[str, tuple[str, ...]] = dict.fromkeys(FIGURES, (SLUG, "--json"))
    arguments["release"] = (SLUG, "1", "--provisional", "--out", "release")
    for name, given in arguments.items():
        seconds = released.run(name, *given)
        for when, workup in ((FIRST, today.copy("fresh")), (LATER, used)):
            found[f"{name}, {when}"][RELEASE].append(seconds)
            found[f"{name}, {when}"][TODAY].append(workup.run(name, *given))
        if name == "release":
            least = floor("write_release", database, files, used.folder / "release", used.folder / "floor")
        else:
            least = floor("read_project", database, files)
        for when in (FIRST, LATER):
            found[f"{name}, {when}"][FLOOR].append(least)
    for workup in (released, used):
        found["verify_release"][workup.name].append(workup.run("verify_release", "release"))
    found["verify_release"][FLOOR].append(floor("read_release", used.folder / "release"))
    for _ in range(QUICK_REPEATS):
        for workup in (released, used):
            found["--help"][workup.name].append(workup.run("--help"))
        found["--help"][FLOOR].append(floor("start"))
    return used


def time_import(released: Workup, today: Workup, files: Path, found: Figures) -> None:
    sheet, database, counts = files / "trajectory.csv", today.folder / "floor.sqlite", set()
    for workup in (released, today):
        found["import_reads"][workup.name].append(workup.run("import_reads", SLUG, sheet, "--json"))
        counts.add(json.loads((workup.folder / "output").read_text())["answers"])
    if len(counts) > 1:
        sys.exit(f"The two did not store as many answers: {counts}.")
    floors.store_answers(database, files / "case.csv")
    found["import_reads"][FLOOR].append(floor("store_answers", database, sheet))


def views(site: Site, lead: Lead, repeats: dict[str, int]) -> dict[str, list[float]]:
    """The seconds of so many requests for each address. The home page comes first, as it does for a lead."""
    times = {}
    for name, count in ({HOME: 1} | repeats).items():
        client = Client(site.port, lead[name])
        times[name] = [_view(client, ADDRESSES[name]) for _ in range(count)]
    return times


def _view(client: Client, address: str) -> float:
    started = time.perf_counter()
    if (status := client.send(address).status) != 200:
        sys.exit(f"{address} answered with {status}.")
    return time.perf_counter() - started


def time_views(released: Workup, today: Workup, used: Workup, leads: dict[str, Lead], found: Figures) -> None:
    # Untimed, since the commands have not stored what the pages show.
    with used.up() as site:
        views(site, leads[TODAY], dict.fromkeys(ADDRESSES, 1))
        site.wait_until_idle(seconds=1)
    for workup in (released, used):
        with workup.up() as site:
            site.wait_until_idle(seconds=1)
            times = views(
                site, leads[workup.name], dict.fromkeys(ADDRESSES, 1 + QUICK_REPEATS) | {API_GOLD: 2}
            )
        for name, (first, *later) in times.items():
            found[f"{name}, {IN_PROCESS}"][workup.name].append(first)
            found[f"{name}, {LATER}"][workup.name].append(median(later))
    for name in (*PAGES, API_GOLD):
        # At once, before the worker has prepared it.
        with today.copy("fresh").up() as site:
            found[f"{name}, {FIRST}"][TODAY] += views(site, leads[TODAY], {name: 1})[name]
        found[f"{name}, {FIRST}"][RELEASE] = found[f"{name}, {IN_PROCESS}"][RELEASE]
    started = time.perf_counter()
    floors.dump_answers(today.folder / "floor.sqlite")
    least = time.perf_counter() - started
    for when in (FIRST, IN_PROCESS, LATER):
        found[f"{API_GOLD}, {when}"][FLOOR].append(least)


def measure(folder: Path, cases: int, rounds: int) -> tuple[Figures, int]:
    """Also returns the number of answers."""
    workups, found = both_workups(folder), new_figures()
    project.write_files(folder, cases, RUNS)
    project.import_project(*workups, folder, settled=READ)
    project.write_sheet(workups[1], folder, "trajectory", READ)
    leads = {workup.name: new_lead(workup) for workup in workups}
    for _ in range(rounds):
        released, today = (workup.copy("round") for workup in workups)
        time_import(released, today, folder, found)
        used = time_commands(released, today, folder, found)
        time_views(released, today, used, leads, found)
    return found, sum(len(sheet.read_text().splitlines()) - 1 for sheet in folder.glob("*.csv"))


def report(found: Figures, title: str) -> bool:
    table = Ratios(title, f"{RELEASE}, s", f"{TODAY}, s", f"{FLOOR}, s", "Times the floor")
    pages = Ratios("Today's first view in a process, against a later one", "First, s", "Later, s")
    for name in dict.fromkeys([*TARGETS, *ADDRESSES]):
        for row in (name, *(f"{name}, {when}" for when in (FIRST, IN_PROCESS, LATER))):
            if row in found:
                released, today = median(found[row][RELEASE]), median(found[row][TODAY])
                least = median(found[row][FLOOR]) if FLOOR in found[row] else None
                figures = released, today, least, least and today / least
                table.add(row, *figures, ratio=released / today, least=TARGETS.get(name, 0))
        if name in PAGES:
            first, later = (median(found[f"{name}, {when}"][TODAY]) for when in (IN_PROCESS, LATER))
            pages.add(name, first, later, ratio=first / later, most=FIRST_TO_LATER)
    return table.print(f"A ratio says how many times as fast as {RELEASE} today's is.") & pages.print()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=211)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="workup-bench-") as folder:
        found, answers = measure(Path(folder), options.cases, options.rounds)
    return 0 if report(found, f"{options.cases} cases, {RUNS} runs and {answers:,} answers") else 1


if __name__ == "__main__":
    sys.exit(main())
