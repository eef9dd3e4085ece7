"""How many inputs a curator needs to take a teaching file, as it is, to cases that are open for reading.

An input is one key command, one click, choosing a file, or filling one field. The key that goes to a field
and the key that leaves it each count, and so does answering a confirmation. Reading and looking are free.

The script plays a curator who knows each case. It compares the screen with `Wanted`, and corrects what
differs. Those labels are model-made, from the source's text. It judges the diagnosis, side, site, follow-ups,
one essential series and whatever blocks. It accepts the order, descriptions, differential and rubrics as they
are proposed.
"""

import re
import statistics
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Dialog, Locator, Page, expect

SAMPLE = Path(__file__).resolve().parents[2] / "shared" / "data" / "medpix-raw"
TARGET = 15
_WAIT_MS = 600_000
_SIDE_KEYS = {"left": "l", "right": "r", "bilateral": "b", "midline": "m", "not_applicable": "n"}


@dataclass(frozen=True)
class Wanted:
    side: str
    # What is typed, unless the site on the screen or one of its choices matches `site_if`.
    site: str
    site_if: str
    # These two are matched with a series' line on the screen.
    essential: str
    follow_up: str = ""
    # What is typed, unless the diagnosis on the screen is this already. Empty where the source's will do.
    diagnosis: str = ""


def sample_labels() -> dict[str, Wanted]:
    labels = tomllib.loads(Path(__file__).with_name("curating.toml").read_text(encoding="utf-8"))
    return {key: Wanted(**each) for key, each in labels.items()}


class Curator:
    """Starts on any page of a project."""

    def __init__(self, page: Page) -> None:
        self.page, self.inputs = page, list[str]()
        page.set_default_timeout(120_000)
        page.on("dialog", self._confirm)

    def bring(self, folder: Path) -> int:
        """Returns the inputs, up to the first draft."""
        page = self.page
        self._click(page.get_by_role("navigation", name="Project").get_by_role("link", name="Import"))
        page.wait_for_load_state()
        page.get_by_label("Or a folder").set_input_files(folder)
        self.inputs.append("folder")
        page.wait_for_function("() => document.querySelector('#import-cases [name=file]').files.length")
        self._click(page.get_by_role("button", name="Import cases"))
        onward = page.get_by_role("link", name="Review the drafts")
        steps = page.get_by_role("button", name="Confirm import").or_(page.locator("#job a.primary"))
        while True:
            expect(steps).to_be_visible(timeout=_WAIT_MS)
            is_last = onward.is_visible()
            with page.expect_navigation():
                self._click(steps)
            if is_last:
                return len(self.inputs)

    def review(
        self, labels: Mapping[str, Wanted], *, is_patient: bool = True
    ) -> Iterator[tuple[str, list[str]]]:
        """Each case, with its inputs. A patient curator waits until its pictures are searched for text."""
        page = self.page
        while "/review/" in page.url:
            page.wait_for_selector("#editor[data-keys]")
            if is_patient:
                expect(page.locator("[data-searched]")).to_have_count(0, timeout=_WAIT_MS)
            key, self.inputs = page.locator("h1").inner_text(), []
            self._file()
            self._answer(labels[key])
            self._series(labels[key])
            self._findings()
            if not self.inputs:
                # The queue takes an Enter that comes at once for one too many.
                page.wait_for_timeout(1600)
            with page.expect_navigation():
                self.inputs.append("Enter")
                page.keyboard.press("Enter")
            yield key, self.inputs

    def _file(self) -> None:
        if not self._value("licence"):
            self._press(".")
            self._fill("As the source states")
            self._press("Tab")
            self._fill("Teaching file")
            self._press("Enter")
            if self.page.locator("[data-action=file-batch]").count():
                self._press(",")

    def _answer(self, wanted: Wanted) -> None:
        if wanted.diagnosis and self._value("diagnosis").casefold() != wanted.diagnosis.casefold():
            self._retype("d", wanted.diagnosis)
        fits = re.compile(wanted.site_if, re.I)
        if not (
            self._value("region") and fits.search(f"{self._value('region')} {self._value('substructure')}")
        ):
            choices = self.page.locator("[data-key][data-set*='\"region\"']").filter(has_text=fits)
            if choices.count():
                self._press(choices.first.get_attribute("data-key") or "")
            else:
                self._press("s")
                self._fill(wanted.site)
                if self._value("substructure"):
                    self._press("Tab")
                    self._press("Delete")
                self._press("Enter")
        if self._value("side") != wanted.side:
            self._press(_SIDE_KEYS[wanted.side])

    def _series(self, wanted: Wanted) -> None:
        rows = self.page.locator("[data-series]")

        def matching(pattern: str) -> Locator:
            return rows.filter(has=self.page.locator(".line .grow", has_text=re.compile(pattern, re.I)))

        ids = "(rows) => rows.map((row) => row.dataset.series)"
        for unit in matching(wanted.follow_up).evaluate_all(ids) if wanted.follow_up else ():
            if self._value(f"{unit}-when") != "follow_up":
                self._click(self.page.locator(f"[data-series={unit}] .line .grow"))
                self._press("f")
        current = {unit for unit in rows.evaluate_all(ids) if self._value(f"{unit}-when") != "follow_up"}
        telling = [unit for unit in matching(wanted.essential).evaluate_all(ids) if unit in current]
        essential = {unit for unit in rows.evaluate_all(ids) if self._value(f"{unit}-need") == "essential"}
        for unit in [*sorted(essential - current), *([] if essential & {*telling} else [telling[0]])]:
            self._press(self.page.locator(f"[data-series={unit}] .need").get_attribute("data-key") or "")

    def _findings(self) -> None:
        blocking = self.page.locator(".finding", has=self.page.locator(".tag.failed"))
        for _ in range(20):
            if not blocking.count():
                return
            if offered := [key for key in "cz" if blocking.first.locator(f"[data-key={key}]").count()]:
                self._press(offered[0])
                if offered[0] == "z":
                    self._press("Enter")
            elif blocking.first.locator("[data-key=a]").count():
                self._retype("a", "Checked against the source")
            else:
                break
        raise AssertionError(f"The curator cannot clear this: {blocking.first.inner_text()}")

    def _value(self, name: str) -> str:
        return self.page.locator(f"[name='{name}']").input_value()

    def _retype(self, key: str, text: str) -> None:
        self._press(key)
        self._fill(text)
        self._press("Enter")

    def _press(self, key: str) -> None:
        self.inputs.append(key)
        self.page.keyboard.press(key)
        expect(self.page.locator("#editor:not([inert]) #save-state")).to_have_text("Draft saved")

    def _fill(self, text: str) -> None:
        self.inputs.append(f"“{text}”")
        self.page.keyboard.insert_text(text)

    def _confirm(self, dialog: Dialog) -> None:
        self.inputs.append("confirm")
        dialog.accept()

    def _click(self, target: Locator) -> None:
        self.inputs.append("click")
        target.click()


