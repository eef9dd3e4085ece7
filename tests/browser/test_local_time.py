"""Times on screens are the viewer's own."""

from datetime import UTC, datetime
from urllib.parse import urljoin

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from adjudication.review import queue
from adjudication.review.models import Read
from projects.models import Role

pytestmark = pytest.mark.browser


def test_a_reservation_ends_at_the_viewers_own_time(team, visit):
    queue.next_read(team.first, Role.READER)
    Read.objects.update(lease_until=datetime(2099, 1, 2, 21, 5, tzinfo=UTC))
    page = visit(team.lead).page
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    page.goto(urljoin(page.url, reverse("assignments", args=["bench"])))
    expect(page.locator("time")).to_have_text("02:35")
    expect(page.locator("time")).to_have_attribute("title", "21:05 UTC")
