"""Boxes round lesions: from a reader's drag to the ruling, the release and a model's score."""

import shutil
from urllib.parse import urljoin

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from adjudication.review.models import Answer
from cases.blackouts import black_out
from cases.revisions import revise
from tests.browser.people import Person, rest_needs
from tests.browser.test_room_controls import barriers, fits
from tests.factories import Team, case_entry, result_entry
from tests.release_files import document
from tests.review.marked import ask_for_boxes, box, give_stack
from tests.site import wait_until

pytestmark = pytest.mark.browser
# The stack's frames are 64 by 48, in pixels twice as tall as wide, so its key image is 64 by 96.
KEY_IMAGE = (64, 96)


@pytest.fixture
def stacked(team):
    ask_for_boxes(team, give_stack(team, pixel_size=(1, 2))[0])
    return team


def reach_lesion(someone):
    """Confirms what comes before it."""
    someone.enter_room()
    while someone.kind != "lesion":
        someone.press("1")
    expect(someone.page.locator(".frame:visible")).to_have_attribute("data-status", "ready")
    expect(someone.page.locator("#viewer")).to_have_attribute("data-tool", "box")


def on_screen(someone, size, x, y):
    area = someone.page.locator(".frame:visible canvas").bounding_box()
    scale = min(area["width"] / size[0], area["height"] / size[1])
    return (
        area["x"] + area["width"] / 2 + (x - size[0] / 2) * scale,
        area["y"] + area["height"] / 2 + (y - size[1] / 2) * scale,
    )


def middle_of(corners):
    return [sum(ends) / 2 for ends in zip(*corners, strict=True)]


def drag(someone, start, end, size=KEY_IMAGE):
    mouse = someone.page.mouse
    mouse.move(*on_screen(someone, size, *start))
    mouse.down()
    mouse.move(*on_screen(someone, size, *end), steps=2)
    mouse.up()


def swipe(someone, start, end):
    rest_needs("touch")
    session = someone.page.context.new_cdp_session(someone.page)
    for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
        touches = [dict(zip("xy", on_screen(someone, KEY_IMAGE, *each), strict=True)) for each in points]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})


def listed(someone):
    return someone.step.locator(".drawn li button:first-child")


def finish(someone):
    someone.answer_all(lambda *_: None)
    someone.submit()


def rule(adjudicator):
    adjudicator.page.keyboard.type("The images show this.")
    adjudicator.press("Enter")
    adjudicator.answer_all(lambda *_: "x")
    adjudicator.submit()


def test_a_reader_draws_by_mouse_touch_and_keys_and_loses_nothing(stacked, visit):
    reader = visit(stacked.first)
    page = reader.page
    assert reader.start()
    expect(page.get_by_text("Mark the lesion")).to_be_hidden()
    reach_lesion(reader)
    expect(page.get_by_text("Mark the lesion")).to_be_hidden()
    reader.press("1")
    expect(reader.step.get_by_role("alert")).to_contain_text("no box yet")

    drag(reader, (20, 30), (10, 10))
    warning = page.locator("#marks .notice")
    expect(warning).to_have_text("Box 1 lies on the patient's right, but the side is given as left.")
    drag(reader, (20, 14), (50, 18))
    expect(warning).to_be_hidden()
    drag(reader, (50, 34), (70, 40))
    swipe(reader, (4, 60), (14, 80))
    expect(warning).to_contain_text("Box 2")
    reader.press("l")
    expect(reader.step.get_by_role("button", name="Back to drawing")).to_be_visible()
    reader.press("Delete", "m")
    expect(page.locator("#viewer")).to_have_attribute("data-tool", "box")
    reader.press("Delete")
    expect(listed(reader)).to_have_text(["Box 1"])
    reader.press("u", "2")
    expect(page.locator(".checklist [aria-current] .given")).to_have_text("Not visible here")
    reader.press("u")
    expect(listed(reader)).to_have_text(["Box 1", "Box 2"])

    reader.press("0", "ArrowDown", "ArrowRight", "ArrowRight", "Shift+ArrowLeft", "Escape")
    reader.press("s", "ArrowLeft", "]")
    expect(reader.step.get_by_role("alert")).to_contain_text("its last cannot come before")
    reader.press("[", "End", "]")
    drag(reader, (4, 4), (14, 14))
    expect(listed(reader)).to_have_text(["Box 1", "Box 2", "Box 3, slices 2 to 5"])
    reader.press("m")
    expect(page.locator("#save-state")).to_have_text("Draft saved")
    page.evaluate("localStorage.clear()")
    page.reload()
    reader.enter_room()
    expect(warning).to_contain_text("Box 2")
    reader.press("m")
    expect(listed(reader)).to_have_count(3)
    assert (barriers(page), fits(page)) == ([], True)
    reader.press("1")
    finish(reader)

    assert Answer.objects.get(question__kind="lesion").value == [
        box(4, 60, 10, 20),
        box(30, 43, 7, 12, first_slice=2, last_slice=5),
        box(40, 14, 24, 26),
    ]


