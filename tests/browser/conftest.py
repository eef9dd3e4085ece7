import os
import shutil

import pytest
from django.urls import reverse
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser.people import Person

# The headless shell does the same work with less of a small machine.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# The machines that run these are small and busy.
expect.set_options(timeout=30_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # The sample data is no part of the repository.
    if report.skipped and os.environ.get("CI") and "shared" not in item.fixturenames:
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


@pytest.fixture(scope="module")
def database_beside_playwright():
    """Playwright's event loop makes Django take this thread for an asynchronous one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield


@pytest.fixture
def visit(database_beside_playwright, live_server, person, client):
    """Opens the home page of the `team`'s project as one of its members, in a browser of their own."""

    def as_member(member):
        client.cookies.clear()
        client.force_login(member.user)
        visitor = person(live_server.url + reverse("healthz"))
        cookies = [{"name": n, "value": c.value, "url": live_server.url} for n, c in client.cookies.items()]
        visitor.page.context.add_cookies(cookies)
        visitor.page.goto(live_server.url + reverse("project", args=["bench"]))
        return visitor

    return as_member
