"""A curator clears the contact sheet from the keyboard."""

from playwright.sync_api import expect

from tests.labelled_pictures import LABEL, first_picture, labelled_team, read_in, values_of

CREDIT = ("credit", "scans.example.org", (2, 26, 20, 4))


def test_one_key_blacks_out_or_waives_and_a_slip_is_undone(transactional_db, tmp_path, visit):
    team = labelled_team(tmp_path, {"c1": 1, "c2": 2, "c3": 3})
    for key, lines in {
        "c1": [CREDIT],
        "c2": [CREDIT],
        "c3": [("patient", "OKAFOR^ADA", LABEL), CREDIT],
    }.items():
        read_in(team.project, first_picture(team, key).sha256, *lines)
    curator = visit(team.curator)
    page = curator.page
    page.get_by_role("link", name="Review the text in images").click()
    tiles, stage = page.locator("[data-tile]"), page.locator("#stage")
    expect(stage.locator("rect")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollHeight") <= 768

    curator.press("w")
    expect(tiles).to_have_count(2)
    curator.press("u")
    expect(tiles).to_have_count(3)
    expect(stage.locator("rect")).to_have_count(2)
    curator.press("2")
    area = stage.bounding_box()
    page.mouse.move(x := area["x"] + area["width"] / 2, y := area["y"] + area["height"] / 2)
    page.mouse.down()
    page.mouse.move(x + 90, y + 90)
    page.mouse.up()
    expect(page.get_by_label("Your box")).to_be_checked()
    curator.press("b")
    expect(tiles).to_have_count(2)

    values = values_of(first_picture(team, "c3").sha256)
    assert (values[:9, :16].any(), values[17:19, 17:19].any(), values[24:].all()) == (False, False, True)
    curator.press("ArrowRight")
    expect(page.locator("aside:visible")).to_contain_text("c2")
    curator.press("e")
    expect(page.get_by_role("status")).to_contain_text("in every picture")
    expect(tiles).to_have_count(0)

    read_in(
        team.project,
        first_picture(team, "c3").sha256,
        ("patient", "MRN 4471902", (2, 12, 12, 4)),
        ("patient", "03/14/2019", (2, 24, 12, 4)),
    )
    page.reload()
    expect(stage.locator("rect")).to_have_count(2)
    curator.press("1")
    curator.press("w")
    expect(page.get_by_role("status")).to_contain_text("can only be waived together")
    expect(tiles).to_have_count(1)


def test_a_box_that_could_not_be_read_waits_for_a_choice(transactional_db, tmp_path, visit):
    team = labelled_team(tmp_path, {"c1": 1})
    original = first_picture(team, "c1").sha256
    read_in(team.project, original, ("patient", "OKAFOR^ADA", LABEL), ("patient", "", (8, 16, 16, 4)))
    curator = visit(team.curator)
    page = curator.page
    page.get_by_role("link", name="Review the text in images").click()
    expect(page.locator("#stage rect")).to_have_count(2)
    expect(page.get_by_label("OKAFOR^ADA")).to_be_checked()
    expect(page.get_by_label("could not be read")).not_to_be_checked()

    for key, advice in (("w", "waive again"), ("b", "to leave it"), ("b", "Box 2 could not be read")):
        curator.press(key)
        expect(page.get_by_role("status")).to_contain_text(advice)
    assert (first_picture(team, "c1").sha256, team.project.waivers.count()) == (original, 0)

    for key in "22b":
        curator.press(key)
    expect(page.get_by_role("status")).to_contain_text("Blacked out 1 box")
    values = values_of(first_picture(team, "c1").sha256)
    assert (values[:9, :16].any(), values[14:].all()) == (False, True)
