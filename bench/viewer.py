"""Times the viewer in the reading room, on a 120-slice series. Exits with 1 if a target is missed."""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np
from playwright.sync_api import Page, sync_playwright
from rich.console import Console
from rich.table import Table

from bench.scratch import scratch_home

FIRST_SLICE_MS = 300
FIRST_REFORMAT_MS = 300
FRAMES_A_SECOND = 60
# The display's clock is the ceiling, and a count over a few seconds can fall just short of it.
CLOCK_TOLERANCE = 1
REPEATS = 5
ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT.parent / "shared/data/imaging/schwannoma-t1"
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

# Each time runs from the key press to the display's next frame after the drawing.
_WATCH_OPENING = """() => {
  const until = async (holds) => {
    while (!holds()) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now();
  };
  window.opening = new Promise((resolve) => addEventListener("keydown", async ({ timeStamp }) => {
    const first = await until(() => document.querySelector(".full [data-status=ready]"));
    const all = await until(() => !document.querySelector(".full [data-readout=loaded]").textContent);
    resolve([first - timeStamp, all - timeStamp]);
  }, { once: true }));
}"""
# One input for each frame of the display. Only frames that show something new count.
# The script's time is that of the input and of the viewer's drawing, which falls between two callbacks.
_RATE = """async (action) => {
  const frame = document.querySelector(".full .frame");
  const canvas = frame.querySelector("canvas");
  const { x, y } = canvas.getBoundingClientRect();
  const started = await new Promise(requestAnimationFrame);
  let [now, shown, changes] = [started, frame.textContent, 0];
  let spent = 0;
  for (let step = 0; step < 120; step++) {
    const [isBack, along] = [step % 40 >= 20, Math.abs((step % 40) - 20)];
    requestAnimationFrame(() => (spent -= performance.now()));
    spent -= performance.now();
    canvas.dispatchEvent(action === "scroll"
      ? new WheelEvent("wheel", { deltaY: isBack ? -120 : 120, bubbles: true })
      : new PointerEvent("pointermove", { pointerId: 1, clientX: x + 8 * along, clientY: y + 5 * along }));
    spent += performance.now();
    now = await new Promise(requestAnimationFrame);
    spent += performance.now();
    const isNew = frame.dataset.status === "ready" && frame.textContent !== shown;
    [shown, changes] = [frame.textContent, changes + isNew];
  }
  return [(1000 * changes) / (now - started), spent / 120];
}"""
_CHOOSE = """async ([list, value, label]) => {
  const [select, frame] = [`[data-list=${list}]`, ".full .frame"].map((each) => document.querySelector(each));
  const started = performance.now();
  Object.assign(select, { value }).dispatchEvent(new Event("change"));
  const isShown = () => frame.dataset.status === "ready" && frame.textContent.includes(label);
  while (!isShown()) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() - started;
}"""


class Measure(NamedTuple):
    name: str
    is_rate: bool = False
    target: int | None = None

    def is_met(self, median: float) -> bool:
        if self.target is None:
            return True
        return median >= self.target - CLOCK_TOLERANCE if self.is_rate else median <= self.target


def synthetic_series(folder: Path) -> Path:
    volume = np.random.default_rng(0).normal(400, 60, (512, 512, 120)).astype(np.int16)
    image = nibabel.Nifti1Image(volume, np.diag([0.5, 0.5, 1.5, 1]))  # type: ignore[no-untyped-call]
    nibabel.save(image, folder / "series.nii")
    return folder / "series.nii"


def seed(folder: Path, images: Path) -> dict[str, str]:
    """Return a reader's cookies."""
    # These need Django to be set up.
    from django.test import Client

    from cases.importing import import_cases
    from cases.intake.importing import import_images
    from cases.text_search.searching import pending_hashes, store_results
    from projects.membership import add_member, create_project
    from projects.models import Role, User

    project = create_project(slug="bench", lead=None)
    case = {
        "case_id": "c1",
        "clinical_history": "Hearing loss.",
        "final_diagnosis": "Vestibular schwannoma",
        "imaging_examinations": [],
    }
    (folder / "cases.json").write_text(json.dumps([case]))
    import_cases(project.slug, folder / "cases.json")
    import_images(project, "c1", images)
    # As after the worker's search for text, which readers would wait for.
    store_results(project, {sha256: [] for sha256 in pending_hashes(project)})
    user = User.objects.create(username="reader")
    add_member(project, name="Reader", roles=[Role.READER], user=user)
    client = Client()
    client.force_login(user)
    return {name: cookie.value for name, cookie in client.cookies.items()}


