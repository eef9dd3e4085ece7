"""What follows from one stack to the others of its frame of reference, and to no other."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from cases.evidence import Window
from cases.imaging.manifest import Frame
from tests.browser.volumes import Pane, Shown, open_viewer
from tests.stacks import stack_unit

pytestmark = pytest.mark.browser
# A white block, on the patient's left.
LOW, HIGH = np.array([4, -12, 6]), np.array([16, -4, 18])
# Each stack's width and height in mm. All are centred on the origin.
FLAIR, T2, CORONAL = np.array([48, 48]), np.array([64, 80]), np.array([48, 64])


def block_unit(team, number, size, pixel, levels, down=(0, 1, 0), **manifest):
    across, down, pixel = np.array([1, 0, 0]), np.array(down), np.array(pixel)
    left, top = (pixel - size) / 2
    origins = [left * across + top * down + level * np.cross(across, down) for level in levels]
    y, x = np.indices((size / pixel).astype(int)[::-1])[..., None]
    points = np.array([origin + x * pixel[0] * across + y * pixel[1] * down for origin in origins])
    volume = ((points > LOW) & (points < HIGH)).all(axis=-1).astype(np.uint8) * 200
    frames = tuple(Frame(position=tuple(origin)) for origin in origins)
    geometry = {"frames": frames, "pixel_size": tuple(pixel), "down": tuple(down)}
    return stack_unit(
        team.project, volume, number, window=Window(level=100, width=200), **geometry, **manifest
    )


@pytest.fixture
def page(team, visit):
    units = [
        block_unit(team, 1, FLAIR, (1, 1), range(-20, 24, 4)),
        block_unit(team, 2, T2, (0.5, 2), range(-23, 25, 2)),
        block_unit(team, 3, CORONAL, (1, 1), range(-21, 24, 3), down=(0, 0, -1)),
        block_unit(team, 4, FLAIR, (1, 1), range(-20, 24, 4), frame_of_reference="2.25.2"),
    ]
    page = open_viewer(team, visit, units)
    page.evaluate("viewer.openStack('u1', { frame: 8 })")
    return page


@pytest.fixture
def panes(page):
    page.get_by_role("button", name="4 panes").click()
    panes = [Pane(page, index) for index in range(4)]
    for pane in panes:
        pane.settle()
    return panes


def test_crosshair_zoom_and_pan_follow_in_millimetres(page, panes):
    flair, t2, coronal, elsewhere = panes
    page.keyboard.press("y")
    flair.point_at(FLAIR, (10, -8.6))
    page.mouse.down()
    page.mouse.up()
    coronal.says(slice="5/15")
    coronal.point_at(CORONAL, (10, -15.4))
    page.mouse.down()
    page.mouse.up()
    flair.says(slice="10/11")
    t2.says(slice="20/24")
    elsewhere.says(slice="6/11")
    page.keyboard.press("y")

    flair.canvas.click()
    page.keyboard.press("+")
    flair.point_at(FLAIR, (0, 0))
    page.mouse.down(button="middle")
    flair.point_at(FLAIR, (-9, 7))
    page.mouse.up(button="middle")
    block = flair.extent_of("white")["edges"]
    assert t2.extent_of("white")["edges"] == pytest.approx(block, abs=2)
    assert coronal.extent_of("white")["edges"][::2] == pytest.approx(block[::2], abs=2)
    elsewhere.says(zoom="")
    page.keyboard.press("r")
    t2.says(zoom="")
    page.get_by_role("button", name="Link").click()
    page.keyboard.press("+")
    flair.says(zoom="×1.3")
    t2.says(zoom="")


def test_a_box_shows_on_the_other_stacks_and_on_reformats(page, panes):
    _, t2, coronal, elsewhere = panes
    box = {"frame": 8, "x": 28, "y": 12, "width": 12, "height": 8, "first_slice": 8, "last_slice": 10}
    page.evaluate("(box) => viewer.showMarks([{ ...viewer.active, ...box }])", box)
    # A box to black out is never shown on a series that it would leave alone.
    page.evaluate("(box) => viewer.showMarks([{ ...viewer.active, ...box, stays: true }], 'text')", box)
    expect(panes[0].frame.locator(".ticks i")).to_have_count(2)
    expect(t2.frame.locator(".ticks i")).to_have_count(1)
    t2.canvas.click()
    page.keyboard.press("End")
    boxed = []
    for level in range(23, 1, -2):
        if (found := t2.millimetres_of("yellow", T2)) is not None:
            assert found == pytest.approx([4, -12, 16, -4], abs=0.6)
            boxed.append(level)
        page.keyboard.press("ArrowLeft")
    assert boxed == [17, 15, 13, 11, 9, 7]
    assert coronal.extent_of("yellow") is None
    coronal.frame.locator(".ticks i").click()
    assert coronal.millimetres_of("yellow", CORONAL) == pytest.approx([4, -18, 16, -6], abs=0.6)
    expect(elsewhere.frame.locator(".ticks i")).to_have_count(0)

    t2.canvas.click()
    page.get_by_label("Plane", exact=True).select_option("sagittal")
    t2.says(made="Sagittal reformat")
    t2.frame.locator(".ticks i").click()
    shown = Shown(page)
    corners = [*shown.from_middle([0, -12, 18]), *shown.from_middle([0, -4, 6])]
    assert t2.millimetres_of("yellow", shown.size) == pytest.approx(corners, abs=0.6)

    # A box on a reformat would be taken for one in the stack's own pixels.
    page.evaluate(
        "window.drawn = []; viewer.addEventListener('drawn', drawn.push.bind(drawn)); viewer.draw('box')"
    )
    t2.canvas.click()
    t2.says(note=re.compile("Draw on the acquired slices"))
    assert page.evaluate("drawn") == []


def test_one_key_turns_the_planes_about_one_point_and_another_plays(page):
    pane = Pane(page)
    for plane in ("Axial", "Coronal", "Sagittal"):
        page.keyboard.press("p")
        pane.says(made=f"{plane} reformat")
    page.keyboard.press("p")
    three = [Pane(page, index) for index in range(3)]
    for each, plane in zip(three, ("Axial", "Coronal", "Sagittal"), strict=True):
        each.says(made=f"{plane} reformat")
    page.keyboard.press("i")
    three[2].says(window="W 200 L 100 · inverted")
    page.keyboard.press("p")
    expect(page.locator(".full .frame:visible")).to_have_count(1)
    pane.says(made="", slice="9/11")

    page.keyboard.press("Space")
    page.get_by_label("Slices a second").select_option("30")
    page.wait_for_function("() => viewer.active.frame < 8")
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Cine")).to_have_attribute("aria-pressed", "false")
    paused = page.evaluate("viewer.active.frame")
    page.wait_for_timeout(150)
    assert page.evaluate("viewer.active.frame") == paused
