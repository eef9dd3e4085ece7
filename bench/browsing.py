"""People in Chromium, who time the wait from Submit to the next images in Workup and in Potato."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from bench.reading_project import SLUG
from bench.servers import HOST
from bench.viewer import BROWSERS
from bench.visitor import Visitor

# Quick enough that either tool saves one draft, in the pause before Submit.
KEY_MS, PAUSE_MS = 15, 700

# `shown()` names the read whose images are drawn, if there is one. The time runs from the key press to the
# display's next frame after another is shown. The start is kept in the session, which outlives a page load.
STOPWATCH = """{
  const frame = () => new Promise(requestAnimationFrame);
  const watch = async () => {
    const { before, pressed } = JSON.parse(sessionStorage.timing);
    do await frame(); while (!shown() || shown() === before);
    await frame();
    delete sessionStorage.timing;
    window.waited = performance.timeOrigin + performance.now() - pressed;
  };
  window.timeNextKey = () => {
    const before = shown();
    window.waited = null;
    addEventListener("keydown", ({ timeStamp }) => {
      sessionStorage.timing = JSON.stringify({ before, pressed: performance.timeOrigin + timeStamp });
      watch();
    }, { once: true, capture: true });
  };
  if (location.protocol === "http:" && sessionStorage.timing) watch();
}"""
_WORKUP_SHOWN = """window.shown = () => {
  const frames = [...document.querySelectorAll(".pane:not([hidden]) .frame")];
  const isDrawn = frames.length && frames.every((frame) => frame.dataset.status === "ready");
  return isDrawn && document.querySelector("form[data-ready]") && location.pathname;
};"""
# Its gallery scrolls sideways, and the pictures out of view need not have come.
_POTATO_SHOWN = """window.shown = () => {
  const first = [...document.querySelectorAll(".gallery-img")].slice(0, 2);
  const isDrawn = first.length && first.every((image) => image.checkVisibility() && image.complete);
  return isDrawn && document.getElementById("instance_id")?.value;
};"""
_POTATO_ANSWERS = """async (delay) => {
  for (const form of document.querySelectorAll("form.annotation-form")) {
    form.querySelector("[type=radio]").click();
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}"""
# Not one of Playwright's routes, which would turn the browser's cache off.
_NOTHING_AHEAD = """{
  const usual = fetch;
  window.fetch = async (url, request) => (/ahead.$/.test(url) ? Response.json({}) : usual(url, request));
}"""
_SCRIPT_BYTES = """() => performance.getEntriesByType("resource")
  .filter(({ name }) => new URL(name).pathname.endsWith(".js"))
  .reduce((sum, entry) => sum + entry.encodedBodySize, 0)"""


@contextmanager
def chromium() -> Iterator[Browser]:
    """It can reach no other host."""
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, BROWSERS)), None)
        flags = [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}", "--no-proxy-server"]
        with playwright.chromium.launch(executable_path=path, args=flags) as browser:
            yield browser


class Person:
    shown = _WORKUP_SHOWN
    submit_key = "Enter"

    def __init__(self, browser: Browser, visitor: Visitor) -> None:
        self.site = visitor.site
        context = browser.new_context(viewport={"width": 1366, "height": 768})
        context.add_cookies(
            [{"name": name, "value": value, "url": self.site.url} for name, value in visitor.cookies.items()]
        )
        context.add_init_script(self.shown + STOPWATCH)
        self.page = context.new_page()
        self.start()
        self.page.wait_for_function("() => window.shown?.()", polling=100)
        self.script_bytes = int(self.page.evaluate(_SCRIPT_BYTES))
        self.settle()

    def read(self) -> float:
        """Returns the milliseconds from Submit to the next images."""
        self.answer()
        self.page.wait_for_timeout(PAUSE_MS)
        self.page.evaluate("timeNextKey()")
        self.page.keyboard.press(self.submit_key)
        try:
            waited = self.page.wait_for_function("() => window.waited", polling=200).json_value()
        except PlaywrightTimeout:
            sys.exit(
                f"{type(self).__name__} got no next read at {self.page.url}: {self.page.inner_text('body')}"
            )
        self.settle()
        return float(waited)

    def start(self) -> None:
        self.page.goto(f"{self.site.url}/p/{SLUG}/")
        self.page.locator(".task button").first.click()

    def answer(self) -> None:
        for _ in range(200):
            if self.page.inner_text("#count") == "Ready to submit":
                return
            self.answer_one()
        sys.exit(f"The room does not move on: {self.page.inner_text('form#read')}")

    def answer_one(self) -> None:
        self.page.keyboard.press("1", delay=KEY_MS)

    def settle(self) -> None:
        self.page.wait_for_selector("main[data-settled]")


class ReaderAhead(Person):
    def settle(self) -> None:
        # A read whose later turns are held back fetches ahead only from its last page.
        self.page.wait_for_selector("main[data-ahead], main[data-settled] [data-locks]")


class ReaderWithNothingAhead(Person):
    def start(self) -> None:
        self.page.add_init_script(_NOTHING_AHEAD)
        super().start()


class Adjudicator(Person):
    def answer_one(self) -> None:
        self.page.locator(".step:visible [data-take]").first.click()
        self.page.keyboard.insert_text("The rubric says so.")
        self.page.keyboard.press("Enter")


class PotatoPerson(Person):
    shown = _POTATO_SHOWN
    submit_key = "ArrowRight"

    def start(self) -> None:
        self.page.goto(f"{self.site.url}/annotate")

    def answer(self) -> None:
        self.page.evaluate(_POTATO_ANSWERS, KEY_MS)

    def settle(self) -> None:
        self.page.wait_for_load_state("networkidle")
