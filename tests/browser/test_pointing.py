"""A doctor points with one click, readers judge the point, and the results draw it."""

import pytest
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from projects.models import Role
from tests.factories import Team, case_entry, member

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_a_doctors_click_is_read_and_drawn(visit, live_server, tmp_path):
    (folder := tmp_path / "bench/images/c1").mkdir(parents=True)
    Image.radial_gradient("L").resize((400, 200)).save(folder / "tumour-1.png")
    team = Team.create(tmp_path, cases=[case_entry()])
    playing = member(team.project, "A doctor", Role.READER)
    lead = visit(team.lead)
    lead.go("Runs")
    lead.page.get_by_role("heading", name="A doctor's baseline").click()
    lead.page.get_by_label("Doctor").select_option(label="A doctor")
    lead.page.locator("#doctor_points").check()
    lead.click("Enrol")

    doctor = visit(playing)
    page = doctor.page
    doctor.click("Start working up")
    page.get_by_label("Diagnosis 1").fill("Glioblastoma")
    page.get_by_label("Next examination").fill("CT head")
    with page.expect_navigation():
        doctor.press("Enter")
    page.wait_for_selector("#turn[data-ready]")
    doctor.press("Escape", "m")
    canvas = page.locator(".pane:visible canvas")
    page.wait_for_load_state()
    size = canvas.bounding_box()
    canvas.click(position={"x": size["width"] / 4, "y": size["height"] / 2})
    page.reload()
    expect(page.locator("#pointing")).to_contain_text("On CT")
    with page.expect_navigation():
        page.locator("#stop").click()
    point = team.case().trajectories.get().record.point
    assert (point.x, point.y) == pytest.approx((0.25, 0.5), abs=0.01)

    team.read_twice({"lesion": "none"})
    reader = visit(team.first)
    reader.start()
    reader.enter_room()
    assert reader.kind == "point_hit"
    expect(reader.page.locator(".pane:visible [data-point] canvas")).to_be_visible()
    reader.answer_all(lambda kind, *_: "2")
    reader.submit()
    team.read(team.second, {"point_hit": "no"})

    lead.page.goto(live_server.url + reverse("results", args=["bench"]))
    lead.page.get_by_label("Details", exact=True).check()
    lead.page.locator("[data-wrong-lesion] a").click()
    expect(lead.page.locator("#points .point.miss")).to_have_count(1)
    team.import_reads([("c1", name, "lesion", "Figure 1", "80,60,120,80") for name in ("Ann", "Ben")])
    lead.page.goto(live_server.url + reverse("run-results", args=["bench", 1]))
    lead.page.locator("#points a").click()
    expect(lead.page.locator("#point")).to_contain_text("In a gold box")
