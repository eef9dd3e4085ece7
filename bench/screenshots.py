"""Retakes every picture in docs/images, from a new demo."""

import io
import os
import re
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from bench.browsing import chromium
from bench.site import WORKUP, serving, stack
from tests.browser.people import Person
from workup.demo.files import simulated_grades
from workup.demo.scripts import model_names

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
_SIGN_IN_LINK = re.compile(r"^ +([\w ]+): (http\S+/demo/\S+)$", re.MULTILINE)
_DRAWN = """() => [...document.querySelectorAll("img, .frame[data-status]")]
  .filter((it) => it.checkVisibility() && it.getBoundingClientRect().top < innerHeight)
  .every((it) => it.complete ?? it.dataset.status === "ready")"""


def save(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    page.wait_for_load_state("networkidle")
    page.wait_for_function(_DRAWN)
    # Time for a draft to be saved, and for a canvas to be painted.
    page.wait_for_timeout(1200)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    # This method keeps the rare colours, such as a reader's box, beside a scan's many greys.
    palette = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    palette.save(path := IMAGES / f"{name}.png", optimize=True)
    sys.stdout.write(f"{path.name}: {path.stat().st_size // 1000} KB\n")


def visit(person: Person, path: str) -> None:
    person.page.goto(f"http://{person.host}/p/{path}/")


def follow(person: Person, selector: str) -> None:
    with person.page.expect_navigation():
        person.page.locator(selector).first.click()


def answer_until(person: Person, kind: str) -> None:
    for _ in range(person.page.locator(".step").count()):
        if person.kind == kind:
            return
        if person.kind == "diagnosis_grade":
            grades = simulated_grades()[person.case].diagnoses
            person.press(str(grades[person.step.locator(".subject").inner_text()]))
        else:
            person.press("1")
    sys.exit(f"The room at {person.page.url} does not ask for {kind}.")


def of_the_lead(lead: Person) -> None:
    save(lead.page, "lead-home")
    for name in ("progress", "releases", "results"):
        visit(lead, f"demo/{name}")
        save(lead.page, name)
    visit(lead, "demo/runs")
    lead.page.locator("details:has(#agent_points) > summary").click()
    save(lead.page, "runs")


def of_the_curator(curator: Person) -> None:
    page = curator.page
    visit(curator, "demo/drafts")
    page.wait_for_selector("#editor[data-keys]")
    follow(curator, "[data-key=arrowright]")
    save(page, "queue")

    curator.open_case("demo-10")
    curator.click("Edit")
    page.wait_for_selector("#editor[data-ready]")
    page.locator("[data-card][data-stack]").last.get_by_role("button", name="Pick key images").click()
    save(page, "key-images")

    visit(curator, "demo")
    curator.open_case("demo-03")
    curator.click("Edit")
    page.wait_for_selector("#editor[data-ready]")
    history = page.locator("#id_history")
    history.fill(history.input_value().replace("six weeks", "two months"))
    follow(curator, "#publish")
    save(page, "revision")


def of_case_reads(reader: Person) -> None:
    save(reader.page, "reader-home")
    reader.start()
    reader.enter_room("Multiple sclerosis")
    answer_until(reader, "reveal_order")
    reader.press("1", "1")
    save(reader.page, "case-read")

    visit(reader, "demo-staged")
    reader.start()
    answer_blind(reader, "Shift+C", "Shift+A")
    save(reader.page, "staged")

    visit(reader, "demo-explained")
    reader.start()
    reader.enter_room()
    for box in reader.step.locator(".findings input").all():
        box.check()
    save(reader.page, "explained")


def answer_blind(reader: Person, *keys: str) -> None:
    for key in keys:
        reader.page.wait_for_selector("#impression[data-ready]")
        reader.press(key)
        reader.submit()
    reader.enter_room()


def grade_until(reader: Person, slug: str, kind: str) -> None:
    visit(reader, slug)
    follow(reader, "button[name=grading]")
    reader.enter_room()
    answer_until(reader, kind)


def of_grading(reader: Person) -> None:
    grade_until(reader, "demo", "location_grade")
    # The last turn, since the first has no image.
    reader.page.locator(".timeline li:visible").last.click()
    save(reader.page, "reading-room")
    grade_until(reader, "demo-tools", "measurement_valid")
    save(reader.page, "tools")


def of_disputes(adjudicator: Person) -> None:
    adjudicator.start()
    adjudicator.enter_room()
    for kind, name in (("diagnosis", "dispute"), ("lesion", "lesion-dispute")):
        step = adjudicator.page.locator(f".step[data-kind={kind}]").get_attribute("data-id")
        adjudicator.page.locator(f"[data-step='{step}']").click()
        save(adjudicator.page, name)


def choose_depth(lead: Person, depth: str) -> None:
    for run in range(1, len(model_names()) + 1):
        visit(lead, "demo/plans")
        lead.page.locator(f"#depth-of-{run} > summary").click()
        follow(lead, f"#depths-{run} button[value={depth}]")


def of_quick_grading(lead: Person, reader: Person) -> None:
    choose_depth(lead, "diagnosis")
    follow(reader, "button[name=grading]")
    reader.page.wait_for_selector("#trail[data-ready]")
    save(reader.page, "quick-grading")
    reader.go("Home")
    choose_depth(lead, "standard")


def main() -> None:
    before = {path: path.stat().st_mtime_ns for path in IMAGES.glob("*.png")}
    with (
        stack("sqlite") as own,
        serving([*WORKUP, "up", "--demo"], own.folder / "site.log", os.environ, "/healthz") as site,
        chromium() as browser,
    ):
        links = dict(_SIGN_IN_LINK.findall(site.log.read_text()))
        lead, curator, first, second, adjudicator = (
            Person(browser.new_context(viewport={"width": 1366, "height": 768}), links[role])
            for role in ("Lead", "Curator", "Reader", "Second reader", "Adjudicator")
        )
        of_the_lead(lead)
        of_quick_grading(lead, second)
        of_case_reads(first)
        of_grading(second)
        of_disputes(adjudicator)
        of_the_curator(curator)
    if left := [path.name for path, time in before.items() if path.stat().st_mtime_ns == time]:
        sys.exit(f"Nothing here retakes {', '.join(left)}.")


if __name__ == "__main__":
    main()
