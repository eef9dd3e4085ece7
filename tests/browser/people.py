"""People at a browser: they click, type and look, and never reach behind the page."""

import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

IN_FIREFOX = os.environ.get("WORKUP_TEST_BROWSER") == "firefox"
PASSWORD = "a long enough phrase"
# The key that a reader presses for each kind of question, unless a test says otherwise.
USUAL_KEYS = {
    "diagnosis_grade": "1",
    "location_grade": "2",
    "differential_grade": "2",
    "stopping": "2",
    # Diffuse, which takes no side and sends no image back to the curator.
    "lesion": "3",
}


def rest_needs(feature):
    """In Firefox, ends the test as skipped, once all that came before has been checked."""
    if IN_FIREFOX:
        pytest.skip(f"Playwright cannot do this in Firefox: {feature}.")


class Person:
    def __init__(self, context, link):
        self.faults = []
        self.host = urlsplit(link).netloc
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", lambda m: "Content Security Policy" in m.text and self.faults.append(m.text))
        self.page.on("request", lambda r: self.is_foreign(r.url) and self.faults.append(r.url))
        self.page.on("response", lambda r: r.status >= 500 and self.faults.append(f"{r.status} {r.url}"))
        self.page.goto(link)

    def is_foreign(self, url):
        """A blob's address has the host of the page that made it."""
        return urlsplit(url.removeprefix("blob:")).netloc != self.host

    def sign_up(self, name):
        self.page.get_by_label("Your name").fill(name)
        self.page.get_by_label("Username").fill(name.lower().replace(" ", "-"))
        for field in self.page.locator("[type=password]").all():
            field.fill(PASSWORD)
        self.click("Create account")
        return self

    def click(self, name):
        """Presses a button that leads to another page."""
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name, exact=True).click()

    def go(self, tab):
        if self.in_room:
            self.click("Finish later")
        self.page.get_by_role("navigation", name="Project").get_by_role("link", name=tab).click()
        self.page.wait_for_load_state()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def upload(self, what, path, outcome="done"):
        self.go("Import")
        self.page.get_by_label(f"File of {what}").set_input_files(path)
        self.click(f"Import {what}")
        return self.job_outcome(outcome)

    def job_outcome(self, outcome="done"):
        job = self.page.locator("#job:is([data-state=done], [data-state=failed])")
        expect(job).to_be_visible(timeout=120_000)
        assert job.get_attribute("data-state") == outcome, job.inner_text()
        return job.inner_text()

    def invite(self, role):
        self.go("Team")
        form = self.page.locator("form", has_text="Invite someone")
        form.get_by_label("Reader").uncheck()
        form.get_by_label(role).check()
        self.click("Create link")
        return self.page.locator("#secret").input_value()

    def open_case(self, key):
        self.go("Cases")
        self.page.get_by_role("link", name=key, exact=True).click()
        self.page.wait_for_load_state()

    @property
    def in_room(self):
        return "/reads/" in self.page.url

    @property
    def step(self):
        return self.page.locator(".step:visible")

    @property
    def kind(self):
        self.page.wait_for_selector("#read[data-locks][inert]", state="detached")
        return self.step.get_attribute("data-kind")

    @property
    def case(self):
        return self.page.locator("h1 .hint:visible").inner_text()

    def start(self):
        """Presses the one button on the home page, if there is anything to do."""
        self.go("Home")
        button = self.page.locator(".task button")
        if button.count():
            with self.page.expect_navigation():
                button.click()
        return self.in_room

    def enter_room(self, impression="A mass"):
        # On a busy machine the page that waits for the search of the images comes first.
        self.page.wait_for_selector("#impression, #read", state="attached", timeout=120_000)
        self.page.wait_for_load_state()
        if self.page.locator("#impression").count():
            self.page.wait_for_selector("#impression[data-ready]")
            self.page.get_by_label("Diagnosis").fill(impression)
            self.submit()
        self.page.wait_for_selector("#read[data-ready]")

    def submit(self):
        """Returns once the server has it, and whatever comes next is on screen."""
        before = self.page.locator(".screen:not(.behind) main, main:not(.workstation)")
        before.evaluate("main => main.dataset.left = ''")
        self.press("Enter")
        self.page.wait_for_selector("main:not([data-left]):is(:not(.workstation), [data-settled])")
        self.page.wait_for_load_state()

    def answer_all(self, keys_for):
        """By keyboard alone. `keys_for(kind, pane, subject)` gives the keys, or None for the usual one."""
        asked = []
        while now := self.page.evaluate(_CURRENT_QUESTION):
            assert len(asked) < 200, f"The room does not move on from {now}."
            asked.append(now[0])
            self.press(*keys_for(*now) or USUAL_KEYS.get(now[0], "1"))
        return asked


_CURRENT_QUESTION = """async () => {
  // An answer about a request is locked before the next turn comes.
  while (document.querySelector("#read[data-locks][inert]")) await new Promise(requestAnimationFrame);
  if (document.getElementById("count").textContent === "Ready to submit") return null;
  const step = document.querySelector(".step:not([hidden])");
  const pane = document.querySelector(".pane:not([hidden])").dataset.pane;
  return [step.dataset.kind, pane, step.querySelector(".subject")?.textContent ?? ""];
}"""