def test_a_drag_inside_a_box_draws_another(stacked, visit):
    reader = visit(stacked.first)
    assert reader.start()
    reach_lesion(reader)
    drag(reader, (36, 10), (60, 50))
    drag(reader, (44, 24), (50, 34))
    drag(reader, (48, 50), (48, 56))
    finish(reader)
    assert Answer.objects.get(question__kind="lesion").value == [box(36, 10, 24, 46), box(44, 24, 6, 10)]


def test_a_readers_box_shows_its_digit_only_while_that_digit_keeps_it(stacked, visit):
    stacked.read(stacked.first, {"lesion": [box(40, 10, 10, 20)], "supported": "no"})
    stacked.read(stacked.second, {"lesion": [box(40, 60, 10, 10)]})
    adjudicator = visit(stacked.adjudicator)
    page = adjudicator.page
    page.add_init_script(
        "CanvasRenderingContext2D.prototype.fillText = (text) => (window.written ??= []).push(text)"
    )
    assert adjudicator.start()
    adjudicator.enter_room()
    page.locator("[data-step]", has_text="Lesion").click()
    wait_until(lambda: "4: Reader 1" in page.evaluate("window.written ?? []"), 30)
    page.evaluate("addEventListener('click', () => (written.length = 0), { capture: true })")
    page.locator("[data-step]", has_text="Images support it").click()
    wait_until(lambda: "Reader 1" in page.evaluate("written"), 30)
    assert "4: Reader 1" not in page.evaluate("written")


def test_an_adjudicator_keeps_drops_and_redraws_boxes(stacked, visit):
    kept, dropped, redrawn = box(40, 10, 10, 20), box(5, 60, 10, 10), box(40, 60, 10, 10)
    stacked.read(stacked.first, {"lesion": [kept, dropped]})
    stacked.read(stacked.second, {"lesion": [redrawn]})
    adjudicator = visit(stacked.adjudicator)
    page = adjudicator.page
    assert adjudicator.start()
    reach_lesion(adjudicator)
    expect(adjudicator.step).to_contain_text("different numbers of lesions")
    assert "40," not in page.locator("#read").inner_text()

    adjudicator.press("4", "5", "6")
    expect(adjudicator.step.locator(".offered :checked")).to_have_count(3)
    page.mouse.click(*on_screen(adjudicator, KEY_IMAGE, 10, 65))
    drag(adjudicator, (50, 65), (56, 65))
    expect(adjudicator.step.locator(".offered :checked")).to_have_count(1)
    expect(adjudicator.step.get_by_label("Reason")).to_be_in_viewport(ratio=1)
    assert (barriers(page), fits(page)) == ([], True)
    adjudicator.press("1")
    rule(adjudicator)
    assert stacked.labels()["lesion", "Figure 1"]["value"] == [kept, redrawn | {"width": 16}]


def test_boxes_outlast_being_offline_reach_another_tab_and_can_be_amended(team, visit):
    first, *others = team.case().revision.record.evidence
    both = first.model_copy(update={"pictures": (*first.pictures, *others[0].pictures)})
    record = team.case().revision.record.model_copy(update={"evidence": (both, *others)})
    revise(team.case(), record, based_on=1, by=team.curator, reason="A second picture.")
    ask_for_boxes(team, both, picture=1)
    reader = visit(team.first)
    page, size = reader.page, (8, 8)
    assert reader.start()
    reach_lesion(reader)
    expect(page.locator(".frame:visible")).to_have_attribute("data-picture", both.pictures[1].sha256)
    page.context.set_offline(True)
    drag(reader, (1, 1), (3, 4), size)
    expect(page.locator("#save-state")).to_have_attribute("data-state", "unsent")
    page.context.set_offline(False)
    expect(page.locator("#save-state")).to_have_text("Draft saved")

    other = Person(page.context, page.url)
    other.enter_room()
    other.press("m")
    reach_lesion(other)
    drag(other, (5, 5), (7, 7), size)
    expect(other.page.locator("#save-state")).to_have_text("Draft saved")
    other.page.close()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(listed(reader)).to_have_count(2)
    finish(reader)

    page.goto(urljoin(page.url, reverse("own-read", args=["bench", team.first.reads.get().pk])))
    expect(page.get_by_role("img", name="Your boxes").locator("rect")).to_have_count(2)
    reader.click("Amend")
    reader.enter_room()
    reader.press("m")
    reader.step.get_by_role("button", name="Remove box 1").click()
    page.get_by_label("Reason for amending").fill("One is a vessel.")
    reader.submit()
    given = Answer.objects.filter(question__kind="lesion").order_by("pk").values_list("value", flat=True)
    assert list(given) == [[box(1, 1, 2, 3), box(5, 5, 2, 2)], [box(5, 5, 2, 2)]]
    assert other.faults == []


