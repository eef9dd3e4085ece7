"""From a blank page to a case that is open for reading."""

import base64
import io
import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.homes import empty_home
from tests.site import running_site, workup

pytestmark = pytest.mark.browser

_HAND_OVER = """(target, [type, encoded]) => {
  const files = new DataTransfer();
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  files.items.add(new File([bytes], "scan.png", {type: "image/png"}));
  const options = {bubbles: true, cancelable: true, dataTransfer: files, clipboardData: files};
  target.dispatchEvent(type === "paste" ? new ClipboardEvent(type, options) : new DragEvent(type, options));
}"""


def hand_over(target, how, shade):
    buffer = io.BytesIO()
    Image.new("L", (32, 32), shade).save(buffer, "PNG")
    target.evaluate(_HAND_OVER, [how, base64.b64encode(buffer.getvalue()).decode()])


def saved(page):
    expect(page.locator("#save-state")).to_have_text("Draft saved")
    expect(page.locator("#editor")).to_have_js_property("inert", False)


def tiers(page):
    rows = page.locator(".tier:not(.pool)").evaluate_all(
        "(all) => all.map((tier) => [...tier.querySelectorAll('.unit')].map((unit) => unit.title))"
    )
    return [row for row in rows if row]


def test_a_curator_authors_a_case_and_orders_it_by_mouse_and_by_keyboard(person, tmp_path):
    with running_site(empty_home(tmp_path)) as site:
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        page = lead.page
        page.get_by_role("link", name="New project").click()
        page.get_by_label("Name", exact=True).fill("Own")
        lead.click("Create project")
        curator = person(lead.invite("Curator")).sign_up("The curator")
        lead.go("Home")
        lead.click("Write a case")
        page.wait_for_selector("#editor[data-ready]")

        page.get_by_label("History").fill("Ten days of headache and fever. Referred as a brain abscess.")
        cards = page.locator("[data-card]")
        hand_over(page.locator(".dropzone"), "drop", 40)
        expect(cards).to_have_count(1)
        saved(page)
        hand_over(page.locator("body"), "paste", 80)
        expect(cards).to_have_count(2)
        saved(page)
        hand_over(cards.nth(1), "drop", 120)
        expect(cards.nth(1).locator("img")).to_have_count(2)
        page.get_by_role("button", name="Add text or a table").click()
        expect(cards).to_have_count(3)
        saved(page)
        for card, (modality, sequence) in zip(
            cards.all(), [("CT", "non-contrast"), ("MRI", "DWI"), ("Laboratory", "blood tests")], strict=True
        ):
            card.get_by_label("Modality").fill(modality)
            card.get_by_label("Sequence").fill(sequence)
        cards.nth(1).get_by_label("Need").select_option("essential")
        cards.nth(2).get_by_label("Text or table").fill("Test\tResult\nCRP\t120 mg/l")
        saved(page)

        # A drag does not start if the page has to scroll first.
        page.locator(".board").evaluate("(board) => board.scrollIntoView({block: 'center'})")
        for title, rank in (("Figure 2", 1), ("Figure 1", 2), ("Figure 3", 2)):
            page.locator(f".unit[title='{title}']").drag_to(page.locator(f"[data-tier='{rank}']"))
            saved(page)
        page.reload()
        page.wait_for_selector("#editor[data-ready]")
        assert tiers(page) == [["Figure 2"], ["Figure 1", "Figure 3"]]

        # By keyboard alone, from the last control before the board.
        page.get_by_role("button", name="Draw a proposal").focus()
        lead.press("Tab", "3", "Shift+Tab", "Shift+Tab", "1")
        saved(page)
        assert tiers(page) == [["Figure 1"], ["Figure 3"], ["Figure 2"]]

        diagnosis = page.get_by_label("Diagnosis", exact=True)
        diagnosis.press_sequentially("intracranial absc")
        expect(page.locator("datalist option[value^='Intracranial abscess']").first).to_be_attached()
        diagnosis.fill("Brain abscess")
        page.get_by_label("Side", exact=True).select_option("right")
        page.locator("#id_region").fill("Frontal lobe")
        for text in ("Brain abscess", "Metastasis"):
            page.locator("[name=differential]").last.fill(text)
        page.get_by_label("Licence").fill("CC0 1.0")
        page.get_by_label("Case id").fill("abscess-1")
        page.get_by_role("button", name="Fill in from the template").click()
        expect(page.get_by_label("Examples of diagnosis grade 1")).to_have_value("Metastasis")

        history = page.get_by_label("History")
        usual = history.input_value()
        history.fill("🙂 Jones criteria unmet.\nSeen by Dr Jones for a brain\nabscess.")
        saved(page)
        for quote, before, words in (
            ("Jones", "by Dr ", "Jones"),
            ("brain abscess", "for a ", "brain\nabscess"),
        ):
            page.get_by_role("link", name=f"“{quote}” in the history").click()
            selected = "(field) => field.value.slice(field.selectionStart - 6, field.selectionEnd)"
            assert history.evaluate(selected) == before + words
        history.fill(usual)
        saved(page)
        expect(page.locator("#findings")).to_contain_text("Blocks")
        page.get_by_role("link", name="in the history gives the diagnosis away").click()
        assert page.evaluate("getSelection().toString()") == "brain abscess"
        page.get_by_role("button", name="Redact").click()
        expect(page.get_by_label("History")).to_have_value(
            "Ten days of headache and fever. Referred as a [redacted]."
        )
        expect(page.locator("#preview")).to_contain_text("120 mg/l")
        expect(page.locator("#preview")).not_to_contain_text("abscess")

        # A colleague gets there first, and neither change is lost.
        curator.page.goto(page.url)
        curator.page.wait_for_selector("#editor[data-ready]")
        curator.page.get_by_label("Source").fill("Teaching file")
        saved(curator.page)
        # Typed without a connection, and then the page is reloaded.
        page.route("**/autosave/", lambda route: route.abort())
        page.get_by_text("Age, sex, title").click()
        page.get_by_label("Age in years").fill("44")
        expect(page.locator("#save-state")).to_contain_text("no connection")
        page.on("dialog", lambda dialog: dialog.accept())
        page.reload()
        page.unroute("**/autosave/")
        expect(page.get_by_label("Source")).to_have_value("Teaching file")
        saved(page)

        # A picture is added beside a later change, and a bad date stays to be corrected.
        curator.page.reload()
        curator.page.get_by_text("Date, section, tags").click()
        curator.page.get_by_label("Section").fill("Neuroradiology")
        saved(curator.page)
        hand_over(cards.first, "drop", 200)
        expect(cards.first.locator("img")).to_have_count(2)
        saved(page)
        page.get_by_label("Published").fill("May 2024")
        page.get_by_role("button", name="Remove picture 2").first.click()
        expect(cards.first.locator("img")).to_have_count(1)
        expect(page.get_by_label("Published")).to_have_value("May 2024")
        page.get_by_role("link", name="Finish").click()
        expect(page.locator("[aria-invalid=true]:focus")).to_have_value("May 2024")
        page.get_by_label("Published").fill("2024-05")
        saved(page)

        with page.expect_navigation():
            page.get_by_role("link", name="Finish").click()
        lead.click("Open for reading")
        expect(page.get_by_text("Case abscess-1 is open for reading")).to_be_visible()

    assert (
        workup(site.home, "release", "own", "0.1", "--provisional", "--out", tmp_path / "out").returncode == 0
    )
    (case,) = json.loads((tmp_path / "out" / "cases.json").read_text())
    assert [(each["preferred_order"], len(each["image_paths"])) for each in case["imaging_examinations"]] == [
        (1, 1),
        (3, 2),
        (2, 0),
    ]
    assert (case["final_diagnosis"], case["source"], case["workup"]["age"]) == (
        "Brain abscess",
        "Teaching file",
        44,
    )
    assert "original_clinical_history" not in case


