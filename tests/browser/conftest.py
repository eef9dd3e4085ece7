import os
import shutil

import pytest
from django.urls import reverse
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser.people import IN_FIREFOX, Person

# The headless shell does the same work with less of a small machine.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# Playwright turns off updates, telemetry and safe browsing. This is the rest of the background traffic.
QUIET_FIREFOX = {
    "network.captive-portal-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    "browser.topsites.contile.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,
    # Any other name is taken for this machine.
    "network.dns.forceResolve": "127.0.0.1",
}
# The machines that run these are small and busy.
expect.set_options(timeout=30_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # The sample data is no part of the repository, and Firefox's driver cannot do all that Chromium's can.
    if report.skipped and os.environ.get("CI") and not IN_FIREFOX and "shared" not in item.fixturenames:
        report.outcome = "failed"
        report.longrepr = f"A browser test may not be skipped in CI: {report.longrepr}"
    return report


def start_chromium(playwright):
    try:
        return playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, BROWSERS)), None)
        )
    except Error as error:
        pytest.skip(f"Chromium did not start. `make test` installs one. {error}")


def start_firefox(playwright):
    """The Firefox that people have, over WebDriver BiDi, and not Playwright's patched one."""
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    assert path, "These tests need Firefox on PATH."
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=path,
        firefox_user_prefs=QUIET_FIREFOX,
        # Without this, a released Firefox ignores `services.settings.server`.
        env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
    )


# For each module, so that Playwright's event loop has ended before a database test runs.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        launched = (start_firefox if IN_FIREFOX else start_chromium)(playwright)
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
