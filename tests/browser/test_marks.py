"""Lesion marks, from a reader's first look to the ruling."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.people import PASSWORD
from tests.factories import Team
from tests.homes import empty_home
from tests.release_files import document
from tests.review.marked import give_stack, mark_on, start, submit_marked
from tests.site import running_site, wait_until, workup

pytestmark = pytest.mark.browser


def seed(folder):
    """Runs in the site's own process. The second reader has marked the right side already."""
    team = Team.create(Path(folder))
    stack, *_ = give_stack(team)
    submit_marked(start(team.second), [mark_on(stack, 8, 8, 10, 10, frame=4)], {"laterality": "right"})
    for name, member in (("reader", team.first), ("adjudicator", team.adjudicator)):
        member.user.username = name
        member.user.set_password(PASSWORD)
        member.user.save()


def arrive(person, site, name):
    someone = person(f"{site.url}/p/bench/")
    someone.page.get_by_label("Username").fill(name)
    someone.page.get_by_label("Password").fill(PASSWORD)
    someone.click("Sign in")
    assert someone.start()
    return someone


def draw(someone, size, *points):
    """Presses `m`, and clicks or drags through these points of an image of this size."""
    page = someone.page
    canvas = page.locator(".frame:visible canvas").last
    expect(page.locator(".frame:visible").last).to_have_attribute("data-status", "ready")
    box = canvas.bounding_box()
    scale = min(box["width"] / size[0], box["height"] / size[1])
    someone.press("m")
    for index, (x, y) in enumerate(points):
        page.mouse.move(
            box["x"] + box["width"] / 2 + (x - size[0] / 2) * scale,
            box["y"] + box["height"] / 2 + (y - size[1] / 2) * scale,
        )
        if not index:
            page.mouse.down()
    page.mouse.up()


_COUNT_COLOUR = """(canvas, colour) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const matches = (at) => colour.every((part, i) => Math.abs(data[at + i] - part) < 30);
  return data.filter((_, at) => at % 4 === 0 && matches(at)).length;
}"""
READERS_COLOURS = {"Reader 1": [0x5C, 0xD6, 0xFF], "Reader 2": [0xFF, 0x8A, 0xD8]}


def overlaid(page):
    canvas = page.locator(".frame:visible canvas").last
    return [
        reader for reader, colour in READERS_COLOURS.items() if canvas.evaluate(_COUNT_COLOUR, colour) > 40
    ]


def test_marks_warn_survive_a_reload_and_reach_the_adjudicator_and_gold(person, tmp_path):
    with running_site(empty_home(tmp_path)) as site:
        script = f"from tests.browser.test_marks import seed; seed({str(tmp_path)!r})"
        seeded = workup(site.home, "shell", "-c", script)
        assert seeded.returncode == 0, seeded.stderr
        reader = arrive(person, site, "reader")
        page = reader.page
        listed, warning = page.locator("#marks li"), page.locator("#marks .notice")
        page.wait_for_selector("form[data-ready]")
        reader.press("Escape", "j", "j")
        draw(reader, (64, 48), (54, 30), (44, 20))
        expect(listed).to_have_count(1)
        reader.enter_room()
        expect(listed).to_have_text(["Mark 1 MRI · FLAIR, slice 3×"])

        reader.press("1", "1", "4")
        expect(warning).to_have_text("Mark 1 lies on the patient's left, but the side is given as right.")
        reader.press("ArrowUp", "6")
        expect(warning).to_contain_text("given as midline")
        reader.press("ArrowUp", "3")
        expect(warning).to_be_hidden()

        page.locator(".strip [data-show=u2]").click()
        draw(reader, (8, 8), (2, 4))
        expect(warning).to_contain_text("Mark 2 lies on the patient's right")
        expect(warning).to_contain_text("assumed")
        expect(page.locator("#save-state")).to_have_text("Draft saved")
        page.evaluate("localStorage.clear()")
        page.reload()
        reader.enter_room()
        expect(warning).to_contain_text("Mark 2")
        page.get_by_role("button", name="Remove mark 1").click()
        expect(listed).to_have_count(1)
        reader.press("u")
        listed.first.get_by_role("button").first.click()
        expect(page.locator(".strip [aria-current]")).to_have_attribute("data-show", "u1")
        reader.answer_all(lambda *_: None)
        expect(warning).to_be_visible()
        reader.submit()

        adjudicator = arrive(person, site, "adjudicator")
        page = adjudicator.page
        adjudicator.enter_room()
        for side, place in (("Right", "slice 5"), ("Left", "slice 3")):
            answer = adjudicator.step.locator(".answer", has_text=side)
            name = re.search(r"Reader \d", answer.inner_text())[0]
            page.get_by_role("button", name=f"{name} MRI · FLAIR, {place}").click()
            wait_until(lambda name=name: overlaid(page) == [name], 30)
        draw(adjudicator, (64, 48), (49, 25))
        answer.click()
        page.keyboard.type("The images show this.")
        adjudicator.press("Enter")
        adjudicator.answer_all(lambda *_: "x")
        adjudicator.submit()

        labels = json.loads(workup(site.home, "gold", "bench", "--json").stdout)["labels"]
        assert [label for label in labels if "marks" in label] == []
        workup(site.home, "release", "bench", "1", "--provisional", "--out", out := site.home.parent / "out")
        [side] = [label for label in labels if label["question"] == "laterality"]
        entries = [row for row in document(out, "answers.jsonl") if row["value"] == side["value"]]
        marks = [mark for row in (*entries, *document(out, "rulings.jsonl")) for mark in row["marks"]]
        assert [(mark["evidence"], mark["frame"]) for mark in marks] == [("u1", 2), ("u2", 0), ("u1", 2)]
        boxes = [mark[part] for mark in marks for part in ("x", "y", "width", "height")]
        assert boxes == pytest.approx([44, 20, 10, 10, 2, 4, 0, 0, 49, 25, 0, 0], abs=0.2)