@contextmanager
def serving() -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    command = [sys.executable, str(ROOT / "manage.py"), "up", "--port", str(address[1])]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit("The site did not start.")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{address[1]}"
        finally:
            server.terminate()


def rate(page: Page, name: str, action: str, target: int | None = FRAMES_A_SECOND) -> dict[Measure, float]:
    frames, script = page.evaluate(_RATE, action)
    return {
        Measure(f"{name}, frames a second", True, target): frames,
        Measure(f"{name}, script ms a frame"): script,
    }


def reformats(page: Page) -> dict[Measure, float]:
    found = {}
    for plane in ("Coronal", "Sagittal", "Axial"):
        first = page.evaluate(_CHOOSE, ["plane", plane.lower(), f"{plane} reformat"])
        found[Measure(f"First {plane.lower()} reformat, ms", target=FIRST_REFORMAT_MS)] = first
        found |= rate(page, f"{plane} reformat", "scroll")
    for plane, label in (("coronal", "Coronal reformat"), ("acquired", "")):
        page.evaluate(_CHOOSE, ["slab", "", ""])
        page.evaluate(_CHOOSE, ["plane", plane, label])
        found[Measure(f"First 20 mm MIP, {plane}, ms")] = page.evaluate(_CHOOSE, ["slab", "max 20", "MIP 20"])
        found |= rate(page, f"20 mm MIP, {plane}", "scroll", None)
    return found


def read_once(page: Page, url: str) -> dict[Measure, float]:
    page.goto(f"{url}/p/bench/")
    page.locator(".task button").click()
    page.locator(".pane:visible .frame[data-status=ready] canvas").first.click()
    page.evaluate(_WATCH_OPENING)
    page.keyboard.press("s")
    first, whole = page.evaluate("opening")
    found = {Measure("First slice, ms", target=FIRST_SLICE_MS): first, Measure("Whole stack, ms"): whole}
    found |= rate(page, "Scrolling", "scroll")
    page.mouse.down()
    found |= rate(page, "Windowing", "window")
    page.mouse.up()
    return found | reformats(page)


def measure(cookies: dict[str, str], title: str) -> bool:
    runs = []
    with serving() as url, sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, BROWSERS)), None)
        browser = playwright.chromium.launch(executable_path=path)
        for _ in range(REPEATS):
            # A new context has an empty cache.
            with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
                context.add_cookies([{"name": name, "value": cookies[name], "url": url} for name in cookies])
                runs.append(read_once(context.new_page(), url))
        browser.close()
    table = Table("Measure", "Median", "Worst", "Target", title=title)
    missed = []
    for each in runs[0]:
        values = [run[each] for run in runs]
        median, worst = statistics.median(values), min(values) if each.is_rate else max(values)
        table.add_row(each.name, f"{median:.1f}", f"{worst:.1f}", str(each.target or ""))
        if not each.is_met(median):
            missed.append(each.name)
    console = Console()
    console.print(table)
    console.print(f"Load average: {os.getloadavg()[0]:.1f}.")
    console.print(f"MISSED: {'; '.join(missed)}." if missed else "Every target is met.")
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, default=SAMPLE, help="If it is absent, a series is made up.")
    images = parser.parse_args().images
    with scratch_home() as folder:
        title = images.name if images.exists() else "Synthetic, 120 slices of 512 by 512"
        cookies = seed(folder, images if images.exists() else synthetic_series(folder))
        return 0 if measure(cookies, title) else 1


if __name__ == "__main__":
    sys.exit(main())