@pytest.fixture(params=["synthetic", "neuro12"])
def tumour_and_eye(request, db, tmp_path):
    """A project of one case, its image to mark, that image's size, and the corners of a box round each."""
    if request.param == "synthetic":
        team = Team.create(tmp_path)
        return team, "c1", "Figure 2", (8, 8), ((3, 4), (6, 7)), ((5, 1), (7, 2))
    folder = request.getfixturevalue("shared") / "neuro12"
    team = Team.create(tmp_path, cases=())
    shutil.copytree(folder / "images/1086", team.folder / "images/1086")
    team.import_cases([each for each in document(folder, "cases.json") if str(each["case_id"]) == "1086"])
    return team, "1086", "Figure 5", (512, 508), ((212, 278), (316, 380)), ((312, 82), (358, 126))


def test_of_a_tumour_and_an_eye_the_ruled_box_alone_is_gold(tumour_and_eye, visit, command, release):
    team, key, figure, size, tumour, eye = tumour_and_eye
    [unit] = [unit for unit in team.case(key).revision.record.evidence if unit.key == figure]
    ask_for_boxes(team, unit, key=key)
    for member, corners in ((team.first, tumour), (team.second, eye)):
        reader = visit(member)
        assert reader.start()
        reach_lesion(reader)
        drag(reader, *corners, size)
        finish(reader)
    assert team.labels(key)["lesion", figure]["state"] == "disputed"

    adjudicator = visit(team.adjudicator)
    assert adjudicator.start()
    reach_lesion(adjudicator)
    expect(adjudicator.step).to_contain_text("in different places")
    adjudicator.page.mouse.click(*on_screen(adjudicator, size, *middle_of(tumour)))
    adjudicator.press("1")
    rule(adjudicator)

    out = release()
    (x, y), (right, bottom) = tumour
    ruled = box(x, y, right - x, bottom - y)
    [row] = document(out, "tables/lesions.jsonl")
    assert ({name: row[name] for name in ruled}, row["state"]) == (ruled, "ruled")
    assert [each["bbox"] for each in document(out, "lesions.coco.json")["annotations"]] == [[*ruled.values()]]

    for name, corners in (("at-tumour", tumour), ("at-eye", eye)):
        result, (across, down) = result_entry(key, requests=(figure,)), middle_of(corners)
        point = {"image": 1, "x": across / size[0], "y": down / size[1]}
        result["turns"][-1]["final_location"]["point"] = point
        team.import_run([result], name)
    scores = {run["name"]: run["cases"][key]["S_point"] for run in command("score", "bench")["runs"]}
    assert scores == {"at-tumour": 1, "at-eye": 0}


@pytest.mark.parametrize("has_next", [False, True])
def test_a_box_that_was_blacked_out_meanwhile_is_shown_on_the_new_picture(stacked, visit, has_next):
    if has_next:
        stacked.import_cases([case_entry("c2")])
    reader = visit(stacked.first)
    assert reader.start()
    reach_lesion(reader)
    drag(reader, (40, 40), (50, 56))
    reader.press("1")
    reader.answer_all(lambda *_: None)
    if has_next:
        expect(reader.page.locator("main[data-ahead]")).to_be_attached()
    original = stacked.case().revision.record.evidence[0].images[0].sha256
    black_out(original, [(38, 38, 14, 20)], by=stacked.curator)
    reader.press("Enter")
    expect(reader.page.locator("#problem")).to_contain_text("a curator has blacked out part of this image")
    copy = stacked.case().revision.record.evidence[0].images[0].sha256
    expect(reader.step).to_have_attribute("data-image", copy)
    expect(listed(reader)).to_have_count(1)
    reader.press("2")
    reader.submit()
    assert Answer.objects.get(question__kind="lesion").value == "none"
