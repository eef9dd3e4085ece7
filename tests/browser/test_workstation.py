"""Folding the panels, the remembered layout, and measurements."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from adjudication.review.measurements import measurements_in
from cases.imaging.manifest import Frame
from cases.revisions import revise
from cases.text_search.searching import pending_hashes, store_results
from tests.browser.test_viewer import Port
from tests.browser.viewer_case import COLUMNS, ROWS
from tests.factories import case_entry
from tests.review.marked import start, submit_marked
from tests.stacks import stack_unit

pytestmark = pytest.mark.browser
VOLUME = np.random.default_rng(19).integers(-500, 900, (9, ROWS, COLUMNS)).astype(np.int16)
TRUE = VOLUME * 1.5 - 1024
PIXEL = (0.5, 1.25)
FRAMES = tuple(Frame(slope=1.5, intercept=-1024, position=(-12, -20, 2 * z)) for z in range(9))


@pytest.fixture
def reader(database_beside_playwright, live_server, team, visit):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    for case in team.project.cases.all():
        units = [
            stack_unit(
                team.project, VOLUME + n - 1, n, frames=FRAMES, pixel_size=PIXEL, unit="HU"
            ).model_copy(update={"acquisition": name, "view": "axial"})
            for n, name in enumerate(("DWI", "ADC map"), 1)
        ]
        photo = case.revision.record.evidence[2].model_copy(update={"modality": "Photo"})
        record = case.revision.record.model_copy(update={"evidence": (*units, photo)})
        revise(case, record, based_on=case.revision.number, by=team.curator, reason="Stacks")
    store_results(team.project, {sha256: [] for sha256 in pending_hashes(team.project)})
    reader = visit(team.first)
    assert reader.start()
    return reader


def width_of_images(page):
    return page.locator("#viewer").bounding_box()["width"]


def test_the_layout_lasts_and_nothing_is_answered_unseen(reader):
    page = reader.page
    reader.enter_room()
    reader.press("v", "Space")
    expect(page.get_by_label("Slices a second")).to_be_visible()
    expect(page.get_by_label("Window preset")).to_be_visible()
    assert page.locator("#viewer .tools").bounding_box()["height"] < 36
    reader.press("Space", "z")
    assert width_of_images(page) == 1366
    assert page.locator("#viewer .tools").bounding_box()["height"] < 36
    page.get_by_role("button", name="Link").click()
    page.reload()
    Port(page, 1).says(title="MRI · ADC map")
    expect(page.get_by_role("button", name="Link")).to_have_attribute("aria-pressed", "false")

    while reader.step.get_attribute("data-widget") != "board":
        assert width_of_images(page) == 1366
        for part in reader.step.locator("h2, .option").all():
            expect(part).to_be_in_viewport(ratio=1)
        if pane := reader.step.get_attribute("data-pane"):
            expect(page.locator(f".pane[data-pane={pane}]")).to_be_visible()
        reader.press("1")
    assert width_of_images(page) < 700
    placed = page.locator(".tier:not(.pool) .unit")
    reader.press("z")
    assert width_of_images(page) == 1366
    reader.press("1")
    assert (width_of_images(page) < 700, placed.count()) == (True, 0)
    while reader.kind != "usable":
        reader.press("1")
    assert width_of_images(page) == 1366
    expect(page.locator(".history")).to_be_in_viewport(ratio=1)
    reader.answer_all(lambda *question: None)
    reader.submit()

    Port(page, 0).says(title="MRI · DWI", slice="5/9")
    Port(page, 1).says(title="MRI · ADC map")
    assert width_of_images(page) == 1366
    expect(page.locator(".history:visible")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Show panels").click()
    assert width_of_images(page) < 700


def inside(values, ends):
    (x0, y0), (x1, y1) = ((end["x"], end["y"]) for end in ends)
    y, x = np.indices(values.shape) + 0.5
    return values[((2 * x - x0 - x1) / (x1 - x0)) ** 2 + ((2 * y - y0 - y1) / (y1 - y0)) ** 2 <= 1]


def assert_says(region, values, area_of_pixel, unit):
    (x0, y0), (x1, y1) = ((end["x"], end["y"]) for end in region["ends"])
    found = inside(values, region["ends"])
    said = re.fullmatch(rf"(\S+) mm² · Mean (\S+) {unit} · SD (\S+) · Min (\S+), max (\S+)", region["text"])
    area = np.pi / 4 * abs((x1 - x0) * (y1 - y0)) * area_of_pixel
    wanted = [area, found.mean(), found.std(), found.min(), found.max()]
    assert list(map(float, said.groups())) == pytest.approx(wanted, abs=0.051)


def test_statistics_equal_numpys(reader):
    chance = np.random.default_rng(3)
    corners = chance.uniform(0, 1, (40, 2, 2)) * (20, 12) + [[0, 0], [28, 20]]
    regions = [[{"x": x, "y": y} for x, y in chance.permutation(ends).tolist()] for ends in corners]
    found = reader.page.evaluate(
        """async ([stored, columns, rows, regions]) => {
          const { statisticsOf } = await import("/static/js/viewer/regions.js");
          const values = new Int16Array(stored);
          const pixels = { values, channels: 1, slope: 1.5, intercept: -1024, columns, rows };
          return regions.map((ends) => Object.values(statisticsOf(pixels, ends)));
        }""",
        [VOLUME[0].ravel().tolist(), COLUMNS, ROWS, regions],
    )
    wanted = [(v.size, v.mean(), v.std(), v.min(), v.max()) for v in (inside(TRUE[0], r) for r in regions)]
    np.testing.assert_allclose(found, wanted, rtol=1e-12)


def test_measurements_are_true_can_be_changed_and_reach_the_adjudicator(team, reader, visit):
    page, port = reader.page, Port(reader.page, pixel=PIXEL)
    listed = page.get_by_role("list", name="Measurements").get_by_role("listitem")

    def stored():
        expect(page.locator(".measured")).not_to_contain_text("Region")
        expect(page.locator("#save-state")).to_have_text("Draft saved")
        return measurements_in(team.first.reads.get(state="draft").draft)

    # On a key image, and before the first impression.
    page.wait_for_selector("#impression[data-ready]")
    page.locator(".strip button", has_text="DWI").click()
    reader.press("q")
    port.drag((8, 6), (30, 20))
    assert_says(stored()[0], TRUE[4], 0.625, "HU")
    reader.enter_room()
    listed.first.get_by_role("button").first.click()
    port.drag((19, 6), (29, 10))
    (moved,) = stored()
    assert [end[axis] for end in moved["ends"] for axis in "xy"] == pytest.approx([18, 10, 40, 24], abs=0.2)
    assert_says(moved, TRUE[4], 0.625, "HU")

    reader.press("s", "ArrowRight", "l")
    port.drag((10, 5), (34, 17.8))
    port.drag((4, 28), (40, 28))
    expect(listed).to_have_count(3)
    reader.press("Delete", "r", "q")
    page.get_by_label("Plane", exact=True).select_option("coronal")
    port.says(made="Coronal reformat")
    port.settle()
    box = port.canvas.bounding_box()
    for share, act in ((0.35, page.mouse.down), (0.65, page.mouse.up)):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + share * box["height"])
        act()
    expect(listed).to_have_count(3)
    _, line, coronal = stored()
    assert (line["text"], line["frame"], coronal["plane"]) == ("20.0 mm", 5, "coronal")
    # Its rows are the slices, 2 mm apart, from the top down.
    assert_says(coronal, TRUE[::-1, coronal["frame"]], 0.5 * 2, "HU")

    page.locator(".strip button", has_text="Photo").click()
    Port(page).drag((16, 8), (32, 24))
    assert re.match(r"\d+ pixels · Mean [\d.]+ grey levels", stored()[-1]["text"])
    listed.last.get_by_role("button", name="Delete").click()
    reader.start()
    reader.enter_room()
    expect(listed).to_have_count(3)
    listed.nth(2).get_by_role("button").first.click()
    port.says(made="Coronal reformat", slice=f"{coronal['frame'] + 1}/{ROWS}")
    listed.nth(1).get_by_role("button").first.click()
    port.says(made="", slice="6/9", length="20.0 mm")
    reader.answer_all(lambda *question: None)
    reader.submit()
    expect(listed).to_have_count(0)

    submit_marked(start(team.second), [], {"laterality": "right"})
    adjudicator = visit(team.adjudicator)
    assert adjudicator.start()
    adjudicator.page.get_by_role("button", name=re.compile(r"Reader \d: .* mm²")).first.click()
    expect(adjudicator.page.locator(".measured button")).to_have_count(3)


def test_what_two_tabs_measure_is_joined(team, reader):
    reader.enter_room()
    pages = [reader.page, reader.page.context.new_page()]
    pages[1].goto(reader.page.url)
    pages[1].wait_for_selector("#read[data-ready]")
    for page, right in zip(pages, (20, 30), strict=True):
        page.keyboard.press("j")
        page.keyboard.press("l")
        Port(page, pixel=PIXEL).drag((10, right - 10), (right, right - 10))
        expect(page.locator("#save-state")).to_have_text("Draft saved")
    expect(pages[1].locator(".measured li")).to_have_count(2)
    pages[0].reload()
    expect(pages[0].locator(".measured strong")).to_have_text(["5.0 mm", "10.0 mm"])