def median_inputs(bringing: int, cases: Mapping[str, list[str]]) -> float:
    """Each case bears an equal share of the upload and the mapping."""
    return statistics.median(map(len, cases.values())) + bringing / len(cases)


def main() -> int:
    # Late, since the tests use this module beside a site of their own.
    from bench import site
    from bench.browsing import chromium
    from bench.ratios import Ratios

    if not SAMPLE.is_dir():
        sys.stdout.write(f"Curating is not measured, since {SAMPLE} is absent.\n")
        return 0
    with (
        site.stack("sqlite") as stack,
        site.running(stack.folder / "up.log") as running,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(re.findall(r"lead's account[^\n]*?\s+(http://\S+)", running.log.read_text())[0])
        page.get_by_label("Your name").fill("The lead")
        page.get_by_label("Username").fill("lead")
        for field in page.locator("[type=password]").all():
            field.fill("a long enough phrase")
        page.get_by_role("button", name="Create account").click()
        page.get_by_role("link", name="New project").click()
        page.get_by_label("Name", exact=True).fill("Teaching")
        page.get_by_role("button", name="Create project").click()
        curator = Curator(page)
        bringing, cases = curator.bring(SAMPLE), dict(curator.review(sample_labels()))
    for key, inputs in cases.items():
        sys.stdout.write(f"{key} {len(inputs):3}  {' '.join(inputs)}\n")
    table = Ratios("From a teaching file to open cases", "Cases", "Upload and mapping", "Most for a case")
    most = max(map(len, cases.values()))
    table.add(
        "Median inputs a case", len(cases), bringing, most, ratio=median_inputs(bringing, cases), most=TARGET
    )
    return 0 if table.print() else 1


if __name__ == "__main__":
    sys.exit(main())
