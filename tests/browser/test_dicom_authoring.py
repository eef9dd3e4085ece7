"""From a PACS export to a case that is open for reading, and released without an identifier."""

import json

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from cases import drafts, tasks
from tests.homes import empty_home
from tests.planted import planted_in, slice_values, write_examination, write_series
from tests.site import running_site, workup

pytestmark = pytest.mark.browser


def test_a_curator_authors_a_case_from_dicom(person, tmp_path):
    export = write_examination(tmp_path / "export")
    write_series(export / "capture", slices=1, series=2, BurnedInAnnotation="YES", SeriesDescription="FLAIR")
    with running_site(empty_home(tmp_path)) as site:
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        page = lead.page
        page.get_by_role("link", name="New project").click()
        page.get_by_label("Name", exact=True).fill("Own")
        lead.click("Create project")
        lead.go("Home")
        lead.click("Write a case")
        page.wait_for_selector("#editor[data-ready]")
        page.get_by_label("History").fill("Two years of hearing loss.")

        page.get_by_label("Choose a folder").set_input_files(export)
        report = page.locator("#intake")
        expect(report).to_contain_text(
            "3 series or pictures added, 0 already there, 1 file skipped", timeout=120_000
        )
        expect(report.get_by_text("export/PlantedFile.txt: ")).to_be_visible()
        report.get_by_role("button", name="Done").click()
        expect(page.locator("[data-card][data-stack]")).to_have_count(2)
        series, capture = page.locator("[data-card][data-stack]").all()
        expect(series.get_by_label("Sequence")).to_have_value("T2-weighted")
        series.get_by_role("button", name="Confirm the description").click()

        series.get_by_role("button", name="Pick key images").click()
        images = page.locator("#images")
        canvas = images.locator("canvas:visible").last
        expect(images).to_contain_text("3/5")
        canvas.hover()
        page.mouse.wheel(0, 100)
        expect(images).to_contain_text("4/5")
        lead.press("ArrowDown")
        expect(images).to_contain_text("5/5")
        lead.press("ArrowUp")
        expect(images).to_contain_text("4/5")
        automatic = images.locator("aside img").get_attribute("src")
        lead.press("a")
        expect(images.locator("aside img")).not_to_have_attribute("src", automatic)
        lead.press("Escape")

        capture.get_by_role("button", name="Check for text").click()
        images.get_by_role("button", name="Draw a box over it").click()
        expect(images).to_contain_text("1/1")
        area = canvas.bounding_box()
        middle = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
        page.mouse.move(middle[0] - 60, middle[1] - 60)
        page.mouse.down()
        page.mouse.move(middle[0] + 60, middle[1] + 60, steps=3)
        page.mouse.up()
        images.get_by_role("button", name="Black out the box").click()
        expect(images.get_by_role("button", name="Black out the box")).to_be_hidden()
        expect(images).to_have_attribute("aria-busy", "false")
        images.get_by_role("button", name="No identifier is visible").click()
        expect(images.locator("aside img")).to_have_count(1)
        images.get_by_role("button", name="Done").click()

        page.get_by_label("Diagnosis", exact=True).fill("Vestibular schwannoma")
        page.get_by_role("link", name="Finish…").click()
        lead.click("Open for reading")
        released = workup(site.home, "release", "own", "0.1", "--out", tmp_path / "release", "--provisional")
        assert released.returncode == 0, released.stderr
        assert planted_in(site.home, site.log, tmp_path / "release") == []

    (case,) = json.loads((tmp_path / "release" / "cases.json").read_text())
    assert "hearing loss" in json.dumps(case)
    shown = {
        unit["meta_info"]["acquisition"]: np.asarray(
            Image.open(tmp_path / "release" / unit["image_paths"][0])
        )
        for unit in case["imaging_examinations"]
    }
    assert np.abs(shown["T2-weighted"] - np.clip(slice_values(3) / 800, 0, 1) * 255).max() <= 1
    assert shown["FLAIR"][20, 24] == 0 < shown["FLAIR"][5, 5]


def test_a_curator_joins_two_hospitals_studies_and_picks_the_current_one(team, visit, tmp_path):
    for number, day in enumerate(("20190101", "20190301"), 1):
        write_series(tmp_path / "export", 1, number, PatientID=f"H{number}", StudyDate=day)
    draft, page = drafts.start_case(team.curator), visit(team.curator).page
    page.goto(page.url.split("/p/")[0] + reverse("editor", args=["bench", draft.pk]))
    page.wait_for_selector("#editor[data-ready]")
    report = page.locator("#intake")

    def upload(start):
        with page.expect_response(lambda response: "/images/" in response.url):
            start()
        tasks.import_images_job(team.project.jobs.latest("pk").pk)

    upload(lambda: page.get_by_label("Choose a folder").set_input_files(tmp_path / "export"))
    expect(report).to_contain_text("between export/PlantedFile-1-1 and export/PlantedFile-2-1")
    upload(report.get_by_role("button", name="They are one person").click)
    expect(report).to_contain_text("Figure 2: a follow-up, 59 days after")
    report.get_by_role("button", name="Done").click()
    page.get_by_role("button", name="Make this study current").click()
    first, second = page.get_by_label("Time point").all()
    expect(first).to_have_value("prior")
    expect(second).to_have_value("current")
