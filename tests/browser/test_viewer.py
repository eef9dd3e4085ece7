"""The viewer, on stacks whose every value and position is known."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from cases.evidence import KeyImage, Window
from cases.imaging.frame_values import windowed
from tests.browser.people import rest_needs
from tests.browser.viewer_case import BLOCK, COLUMNS, PHOTO, ROWS, STACKS
from tests.homes import empty_home
from tests.site import running_site, workup
from tests.stacks import found_stack

pytestmark = pytest.mark.browser
MANIFESTS = {name: found_stack(volume, **given).manifest for name, (volume, given) in STACKS.items()}
CT_PIXEL = (0.5, 1.25)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewer")
    with running_site(empty_home(folder)) as site:
        script = f"from tests.browser.viewer_case import seed; seed({str(folder)!r})"
        seeded = workup(site.home, "shell", "--no-imports", "-c", script, cwd=Path(__file__).parents[2])
        assert seeded.returncode == 0, seeded.stderr
        yield json.loads(seeded.stdout) | {"url": site.url}


@pytest.fixture
def visit(site, person):
    def open_page(where, who="lead"):
        visitor = person(f"{site['url']}/healthz")
        cookies = [{"name": name, "value": value, "url": site["url"]} for name, value in site[who].items()]
        visitor.page.context.add_cookies(cookies)
        visitor.page.goto(site["url"] + site[where])
        return visitor

    return open_page


class Port:
    """One image on screen. Points are in its own pixels, for as long as it is neither zoomed nor panned."""

    def __init__(self, page, index=0, pixel=(1, 1)):
        self.page, self.pixel = page, np.array(pixel)
        self.frame = page.locator(".viewer .frame:visible").nth(index)
        self.canvas = self.frame.locator("canvas")

    def says(self, **texts):
        for name, text in texts.items():
            expect(self.frame.locator(f"[data-readout={name}]")).to_have_text(text)

    def settle(self):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        expect(self.frame).to_have_attribute("data-status", "ready")

    def placement(self):
        box = self.canvas.bounding_box()
        corner, room = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
        scale = self.pixel * min(room / (self.pixel * (COLUMNS, ROWS)))
        return corner, (room - scale * (COLUMNS, ROWS)) / 2, scale

    def point_at(self, *point):
        corner, margin, scale = self.placement()
        self.page.mouse.move(*(corner + margin + scale * point))

    def drag(self, start, end, button="left"):
        self.settle()
        self.point_at(*start)
        self.page.mouse.down(button=button)
        self.point_at(*end)
        self.page.mouse.up(button=button)
        self.settle()

    def pixels(self):
        data = self.canvas.evaluate("(canvas) => canvas.toDataURL()").partition(",")[2]
        return np.array(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"))

    def assert_shows(self, expected):
        self.settle()
        _, margin, scale = self.placement()
        y, x = np.mgrid[BLOCK // 2 : ROWS : BLOCK, BLOCK // 2 : COLUMNS : BLOCK]
        points = ((margin + scale * np.dstack([x, y])) * self.page.evaluate("devicePixelRatio")).astype(int)
        wanted = np.broadcast_to(np.atleast_3d(expected[y, x]), (*x.shape, 3))
        assert len(np.unique(wanted)) > 5
        np.testing.assert_array_equal(self.pixels()[points[..., 1], points[..., 0]], wanted)


def rendering(name, frame, window=None):
    manifest = MANIFESTS[name]
    return windowed(STACKS[name][0][frame], manifest, KeyImage(frame=frame, window=window or manifest.window))


def choose(page, name):
    page.locator(".strip button", has_text=re.compile(f"{name}$")).click()


def test_every_kind_of_value_is_drawn_as_numpy_renders_it(visit):
    lead = visit("trajectory")
    page = lead.page
    for name in ("thin", "oblique", "elsewhere", "colour", "ct"):
        port, middle = Port(page, pixel=MANIFESTS[name].pixel_size), len(STACKS[name][0]) // 2
        choose(page, "All")
        choose(page, name)
        lead.press("s")
        port.assert_shows(rendering(name, middle))
        lead.press("ArrowRight")
        port.assert_shows(rendering(name, middle + 1))

    page.get_by_label("Window preset").select_option("Subdural")
    subdural = rendering("ct", 5, Window(level=75, width=215))
    port.assert_shows(subdural)
    lead.press("i")
    port.assert_shows(255 - subdural)
    lead.press("r")
    port.drag((20, 10), (26, 12))
    width, level = map(float, port.frame.locator("[data-readout=window]").inner_text().split()[1::2])
    assert width > 350
    assert level > 50
    dragged = rendering("ct", 5, Window(level=level, width=width))
    port.assert_shows(dragged)

    rest_needs("a change of pixel density")
    sharp = {"width": 1366, "height": 700, "deviceScaleFactor": 2, "mobile": False}
    page.context.new_cdp_session(page).send("Emulation.setDeviceMetricsOverride", sharp)
    expect(port.canvas).to_have_js_property("width", round(2 * port.canvas.bounding_box()["width"]))
    port.assert_shows(dragged)

    choose(page, "photo")
    Port(page).assert_shows(PHOTO)
    lead.press("i")
    Port(page).assert_shows(255 - PHOTO)


def test_values_lengths_and_letters_are_true_to_the_patient(visit):
    lead = visit("trajectory")
    page, port = lead.page, Port(lead.page, pixel=CT_PIXEL)
    choose(page, "ct")
    lead.press("l")
    # 24 pixels of 0.5 mm across, and 12.8 of 1.25 mm down, on the key image and then on the stack.
    for key in ("s", "l"):
        port.drag((10, 5), (34, 17.8))
        port.says(length="20.0 mm", left="R", right="L", top="A", bottom="P")
        lead.press("Delete", key)
    port.says(length="")
    lead.press("l")
    port.drag((10, 5), (34, 17.8))
    lead.press("l", "ArrowLeft")
    port.says(slice="4/9", length="")
    port.point_at(7.5, 28.5)
    value = f"{STACKS['ct'][0][3, 28, 7] * 1.75 - 60:g} HU"
    port.says(value=value)

    # Zooming keeps the pixel under the cursor, and panning takes it along.
    page.keyboard.down("Control")
    for _ in range(4):
        page.mouse.wheel(0, -120)
    page.keyboard.up("Control")
    port.says(zoom="×2.2", value=value, slice="4/9")
    port.drag((7.5, 28.5), (30, 20), button="middle")
    port.says(value=value, window="W 350 L 50")
    lead.press("r")
    port.drag((20, 20), (20, 10), button="right")
    port.says(zoom=re.compile(r"×[23]\."))

    choose(page, "oblique")
    port.says(left="AR", right="PL", top="H", bottom="F")
    expect(page.get_by_label("Window preset")).to_be_hidden()
    choose(page, "colour")
    lead.press("l")
    Port(page).drag((4.5, 4.5), (16.5, 20.5))
    port.says(length="20 px", left="", value="RGB {} {} {}".format(*STACKS["colour"][0][1, 20, 16]))


def test_parallel_stacks_in_one_frame_of_reference_scroll_together(visit):
    lead = visit("trajectory")
    page = lead.page
    choose(page, "ct")
    page.get_by_label("4 panes").click()
    ct, thin, oblique, elsewhere = Port(page, 0, CT_PIXEL), Port(page, 1), Port(page, 2), Port(page, 3)
    thin.says(title="MRI · thin", slice="6/16")

    def reference_line_row():
        oblique.settle()
        pixels = oblique.pixels().astype(int)
        _, margin, scale = oblique.placement()
        return (np.nonzero(pixels[..., 2] - pixels[..., 0] > 60)[0].mean() + 0.5 - margin[1]) / scale[1]

    # The oblique stack's first row lies at 36 mm, and the CT's slice at 20 and then at 10.
    assert reference_line_row() == pytest.approx(16.5, abs=0.2)
    ct.point_at(20, 20)
    for _ in range(2):
        page.mouse.wheel(0, -120)
    ct.says(slice="3/9")
    thin.says(slice="11/16")
    thin.assert_shows(rendering("thin", 10))
    assert reference_line_row() == pytest.approx(26.5, abs=0.2)
    oblique.says(slice="3/5")
    elsewhere.says(slice="4/7")

    lead.press("End")
    thin.says(slice="1/16", note="This stack ends before the linked level")
    bar = thin.frame.get_by_role("slider")
    bar.click(position={"x": 5, "y": bar.bounding_box()["height"] - 2})
    thin.says(slice="16/16", note="")
    ct.says(slice="1/9")

    page.get_by_role("button", name="Link").click()
    page.get_by_role("button", name="Scroll").click()
    thin.drag((20, 30), (20, 1))
    thin.says(slice="1/16")
    ct.says(slice="1/9")
    lead.press("v")
    expect(page.locator(".viewer .frame:visible")).to_have_count(1)
    Port(page).says(title="MRI · thin")


def test_key_images_come_first_and_the_full_stack_is_one_labelled_key_away(site, visit):
    lead = visit("trajectory")
    page, port = lead.page, Port(lead.page, pixel=CT_PIXEL)
    header = page.locator(".viewer header:visible")
    expect(header).to_contain_text("Turn 2: what the model saw")
    port.says(slice="Key image · 5/9", window="W 350 L 50")
    port.point_at(20, 20)
    page.mouse.wheel(0, 120)
    expect(header).to_contain_text("Full stack: not what the model saw")
    port.says(slice="5/9", window="W 350 L 50")
    # A trackpad's twelve small steps are not twelve slices.
    port.canvas.evaluate(
        """(canvas) => Array.from({length: 12}, () => new WheelEvent("wheel", {deltaY: -6, bubbles: true}))
             .forEach((event) => canvas.dispatchEvent(event))"""
    )
    port.says(slice=re.compile("[23]/9"))
    lead.press("s")
    expect(header).to_contain_text("Turn 2: what the model saw")
    lead.press("w")
    port.says(slice="5/9", window="W 80 L 40")

    reader = visit("home", "reader")
    assert reader.start()
    reader.enter_room()
    page = reader.page
    assert site["images"]["unconfirmed"] not in page.content()
    choose(page, "ct")
    reader.press("s", "j")
    Port(page).says(title="MRI · elsewhere")
    choose(page, "ct")
    choose(page, "thin")
    reader.press("1")
    Port(page).says(title="MRI · thin", slice="6/16")
    assert reader.kind == "supported"
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    assert Port(page).canvas.bounding_box()["height"] > 540


def test_a_slice_that_has_not_arrived_is_never_stood_in_for(visit):
    lead = visit("trajectory")
    page, port = lead.page, Port(lead.page, pixel=CT_PIXEL)
    asked, held = [], []
    page.on("request", lambda r: asked.extend(re.findall(r"/stacks/\w+/(\d+)/$", r.url)))
    page.route("**/stacks/*/5/", lambda route: held.append(route))
    port.settle()
    lead.press("s")
    port.settle()
    lead.press("ArrowRight")
    port.says(slice="6/9", status="Slice 6 is loading…")
    assert not port.pixels().any()
    assert asked[:4] == ["4", "5", "3", "6"]

    page.route("**/stacks/*/5/", lambda route: route.fulfill(body=b"short"))
    held[0].abort()
    port.says(status=re.compile("Slice 6 did not load"))
    assert not port.pixels().any()
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    port.assert_shows(rendering("ct", 5))


def test_a_stack_larger_than_the_budget_keeps_only_the_frames_nearby(site, visit):
    kept = visit("trajectory").page.evaluate(
        """async ([image, budget]) => {
          const { Loader } = await import("/static/js/viewer/loader.js");
          let changed;
          const change = () => new Promise((resolve) => (changed = resolve));
          const { signal } = new AbortController();
          const loader = new Loader({ signal, onChange: () => changed(), budget });
          const stack = loader.stack(document.querySelector(`[data-stack="${image}"]`).dataset.stackUrl);
          await change();
          const kept = [];
          for (const frame of [3, 12]) {
            loader.want([{ stack, frame }]);
            while (stack.fetching.size) await change();
            kept.push([...stack.values.keys()].sort((a, b) => a - b));
          }
          return kept;
        }""",
        [site["images"]["thin"], 5 * STACKS["thin"][0][0].nbytes],
    )
    assert kept == [[1, 2, 3, 4, 5], [10, 11, 12, 13, 14]]


def test_marks_are_in_the_stacks_own_pixels_wherever_they_are_drawn(site, visit):
    page = visit("case").page
    page.evaluate(
        """async () => {
          const { Viewer } = await import("/static/js/viewer/viewer.js");
          document.querySelector("dialog").showModal();
          Object.assign(window, { viewer: new Viewer(document.querySelector("dialog .viewer")), drawn: [] });
          viewer.addEventListener("drawn", ({ detail }) => drawn.push(detail));
          viewer.draw("box");
          // Before any manifest has arrived.
          viewer.openStack("u2", { frame: 1, window: { level: 5, width: 9 } });
          viewer.show("u1");
        }"""
    )
    port = Port(page, pixel=CT_PIXEL)
    port.drag((30, 20), (10, 8))
    page.evaluate("viewer.openStack('u1', { frame: 7, window: { level: 10, width: 90 } })")
    port.drag((6.5, 3.5), (6.5, 3.5))
    ct = {"evidence": "u1", "image": site["images"]["ct"]}
    shown = {"frame": 7, "window": {"level": 10, "width": 90}, "isStack": True}
    assert page.evaluate("viewer.active") == ct | shown
    page.evaluate("viewer.show('u7')")
    Port(page).drag((40, 30), (50, 33))
    photo = {"evidence": "u7", "image": site["images"]["photo"]}
    assert page.evaluate("drawn") == [
        pytest.approx(where | dict(zip(("frame", "x", "y", "width", "height"), shape, strict=True)), abs=0.1)
        for where, shape in ((ct, (4, 10, 8, 20, 12)), (ct, (7, 6.5, 3.5, 0, 0)), (photo, (0, 40, 30, 8, 2)))
    ]

    def outline():
        port.settle()
        pixels = port.pixels().astype(int)
        y, x = np.nonzero(pixels[..., 0] - pixels[..., 2] > 60)
        _, margin, scale = port.placement()
        return ((np.array([[x.min(), y.min()], [x.max(), y.max()]]) - margin) / scale).ravel()

    page.evaluate("viewer.showMarks(drawn); viewer.goTo(drawn[0])")
    port.says(slice="Key image · 5/9")
    assert outline() == pytest.approx([10, 8, 30, 20], abs=0.3)
    page.evaluate("viewer.goTo(drawn[1])")
    port.says(slice="8/9")
    assert outline().reshape(2, 2).mean(axis=0) == pytest.approx([6.5, 3.5], abs=0.3)
    port.frame.get_by_title("slice 5").click()
    port.says(slice="5/9")
    assert outline() == pytest.approx([10, 8, 30, 20], abs=0.3)


def test_the_case_page_opens_the_viewer_and_fingers_work_it(visit):
    lead = visit("case")
    page, port = lead.page, Port(lead.page)
    page.get_by_role("button", name="View MRI · thin").click()
    lead.press("s")
    port.says(slice="9/16")
    port.settle()
    rest_needs("touch")
    screen = page.context.new_cdp_session(page)

    def touch(*gesture):
        for index, xs in enumerate(gesture):
            points = [{"x": x, "y": 400, "id": finger} for finger, x in enumerate(xs)]
            kind = "touchMove" if index else "touchStart"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    touch((640, 720), (600, 760))
    port.says(zoom="×2.0", window="W 30001 L 40000")
    touch((700,), (600,))
    port.says(window="W 18197 L 40000")
    lead.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
