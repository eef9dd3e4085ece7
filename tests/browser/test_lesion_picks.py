"""A curator takes a key image from a reformat, asks for the lesion on it, and draws a proposal."""

import numpy as np
import pytest
from django.urls import reverse
from playwright.sync_api import expect

from cases import drafts
from cases.imaging.manifest import manifest_of_reformat
from cases.intake.importing import import_images
from tests.curation.test_editor_images import values_of
from tests.planted import write_series

pytestmark = pytest.mark.browser


def test_a_curator_picks_a_reformat_and_draws_a_proposal_on_it(team, visit, tmp_path):
    draft, curator = drafts.start_case(team.curator), visit(team.curator)
    series = write_series(tmp_path / "series", slices=8, PixelSpacing=[1, 2], WindowWidth=1200)
    import_images(team.project, draft.key, series)
    page = curator.page
    page.goto(page.url.split("/p/")[0] + reverse("editor", args=["bench", draft.pk]))
    page.wait_for_selector("#editor[data-ready]")
    images = page.locator("#images")

    page.get_by_role("button", name="Pick key images").click()
    expect(images).to_contain_text("5/8")
    automatic = images.locator("aside img").get_attribute("src")
    curator.press("p", "p")
    expect(images.locator(".full [data-readout=top]:visible")).to_have_text("H")
    expect(images.locator(".full .message:visible")).to_have_count(0)
    curator.press("a")
    expect(images.locator("aside img")).not_to_have_attribute("src", automatic)
    expect(images).to_have_attribute("aria-busy", "false")
    images.get_by_role("button", name="Readers mark the lesion on picture 1").click()
    expect(images.get_by_role("button", name="Readers mark")).to_have_attribute("aria-pressed", "true")
    curator.press("Escape")

    page.get_by_role("button", name="Draw a proposal").click()
    for edge, letter in {"left": "R", "right": "L", "top": "H", "bottom": "F"}.items():
        expect(images.locator(f"[data-readout={edge}]:visible")).to_have_text(letter)
    expect(images.locator("figcaption:visible")).to_have_text("Coronal reformat")
    area = images.locator("canvas:visible").bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 120, y + 60, steps=3)
    page.mouse.up()
    expect(page.locator("#lesions rect")).to_have_count(1)
    curator.press("Escape")

    drafts.refresh(draft)
    (picture,) = draft.record.evidence[0].images
    taken, ((box,),) = picture.reformat, draft.record.lesion_proposals.values()
    assert taken.plane == "coronal"
    assert (box["x"], box["y"]) == pytest.approx((taken.columns / 2, taken.rows / 2), abs=1)
    # The series' values rise evenly along each axis, so each pixel's follows from where the record puts it.
    grey, place = np.atleast_3d(values_of(picture))[..., 0], manifest_of_reformat(taken).in_patient
    for column, row in ((10, 8), (70, 20), (41, 13)):
        left, back, head = place(0, column + 0.5, row + 0.5)
        value = (left + 24) / 2 * 9 + (back + 20) * 5 + head / 4 * 50 + 1
        assert grey[row, column] == pytest.approx((value + 200) / 1200 * 255, abs=1.5)
