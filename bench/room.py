"""Times the reading room from Submit to the next read, with 2,110 trajectories. Exits with 1 on a miss."""

import argparse
import hashlib
import io
import os
import shutil
import statistics
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright
from rich.console import Console
from rich.table import Table

from bench.scratch import scratch_home
from bench.viewer import BROWSERS, serving

if TYPE_CHECKING:
    from cases.records import Picture
    from projects.models import Project

CASES, RUNS = 211, 10
NEXT_READ_MS = 100
SCRIPT_BYTES = 100_000
# Far quicker than a physician, so the browser has less time to fetch ahead than it will have in use.
LOOK_MS, KEY_MS = 1500, 60
NEXT, CONFIRMED, PROPOSAL = "Next read", "Server has confirmed", "Impression to proposal"

# It runs from the key press to the display's next frame after every picture of the first sheet is drawn.
_WATCH = """() => {
  const before = document.querySelector("main");
  const isShown = () => {
    const frames = [...document.querySelectorAll(".pane:not([hidden]) .frame")];
    const isNew = !before.isConnected && document.querySelector("form[data-ready]");
    return isNew && frames.length && frames.every((frame) => frame.dataset.status === "ready");
  };
  performance.clearResourceTimings();
  window.shown = new Promise((resolve, reject) => addEventListener("keydown", async ({ timeStamp }) => {
    window.pressed = timeStamp;
    do {
      await new Promise(requestAnimationFrame);
      if (performance.now() - timeStamp > 30000) return reject(new Error("The next read did not come."));
    } while (!isShown());
    await new Promise(requestAnimationFrame);
    resolve(performance.now() - timeStamp);
  }, { once: true, capture: true }));
}"""
_CONFIRMED = """() => {
  const entry = performance.getEntriesByType("resource").find(({ name }) => name.endsWith("/submit/"));
  return entry && entry.responseEnd - pressed;
}"""
_SCRIPT_BYTES = """() => performance.getEntriesByType("resource")
  .filter(({ name }) => new URL(name).pathname.endsWith(".js"))
  .reduce((sum, entry) => sum + entry.encodedBodySize, 0)"""
# Not one of Playwright's routes, which would turn the browser's cache off.
_NOTHING_AHEAD = """{
  const usual = fetch;
  window.fetch = async (url, request) => (/ahead.$/.test(url) ? Response.json({}) : usual(url, request));
}"""


def _stored(project: "Project", picture: "Picture") -> "Picture":
    """Each is different, so the browser has none in its cache."""
    from cases.formats.pictures import PictureFile
    from cases.pictures import store_picture

    noise = np.random.default_rng(int(picture.sha256, 16)).integers(0, 256, (96, 96), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(noise).resize((512, 512)).save(file, "JPEG", quality=90)
    sha256 = hashlib.sha256(file.getvalue()).hexdigest()
    return store_picture(project, PictureFile(file.getvalue(), "image/jpeg", sha256, sha256))


def new_reader(project: "Project", *, accept_reference: bool) -> dict[str, str]:
    """Return their cookies. With the reference accepted they get trajectory reads, and else case reads."""
    from django.test import Client

    from adjudication.review.refreshing import refresh_stale
    from cases.text_search.searching import pending_hashes, store_results
    from projects.membership import add_member
    from projects.models import Role, User
    from projects.protocols import set_protocol
    from scoring.protocol import ProtocolSettings

    # As after the worker's search for text, which readers would wait for.
    store_results(project, {sha256: [] for sha256 in pending_hashes(project)})
    set_protocol(project, ProtocolSettings(accept_reference=accept_reference), by=None)
    refresh_stale(project)
    user = User.objects.create(username=f"reader-{project.members.count()}")
    add_member(project, name=user.username, roles=[Role.READER], user=user)
    client = Client()
    client.force_login(user)
    return {name: cookie.value for name, cookie in client.cookies.items()}


def timed_enter(page: Page) -> float:
    page.evaluate(_WATCH)
    page.keyboard.press("Enter")
    return float(page.evaluate("shown"))


def read_once(page: Page, times: dict[str, list[float]]) -> None:
    if page.locator("#impression").count():
        page.keyboard.type("A mass", delay=KEY_MS)
        page.wait_for_timeout(LOOK_MS)
        times[PROPOSAL].append(timed_enter(page))
    page.wait_for_timeout(LOOK_MS)
    for _ in range(500):
        if page.inner_text("#count") == "Ready to submit":
            break
        page.keyboard.press("1", delay=KEY_MS)
    else:
        sys.exit("The room does not move on.")
    times[NEXT].append(timed_enter(page))
    page.wait_for_selector("main[data-settled]")
    times[CONFIRMED].append(page.evaluate(_CONFIRMED))


def sit(
    browser: Browser, home: str, cookies: dict[str, str], reads: int, *, ahead: bool
) -> tuple[dict[str, list[float]], int]:
    """Return the times by measure, and the bytes of script that the page was sent."""
    times: dict[str, list[float]] = defaultdict(list)
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.add_cookies([{"name": name, "value": cookies[name], "url": home} for name in cookies])
        if not ahead:
            context.add_init_script(_NOTHING_AHEAD)
        page = context.new_page()
        page.goto(home)
        page.locator(".task button").first.click()
        page.wait_for_selector("main[data-settled]")
        size = page.evaluate(_SCRIPT_BYTES)
        for _ in range(reads):
            read_once(page, times)
    return times, size


def measure(project: "Project", reads: int) -> bool:
    table = Table("Reads", "Measure, ms", "Median", "Worst", "Target", title=f"{CASES * RUNS:,} trajectories")
    targets, sizes = {}, []
    with serving() as url, sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, BROWSERS)), None)
        browser = playwright.chromium.launch(executable_path=path)
        for kind in ("Case", "Trajectory"):
            # Playwright's event loop makes Django refuse queries in this thread.
            with ThreadPoolExecutor(1) as pool:
                cookies = pool.submit(new_reader, project, accept_reference=kind == "Trajectory").result()
            home = f"{url}/p/{project.slug}/"
            times, size = sit(browser, home, cookies, reads, ahead=True)
            times["Next read, nothing fetched ahead"] = sit(browser, home, cookies, reads, ahead=False)[0][
                NEXT
            ]
            sizes.append(size)
            for name, values in times.items():
                target = str(NEXT_READ_MS) if name == NEXT else ""
                table.add_row(kind, name, f"{statistics.median(values):.0f}", f"{max(values):.0f}", target)
            targets[f"{NEXT_READ_MS} ms for {kind.lower()} reads"] = (
                statistics.median(times[NEXT]) < NEXT_READ_MS
            )
        browser.close()
    targets[f"{SCRIPT_BYTES // 1000} KB of JavaScript"] = 0 < max(sizes) < SCRIPT_BYTES
    console = Console()
    console.print(table)
    console.print(
        f"JavaScript, as served: {max(sizes) / 1000:.1f} KB. Load average: {os.getloadavg()[0]:.1f}."
    )
    for name, met in targets.items():
        console.print(f"The target of {name} is {'met' if met else 'MISSED'}.")
    return all(targets.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reads", type=int, default=11, help="How many reads to time for each figure.")
    reads = parser.parse_args().reads
    with scratch_home():
        # These need Django to be set up.
        from bench.judged_project import seed

        return 0 if measure(seed(CASES, RUNS, store=_stored), reads) else 1


if __name__ == "__main__":
    sys.exit(main())
