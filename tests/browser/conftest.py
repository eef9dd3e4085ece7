import os
import shutil

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser.people import Person

# The headless shell does the same work with less of a small machine.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# The machines that run these are small and busy.
expect.set_options(timeout=30_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A browser test may not be skipped in CI: {report.longrepr}"
    return report


# For each module, so that Playwright's event loop has ended before a database test runs.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            launched = playwright.chromium.launch(
                executable_path=next(filter(None, map(shutil.which, BROWSERS)), None)
            )
        except Error as error:
            pytest.skip(f"Chromium did not start. `make test` installs one. {error}")
        yield launched
        launched.close()


@pytest.fixture
def person(browser):
    """Opens a link in a browser of its own. A script error or an outside request fails the test."""
    people = []

    def arrive(link):
        people.append(Person(browser.new_context(viewport={"width": 1366, "height": 768}), link))
        return people[-1]

    yield arrive
    faults = [fault for each in people for fault in each.faults]
    for each in people:
        each.page.context.close()
    assert faults == []