def test_dropped_pictures_are_described_by_their_names(person, tmp_path):
    names = [
        "Thistlewood_ax_t1_post_1.png",
        "ax_t1_post_2.png",
        "ct_head_noncon.jpg",
        "Thistlewood_flair.tif",
    ]
    for shade, name in enumerate(names, 1):
        Image.new("L", (32, 32), 40 * shade).save(tmp_path / name)
    with running_site(empty_home(tmp_path)) as site:
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        page = lead.page
        page.get_by_role("link", name="New project").click()
        page.get_by_label("Name", exact=True).fill("Own")
        lead.click("Create project")
        lead.go("Home")
        lead.click("Write a case")
        page.wait_for_selector("#editor[data-ready]")
        cards, chooser = page.locator("[data-card]"), page.locator(".dropzone input[type=file]").first

        chooser.set_input_files([tmp_path / name for name in names[:3]])
        expect(cards).to_have_count(2)
        saved(page)
        # A TIFF goes by way of the worker.
        chooser.set_input_files(tmp_path / names[3])
        page.locator("#intake").get_by_role("button", name="Done").click(timeout=120_000)

        for place, sequence in enumerate(["T1-weighted post-gadolinium", "non-contrast", "FLAIR"]):
            expect(cards.nth(place).get_by_label("Sequence")).to_have_value(sequence)
        expect(cards.first.locator("img")).to_have_count(2)
