"""Two simulated readers and an adjudicator grade a new run in Chromium. Exits with 1 on a miss.

The bare cost is a page that only swaps one line of text at a key, under the same stopwatch.
"""

import argparse
import json
import math
import random
import statistics
import sys
from http.cookies import SimpleCookie
from pathlib import Path

from playwright.sync_api import Browser

from bench import reading_project as project
from bench.browsing import STOPWATCH, chromium
from bench.ratios import Ratios
from bench.scratch import in_new_process
from bench.site import Site, command, create_database, running, stack

CASES, TARGET_MS, DISPUTED_SHARE = 211, 50, 0.1
# Each grader's least time on an answer, which is far less than anybody needs to read it.
LOOK_MS = 400
_SHOWN = """window.shown = () => document.querySelector(".step:not([hidden]) .subject, #onward:not([hidden])")
  ?.textContent;"""
_COUNT_KEYS = """window.presses = 0; addEventListener("keydown", () => window.presses++, true);"""
_BARE = """() => {
  document.body.innerHTML = '<div class="step"><p class="subject">0</p></div>';
  addEventListener("keydown", () => document.querySelector(".subject").textContent++);
}"""


class Grader:
    def __init__(self, browser: Browser, site: Site, headers: dict[str, str]) -> None:
        context = browser.new_context(viewport={"width": 1366, "height": 768})
        cookies = SimpleCookie(headers["Cookie"]).values()
        context.add_cookies([{"name": each.key, "value": each.value, "url": site.url} for each in cookies])
        context.add_init_script(_SHOWN + _COUNT_KEYS + STOPWATCH)
        self.page, self.waits = context.new_page(), list[float]()
        # What was pressed for each answer, by its text.
        self.pressed: dict[str, int] = {}
        self.page.goto(f"{site.url}/p/{project.SLUG}/")

    def start(self) -> "Grader":
        self.page.locator(".task button").first.click()
        self.page.wait_for_selector("#trail[data-ready]")
        return self

    @property
    def answer(self) -> str:
        """Empty at the end."""
        shown = self.page.wait_for_function("() => shown()").json_value()
        return "" if shown.startswith("Continue") else str(shown)

    def press(self, grade: int) -> None:
        self.pressed[self.answer] = grade
        self.page.evaluate("timeNextKey()")
        self.page.keyboard.press(str(grade))
        self.waits.append(self.page.wait_for_function("() => window.waited", polling=50).json_value())

    def finish(self) -> int:
        """Returns how many keys the page got."""
        self.page.get_by_text("Saved", exact=True).wait_for()
        return int(self.page.evaluate("presses"))


def _prepare(folder: Path, cases: int) -> None:
    create_database()
    in_new_process(project.write_files, folder, cases, 1)
    run = json.loads((folder / "run-1.json").read_text())
    for number, result in enumerate(run["case_results"]):
        # No two are alike, and none is the reference, which would need no reader.
        result["turns"][-1]["current_differential"][0]["diagnosis"] += f", type {number}"
    (folder / "run-1.json").write_text(json.dumps(run))
    command("import_cases", project.SLUG, folder / "cases")
    command("import_run", project.SLUG, folder / "run-1.json")


def _team() -> list[dict[str, str]]:
    """Two readers and an adjudicator. The reference is taken as settled."""
    from adjudication.results.plans import choose_plan
    from adjudication.review.refreshing import refresh_stale
    from projects.membership import find_project
    from projects.models import Role
    from projects.protocols import current_protocol, set_protocol

    team, found = project.add_team(3), find_project(project.SLUG)
    lead = found.members.get(name="lead")
    found.members.filter(name="reader-2").update(roles=[Role.ADJUDICATOR])
    set_protocol(
        found, current_protocol(found).settings.model_copy(update={"accept_reference": True}), by=lead
    )
    choose_plan(lead, 1, depth="diagnosis")
    refresh_stale(find_project(project.SLUG))
    return team.readers


def _grade(answer: str, grader: int) -> int:
    """The second reader sometimes differs, and the adjudicator sides with either."""
    chance = random.Random(answer)
    first, second = chance.sample(range(4), 2)
    second = second if chance.random() < DISPUTED_SHARE else first
    return (first, second, chance.choice((first, second)))[grader]


def _grade_all(graders: dict[int, Grader]) -> None:
    """They work at the same time."""
    while busy := {number: each for number, each in graders.items() if each.answer}:
        for number, each in busy.items():
            each.page.wait_for_timeout(LOOK_MS / len(busy))
            each.press(_grade(each.answer, number))


def _bare(grader: Grader, site: Site) -> list[float]:
    grader.page.goto(f"{site.url}/sign-in/")
    grader.page.evaluate(_BARE)
    for _ in range(40):
        grader.page.wait_for_timeout(LOOK_MS / 4)
        grader.press(0)
    return grader.waits


def _high(values: list[float]) -> float:
    return sorted(values)[math.ceil(0.95 * len(values)) - 1]


def measure(cases: int) -> bool:
    with stack("sqlite") as servers:
        _prepare(servers.folder, cases)
        team = in_new_process(_team)
        with running(servers.folder / "up.log") as site, chromium() as browser:
            first, second = (Grader(browser, site, headers).start() for headers in team[:2])
            site.wait_until_idle()
            first.page.wait_for_timeout(LOOK_MS)
            _grade_all({0: first, 1: second})
            presses = first.finish() + second.finish()
            disputed = {text for text, grade in first.pressed.items() if second.pressed[text] != grade}
            adjudicator = Grader(browser, site, team[2])
            if disputed:
                _grade_all({2: adjudicator.start()})
            rulings = adjudicator.finish() if disputed else 0
            bare = _bare(Grader(browser, site, team[0]), site)
        (run,) = json.loads(command("score", project.SLUG, "--judge", "physicians", "--json"))["runs"]
    grades, score = first.pressed | adjudicator.pressed, run["metrics"]["S_dx"]
    expected = statistics.fmean(grades.values()) / 3
    if (len(grades), score["n"]) != (cases, cases) or not math.isclose(score["mean"], expected):
        sys.exit(f"The keys give {expected} on {len(grades)} of {cases} cases, but S_dx is {score}.")
    # The last key of each leads to no answer.
    waits = first.waits[:-1] + second.waits[:-1]
    table = Ratios(f"Quick grading of {cases} trajectories", "Workup", "Against")
    table.add("Readers' keys, against two a case", presses, 2 * cases, ratio=presses / (2 * cases), most=1)
    if disputed:
        table.add(
            "Adjudicator's keys, against disputes",
            rulings,
            len(disputed),
            ratio=rulings / len(disputed),
            most=1,
        )
        table.add("Next dispute, median ms", statistics.median(adjudicator.waits), None)
    for name, of in (("median", statistics.median), ("95th percentile", _high)):
        ms = of(waits)
        table.add(f"Next answer, {name} ms, against the limit", ms, TARGET_MS, ratio=ms / TARGET_MS, most=1)
        table.add(f"Next answer, {name} ms, against the bare cost", ms, of(bare), ratio=ms / of(bare))
    return table.print(f"S_dx is {score['mean']:.4f} on {cases} cases, as the keys give.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=CASES)
    sys.exit(not measure(parser.parse_args().cases))
